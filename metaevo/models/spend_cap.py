"""The ledger that holds all the calls of a command under one cap."""

import asyncio
import time
import uuid
from collections.abc import Callable

from metaevo.core.base_models import Record
from metaevo.core.errors import CapReached
from metaevo.core.event_loop import Batcher
from metaevo.models.prices import dollars
from metaevo.program import Program

MAX_WAIT_SECONDS = 60.0
"""Seconds to wait for money that only other processes hold. They may have been killed."""


class Account(Record):
    spent: float = 0.0
    held: dict[str, float] = {}
    """The most that each call in flight can cost."""


class Ledger:
    def __init__(self, program: Program, key: str, cap: float) -> None:
        self._program, self._key, self._cap = program, key, cap
        self._change = Batcher(self._apply)
        self._mine: set[str] = set()

    def read(self) -> Account:
        return self._program.records("spend", Account).get(self._key) or Account()

    async def reserve(self, least: float, most: float) -> tuple[str, float]:
        """Hold `most`, or what is left under the cap if that is at least `least`. Returns the hold and its amount."""
        hold, last, since = uuid.uuid4().hex[:12], None, time.monotonic()

        def take(account: Account) -> None:
            amount = min(most, self._cap - account.spent)
            if least <= amount <= self._cap - account.spent - sum(account.held.values()):
                account.held[hold] = amount

        try:
            while hold not in (account := await self._change(take)).held:
                if self._mine or account != last:
                    last, since = account, time.monotonic()
                if account.spent + least > self._cap or time.monotonic() - since > MAX_WAIT_SECONDS:
                    raise self.reached(account.spent)
                await asyncio.sleep(0.05)  # calls in flight mostly cost less than they hold
        except asyncio.CancelledError:
            await self.settle(hold, 0)
            raise
        self._mine.add(hold)
        return hold, account.held[hold]

    async def settle(self, hold: str, spent: float) -> None:
        def release(account: Account) -> None:
            if account.held.pop(hold, None) is not None:
                account.spent += spent

        try:
            await asyncio.shield(self._change(release))
        finally:
            self._mine.discard(hold)

    def reached(self, spent: float) -> CapReached:
        return CapReached(
            f"The next call could pass the cap of {dollars(self._cap)} ({dollars(spent)} spent). What was finished is "
            "kept: run the command again, or with a higher --max-cost, to go on."
        )

    def _apply(self, changes: list[Callable[[Account], None]]) -> list[Account]:
        def change(account: Account | None) -> Account:
            account = account or Account()
            for each in changes:
                each(account)
            return account

        return [self._program.records("spend", Account).update(self._key, change)] * len(changes)
