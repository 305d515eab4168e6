"""Reports and progress in the Prefect UI."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar, cast
from uuid import UUID

from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from metaevo.files.blocks import Block, markdown

Item = TypeVar("Item")
_PROGRESS_SECONDS = 2


def publish(key: str, blocks: Iterable[Block]) -> None:
    """Attach a report to the current run. Reports with one key form a history."""
    create_markdown_artifact(markdown(blocks), key=re.sub("[^a-z0-9]+", "-", key.lower()).strip("-"))


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """Pass the items on. If they are slow to come, the current run gets a progress bar."""
    bar, last = None, time.monotonic()
    for number, item in enumerate(items, 1):
        due = time.monotonic() - last > _PROGRESS_SECONDS
        if bar and (due or number == total):
            update_progress_artifact(bar, 100 * number / total)
        elif due and number < total:
            bar = cast(UUID, create_progress_artifact(100 * number / total, description="Batches finished"))
        last = time.monotonic() if due else last
        yield item
