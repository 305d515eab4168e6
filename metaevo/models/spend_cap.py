"""The ledger that keeps all the calls of a command under one spend cap."""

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
"""Seconds to wait for money that only other processes have reserved. They may have been killed."""


class Account(Record):
    spent: float = 0.0
    held: dict[str, float] = {}
    """The most that each call in flight can cost."""


class Ledger:
    def __init__(self, program: Program, key: str, cap: float) -> None:
        self._program, self._key, self._cap = program, key, cap
        self._change = Batcher(self._apply)
        self._own_reservations: set[str] = set()

    def read(self) -> Account:
        return self._program.records("spend", Account).get(self._key) or Account()

    async def reserve(self, minimum: float, maximum: float) -> tuple[str, float]:
        """Reserve `maximum`, or what is left under the cap if that is at least `minimum`.

        Returns the reservation's id and its amount. Waits while other calls' reservations leave no room.
        """
        reservation = uuid.uuid4().hex[:12]
        last_seen = None
        unchanged_since = time.monotonic()

        def take(account: Account) -> None:
            amount = min(maximum, self._cap - account.spent)
            if minimum <= amount <= self._cap - account.spent - sum(account.held.values()):
                account.held[reservation] = amount

        try:
            account = await self._change(take)
            while reservation not in account.held:
                if self._own_reservations or account != last_seen:
                    last_seen = account
                    unchanged_since = time.monotonic()
                if account.spent + minimum > self._cap or time.monotonic() - unchanged_since > MAX_WAIT_SECONDS:
                    raise self.cap_error(account.spent)
                await asyncio.sleep(0.05)  # calls in flight mostly cost less than they reserve
                account = await self._change(take)
        except asyncio.CancelledError:
            await self.settle(reservation, 0)
            raise
        self._own_reservations.add(reservation)
        return reservation, account.held[reservation]

    async def settle(self, reservation: str, spent: float) -> None:
        """Release a reservation, and record what the call really cost."""

        def release(account: Account) -> None:
            if account.held.pop(reservation, None) is not None:
                account.spent += spent

        try:
            await asyncio.shield(self._change(release))
        finally:
            self._own_reservations.discard(reservation)

    def cap_error(self, spent: float) -> CapReached:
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
