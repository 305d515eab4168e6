"""Run a suite's workflow on every case. Its measuring step is the sub-flow that the forge uses too."""

from prefect import flow
from prefect.task_runners import ThreadPoolTaskRunner

from metaevo.home import Program
from metaevo.reports.windtunnel import windtunnel_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.windtunnel import batch_task
from metaevo.windtunnel.evaluate import windtunnel
from metaevo.windtunnel.options import WindtunnelOptions
from metaevo.windtunnel.report import WindTunnelReport
from metaevo.windtunnel.tunnel import Work


def as_sub_flow(work: Work) -> None:
    """One sub-flow, with a task for each batch. The work is not a parameter, since those are stored."""

    @flow(name="windtunnel", flow_run_name="{label}", task_runner=ThreadPoolTaskRunner(max_workers=work.lanes))
    def measure(label: str, units: int) -> None:
        futures = [batch_task.submit(job) for job in work.jobs]
        work.collect(future.result() for future in futures)

    measure(work.label, work.size)


@flow(name="evaluate", flow_run_name="windtunnel {options.suite}")
def windtunnel_flow(program: str, options: WindtunnelOptions) -> WindTunnelReport:
    report = windtunnel(Program(program), options, as_sub_flow)
    publish(f"windtunnel {report.suite}", windtunnel_view(report))
    return report
