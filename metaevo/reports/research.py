"""Views of intake: where the research went, and what it suggests."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from metaevo.core.wording import clip, plural
from metaevo.formats.blocks import Block, Heading, Table, Text, next_step
from metaevo.reports.planning import where
from metaevo.research.intake.archive import Decision, Document, Match
from metaevo.research.intake.archive_listing import ArchiveListing, DocumentDetail
from metaevo.research.intake.collapse import CollapseResult
from metaevo.research.intake.confirm import ConfirmResult
from metaevo.research.intake.contribution import Contribution
from metaevo.research.intake.findings import TESTS
from metaevo.research.intake.ingest import IngestResult
from metaevo.research.intake.new_cubes import ProposedCube
from metaevo.research.intake.search import SearchResult
from metaevo.research.planning.overrides import Override

_MAX_ROWS = 40
_DECISION_LABELS: dict[Decision, str] = {
    "filed": "filed",
    "review": "for review",
    "no_fit": "fit no cube",
    "duplicate": "duplicate",
}


def decision_counts(documents: Sequence[Document]) -> list[str]:
    counts = Counter(document.decision for document in documents)
    return [f"{counts[decision]:,} {words}" for decision, words in _DECISION_LABELS.items() if counts[decision]]


def ingest_summary(result: IngestResult) -> str:
    parts = decision_counts(result.documents)
    if result.skipped:
        parts.append(f"{len(result.skipped):,} skipped")
    if not parts:
        return "There was nothing to ingest. Put research in backlog/inbox/, or name a file, a folder or a URL."
    return f"{plural(len(result.documents), 'document')} ({result.new:,} new): {', '.join(parts)}."


def ingest_view(result: IngestResult) -> Iterator[Block]:
    yield Heading("Research (a dry run: nothing was stored)" if result.dry_run else "Research")
    yield Text(ingest_summary(result))
    own = set(result.own.documents)
    listed = [each for each in result.documents if (each.duplicate_of or each.id) in own or not own]
    yield from _documents(sorted(listed, key=lambda each: not each.new))
    if edited := sum(each.new and bool(each.first_version) for each in result.documents):
        yield Text(f"{plural(edited, 'edited document')}: proposals now follow the new text, and decisions stay.")
    yield from skipped_view(result)
    if result.refiled:
        yield Text(f"{plural(len(result.refiled), 'document')} that waited could now be filed:", "good")
        yield from _documents(result.refiled)
    if any(each.decision == "review" for each in result.documents) and not result.dry_run:
        yield next_step("To see and file the doubtful ones", "metaevo confirm")
    any_matched = any(each.cubes or each.cube is not None or each.duplicate_of for each in result.documents)
    if result.documents and not any_matched:
        yield Text(
            "The registry has no cubes yet. To propose some from the archive: metaevo registry collapse", "quiet"
        )
    yield from _overrides(result.overrides, result.not_prioritized)
    yield from _own_findings(result.own)
    yield from _possible_actions([each for each in listed if each.possible_actions and not each.duplicate_of])
    yield from _archive_findings(result)
    if result.proposed_overrides:
        yield Heading("Proposed changes of order")
        for each in result.proposed_overrides[:3]:
            yield Text(f"Put {each.subject} first. {clip(each.reason, 160)}")
        yield next_step("They take effect when wave 4 opens. To adopt them now", "metaevo priority adopt")
    if result.outlook.cubes:
        yield Heading("Proposed cubes, for documents that fit none and agree with each other")
        yield _proposed(result.outlook.cubes[:_MAX_ROWS])
        yield Text('To add one: metaevo registry add "NAME" --scope "..."', "quiet")


def skipped_view(result: IngestResult) -> Iterator[Block]:
    yield from (Text(f"Skipped {each.source}: {each.cause}", "bad") for each in result.skipped[:_MAX_ROWS])
    yield from _note_hidden_rows(len(result.skipped))


def contribution_sentence(own: Contribution) -> str:
    subject = "It has" if len(own.documents) == 1 else "They have"
    if not own.finding_count:
        return f"{subject} no findings, and so no tasks."
    tasks = plural(own.task_count, "proposed task") if own.task_count else "no proposed task"
    return f"{subject} {plural(own.finding_count, 'finding')} ({own.applicable:,} applicable) and {tasks}."


def _own_findings(own: Contribution) -> Iterator[Block]:
    if not own.documents:
        return
    yield Heading("From this document" if len(own.documents) == 1 else f"From these {len(own.documents):,} documents")
    yield Text(contribution_sentence(own))
    if own.findings:
        rows = [
            [each.passage, "applicable" if each.tests else "reference", clip(each.as_task, 200)]
            for each in own.findings
        ]
        yield Table(["passage", "finding", "quotation"], rows)
    if any(each.tests and each.cube is None for each in own.findings):
        yield Text("A finding gives no task until its document is filed.")
    if own.tasks:
        yield Heading(f"Proposed tasks ({len(own.tasks)} of {own.task_count:,})")
        rows = [
            [
                task.id,
                "" if task.cube is None else str(task.cube),
                str(task.support),
                clip(task.title, 140),
                where(task),
            ]
            for task in own.tasks
        ]
        yield Table(["task", "cube", "sources", "what", "where"], rows)
        yield next_step("To take one up", "metaevo backlog set todo TASK")


def _possible_actions(documents: Sequence[Document]) -> Iterator[Block]:
    if documents:
        lines = plural(sum(len(each.possible_actions) for each in documents), "possible action item")
        most = max(documents, key=lambda each: len(each.possible_actions))
        lead = f"{lines} in {plural(len(documents), 'report')} gave no task. To see a report's"
        yield next_step(lead, f"metaevo archive {shlex.quote(most.id)}")


def _archive_findings(result: IngestResult) -> Iterator[Block]:
    outlook = result.outlook
    if not outlook.findings:
        return
    yield Heading("The whole archive")
    reference = outlook.findings - outlook.applicable
    yield Text(f"Findings: {outlook.applicable:,} applicable, {reference:,} kept as reference.")
    if outlook.extractive:
        yield Text(f"{outlook.extractive:,} extractive: chosen with no auxiliary model.", "quiet")
    if outlook.waiting:
        lead = f"No task comes from {plural(outlook.waiting, 'finding')} in documents that wait for review"
        yield next_step(lead, "metaevo confirm", "bad")
    own = set(result.own.documents)
    converging = [each for each in outlook.converging if not own or any(one.document in own for one in each.findings)]
    for each in converging[:3]:
        yield Text(f"{len(each.findings)} independent sources reach the same finding:", "good")
        yield Table(
            ["passage", "quotation"], [[finding.passage, clip(finding.quotation, 200)] for finding in each.findings[:5]]
        )
    if result.proposed_tasks:
        yield next_step(f"{plural(result.proposed_tasks, 'proposed task')} in all. To see them", "metaevo backlog")


def priority_sentences(overrides: Sequence[Override], not_prioritized: Sequence[str]) -> list[Text]:
    said = [
        Text(f"priority_override.json puts {each.subject} first until {each.expires}.", "good") for each in overrides
    ]
    if not_prioritized:
        ids = clip(", ".join(not_prioritized))
        said.append(Text(f"No priority was written for {ids}: only a filed document has a cube to put first.", "bad"))
    return said


def _overrides(overrides: Sequence[Override], not_prioritized: Sequence[str]) -> Iterator[Block]:
    yield from priority_sentences(overrides, not_prioritized)
    if not_prioritized:
        document = shlex.quote(not_prioritized[0])
        yield next_step("To file it and put it first", f"metaevo confirm {document} --cube CUBE --priority")


def _note_hidden_rows(count: int) -> Iterator[Block]:
    if count > _MAX_ROWS:
        yield Text(f"And {count - _MAX_ROWS:,} more. The command's --json has them all.", "quiet")


def _match_name(match: Match) -> str:
    return f"{match.id} {match.name}" if isinstance(match.id, int) else match.name


def cube_text(document: Document) -> str:
    if document.duplicate_of:
        return f"copy of {document.duplicate_of}"
    if document.decision == "no_fit":
        return ""
    if document.cube is None:
        return f"{_match_name(document.cubes[0])}? ({document.cubes[0].score:.0%})" if document.cubes else ""
    match = next((each for each in document.cubes if str(each.id) == str(document.cube)), None)
    if match and document.decided_by == "router":
        return f"{_match_name(match)} ({match.score:.0%})"
    return f"{_match_name(match) if match else document.cube} (by a {document.decided_by})"


def _documents(documents: Sequence[Document]) -> Iterator[Block]:
    if documents:
        rows = [[each.id, clip(each.title, 52), each.decision, cube_text(each)] for each in documents[:_MAX_ROWS]]
        yield Table(["id", "title", "decision", "cube"], rows)
        yield from _note_hidden_rows(len(documents))


def _candidates(document: Document) -> Table:
    rows = [
        [_match_name(each), f"{each.score:.0%}", each.passage_id, clip(each.passage, 130)] for each in document.cubes
    ]
    return Table(["cube", "chance", "passage", ""], rows)


def confirm_view(result: ConfirmResult) -> Iterator[Block]:
    yield from _documents(result.documents)
    yield from _overrides(result.overrides, result.not_prioritized)
    yield from _own_findings(result.own)
    if not result.documents:
        for each in result.waiting[:_MAX_ROWS]:
            yield Heading(f"{each.id}  {each.title}")
            yield _candidates(each)
            cube = shlex.quote(str(each.cubes[0].id)) if each.cubes else "CUBE"
            yield next_step("To file it", f"metaevo confirm {shlex.quote(each.id)} --cube {cube}")
        yield from _note_hidden_rows(len(result.waiting))
        yield from _no_fit(result.no_fit)
    if not result.waiting:
        yield Text("Nothing waits for review.", "quiet")
    else:
        lead = f"Waiting for review: {len(result.waiting):,}. To record that one fits no cube"
        yield next_step(lead, "metaevo confirm ID --no-fit")


def _no_fit(documents: Sequence[Document]) -> Iterator[Block]:
    """The newest first, since this list only grows."""
    if not documents:
        return
    yield Heading(f"Documents that fit no cube: {len(documents):,}")
    rows = [
        [each.id, clip(each.title, 52), _match_name(each.cubes[0]) if each.cubes else "", each.decided_by]
        for each in documents[::-1][:_MAX_ROWS]
    ]
    yield Table(["id", "title", "nearest cube", "decided by"], rows)
    yield from _note_hidden_rows(len(documents))
    yield next_step("To file one after all", "metaevo confirm ID --cube CUBE")


def search_view(result: SearchResult) -> Iterator[Block]:
    if not result.passages:
        yield Text(f'No passage in the archive is about "{result.query}".')
    for hit in result.passages:
        cube = "unfiled" if hit.cube is None else f"cube {hit.cube}"
        yield Heading(f"{hit.id}  {hit.title} ({cube}, {hit.score:.2f})")
        yield Text(hit.text)


def archive_view(result: ArchiveListing) -> Iterator[Block]:
    yield Text(f"The archive has {plural(len(result.documents), 'document')}.")
    yield from _documents(result.documents[::-1])


def document_view(result: DocumentDetail) -> Iterator[Block]:
    document = result.document
    yield Heading(f"{document.id}  {document.title}")
    yield Text(f"{document.source}, {plural(document.words, 'word')}, added {document.added:%Y-%m-%d}")
    yield Text(f"{document.decision}: {cube_text(document)}".removesuffix(": "))
    if result.saved:
        yield Text(f"Saved the original as {result.saved}.", "good")
        return
    if document.cubes:
        yield _candidates(document)
    for finding in result.findings:
        verdict = "; ".join(TESTS[test] for test in finding.tests) or "reference"
        name = "Extractive finding" if finding.extractive else "Finding"
        yield Heading(f"{'Action item' if finding.kind == 'action_item' else name} in {finding.passage}: {verdict}")
        yield Text(finding.quotation)
        if finding.why:
            yield Text(finding.why, "quiet")
    if document.possible_actions:
        yield Heading("Possible action items")
        yield Table(["line"], [[each] for each in document.possible_actions])
        yield Text('These gave no task. To get one, start its line with "TODO:" and ingest the file again.', "quiet")
    yield Heading("Text")
    yield from map(Text, result.text.split("\n"))


def _proposed(cubes: Sequence[ProposedCube]) -> Table:
    rows = [[each.name, len(each.members), "; ".join(clip(title, 50) for title in each.titles[:8])] for each in cubes]
    return Table(["proposed cube", "size", "members"], rows)


def collapse_view(result: CollapseResult) -> Iterator[Block]:
    yield Text(f"{plural(result.candidates, 'candidate')} collapse into {plural(len(result.cubes), 'mega-cube')}.")
    yield _proposed(result.cubes)
    if result.written:
        yield Text("Added to registry/cubes.yaml. Names and scopes are a first draft: rewrite them there.", "good")
    else:
        yield Text("This is a proposal. To add it to the registry, repeat the command with --write.", "quiet")
