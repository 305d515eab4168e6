"""Ingest research, route it to cubes, and confirm where it is filed."""

from prefect.runtime import flow_run

from metaevo.core.errors import BadInput
from metaevo.core.secrets import without_password
from metaevo.core.wording import clip, plural
from metaevo.orchestration.flow_runs import FailedWithResult, metaevo_flow
from metaevo.program import Program
from metaevo.reports.research import confirm_view, ingest_view
from metaevo.research.intake.confirm import ConfirmOptions, ConfirmResult, confirm
from metaevo.research.intake.ingest import IngestOptions, IngestResult, ingest
from metaevo.tasks.artifacts import publish
from metaevo.tasks.events import announce
from metaevo.tasks.ingest import embed_task, fetch_task


@metaevo_flow("ingest", "ingest")
def ingest_flow(program: str, options: IngestOptions) -> IngestResult:
    """Archive research, route it to cubes, and propose work from its findings."""
    return _ingest(program, options)


def _intake_name() -> str:
    """Name the run after the first of its title, its source and its text that is filled in."""
    for parameter in ("title", "path_or_url", "text"):
        if value := flow_run.parameters.get(parameter, "").strip():
            return f"intake {clip(without_password(value), 50)}".strip()
    return "intake"


@metaevo_flow("intake", _intake_name)
def intake_flow(
    program: str,
    text: str = "",
    title: str = "",
    path_or_url: str = "",
    priority: bool = False,
    live: bool = False,
    max_cost: float | None = None,
) -> IngestResult:
    """File one piece of research.

    Args:
        program: The program's folder.
        text: Pasted text.
        title: The title of the pasted text.
        path_or_url: A file or folder on the serving machine, from the program's folder; or a URL.
        priority: Also put the cube that it is filed under first.
        live: Allow an auxiliary model that costs money. Needs max_cost.
        max_cost: The most to spend, in dollars.
    """
    paths = [path_or_url.strip()] if path_or_url.strip() else []
    pasted = text if text.strip() else None
    if not paths and not pasted:
        raise BadInput("There is nothing to file. Fill in text, or path_or_url.")
    pasted_title = title.strip() if pasted and title.strip() else None
    options = IngestOptions(
        paths=paths, text=pasted, title=pasted_title, priority=priority, live=live, max_cost=max_cost
    )
    result = _ingest(program, options)
    if result.skipped and not result.documents:
        raise FailedWithResult(f"Nothing was filed. {result.skipped[0].source}: {result.skipped[0].cause}", result)
    return result


@metaevo_flow("confirm", "confirm")
def confirm_flow(program: str, options: ConfirmOptions) -> ConfirmResult:
    """File or refile documents. With none named, list those that wait."""
    result = confirm(Program(program), options)
    if result.documents:
        announce("research.added", plural(len(result.documents), "confirmed document"))
    publish("confirm", confirm_view(result))
    return result


def _ingest(program: str, options: IngestOptions) -> IngestResult:
    result = ingest(Program(program), options, fetch=fetch_task, embed=embed_task)
    if result.new and not result.dry_run:
        announce("research.added", plural(result.new, "new document"))
    publish("ingest", ingest_view(result))
    return result
