"""The factory's stages as tasks."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from metaevo.factory.run import DraftJob, write_stage


@task(name="stage", task_run_name="cube {job.cube.id} · {stage}", cache_policy=NO_CACHE)
def stage_task(job: DraftJob, stage: str) -> None:
    write_stage(job, stage)
