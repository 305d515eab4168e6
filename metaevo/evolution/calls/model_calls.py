"""The model calls of one run."""

import time
from collections import Counter
from dataclasses import dataclass, field

from metaevo.core.digests import canonical
from metaevo.core.failures import Failure, FatalFailure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.calls.case_budget import Meter
from metaevo.evolution.calls.harness_models import HarnessModels
from metaevo.evolution.calls.trace import TRACE_WIDTH, Trace
from metaevo.models.chat import Reply, Request, estimate_tokens

_PROMPT_WIDTH = TRACE_WIDTH - 150
"""Leaves room in a step for the reply."""


@dataclass
class ModelCalls:
    models: HarnessModels
    meter: Meter
    trace: Trace
    seed: int
    replication: int
    queue: bool
    """Whether a call may wait for a free slot. User code must not, because its clock runs meanwhile."""
    _attempts: Counter[str] = field(default_factory=Counter)

    async def chat(self, model: str | None, request: Request) -> Reply:
        """A request that was sent before in this run is a new attempt, and so gets a new reply."""
        request = self._within_token_budget(request)
        timeout = self._timeout()
        conversation = canonical(request.messages)
        attempt = self._attempts[conversation]
        self._attempts[conversation] += 1
        start = time.perf_counter()
        try:
            reply = await self.models.call(
                self.models.resolve(model),
                request,
                seed=self.seed,
                replication=self.replication,
                attempt=attempt,
                timeout=timeout,
                queue=self.queue,
            )
        except Failure as failure:
            if failure.cause == "timeout":
                self.meter.seconds += timeout
            raise
        finally:
            self.meter.seconds_in_calls += time.perf_counter() - start
        prompt = " | ".join(as_text(message.get("content")) for message in request.messages)
        said = reply.text or [call.name for call in reply.tool_calls]
        self.trace.add("model", f"{clip(prompt, _PROMPT_WIDTH)} → {said}")
        self.meter.cost_usd += reply.cost_usd
        self.meter.charge(tokens=reply.input_tokens + reply.output_tokens, seconds=reply.seconds)
        return reply

    def _within_token_budget(self, request: Request) -> Request:
        limit = self.meter.budget.tokens
        if limit is None:
            return request
        prompt_tokens = sum(estimate_tokens(as_text(message.get("content"))) for message in request.messages)
        room = limit - self.meter.tokens - prompt_tokens
        if room <= 0:
            raise FatalFailure("budget", f"the prompt would pass the budget of {limit} tokens")
        return request.model_copy(update={"max_tokens": min(room, request.max_tokens or room)})

    def _timeout(self) -> float:
        limit = self.meter.budget.seconds
        if limit is None:
            return self.models.call_timeout
        return min(self.models.call_timeout, max(limit - self.meter.seconds, 0.001))
