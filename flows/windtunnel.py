"""Run a suite's workflow on every case. Its measuring step is the sub-flow that the forge uses too."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from prefect.task_runners import ThreadPoolTaskRunner

from metaevo.core.errors import MetaevoError
from metaevo.core.event_loop import wait
from metaevo.evolution.windtunnel.evaluate import windtunnel
from metaevo.evolution.windtunnel.executor import BatchResult, Workload
from metaevo.evolution.windtunnel.options import WindtunnelOptions
from metaevo.evolution.windtunnel.report import WindTunnelReport
from metaevo.orchestration.dask_cluster import on_cluster
from metaevo.orchestration.flow_runs import metaevo_flow
from metaevo.program import Program
from metaevo.reports.plots import windtunnel_plots
from metaevo.reports.windtunnel import windtunnel_view
from metaevo.tasks.artifacts import ProgressBar, publish
from metaevo.tasks.windtunnel import batch_task

_work: ContextVar[Workload] = ContextVar("work")
"""Neither a parameter nor in a closure: Prefect stores the one, and sends both to Dask with every task."""


@metaevo_flow("evaluate", "windtunnel {options.suite}")
def windtunnel_flow(program: str, options: WindtunnelOptions) -> WindTunnelReport:
    """Run a suite's workflow on every case, under its faults."""
    report = windtunnel(Program(program), options, as_sub_flow)
    publish(f"windtunnel {report.suite}", [*windtunnel_view(report), *windtunnel_plots(report)])
    return report


@metaevo_flow("windtunnel", "{label}")
def _measure_flow(label: str, units: int) -> None:
    _measure()


def as_sub_flow(work: Workload) -> None:
    """One sub-flow, with a task for each batch."""
    token = _work.set(work)
    try:
        _measure_flow(work.label, work.size)
    finally:
        _work.reset(token)


def _measure() -> None:
    work = _work.get()
    cluster = work.program.settings.dask
    progress = ProgressBar(len(work.jobs), "Batches finished")
    with on_cluster(cluster, work.jobs) if cluster else _in_threads(work) as finished:
        work.collect(map(progress.advance, finished))
    progress.finish()


@contextmanager
def _in_threads(work: Workload) -> Iterator[Iterator[BatchResult]]:
    with ThreadPoolTaskRunner[BatchResult](max_workers=work.lanes) as runner:
        futures = [runner.submit(batch_task, {"job": job}) for job in work.jobs]
        try:
            yield (future.result() for future in futures)
        except BaseException as error:
            if not isinstance(error, MetaevoError):  # such as Ctrl-C, which should not wait for whole batches
                wait(work.executor.close())
            raise
