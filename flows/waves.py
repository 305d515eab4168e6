"""Judge the waves."""

from metaevo.orchestration.flow_runs import metaevo_flow
from metaevo.program import Program
from metaevo.reports.waves import all_steps_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.events import announce
from metaevo.waves.judge import WavesOptions, judge_waves
from metaevo.waves.verdicts import WavesResult


@metaevo_flow("waves", "wave check")
def waves_flow(program: str, options: WavesOptions) -> WavesResult:
    """Judge each wave's criteria from the evidence."""
    result = judge_waves(Program(program), options)
    if result.just_opened:
        announce("gate.opened", "factory")
    publish("waves", all_steps_view(result))
    return result
