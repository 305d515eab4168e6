"""The current time, and a timer for periodic progress reports."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)


def interval_timer(seconds: float) -> Iterator[bool]:
    """Return an endless iterator that gives True once `seconds` have passed since its last True, or since this call."""
    last = time.monotonic()

    def due() -> bool:
        nonlocal last
        passed = time.monotonic() - last > seconds
        if passed:
            last = time.monotonic()
        return passed

    return iter(due, None)
