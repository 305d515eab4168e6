"""The intake rule: archive the research, route it, and say what it means for the work."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.core.wording import plural
from metaevo.models.options import ModelOptions
from metaevo.program import Program
from metaevo.research.intake.archive import Document
from metaevo.research.intake.filing import Filing
from metaevo.research.intake.findings import extract
from metaevo.research.intake.priority_requests import PriorityOptions, check_priority_request, write_priority_request
from metaevo.research.intake.sources import Fetch, SkippedSource, SourceReader
from metaevo.research.intake.suggestions import Suggestions, update_suggestions
from metaevo.research.intake.urls import fetch
from metaevo.research.planning.overrides import Override
from metaevo.research.planning.priorities import proposed_overrides
from metaevo.research.planning.task import Task
from metaevo.retrieval.embeddings import embed

if TYPE_CHECKING:
    from metaevo.research.intake.vectors import Embed

log = logging.getLogger(__name__)
SHORT_LIST = 5


class IngestOptions(PriorityOptions, ModelOptions):
    paths: list[str] = []
    """Files, folders or URLs. The default is backlog/inbox."""
    text: str | None = None
    """Pasted text."""
    title: str | None = None
    """The title of the pasted text."""
    dry_run: bool = False
    """Show where the documents would go. Stores nothing and calls no auxiliary model."""


class Ingested(Document):
    new: bool
    """The archive did not have it before."""


class IngestResult(Record):
    documents: list[Ingested]
    """In the order in which they were given."""
    skipped: list[SkippedSource]
    new: int
    dry_run: bool = False
    refiled: list[Document] = []
    """Earlier documents that waited, and that what has been learned since has now filed."""
    outlook: Suggestions = Suggestions()
    """Of the whole archive."""
    tasks: list[Task] = []
    """The best few of the proposed tasks."""
    proposed_tasks: int = 0
    overrides: list[Override] = []
    """Written, because a person asked."""
    proposed_overrides: list[Override] = []
    cost_usd: float = 0.0


def ingest(program: Program, options: IngestOptions, *, fetch: Fetch = fetch, embed: "Embed" = embed) -> IngestResult:
    if options.title and options.text is None:
        raise BadInput("--title names pasted text. Add --text, or give a file its title in front matter.")
    check_priority_request(program, options)
    with program.lock("archive"):
        filing = Filing(program, dry_run=options.dry_run, embed=embed)
        waited = [each for each in filing.originals if each.waiting]
        gathered = _gather(filing, options, fetch)
        taken = filing.take(gathered.arrivals)
        if filing.new:
            log.info("Routing %s", plural(len(filing.new), "new document"))
        filing.route()
        spent = _study(filing, taken, options)
        if not options.dry_run:
            for original in {filing.documents[key].original for key in filing.new}:
                gathered.keep(original)
            filing.save()
        outlook, tasks = update_suggestions(filing)
    originals = [filing.documents[each.duplicate_of or each.id] for each in taken]
    return IngestResult(
        documents=[Ingested(**dict(each), new=each.id in filing.new) for each in taken],
        skipped=gathered.skipped,
        new=len(filing.new),
        dry_run=options.dry_run,
        refiled=[each for each in waited if each.decision == "filed"],
        outlook=outlook,
        tasks=tasks[:SHORT_LIST],
        proposed_tasks=len(tasks),
        overrides=[] if options.dry_run else write_priority_request(program, originals, options),
        proposed_overrides=proposed_overrides(program),
        cost_usd=spent,
    )


def _gather(filing: Filing, options: IngestOptions, fetch: Fetch) -> SourceReader:
    known = {(each.source, each.original) for each in filing.documents.values()}
    gathered = SourceReader(filing.program, filing.registry, known)
    inbox = filing.program.root / "backlog" / "inbox"
    by_default = [str(inbox)] if options.text is None and inbox.is_dir() else []
    gathered.add_paths(options.paths or by_default, fetch)
    if options.text is not None:
        gathered.add_text(options.text, options.title)
    return gathered


def _study(filing: Filing, taken: Sequence[Document], options: IngestOptions) -> float:
    """Draw the findings of new documents, and return the dollars spent. An auxiliary model also settles doubts."""
    new = {each.id: filing.passages(each) for each in filing.originals if each.id in filing.new}
    doubtful = [each for each in taken if each.decision == "review"]
    if options.dry_run or not (options.auxiliary_call_llm or filing.program.settings.auxiliary):
        filing.drawn = {key: extract(passages) for key, passages in new.items()}
    elif new or doubtful:
        from metaevo.models.client import Models
        from metaevo.research.intake.auxiliary_model import PASSAGES_A_CALL, draw, settle

        models = Models(filing.program, options)
        calls = len(doubtful) + sum(-(-len(passages) // PASSAGES_A_CALL) for passages in new.values())
        models.admit([], calls=calls, auxiliary=True)
        log.info("Asking %s %s", models.auxiliary, plural(calls, "question"))
        for document in doubtful:
            settle(models, document, filing.registry)
        filing.drawn = {key: draw(models, passages) for key, passages in new.items()}
        return models.spent
    return 0.0
