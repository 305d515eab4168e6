"""What the report's page says of each suite and of each cube, gathered from the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from metaevo.core.errors import BadInput
from metaevo.evolution.forge.session import Session, sessions
from metaevo.evolution.suites.suite import Suite, load_suite, suite_names
from metaevo.evolution.windtunnel.session_files import RunRecord, latest_runs
from metaevo.evolution.workflow.patches import diff
from metaevo.formats.blocks import Block, Code, Image, Text
from metaevo.program import Program
from metaevo.reports import plots
from metaevo.reports.html_failures import FailureExample, examples
from metaevo.reports.windtunnel import command
from metaevo.research.intake.archive import Document
from metaevo.research.planning.registry import Cube, Registry


@dataclass
class SessionSection:
    session: Session
    plots: list[Image]
    change: list[Block]


@dataclass
class SuiteSection:
    name: str
    evidence: RunRecord | None
    forged: list[SessionSection] = field(default_factory=list)
    description: str = ""
    measured: str = ""
    """The workflow that the evidence is about."""
    examples: dict[str, list[FailureExample]] = field(default_factory=dict)
    problem: str = ""
    """Why its files could not be read. No case is shown then, since none can be told from the holdout."""


@dataclass
class DocumentsByCube:
    cubes: list[tuple[Cube, list[Document]]]
    unfiled: list[Document]
    """They wait for a person, fit no cube, or are under one that the registry no longer has."""


def shelves(registry: Registry, documents: Sequence[Document]) -> DocumentsByCube:
    """Each cube's documents, the newest first."""
    filed = defaultdict(list)
    for document in (each for each in reversed(documents) if each.decision != "duplicate"):
        cube = registry.get(document.cube) if document.decision == "filed" else None
        filed[cube.id if cube else None].append(document)
    return DocumentsByCube([(cube, filed[cube.id]) for cube in registry.cubes], filed[None])


def suite_sections(program: Program, reveal: bool) -> list[SuiteSection]:
    """Those under suites/, and those that were run from elsewhere."""
    evidence = {each.report.suite: each for each in latest_runs(program).all()}
    forged = sorted(
        (each for each in sessions(program).all() if each.lineage), key=lambda each: each.name != each.suite
    )
    return [
        _section(program, name, evidence.get(name), [each for each in forged if each.suite == name], reveal)
        for name in sorted({*suite_names(program), *evidence, *(each.suite for each in forged)})
    ]


def _section(
    program: Program, name: str, evidence: RunRecord | None, forged: Sequence[Session], reveal: bool
) -> SuiteSection:
    section, names, suite = SuiteSection(name, evidence), {}, None
    try:
        found = load_suite(
            program, name if name in suite_names(program) or not evidence else evidence.spec.options.suite
        )
        names[found.workflow.id], section.description = "workflow.yaml", found.file.description
        section.examples = examples(found, evidence, reveal) if evidence else {}
        suite = found
    except BadInput as error:
        section.problem = str(error)
    for session in reversed(forged):
        of = f" of session {session.name}" * (session.name != name)
        if session.active_lineage[-1].verdict:
            names[session.champion.workflow.id] = f"the champion {session.champion.id}{of}"
    if evidence:
        section.measured = names.get(evidence.spec.workflow_id, f"the workflow {evidence.spec.workflow_id[:8]}")
    section.forged = [
        SessionSection(each, [*plots.lineage_plot(each), *plots.generations_plot(each)], _change(each, suite))
        for each in forged
    ]
    return section


def _change(session: Session, suite: Suite | None) -> list[Block]:
    """From workflow.yaml to the champion; once that is applied or edited, from where the lineage last started."""
    current = suite is not None and not session.edited(suite.workflow)
    if suite and current and (pending := diff(suite.workflow, session.champion.following(suite.workflow).workflow)):
        named = ["--session", session.name] if session.name != session.suite else []
        return [_hunks(pending), Text("To write it to workflow.yaml:", "quiet"), command("apply", suite.name, *named)]
    change = diff(session.start.workflow, session.champion.workflow)
    blocks: list[Block] = [_hunks(change)] if change else [Text("Nothing has been promoted.")]
    if suite and not current:
        return [*blocks, Text("workflow.yaml has been edited since. The next forge starts from it.", "bad")]
    return [*blocks, Text("workflow.yaml is the champion.", "quiet")] if suite else blocks


def _hunks(change: str) -> Code:
    return Code(change.split("\n", 2)[2], "diff")
