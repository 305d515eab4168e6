"""Replies kept in the store, and calls in flight, so that nothing is asked twice."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from metaevo.core.event_loop import Batcher
from metaevo.core.failures import Failure
from metaevo.models.chat import Reply
from metaevo.program import Program


@dataclass
class _Flight:
    task: asyncio.Task[Reply]
    timeout: float
    waiting: int = 0


class CallCache:
    def __init__(self, program: Program, reuse: bool) -> None:
        self._program, self._reuse = program, reuse
        self._read, self._write = Batcher(self._get), Batcher(self._put)
        self._flights: dict[str, _Flight] = {}

    async def reply(self, key: str, ask: Callable[[], Awaitable[Reply]], timeout: float) -> Reply:
        """The reply that is kept under `key`, or on its way; else that of `ask`, which takes at most `timeout`."""
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight(asyncio.create_task(self._fetch(key, ask)), timeout)
        flight.waiting += 1
        try:
            return (await asyncio.shield(flight.task)).model_copy(deep=True)
        except Failure as failure:
            if failure.cause != "timeout" or timeout <= flight.timeout:
                raise
        finally:
            flight.waiting -= 1
            if not flight.waiting:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]
        return await self.reply(key, ask, timeout)  # the call that this one joined had less time

    async def _fetch(self, key: str, ask: Callable[[], Awaitable[Reply]]) -> Reply:
        if self._reuse and (kept := await self._read(key)):
            return kept
        reply = await ask()
        await asyncio.shield(self._write((key, reply)))
        return reply

    def _get(self, keys: list[str]) -> list[Reply | None]:
        return list(map(self._program.records("call", Reply).get_many(keys).get, keys))

    def _put(self, replies: list[tuple[str, Reply]]) -> list[None]:
        self._program.records("call", Reply).put_many(dict(replies))
        return [None] * len(replies)
