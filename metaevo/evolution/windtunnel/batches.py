"""Batches of units, and the plain way to run them. A flow sends the same batches to tasks or to Dask."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from metaevo.core.errors import NoEvidence
from metaevo.core.event_loop import wait
from metaevo.core.wording import plural
from metaevo.evolution.windtunnel.executor import BatchResult, Rig
from metaevo.evolution.workflow.schema import Workflow

BATCH_SIZE = 256


class Batch:
    """A batch of one workflow's units. Calling it runs them, here or on the machine that it was sent to."""

    def __init__(self, rig: Rig, workflow: Workflow, units: NDArray[np.intp]) -> None:
        self.rig, self.workflow, self.units = rig, workflow, units
        self.prefix = rig.prefix(workflow)

    def __str__(self) -> str:
        return f"{plural(len(self.units), 'unit')} of {self.workflow.id[:8]}"

    def __call__(self) -> BatchResult:
        if self.rig.prefix(self.workflow) != self.prefix:
            raise NoEvidence("a worker sees other files, models or code than this machine does. Update its copy.")
        return wait(self.rig.run(self.workflow, self.units.tolist()))


class Workload:
    """The jobs of one measurement. A dispatcher calls each, `lanes` at a time, and passes on what they return."""

    def __init__(self, label: str, jobs: list[Batch], collect: Callable[[Iterable[BatchResult]], None]) -> None:
        self.label, self.jobs, self.collect = label, jobs, collect
        self.rig, self.size = jobs[0].rig, sum(len(job.units) for job in jobs)
        self.lanes = 2 + max(self.rig.width(job.workflow) for job in jobs) // BATCH_SIZE


Dispatch = Callable[[Workload], None]


def in_threads(work: Workload) -> None:
    pool = ThreadPoolExecutor(work.lanes)
    try:
        work.collect(pool.map(Batch.__call__, work.jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
