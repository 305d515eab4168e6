"""Prefect never learns that a killed run has ended. This tells it."""

from contextlib import suppress
from uuid import UUID

from prefect import State, get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Crashed

from metaevo.orchestration.server import PrefectHome


def mark_crashed(home: PrefectHome) -> None:
    """Prefect never learns that a killed run has ended. Tell it, for each run whose process is gone."""
    if gone := [name for name, held in home.runs.roll().items() if not held]:
        with get_client(sync_client=True) as client:
            for name in gone:
                with suppress(ObjectNotFound):
                    _crash(client, client.read_flow_run(UUID(name)))
        home.runs.forget(*gone)


def _crash(client: SyncPrefectClient, run: FlowRun) -> None:
    """The run, and what was under way in it."""
    crashed: State[None] = Crashed(message="Its process was killed. What it finished is kept: run it again to go on.")
    under_way = {"type": {"any_": ["PENDING", "RUNNING"]}}
    below = FlowRunFilter.model_validate({"parent_flow_run_id": {"any_": [run.id]}, "state": under_way})
    for child in client.read_flow_runs(flow_run_filter=below):
        _crash(client, child)
    tasks = TaskRunFilter.model_validate({"flow_run_id": {"any_": [run.id]}, "state": under_way})
    for task in client.read_task_runs(task_run_filter=tasks):
        client.set_task_run_state(task.id, crashed, force=True)
    if run.state and not run.state.is_final():
        client.set_flow_run_state(run.id, crashed, force=True)
