"""Draft the next cubes, or end Blocked."""

from prefect import State

from metaevo.factory.run import FactoryOptions, FactoryResult, run_factory
from metaevo.orchestration.flow_runs import final_state, metaevo_flow
from metaevo.program import Program
from metaevo.reports.factory import factory_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.factory import stage_task


@metaevo_flow("factory", "factory")
def factory_flow(program: str, options: FactoryOptions) -> FactoryResult | State[FactoryResult]:
    """Draft the next queued cubes, if every earlier wave has passed."""
    result = run_factory(Program(program), options, stage_task)
    publish("factory", factory_view(result))
    return final_state(result)
