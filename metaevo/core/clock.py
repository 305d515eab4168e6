"""The time, and when it is time to report progress again."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def interval_timer(seconds: float) -> Iterator[bool]:
    """Each says whether that long has passed since the last one that said so, or else since this call."""
    last = time.monotonic()

    def due() -> bool:
        nonlocal last
        if passed := time.monotonic() - last > seconds:
            last = time.monotonic()
        return passed

    return iter(due, None)
