"""Measure workflows on cases: take what the cache has, and run the rest in batches."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from metaevo.core.clock import interval_timer
from metaevo.core.errors import Halt, MetaevoError, NoEvidence
from metaevo.core.event_loop import wait
from metaevo.core.wording import plural
from metaevo.evolution.as_text import input_key
from metaevo.evolution.stats.results import Results
from metaevo.evolution.windtunnel.batches import BATCH_SIZE, Batch, Dispatch, Workload, in_threads
from metaevo.evolution.windtunnel.executor import UNITS, BatchResult, Rig, UnitIndex
from metaevo.evolution.windtunnel.options import TunnelOptions
from metaevo.evolution.windtunnel.units import CAUSES, COLUMNS, Measures, Unit
from metaevo.evolution.workflow.schema import CODE, Workflow
from metaevo.program import Program

log = logging.getLogger(__name__)
_LOOKUP = 2000
_RECHECKED = 8
_PROGRESS_SECONDS = 10


class Windtunnel:
    """Use it in a `with`, which ends its worker processes."""

    def __init__(
        self, program: Program, options: TunnelOptions, dispatch: Dispatch = in_threads, deadline: float | None = None
    ) -> None:
        self.rig = Rig(program, options, deadline=deadline)
        self.program, self.options, self.suite, self.points = program, options, self.rig.suite, self.rig.points
        self.models = self.rig.harness.models
        self.everything = range(len(self.suite.cases))
        self.units_run = self.units_cached = 0
        self._dispatch = dispatch
        self._groups = np.fromiter(_numbered(case.group for case in self.suite.cases), np.intp)
        self._results: dict[str, Results] = {}
        self._cached_crashes: dict[str, list[UnitIndex]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        wait(self.rig.close())

    def admit(self, workflows: Sequence[Workflow], passes: float = 1, auxiliary: bool = False) -> None:
        """The live gate, with an estimate for running each of the workflows on every case `passes` times."""
        calls = sum({"llm": 1, "agent": 4}.get(node.kind, 0) for each in workflows for node in each.nodes)
        judged = "judge" in self.rig.scoring.weights
        units = len(self.everything) * len(self.points) * self.rig.replications * passes
        names = [name for each in workflows for name in self.rig.harness.named_models(each)]
        self.models.admit(names, round(units * (calls + judged * len(workflows))), auxiliary=auxiliary or judged)

    def measure(self, workflows: Sequence[Workflow], cases: Sequence[int], label: str) -> list[Results]:
        """Each workflow's results on `cases`. Raises NoEvidence unless every unit has an outcome."""
        missing = {each.id: (each, self._missing(self.results(each), self._scored(each, cases))) for each in workflows}
        if self.options.mode == "fast":
            missing = {name: (each, self._reuse(each, places)) for name, (each, places) in missing.items()}
        self._run(label, missing.values())
        return [self.results(workflow).on(cases) for workflow in workflows]

    def results(self, workflow: Workflow) -> Results:
        """What has been measured in this command so far, on all cases."""
        if workflow.id not in self._results:
            self._results[workflow.id] = self._blank(any(node.kind in CODE for node in workflow.nodes))
        return self._results[workflow.id]

    def recall(self, prefix: str, cases: Sequence[int]) -> Results:
        """Whatever the store holds of an earlier candidate, on all cases, without running anything."""
        results = self._blank(False)
        self._load(prefix, results, self._missing(results, cases))
        return results

    def remember(self, workflow: Workflow, cases: Sequence[int]) -> Results:
        """The same for a workflow, kept as its results."""
        results = self.results(workflow)
        self._load(self.rig.prefix(workflow), results, self._missing(results, cases))
        return results.on(cases)

    def forget(self) -> None:
        """In full mode, have everything run again."""
        self._results.clear()

    def refresh_if_mended(self, workflow: Workflow, label: str) -> None:
        """Cached crashes may have had a cause outside the key, such as a service that was down. Try a few again."""
        rig, places = self.rig, self._cached_crashes.pop(workflow.id, [])
        units = [wait(rig.unit(workflow, case, self.points[point], replication)) for case, point, replication in places]
        self.units_run += len(units)
        if 2 * sum(unit.cause != "crash" for unit in units) > len(units):
            log.warning("The champion no longer crashes as its cached results say, so it runs again")
            del self._results[workflow.id]
            self._run(
                label, [(workflow, self._missing(self.results(workflow), self._scored(workflow, self.everything)))]
            )

    def units(self, workflow: Workflow, places: Sequence[UnitIndex]) -> list[Unit]:
        """The whole records, with their traces."""
        keys = [self.rig.key(self.rig.prefix(workflow), where) for where in places]
        found = self.program.records(UNITS, Unit).get_many(keys)
        return [found[key] for key in keys]

    def again(self, workflow: Workflow, places: Sequence[UnitIndex], label: str) -> list[Unit]:
        """Units of any replication, beyond those that the results hold."""
        keys = [self.rig.key(self.rig.prefix(workflow), where) for where in places]
        known = self.program.store.get(UNITS, keys) if self.options.mode == "fast" else {}
        missing = np.array([where for where, key in zip(places, keys, strict=True) if key not in known], dtype=np.intp)
        self.units_cached += len(places) - len(missing)
        self._run(label, [(workflow, missing)], keep=False)
        return self.units(workflow, places)

    def _reuse(self, workflow: Workflow, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """Take what the store has, and return the other places. Nothing but crashes looks like a broken set-up."""
        results = self.results(workflow)
        missing = self._load(self.rig.prefix(workflow), results, places)
        crashes = places[results["cause"][tuple(places.T)] == CAUSES.index("crash")]
        if len(crashes) and len(crashes) == results.units:
            results.values[:] = np.nan
            return places
        self._cached_crashes.setdefault(workflow.id, crashes[:_RECHECKED].tolist())
        self.units_cached += len(places) - len(missing)
        return missing

    def _run(self, label: str, missing: Iterable[tuple[Workflow, NDArray[np.intp]]], keep: bool = True) -> None:
        jobs = [
            Batch(self.rig, each, places[at : at + BATCH_SIZE])
            for each, places in missing
            for at in range(0, len(places), BATCH_SIZE)
        ]
        if jobs:
            work = Workload(label, jobs, lambda done: self._collect(label, jobs, done, keep))
            log.info("%s: running %s", label, plural(work.size, "unit"))
            self._dispatch(work)

    def _blank(self, opaque: bool) -> Results:
        scorers = list(self.rig.scoring.weights)
        shape = (len(self.everything), len(self.points), self.rig.replications, len(COLUMNS) + len(scorers))
        return Results(np.full(shape, np.nan), self._groups, scorers, opaque)

    def _scored(self, workflow: Workflow, cases: Sequence[int]) -> Sequence[int]:
        """A case that a workflow carries as an example is not evidence about it."""
        listed = [each for node in workflow.nodes if isinstance(each := node.params.get("examples"), list)]
        shown = {input_key(str(one.get("input"))) for each in listed for one in each if isinstance(one, dict)}
        return [case for case in cases if input_key(self.suite.cases[case].text) not in shown] if shown else cases

    @staticmethod
    def _missing(results: Results, cases: Sequence[int]) -> NDArray[np.intp]:
        chosen = np.asarray(cases, dtype=np.intp)
        places = np.argwhere(np.isnan(results["score"][chosen]))
        places[:, 0] = chosen[places[:, 0]]
        return places

    def _load(self, prefix: str, results: Results, places: NDArray[np.intp]) -> NDArray[np.intp]:
        """Fill in the units that the store has, and return the others."""
        for start in range(0, len(places), _LOOKUP):
            chunk = places[start : start + _LOOKUP]
            keys = [self.rig.key(prefix, where) for where in chunk.tolist()]
            if found := self.program.store.get(UNITS, keys):
                rows = [Measures.model_validate_json(found[key]).row(results.scorers) for key in keys if key in found]
                results.values[tuple(chunk[[key in found for key in keys]].T)] = rows
        return places.compress(np.isnan(results["score"][tuple(places.T)]), axis=0)

    def _collect(self, label: str, jobs: Sequence[Batch], finished: Iterable[BatchResult], keep: bool) -> None:
        total, before, errors = sum(len(job.units) for job in jobs), self.units_run, list[MetaevoError]()
        for job, done, due in zip(jobs, finished, interval_timer(_PROGRESS_SECONDS), strict=False):
            if keep and done.rows:
                self.results(job.workflow).values[tuple(np.array(done.where).T)] = done.rows
            self.units_run += len(done.rows)
            errors += [done.error] if done.error else []
            if due and self.units_run - before < total:
                log.info("%s: %s of %s", label, f"{self.units_run - before:,}", f"{total:,}")
        if errors:
            error, missing = self.rig.stopped or errors[0], total - (self.units_run - before)
            if not isinstance(error, NoEvidence) or isinstance(error, Halt):
                raise error
            lack = f"No evidence for {missing:,} of {plural(total, 'unit')}: {str(error).rstrip('.')}"
            raise NoEvidence(f"{lack}. What finished is kept, and the same command goes on from there.")


def _numbered(groups: Iterable[str]) -> Iterator[int]:
    """A group's cases follow one another."""
    return (number for number, (_, members) in enumerate(itertools.groupby(groups)) for _ in members)
