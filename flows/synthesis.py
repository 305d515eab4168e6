"""Review new findings and drafts. A scheduled run waits for the waves."""

from prefect import State

from metaevo.flows.runs import ending, on_schedule, recorded
from metaevo.home import Program
from metaevo.reports.waves import synthesis_view
from metaevo.tasks.artifacts import publish
from metaevo.waves.scheduled import SynthesisOptions, SynthesisResult, synthesize


@recorded("synthesis", "cross-synthesis")
def synthesis_flow(program: str, options: SynthesisOptions) -> SynthesisResult | State[SynthesisResult]:
    """Fill the cross-synthesis template from new findings and drafts."""
    result = synthesize(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("cross-synthesis", synthesis_view(result))
    return ending(result)
