"""Research in, routed work out."""

from prefect import flow

from metaevo.home import Program
from metaevo.intake.confirm import ConfirmOptions, ConfirmResult, confirm
from metaevo.intake.ingest import IngestOptions, IngestResult, ingest
from metaevo.reports.research import confirm_view, ingest_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.ingest import embed_task, fetch_task


@flow(name="ingest")
def ingest_flow(program: str, options: IngestOptions) -> IngestResult:
    """Archive research, route it to cubes, and propose work from its findings."""
    result = ingest(Program(program), options, fetch=fetch_task, embed=embed_task)
    publish("ingest", ingest_view(result))
    return result


@flow(name="confirm")
def confirm_flow(program: str, options: ConfirmOptions) -> ConfirmResult:
    """File or refile documents. With none named, list those that wait."""
    result = confirm(Program(program), options)
    publish("confirm", confirm_view(result))
    return result
