"""The slow steps of intake."""

from collections.abc import Sequence
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE

from metaevo.core.errors import NoEvidence
from metaevo.research.intake.urls import Download, fetch
from metaevo.research.intake.vectors import Matrix
from metaevo.retrieval.embeddings import embed


def _is_transient(task: Any, task_run: Any, state: Any) -> bool:
    return isinstance(state.result(raise_on_failure=False), NoEvidence)


@task(name="fetch", cache_policy=NO_CACHE, retries=2, retry_delay_seconds=[1, 5], retry_condition_fn=_is_transient)
def fetch_task(url: str, allow_private: bool) -> Download:
    return fetch(url, allow_private)


@task(name="embed", cache_policy=NO_CACHE)
def embed_task(texts: Sequence[str]) -> Matrix:
    return embed(texts)
