"""A batch of units as a task. A task for each unit would cost more than most units do."""

import pickle
import threading
from collections import Counter

from prefect import task
from prefect.cache_policies import NO_CACHE

from metaevo.core.event_loop import wait
from metaevo.evolution.windtunnel.executor import Batch, BatchResult, Executor

_running_batches: Counter[Executor] = Counter()
_lock = threading.Lock()


@task(name="batch", task_run_name="{job}", cache_policy=NO_CACHE, persist_result=False)
def batch_task(job: Batch) -> BatchResult:
    return job()


@task(name="batch", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False)
def sent_batch_task(name: str, pickled: bytes) -> BatchResult:
    """The batch comes as bytes, so that only the worker sets its experiment up, and not Dask's scheduler as well."""
    return run_sent(pickled)


def run_sent(pickled: bytes) -> BatchResult:
    """A Dask worker outlives the command, so an executor's processes end whenever it has no batch left here."""
    with _lock:
        batch: Batch = pickle.loads(pickled)
        executor = batch.executor
        _running_batches[executor] += 1
    try:
        return batch()
    finally:
        with _lock:
            _running_batches[executor] -= 1
            if not _running_batches[executor]:
                del _running_batches[executor]
                wait(executor.end_processes())
