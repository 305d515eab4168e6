"""A batch of units as a task. A task for each unit would cost more than most units do."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from metaevo.windtunnel.rig import Done
from metaevo.windtunnel.tunnel import Job


@task(name="batch", task_run_name="{job}", cache_policy=NO_CACHE)
def batch_task(job: Job) -> Done:
    return job()
