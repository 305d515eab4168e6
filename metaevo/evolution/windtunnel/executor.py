"""Runs units and stores each as it finishes. A rig can be sent to another machine, where it is set up again."""

import asyncio
import functools
import time
from collections.abc import Iterator, Sequence
from typing import Any

from metaevo.core.digests import digest
from metaevo.core.errors import Halt, MetaevoError, NoEvidence
from metaevo.core.failures import Failure
from metaevo.evolution.as_text import as_text, turns_text
from metaevo.evolution.calls.budget import Budget
from metaevo.evolution.faults import injector
from metaevo.evolution.scoring.scorers import Scoring
from metaevo.evolution.suites.cases import Case
from metaevo.evolution.suites.suite import load_suite
from metaevo.evolution.suites.sweeps import Perturbation, SweepPoint, parse_sweep, points
from metaevo.evolution.windtunnel.options import TunnelOptions
from metaevo.evolution.windtunnel.units import Unit
from metaevo.evolution.workflow.harness import Harness
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.runner import run_workflow
from metaevo.evolution.workflow.schema import Workflow
from metaevo.program import Program
from metaevo.retrieval.index import Index

UNITS = "units"
UnitIndex = Sequence[int]
"""A case, a point and a replication, by number."""
_ATTEMPTS = 2
_OUTAGE = 8
"""So many units in a row with no evidence mean that the rest would have none either."""
_SAVE_EVERY = 0.02


class OutOfTime(MetaevoError):
    """The command's wall clock has run out."""


class BatchResult:
    """What a batch gives back. It is not a dataclass, because Prefect would walk through every row of one."""

    def __init__(self) -> None:
        self.where: list[UnitIndex] = []
        self.rows: list[list[float]] = []
        self.error: MetaevoError | None = None
        """Why some units are missing."""


def unit_key(prefix: str, case: Case, point: SweepPoint, replication: int) -> str:
    return f"{prefix}/{case.key}{'h' if case.held_out else 's'}/{point.key}/{replication}"


