"""Space out this process's calls to each model."""

import asyncio
import time
from collections import defaultdict


class RateLimiter:
    def __init__(self) -> None:
        self._next_start = 0.0

    async def wait(self, per_minute: float | None) -> None:
        """Wait until the next call may start, and reserve that start for the caller."""
        while (seconds_left := self._next_start - time.monotonic()) > 0:
            await asyncio.sleep(seconds_left)
        self._next_start = time.monotonic() + (60 / per_minute if per_minute else 0)

    @property
    def paused(self) -> bool:
        return self._next_start > time.monotonic()

    def pause(self, seconds: float) -> None:
        """Let no call start for at least that long."""
        self._next_start = max(self._next_start, time.monotonic() + seconds)


rate_limiters: defaultdict[str, RateLimiter] = defaultdict(RateLimiter)
"""One for each model, by its identity."""
