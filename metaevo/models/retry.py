"""The rate limit, and the one layer of retries."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from metaevo.core.errors import NoEvidence
from metaevo.models.chat import Reply, TransientError

log = logging.getLogger(__name__)
BACK_OFF = (0.25, 0.5, 1.0)
"""Seconds before each retry after an error."""
MAX_WAITS, MAX_WAITING = 6, 600.0
"""How often, and for how many seconds in all, one call waits for a provider's rate limit."""


@dataclass
class _RateLimiter:
    next_start: float = 0.0

    async def turn(self, per_minute: float | None) -> None:
        while (early := self.next_start - time.monotonic()) > 0:
            await asyncio.sleep(early)
        self.next_start = time.monotonic() + (60 / per_minute if per_minute else 0)


_rate_limiters: defaultdict[str, _RateLimiter] = defaultdict(_RateLimiter)


async def with_retries(send: Callable[[], Awaitable[Reply]], identity: str, per_minute: float | None) -> Reply:
    """`send`, in turn with the process's other calls to the same model, until it replies or is not worth asking."""
    pace, pauses, waits = _rate_limiters[identity], list(BACK_OFF), list[float]()
    while True:
        await pace.turn(per_minute)
        try:
            return await send()
        except TransientError as busy:
            if not busy.limited:
                if not pauses:
                    raise NoEvidence(f"{busy} It was asked {len(BACK_OFF) + 1} times.") from None
                await asyncio.sleep(pauses.pop(0))
                continue
            waits.append(BACK_OFF[-1] * 2 ** len(waits) if busy.retry_after is None else busy.retry_after)
            if len(waits) > MAX_WAITS or sum(waits) > MAX_WAITING:
                raise NoEvidence(f"{busy} Try again later, or set requests_per_minute for it.") from None
            if waits[-1] >= 5 and pace.next_start <= time.monotonic():
                log.info("%s Waiting %.0f s", busy, waits[-1])
            pace.next_start = max(pace.next_start, time.monotonic() + waits[-1])
