"""Send the windtunnel's batches to a Dask cluster."""

import asyncio
import logging
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from metaevo.core.errors import NoEvidence, missing_extra
from metaevo.core.wording import clip
from metaevo.evolution.windtunnel.executor import Batch, BatchResult
from metaevo.orchestration.flow_runs import flush
from metaevo.tasks.windtunnel import sent_batch_task

log = logging.getLogger(__name__)
_CONNECT_SECONDS = 10


@contextmanager
def on_cluster(address: str, jobs: Sequence[Batch]) -> Iterator[Iterator[BatchResult]]:
    """Submit the jobs, and yield their results in order. Dask gives the jobs of a worker that dies to another."""
    try:
        from distributed import KilledWorker
        from distributed.client import FutureCancelledError
        from prefect_dask.task_runners import DaskTaskRunner
    except ImportError:
        raise missing_extra("`dask` in metaevo.yaml", "dask") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    with DaskTaskRunner(address=address, client_kwargs={"timeout": _CONNECT_SECONDS}) as runner:
        try:
            workers = runner.client.nthreads()
        except (OSError, ValueError) as error:
            fix = "Check `dask` in metaevo.yaml, or remove it to run here"
            raise NoEvidence(f"No Dask scheduler answers at {address} ({clip(str(error))}). {fix}.") from None
        if not workers:
            log.warning("The Dask cluster at %s has no workers. Waiting for one", address)
        try:
            futures = [runner.submit(sent_batch_task, {"name": str(job), "pickled": pickle.dumps(job)}) for job in jobs]
            yield (future.result() for future in futures)
            runner.client.run(_flush, on_error="ignore")
        except (KilledWorker, FutureCancelledError, OSError, ImportError) as error:
            fix = "What finished is kept, and the same command goes on from there"
            raise NoEvidence(f"The Dask cluster at {address} failed ({clip(str(error), 200)}). {fix}.") from None


async def _flush() -> None:
    """On a worker: send its task records, and disconnect. The next command may have another Prefect server."""
    await asyncio.to_thread(flush)
