"""Draft the next cubes, or end Blocked."""

from prefect import State

from metaevo.factory.run import FactoryOptions, FactoryResult, run_factory
from metaevo.flows.runs import ending, recorded
from metaevo.home import Program
from metaevo.reports.factory import factory_view
from metaevo.tasks.artifacts import publish
from metaevo.tasks.factory import stage_task


@recorded("factory", "factory")
def factory_flow(program: str, options: FactoryOptions) -> FactoryResult | State[FactoryResult]:
    """Draft the next queued cubes, if every earlier wave has passed."""
    result = run_factory(Program(program), options, stage_task)
    publish("factory", factory_view(result))
    return ending(result)
