"""Write SFT rows. A scheduled run waits for the waves."""

from prefect import State

from metaevo.flows.runs import ending, on_schedule, recorded
from metaevo.home import Program
from metaevo.reports.factory import export_view
from metaevo.tasks.artifacts import publish
from metaevo.waves.scheduled import ExportOptions, ExportResult, export


@recorded("export", "SFT export")
def export_flow(program: str, options: ExportOptions) -> ExportResult | State[ExportResult]:
    """Write SFT rows from approved cubes and champions' good trajectories."""
    result = export(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("sft-export", export_view(result))
    return ending(result)
