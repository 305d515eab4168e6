"""Views of the backlog, the priorities and the registry."""

from collections.abc import Iterator, Sequence

from metaevo.files.blocks import Block, Heading, Table, Text
from metaevo.files.text import clip, plural
from metaevo.program.agenda import Agenda
from metaevo.program.backlog import Changed
from metaevo.program.priorities import Override, Priorities
from metaevo.program.registry import Registry, cube_table
from metaevo.program.task import Task

_NOTHING = {
    "next": "No task can be started now.",
    "quick": "No open task is estimated at under a day.",
    "overlaps": "No two open tasks touch the same target.",
}


def agenda_view(agenda: Agenda) -> Iterator[Block]:
    if not agenda.tasks:
        yield Text(_NOTHING.get(agenda.view, "There are no open tasks. To add some: metaevo backlog import FILE"))
    tasks = {task.id: task for task in agenda.tasks}
    contested = {key for ids in agenda.overlaps.values() for key in ids}
    groups = agenda.groups[: agenda.limit]
    each = agenda.limit if len(tasks) <= agenda.limit else agenda.limit // max(len(groups), 1)
    printed = set()
    for group in groups:
        hours = f", {group.hours:,.4g} h" if 0 < group.hours < 1000 else f", {group.hours:,.0f} h" * bool(group.hours)
        yield Heading(f"{group.name}: {plural(len(group.tasks), 'task')}{hours}")
        rows = [_row(tasks[key], agenda, key in contested) for key in group.tasks[:each]]
        yield Table(["task", "what", "cube", "wave", "tier", "effort", "state", "notes"], rows)
        printed.update(group.tasks[:each])
    if len(printed) < len(tasks):
        yield Text(f"And {len(tasks) - len(printed):,} more: raise --limit, or use --cube or --json.", "quiet")
    yield from (
        Text(f"{key} is evidenced by {what}", "good") for key, what in agenda.evidence.items() if key in printed
    )
    if agenda.view == "next" and agenda.open_wave is not None:
        yield Text(f"Wave {agenda.open_wave} is open. To see what it needs: metaevo waves", "quiet")
    if agenda.held:
        yield Text(f"Left out: {', '.join(f'{count:,} {cause}' for cause, count in agenda.held.items())}.", "quiet")
    if contested & printed and agenda.view != "overlaps":
        yield Text("Tasks marked reconcile touch the same file as another: metaevo backlog overlaps", "quiet")


def _row(task: Task, agenda: Agenda, contested: bool) -> list[object]:
    notes = {
        "override": task.id in agenda.first,
        f"{task.support} sources": task.support > 1,
        "reconcile": contested,
        "evidenced": task.id in agenda.evidence,
    }
    effort = None if task.effort_hours is None else f"{round(task.effort_hours, 2):g} h"
    cells = [task.id, clip(task.title, 110), task.cube, task.wave, task.tier, effort, task.state]
    return [*("" if cell is None else cell for cell in cells), ", ".join(note for note, on in notes.items() if on)]


def import_view(result: Changed) -> Iterator[Block]:
    into = f" into {result.files[0]}" if result.files else ""
    known = f" The backlog already had {result.unchanged:,}." if result.unchanged else ""
    yield Text(f"Imported {plural(len(result.tasks), 'task')}{into}.{known}")


def export_view(result: Changed) -> Iterator[Block]:
    yield Text(f"Wrote {plural(len(result.tasks), 'task')} to {result.files[0]}.")


def state_view(result: Changed) -> Iterator[Block]:
    yield Table(["task", "what", "state"], [[task.id, clip(task.title), task.state] for task in result.tasks])
    if result.files:
        yield Text(f"Saved in {', '.join(result.files)}.", "quiet")


def _override_table(overrides: Sequence[Override]) -> Table:
    rows = [[each.subject, each.rank, each.expires or "no end", each.reason, each.source] for each in overrides]
    return Table(["first", "rank", "until", "reason", "source"], rows)


def priorities_view(result: Priorities) -> Iterator[Block]:
    yield Heading("Overrides")
    yield _override_table(result.overrides) if result.overrides else Text("None.")
    if result.expired:
        yield Text(f"Expired: {', '.join(each.subject for each in result.expired)}.", "quiet")
    if result.proposed:
        yield Heading("Proposed by intake")
        yield _override_table(result.proposed)
        yield Text("They take effect when wave 4 opens, or with: metaevo priority adopt", "quiet")
    if result.order:
        yield Heading("The first cubes in the order of work")
        yield cube_table(result.order[:8])


def registry_view(registry: Registry) -> Iterator[Block]:
    if registry.cubes:
        yield cube_table(registry.cubes)
    else:
        yield Text("The registry has no cubes. Ingest some research, then run: metaevo registry collapse")


def rendered_view(registry: Registry) -> Iterator[Block]:
    yield Text(f"Wrote {plural(len(registry.cubes), 'cube')} to registry/mega-cube-registry.md.")
