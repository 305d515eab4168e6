"""What one case may use, and the meter that holds it to that."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from pydantic import Field

from metaevo.core.base_models import StrictModel
from metaevo.core.failures import FatalFailure

DEFAULT_CODE_SECONDS = 120
"""How long user code may take when the budget has no `seconds`."""


class Budget(StrictModel):
    """What one case may use."""

    tool_calls: int | None = Field(None, ge=0)
    tokens: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)

    def within(self, other: "Budget") -> "Budget":
        """The tighter of each limit."""
        mine, theirs = self.model_dump(exclude_none=True), other.model_dump(exclude_none=True)
        return Budget(**{name: min(limit, theirs.get(name, limit)) for name, limit in (theirs | mine).items()})


class Meter:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.tokens = 0
        self.cost_usd = 0.0
        self.tool_calls = 0
        self.seconds = 0.0
        """Time as production would see it: a cached call counts what it first took, and queueing counts nothing."""
        self.seconds_in_calls = 0.0
        """Real time spent inside calls, which `time_user_code` must not count again."""

    def charge(self, *, tokens: int = 0, tool_calls: int = 0, seconds: float = 0.0) -> None:
        """Raises FatalFailure when the case is over its budget."""
        self.tokens += tokens
        self.tool_calls += tool_calls
        self.seconds += seconds
        budget = self.budget
        if budget.tokens is not None and self.tokens > budget.tokens:
            raise FatalFailure("budget", f"over the budget of {budget.tokens:g} tokens")
        if budget.tool_calls is not None and self.tool_calls > budget.tool_calls:
            raise FatalFailure("budget", f"over the budget of {budget.tool_calls:g} tool calls")
        if budget.seconds is not None and self.seconds > budget.seconds:
            raise FatalFailure("timeout", f"over the budget of {budget.seconds:g} seconds")

    @contextlib.asynccontextmanager
    async def time_user_code(self) -> AsyncIterator[None]:
        """Charge user code for its own time, and stop it when the case has none left."""
        limit = self.budget.seconds or DEFAULT_CODE_SECONDS
        start = time.perf_counter()
        in_calls_before = self.seconds_in_calls
        try:
            async with asyncio.timeout(limit - self.seconds if self.budget.seconds else limit):
                yield
        except TimeoutError:
            raise FatalFailure("timeout", f"over the budget of {limit:g} seconds") from None
        finally:
            own = max(0.0, time.perf_counter() - start - (self.seconds_in_calls - in_calls_before))
            self.seconds += own
            self.seconds_in_calls += own
