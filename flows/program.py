"""The whole program: ingest, forge, judge the waves, try the factory."""

from collections.abc import Callable
from typing import Any

from prefect import flow

from metaevo.flows.factory import factory_flow
from metaevo.flows.forge import forge_flow
from metaevo.flows.ingest import ingest_flow
from metaevo.flows.waves import waves_flow
from metaevo.home import Program
from metaevo.overview.cycle import RunResult, Steps, run
from metaevo.overview.options import RunOptions
from metaevo.reports.cycle import run_view
from metaevo.tasks.artifacts import publish


def _step(sub_flow: Callable[..., Any]) -> Callable[[Program, Any], Any]:
    return lambda program, options: sub_flow(str(program.root), options)


@flow(name="program", flow_run_name="metaevo run")
def program_flow(program: str, options: RunOptions) -> RunResult:
    steps = Steps(_step(ingest_flow), _step(forge_flow), _step(waves_flow), _step(factory_flow))
    result = run(Program(program), options, steps)
    publish("run", run_view(result))
    return result
