"""Write SFT rows. A scheduled run waits for the waves."""

from prefect import State

from metaevo.orchestration.flow_runs import final_state, metaevo_flow, on_schedule
from metaevo.program import Program
from metaevo.reports.factory import export_view
from metaevo.tasks.artifacts import publish
from metaevo.waves.scheduled import ExportOptions, ExportResult, export


@metaevo_flow("export", "SFT export")
def export_flow(program: str, options: ExportOptions) -> ExportResult | State[ExportResult]:
    """Write SFT rows from approved cubes and champions' good trajectories."""
    result = export(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("sft-export", export_view(result))
    return final_state(result)
