"""Review new findings and drafts. A scheduled run waits for the waves."""

from prefect import State, flow

from metaevo.home import Program
from metaevo.reports.waves import synthesis_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.factory import ending, on_schedule
from metaevo.waves.scheduled import SynthesisOptions, SynthesisResult, synthesize


@flow(name="synthesis", flow_run_name="cross-synthesis")
def synthesis_flow(program: str, options: SynthesisOptions) -> SynthesisResult | State[SynthesisResult]:
    result = synthesize(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("cross-synthesis", synthesis_view(result))
    return ending(result)
