"""A batch of units as a task. A task for each unit would cost more than most units do."""

import pickle
import threading
from collections import Counter

from prefect import task
from prefect.cache_policies import NO_CACHE

from metaevo.core.event_loop import wait
from metaevo.evolution.windtunnel.batches import Batch
from metaevo.evolution.windtunnel.executor import BatchResult, Rig

_at_work: Counter[Rig] = Counter()
_counting = threading.Lock()


@task(name="batch", task_run_name="{job}", cache_policy=NO_CACHE, persist_result=False)
def batch_task(job: Batch) -> BatchResult:
    return job()


@task(name="batch", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def sent_batch_task(name: str, pickled: bytes) -> BatchResult:
    """The job comes as bytes, so that only the worker sets its rig up, and not Dask's scheduler as well."""
    return run_sent(pickled)


def run_sent(pickled: bytes) -> BatchResult:
    """A Dask worker outlives the command, so a rig's processes end whenever it has no job left here."""
    with _counting:
        job: Batch = pickle.loads(pickled)
        _at_work[job.rig] += 1
    try:
        return job()
    finally:
        with _counting:
            _at_work[job.rig] -= 1
            if not _at_work[job.rig]:
                del _at_work[job.rig]
                wait(job.rig.harness.close())
