"""Judge the waves."""

from prefect import flow

from metaevo.home import Program
from metaevo.reports.waves import all_steps_view
from metaevo.tasks.artifacts import publish
from metaevo.waves.judge import WavesOptions, judge_waves
from metaevo.waves.verdicts import WavesResult


@flow(name="waves", flow_run_name="wave check")
def waves_flow(program: str, options: WavesOptions) -> WavesResult:
    result = judge_waves(Program(program), options)
    publish("waves", all_steps_view(result))
    return result
