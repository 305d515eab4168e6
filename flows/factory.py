"""Draft the next cubes, or end Blocked."""

from prefect import State, flow

from metaevo.factory.run import FactoryOptions, FactoryResult, run_factory
from metaevo.home import Program
from metaevo.reports.factory import factory_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.factory import ending, stage_task


@flow(name="factory", flow_run_name="factory")
def factory_flow(program: str, options: FactoryOptions) -> FactoryResult | State[FactoryResult]:
    result = run_factory(Program(program), options, stage_task)
    publish("factory", factory_view(result))
    return ending(result)
