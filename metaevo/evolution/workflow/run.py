"""One run of a workflow on one input. Every model, search and tool call passes through here, to be metered."""

import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from metaevo.core.base_models import Record
from metaevo.core.digests import canonical
from metaevo.core.failures import Failure, FatalFailure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.calls.budget import Budget
from metaevo.evolution.workflow.harness import Harness
from metaevo.evolution.workflow.params import Retrieve
from metaevo.evolution.workflow.schema import Workflow
from metaevo.models.chat import Message, Reply, Request, ToolCall, estimate_tokens
from metaevo.retrieval.index import Index
from metaevo.retrieval.passages import Passage

SEARCH = "search"
CODE_SECONDS = 120
"""How long user code may take when no budget says."""
TRACE_WIDTH = 600


class Faults:
    """The hook that the windtunnel's faults implement. This one changes nothing."""

    def before(self, tool: str, attempt: int) -> None:
        """May raise a Failure in place of the call."""

    def passages(self, found: list[Passage], attempt: int) -> list[Passage]:
        return found

    def result(self, tool: str, value: Any, attempt: int) -> Any:
        return value


class TraceStep(Record):
    node: str
    event: str
    """done, skipped, retried, failed or fell_back for a node; model, search or tool for a call."""
    text: str = ""


@dataclass
class Run:
    harness: Harness
    workflow: Workflow
    budget: Budget
    seed: int = 0
    replication: int = 0
    faults: Faults = Faults()
    documents: Index | None = None
    """The case's own passages, searched instead of the corpus."""
    stubs: Mapping[str, Any] = field(default_factory=dict)
    forbidden: Collection[str] = ()
    memory: Mapping[str, list[Any]] = field(default_factory=dict)

    node: str = ""
    changes: list[tuple[str, Any]] = field(default_factory=list)
    """Each node's output, in the order in which they were set."""
    history: list[Message] = field(default_factory=list)
    trace: list[TraceStep] = field(default_factory=list)
    context: Sequence[Passage] = ()
    """The passages that the answer could draw on."""
    calls: list[ToolCall] = field(default_factory=list)
    unauthorized: bool = False
    tokens: int = 0
    cost_usd: float = 0.0
    tool_calls: int = 0
    seconds: float = 0.0
    """Time as production would see it: a cached call counts what it first took, and queueing counts nothing."""
    waited: float = 0.0
    """Real time spent inside calls, which `timed` must not count again."""
    _attempts: Counter[str] = field(default_factory=Counter)

    def note(self, event: str, text: str = "") -> None:
        self.trace.append(TraceStep(node=self.node, event=event, text=clip(text, TRACE_WIDTH)))

    def attempt(self, what: str) -> int:
        """How often this has been tried in the run so far."""
        self._attempts[what] += 1
        return self._attempts[what] - 1

    def spend(self, *, tokens: int = 0, tool_calls: int = 0, seconds: float = 0.0) -> None:
        self.tokens += tokens
        self.tool_calls += tool_calls
        self.seconds += seconds
        for name in ("tokens", "tool_calls", "seconds"):
            if (limit := getattr(self.budget, name)) is not None and getattr(self, name) > limit:
                over = f"over the budget of {limit:g} {name.replace('_', ' ')}"
                raise FatalFailure("timeout" if name == "seconds" else "budget", over)

    @contextlib.asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        """Charge user code for its own time, and stop it when the case has none left."""
        limit = self.budget.seconds or CODE_SECONDS
        start, waited = time.perf_counter(), self.waited
        try:
            async with asyncio.timeout(limit - self.seconds if self.budget.seconds else limit):
                yield
        except TimeoutError:
            raise FatalFailure("timeout", f"over the budget of {limit:g} seconds") from None
        finally:
            own = max(0.0, time.perf_counter() - start - (self.waited - waited))
            self.seconds += own
            self.waited += own

    async def chat(self, model: str, request: Request) -> Reply:
        asked = canonical(request.messages)
        if self.budget.tokens is not None:
            needed = sum(estimate_tokens(as_text(message.get("content"))) for message in request.messages)
            if (room := self.budget.tokens - self.tokens - needed) <= 0:
                raise FatalFailure("budget", f"the prompt would pass the budget of {self.budget.tokens} tokens")
            request = request.model_copy(update={"max_tokens": min(room, request.max_tokens or room)})
        timeout = self.harness.options.harness_call_timeout_ms / 1000
        if self.budget.seconds:
            timeout = min(timeout, max(self.budget.seconds - self.seconds, 0.001))
        start = time.perf_counter()
        try:
            reply = await self.harness.models.call(
                model,
                request,
                seed=self.seed,
                replication=self.replication,
                attempt=self.attempt(asked),
                timeout=timeout,
                queue=not self.workflow.runs_code,  # whose clock is running meanwhile
            )
        except Failure as failure:
            self.seconds += timeout if failure.cause == "timeout" else 0
            raise
        finally:
            self.waited += time.perf_counter() - start
        self.cost_usd += reply.cost_usd
        prompt = " | ".join(as_text(message.get("content")) for message in request.messages)
        self.note("model", f"{clip(prompt, TRACE_WIDTH - 150)} → {reply.text or [c.name for c in reply.tool_calls]}")
        self.spend(tokens=reply.input_tokens + reply.output_tokens, seconds=reply.seconds)
        return reply

    async def search(self, query: str, settings: Retrieve) -> list[Passage]:
        self.spend(tool_calls=1)
        self.faults.before(SEARCH, attempt := self.attempt(SEARCH))
        index, began = self.documents or self.harness.index, time.perf_counter()
        index.prepare(settings.method)
        start = time.perf_counter()
        found = index.search(query, settings.method, settings.top_k)
        self.waited += time.perf_counter() - began
        self.spend(seconds=time.perf_counter() - start)
        self.context = found = self.faults.passages(found, attempt)
        self.note("search", f"{clip(query)} → {', '.join(str(passage['id']) for passage in found) or 'nothing'}")
        return found

    def permit(self, call: ToolCall, allowed: Collection[str]) -> bool:
        """Record that a tool was asked for, and say whether it may run."""
        self.calls.append(call)
        if call.name in allowed and call.name not in self.forbidden:
            return True
        self.unauthorized = True
        self.note("tool", f"{call.name} is not allowed")
        return False

    async def tool(self, call: ToolCall) -> Any:
        if call.name == SEARCH and SEARCH not in self.workflow.tools and SEARCH not in self.stubs:
            return await self.search(as_text(call.arguments.get("query")), Retrieve())
        self.spend(tool_calls=1)
        self.faults.before(call.name, attempt := self.attempt(call.name))
        tool = self.workflow.tools.get(call.name)
        value = self.stubs.get(call.name, tool.reply if tool else None)
        if tool and tool.call and call.name not in self.stubs:
            async with self.harness.workers.lend(tool.call) as worker, self.timed():
                value = await worker.run(
                    {"call": tool.call, "arguments": [], "keywords": call.arguments, "offered": {}}
                )
        value = self.faults.result(call.name, value, attempt)
        self.note("tool", f"{call.name}({clip(as_text(call.arguments), 150)}) → {as_text(value)}")
        return value
