"""Review new findings and drafts. A scheduled run waits for the waves."""

from prefect import State

from metaevo.orchestration.flow_runs import final_state, metaevo_flow, on_schedule
from metaevo.program import Program
from metaevo.reports.waves import synthesis_view
from metaevo.tasks.artifacts import publish
from metaevo.waves.scheduled import SynthesisOptions, SynthesisResult, synthesize


@metaevo_flow("synthesis", "cross-synthesis")
def synthesis_flow(program: str, options: SynthesisOptions) -> SynthesisResult | State[SynthesisResult]:
    """Fill the cross-synthesis template from new findings and drafts."""
    result = synthesize(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("cross-synthesis", synthesis_view(result))
    return final_state(result)
