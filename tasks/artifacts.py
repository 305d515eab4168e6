"""Reports and progress in the Prefect UI."""

import re
from collections.abc import Iterable
from typing import TypeVar, cast
from uuid import UUID

from prefect.artifacts import create_markdown_artifact, create_progress_artifact, update_progress_artifact

from metaevo.core.clock import interval_timer
from metaevo.formats.blocks import Block, markdown

Item = TypeVar("Item")
_PROGRESS_SECONDS = 2


def publish(key: str, blocks: Iterable[Block]) -> None:
    """Attach a report to the current run. Reports with one key form a history."""
    create_markdown_artifact(markdown(blocks), key=re.sub("[^a-z0-9]+", "-", key.lower()).strip("-"))


class ProgressBar:
    """A bar in the current run. It moves at most every few seconds, and at the end."""

    def __init__(self, total: int, description: str) -> None:
        self._total = total
        self._done = 0
        self._due = interval_timer(_PROGRESS_SECONDS)
        self._bar = cast(UUID, create_progress_artifact(0, description=description)) if total > 1 else None

    def advance(self, item: Item) -> Item:
        """Count one finished item, and return it unchanged."""
        self._done += 1
        if self._bar and next(self._due):
            update_progress_artifact(self._bar, 100 * self._done / self._total)
        return item

    def finish(self) -> None:
        if self._bar:
            update_progress_artifact(self._bar, 100)
