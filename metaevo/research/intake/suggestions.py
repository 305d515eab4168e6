"""What the archive as a whole suggests: tasks, a change of order, a new cube. All of it is only proposed."""

import re
from collections import Counter
from collections.abc import Sequence

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.core.wording import clip
from metaevo.research.intake.agreement import agreeing
from metaevo.research.intake.filing import Filing
from metaevo.research.intake.findings import Finding, findings_of
from metaevo.research.intake.new_cubes import ProposedCube, new_cubes
from metaevo.research.planning.backlog import proposed_tasks, written_ids
from metaevo.research.planning.overrides import Override, default_expiry
from metaevo.research.planning.priorities import last_if_none, propose_overrides
from metaevo.research.planning.registry import CubeId, Registry
from metaevo.research.planning.task import Task

_FILE = re.compile(r"(?<![\w/.:-])(?:[\w-]+/)*[\w-]+\.(?:py|yaml|yml|json|toml|sql|ts|go|rs|swift|sh)\b")


class Convergence(Record):
    task: str
    findings: list[Finding]
    """One from each independent source."""


class Suggestions(Record):
    state: str = ""
    """A digest of the filings that it was made from."""
    findings: int = 0
    applicable: int = 0
    extractive: int = 0
    """How many findings were chosen by their wording, with no model."""
    converging: list[Convergence] = []
    cubes: list[ProposedCube] = []


def update_suggestions(filing: Filing) -> tuple[Suggestions, list[Task]]:
    """Update and return the suggestions, and the proposed tasks that nobody has accepted or dropped, best first."""
    program = filing.program
    known = {task.id: task for task in proposed_tasks(program).all()}
    decided = written_ids(program) | {key for key, task in known.items() if task.closed}
    stored = program.records("outlook", Suggestions)
    suggestions = stored.get("archive") or Suggestions()
    tasks = list(known.values())
    state = digest([[each.id, each.decision, each.cube] for each in filing.originals])
    if suggestions.state != state:
        suggestions, tasks = _compute_suggestions(filing, state, decided)
        if not filing.dry_run:
            wanted = {task.id: task for task in tasks if task.id not in decided}
            proposed_tasks(program).put_many({key: task for key, task in wanted.items() if task != known.get(key)})
            proposed_tasks(program).delete(*(known.keys() - wanted.keys() - decided))
            propose_overrides(program, _overrides(list(wanted.values()), filing.registry))
            stored.put("archive", suggestions)

    def sort_key(task: Task) -> tuple[object, ...]:
        cube = filing.registry.get(task.cube)
        return -task.support, last_if_none(cube.wave if cube else None), cube is None, task.id

    return suggestions, sorted((task for task in tasks if task.id not in decided), key=sort_key)


def _compute_suggestions(filing: Filing, state: str, decided: set[str]) -> tuple[Suggestions, list[Task]]:
    found = findings_of(filing.program, filing.originals, filing.new_findings)
    applicable = [finding for finding in found if finding.tests]
    origins = {each.id: each.origin for each in filing.originals}
    groups = agreeing(applicable, origins, filing.vectors)
    grouped = {finding.id for group in groups for finding in group}
    singles = [[finding] for finding in applicable if finding.id not in grouped]
    tasks = [_task(group, decided) for group in groups + singles]
    suggestions = Suggestions(
        state=state,
        findings=len(found),
        applicable=len(applicable),
        extractive=sum(finding.extractive for finding in found),
        converging=[Convergence(task=task.id, findings=group) for task, group in zip(tasks, groups, strict=False)],
        cubes=new_cubes(filing),
    )
    return suggestions, tasks


def _task(group: Sequence[Finding], decided: set[str]) -> Task:
    """Propose a task for findings that agree. Its id is that of one a person has decided on, or else the oldest's."""
    ids = [f"r-{finding.id}" for finding in group]
    cubes = Counter(finding.cube for finding in group if finding.cube is not None)
    return Task(
        id=next((each for each in ids if each in decided), ids[0]),
        title=clip(group[0].action or group[0].quotation, 240),
        cube=cubes.most_common(1)[0][0] if cubes else None,
        targets=sorted({name for finding in group for name in _FILE.findall(finding.quotation)}),
        source=clip("; ".join(finding.passage for finding in group), 400),
        state="proposed",
        support=len(group),
    )


def _overrides(tasks: Sequence[Task], registry: Registry) -> list[Override]:
    """Propose an override for each cube with a finding that several independent sources share."""
    best: dict[CubeId, Task] = {}
    for task in tasks:
        if task.support > 1 and task.cube is not None and registry.get(task.cube):
            best.setdefault(task.cube, task)
    return [
        Override(
            cube=cube,
            reason=f"{task.support} independent sources found: {task.title}",
            source=f"intake, task {task.id}",
            expires=default_expiry(),
        )
        for cube, task in best.items()
    ]
