"""The factory's stages as tasks, and how a flow behind the wave gate ends."""

from typing import TypeVar

from prefect import State, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run
from prefect.states import Completed

from metaevo.factory.run import Job, write_stage
from metaevo.waves.verdicts import Gated

G = TypeVar("G", bound=Gated)


@task(name="stage", task_run_name="cube {job.cube.id} · {stage}", cache_policy=NO_CACHE)
def stage_task(job: Job, stage: str) -> None:
    write_stage(job, stage)


def ending(result: G) -> G | State[G]:
    """Blocked shows as a state of its own. Whoever called the flow gets the result either way."""
    return Completed(name="Blocked", message=result.reason, data=result) if result.state == "blocked" else result


def on_schedule() -> bool:
    """Prefect's scheduler tags the runs that it makes, whatever their deployment's parameters say."""
    return "auto-scheduled" in flow_run.tags
