"""What people have accepted, dropped or done, so that it is not proposed again, and nothing new is taken for it."""

from collections.abc import Iterable, Mapping, Sequence

from metaevo.program import Program
from metaevo.research.codebase.terms import terms
from metaevo.research.intake.agreement import SharedPoint
from metaevo.research.intake.archive import Document
from metaevo.research.intake.contribution import source_documents
from metaevo.research.intake.findings import Finding
from metaevo.research.intake.mood import are_opposed
from metaevo.research.intake.word_match import numbers_in, swap_roles
from metaevo.research.planning.backlog import written_tasks
from metaevo.research.planning.task import Task

_MOST_WORDS_ADDED = 2
_FEWEST_WORDS_KEPT = 2


def decided_tasks(program: Program, proposals: Iterable[Task]) -> dict[str, Task]:
    closed = {task.id: task for task in proposals if task.closed}
    return closed | {key: located.task for key, located in written_tasks(program).items()}


class DecidedTasks:
    def __init__(
        self, tasks: Mapping[str, Task], documents: Mapping[str, Document], points: Sequence[SharedPoint]
    ) -> None:
        self._tasks, self._documents = tasks, documents
        drawn = {key for point in points for key in point.task_ids}
        self._without_finding = [task for key, task in tasks.items() if key.startswith("r-") and key not in drawn]

    def id_of(self, point: SharedPoint) -> str:
        """That of a task which a person has decided on, if it has one, and else that of its oldest finding."""
        reworded = (
            task.id for task in self._without_finding if any(self._rewords(each, task) for each in point.members)
        )
        return next((key for key in point.task_ids if key in self._tasks), None) or next(reworded, point.task_ids[0])

    def is_closed(self, point: SharedPoint) -> bool:
        task = self._tasks.get(self.id_of(point))
        return task is not None and task.closed

    def split_at_done(self, point: SharedPoint) -> list[SharedPoint]:
        """An action item that another document lists after its like was done is new work."""
        own = (self._tasks[key] for key in point.task_ids if key in self._tasks)
        covered = {key for task in own if task.state == "done" for key in self._sources(task)}
        again = [each for each in point.members if each.kind == "action_item" and each.document not in covered]
        before = [each for each in point.members if each not in again]
        if not (covered and again and before):
            return [point]
        return [SharedPoint(before[:1], before[1:]), SharedPoint(again[:1], again[1:])]

    def _sources(self, task: Task) -> set[str]:
        """The latest versions of those that this archive has. A teammate's archive may have had others."""
        return {self._documents[key].duplicate_of or key for key in source_documents(task) if key in self._documents}

    def _rewords(self, finding: Finding, task: Task) -> bool:
        """Whether an edit only added or removed a word or two, such as an owner's name."""
        sources = self._sources(task)
        if sources and finding.document not in sources:
            return False
        said, title = finding.action or finding.quotation, task.title.partition(" (from “")[0]
        fewer, more = sorted((terms(said).keys(), terms(title).keys()), key=len)
        is_near = _FEWEST_WORDS_KEPT <= len(fewer) >= len(more) - _MOST_WORDS_ADDED and fewer <= more
        return (
            is_near
            and numbers_in(said) == numbers_in(title)
            and not (are_opposed(said, title) or swap_roles(said, title))
        )
