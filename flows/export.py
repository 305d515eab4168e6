"""Write SFT rows. A scheduled run waits for the waves."""

from prefect import State, flow

from metaevo.home import Program
from metaevo.reports.factory import export_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.factory import ending, on_schedule
from metaevo.waves.scheduled import ExportOptions, ExportResult, export


@flow(name="export", flow_run_name="SFT export")
def export_flow(program: str, options: ExportOptions) -> ExportResult | State[ExportResult]:
    result = export(Program(program), options.model_copy(update={"scheduled": options.scheduled or on_schedule()}))
    publish("sft-export", export_view(result))
    return ending(result)