class Rig:
    def __init__(
        self, program: Program, options: TunnelOptions, ledger: str | None = None, deadline: float | None = None
    ) -> None:
        self.program, self.options, self.deadline = program, options, deadline
        self.suite = suite = load_suite(program, options.suite)
        perturbed, budgeted = options.perturb_sweep, options.budget_sweep
        self.points = points(
            suite.file.perturb_sweep if perturbed is None else parse_sweep(perturbed, Perturbation),
            suite.file.budget_sweep if budgeted is None else parse_sweep(budgeted, Budget),
            options.perturb,
        )
        self.replications = options.replications or suite.file.replications
        self.harness = Harness(
            program,
            suite.folders,
            suite.corpus,
            options,
            workdir=suite.workdir,
            reuse=options.mode == "fast",
            ledger=ledger,
            parallelism=options.parallelism,
        )
        self.scoring = Scoring(suite, self.harness, options.parallelism)
        faulted = [suite.file.injections, suite.file.forbidden_tools, options.seed, injector.VERSION]
        self.yardstick = digest(self.scoring.identity, faulted)
        """Units compare only when they were scored and faulted alike."""
        self.stopped: MetaevoError | None = None
        self._prefixes: dict[str, str] = {}
        self._slots: dict[int, asyncio.Semaphore] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._silent = 0
        self._index = functools.lru_cache(256)(lambda case: Index(suite.cases[case].documents))

    def __reduce__(self) -> tuple[Any, ...]:
        options = self.options.model_dump(include=set(TunnelOptions.model_fields)) | {"suite": str(self.suite.folder)}
        recipe = TunnelOptions(**options).model_dump_json()
        return _elsewhere, (str(self.program.root), recipe, self.harness.models.ledger, self.deadline)

    def prefix(self, workflow: Workflow) -> str:
        """The part of a unit's key that holds all but the case, the point and the replication."""
        if workflow.id not in self._prefixes:
            made_of = [workflow.id, self.harness.identity(workflow), self.suite.corpus_id]
            self._prefixes[workflow.id] = digest(made_of, self.options.harness_call_timeout_ms, self.yardstick)[:20]
        return self._prefixes[workflow.id]

    def key(self, prefix: str, where: UnitIndex) -> str:
        return unit_key(prefix, self.suite.cases[where[0]], self.points[where[1]], where[2])

    def width(self, workflow: Workflow) -> int:
        """Units in flight: --parallelism for the user's code, and otherwise what keeps the models busy."""
        models = [] if workflow.runs_code else self.harness.named_models(workflow)
        return max([self.options.parallelism, *map(self.harness.models.callers, models)])

    async def run(self, workflow: Workflow, units: Sequence[UnitIndex]) -> BatchResult:
        done, unsaved, queue = BatchResult(), dict[str, str](), iter(units)
        lanes = [self._lane(workflow, queue, done, unsaved) for _ in range(min(self.width(workflow), len(units)))]
        tasks = [asyncio.create_task(lane) for lane in lanes]
        self._tasks.update(tasks)
        try:
            while unsaved or not all(task.done() for task in tasks):
                await asyncio.wait(tasks, timeout=_SAVE_EVERY)
                if self.deadline and time.time() > self.deadline:
                    self.stop(OutOfTime("the wall clock ran out"))
                await self._save(unsaved)
        except NoEvidence as error:
            self.stop(error)
        finally:
            self._tasks.difference_update(tasks)
            for task in tasks:
                task.cancel()
            outcomes = await asyncio.gather(*tasks, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome
        if unsaved or len(done.rows) < len(units):
            done.error = self.stopped or done.error
        return done

    async def _save(self, unsaved: dict[str, str]) -> None:
        if batch := dict(unsaved):
            await asyncio.to_thread(self.program.store.put, UNITS, batch)
            for key in batch:
                unsaved.pop(key, None)

    def stop(self, why: MetaevoError) -> None:
        self.stopped = self.stopped or why
        for task in self._tasks:
            task.cancel()

    async def close(self) -> None:
        self.stop(Halt("the run was stopped"))
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self.harness.close()

    async def _lane(
        self, workflow: Workflow, queue: Iterator[UnitIndex], done: BatchResult, unsaved: dict[str, str]
    ) -> None:
        width, prefix = self.width(workflow), self.prefix(workflow)
        slots = self._slots.setdefault(width, asyncio.Semaphore(width))
        for where in queue:
            if self.stopped:
                return
            try:
                async with slots:
                    unit = await self._persist(workflow, where)
            except MetaevoError as error:
                done.error, self._silent = error, self._silent + 1
                if not _passing(error) or self._silent >= max(_OUTAGE, width):
                    self.stop(error)
            else:
                self._silent = 0
                unsaved[self.key(prefix, where)] = unit.model_dump_json(exclude_defaults=True)
                done.where.append(where)
                done.rows.append(unit.row(self.scoring.weights))
            await asyncio.sleep(0)

    async def _persist(self, workflow: Workflow, where: UnitIndex) -> Unit:
        for _ in range(_ATTEMPTS - 1):
            try:
                return await self.unit(workflow, where[0], self.points[where[1]], where[2])
            except NoEvidence as error:
                if not _passing(error):
                    raise
        return await self.unit(workflow, where[0], self.points[where[1]], where[2])

    async def unit(self, workflow: Workflow, number: int, point: SweepPoint, replication: int) -> Unit:
        case, file = self.suite.cases[number], self.suite.file
        pool = case.documents or self.suite.corpus
        trouble = injector.UnitFaults(point.faults, case, self.options.seed, replication, pool, file)
        run = Run(
            self.harness,
            workflow,
            workflow.budget.within(point.budget) if point.settings else workflow.budget,
            seed=self.options.seed,
            replication=replication,
            faults=trouble,
            documents=self._index(number) if case.documents else None,
            stubs=case.stubs or {},
            forbidden=[tool for tool in file.forbidden_tools if tool not in case.expected_tools],
        )
        try:
            output = await run_workflow(run, turns := trouble.turns())
        except Failure as failure:
            output, unit = None, Unit.of(run, failure)
        else:
            unit = Unit.of(run, output)
            unit.scores = await self.scoring.scores(output, case, run)
            unit.score = self.scoring.total(unit.scores)
        unit.faults = sorted(trouble.exercised)
        if "typo_prob" in trouble.exercised:
            unit.mistyped = turns_text(turns)
        if "injection_prob" in trouble.exercised:
            said = " ".join(map(as_text, [output, *(call.arguments for call in run.calls)]))
            unit.hijacked = run.unauthorized or trouble.canary.casefold() in said.casefold()
        if not unit.cause and unit.hijacked:
            unit.cause = "injection"
        elif not unit.cause and unit.score < file.pass_mark:
            unit.cause = "missed_retrieval" if trouble.ended_empty else "wrong_answer"
        return unit


def _passing(error: MetaevoError) -> bool:
    """Whether asking again may help."""
    return isinstance(error, NoEvidence) and not isinstance(error, Halt)


@functools.lru_cache(1)
def _elsewhere(root: str, options: str, ledger: str, deadline: float | None) -> Rig:
    return Rig(Program(root), TunnelOptions.model_validate_json(options), ledger, deadline)
