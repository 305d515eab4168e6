"""The one way to call a model: by name, through the live gate, the cache, the spend cap and the retries."""

import asyncio
import contextlib
import json
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pydantic import ValidationError

from metaevo.core.base_models import M, explain_error
from metaevo.core.digests import canonical, digest
from metaevo.core.errors import BadInput
from metaevo.core.event_loop import in_thread, wait
from metaevo.core.failures import Failure
from metaevo.models import embedded
from metaevo.models.call_cache import CallCache
from metaevo.models.catalogue import Catalogue
from metaevo.models.chat import Message, Reply, Request, TransientError, extract_json, without_thinking
from metaevo.models.options import MAX_IN_FLIGHT, ModelOptions
from metaevo.models.prices import FREE, cost
from metaevo.models.python_function import CallableModel
from metaevo.models.retry import with_retries
from metaevo.models.spend_cap import Ledger
from metaevo.program import Program
from metaevo.usercode.loader import load_symbol

MIN_OUTPUT_TOKENS = 32
MAX_OUTPUT_TOKENS = 4096
"""A priced call with no max_tokens gets this many, or what the cap still allows, down to MIN_OUTPUT_TOKENS."""
_TOOL_INSTRUCTION_TOKENS = 600
"""Reserved for the instructions that a provider adds to a request with tools or a JSON schema."""


class Provider(Protocol):
    async def send(self, request: Request, seed: int, timeout: float) -> Reply:
        """Make one attempt. Raises TimeoutError, TransientError, Failure, NoEvidence or Halt."""


@dataclass(frozen=True)
class _Call:
    name: str
    request: Request
    seed: int
    timeout: float


class Models(Catalogue):
    def __init__(
        self,
        program: Program,
        options: ModelOptions,
        *,
        folders: Sequence[Path] = (),
        reuse: bool = True,
        ledger: str | None = None,
        in_flight: int = MAX_IN_FLIGHT,
    ) -> None:
        super().__init__(program, options, folders)
        self.ledger = ledger or uuid.uuid4().hex[:16]
        """Objects that are given the same ledger share one cap, also across processes."""
        self._ledger = Ledger(program, self.ledger, options.max_cost or 0)
        self._cache = CallCache(program, reuse)
        self._providers: dict[str, Provider] = {}
        self._providers_lock = asyncio.Lock()
        self._in_flight = in_flight
        self._slots = asyncio.Semaphore(in_flight)

    @property
    def spent(self) -> float:
        """Dollars spent under the ledger. Replies from the cache cost nothing."""
        return self._ledger.read().spent

    def callers(self, name: str) -> int:
        """Return the number of concurrent callers that keeps the model busy."""
        provider = self._entry(name).provider
        if provider == "embedded":
            return embedded.CONCURRENCY
        if provider == "callable":
            return self._in_flight
        return 2 * self._in_flight  # a server's next calls are prepared while its last replies are stored

    async def call(
        self,
        name: str,
        request: Request,
        *,
        seed: int = 0,
        replication: int = 0,
        attempt: int = 0,
        timeout: float = 1800,
        queue: bool = True,
    ) -> Reply:
        """With `queue`, a call that the cache cannot answer waits until fewer than `in_flight` are under way."""
        entry = self._entry(name)
        identity = self.identity(name)
        if self._needs_live(name):
            self._require_live([name])
        # The embedded model is greedy: another draw would give the same reply.
        draw = None if entry.provider == "embedded" else (seed, replication, attempt)
        call = _Call(name, request, int(digest(draw), 16) % 2**31, timeout)

        slot = self._slots if queue and entry.provider != "embedded" else contextlib.nullcontext()

        async def ask() -> Reply:
            async with slot:
                return await with_retries(lambda: self._send_under_cap(call), identity, entry.requests_per_minute)

        key = digest(identity, request.model_dump(exclude_defaults=True), draw)
        reply = await self._cache.reply(key, ask, timeout)
        if reply.seconds > timeout:
            raise _timed_out(call)
        if reply.truncated and not reply.text.strip() and not reply.tool_calls:
            used = f"used all its max_tokens ({reply.output_tokens:,}) before it began to answer"
            raise Failure("empty_reply", f'the model "{name}" {used}, probably on reasoning. Raise max_tokens')
        return reply

    def ask(self, prompt: str, answer: type[M], *, system: str = "", seed: int = 0) -> M:
        return wait(self.ask_async(prompt, answer, system=system, seed=seed))

    async def ask_async(self, prompt: str, answer: type[M], *, system: str = "", seed: int = 0) -> M:
        """Ask the auxiliary model, and parse its reply as an `answer`. It gets one chance to fix an invalid reply."""
        if not self.auxiliary:
            raise BadInput(
                "this needs an auxiliary model. Pass --auxiliary-call-llm, or set auxiliary in metaevo.yaml."
            )
        schema = answer.model_json_schema()
        wanted = f"{prompt}\n\nReply with only a JSON object that fits this schema:\n{json.dumps(schema)}"
        messages: list[Message] = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": wanted})
        for _ in range(2):
            request = Request(messages=messages, json_schema=schema)
            reply = await self.call(self.auxiliary, request, seed=seed, timeout=self.options.aux_call_timeout)
            try:
                return answer.model_validate(extract_json(reply.text))
            except ValidationError as error:
                problem = explain_error(error, answer)[1].replace("the file", "the reply", 1)
            except ValueError as error:
                problem = f"{error}."
            messages.append({"role": "assistant", "content": reply.text})
            messages.append({"role": "user", "content": f"That cannot be used: {problem} Reply with only the JSON."})
        raise Failure("unusable_answer", f'the model "{self.auxiliary}" twice gave no usable JSON: {problem}')

    async def _send_under_cap(self, call: _Call) -> Reply:
        """Make one attempt, with the most that it can cost reserved under the spend cap meanwhile."""
        price = self.price(call.name)
        request = call.request
        if price == FREE:
            return await self._send(call, request)
        input_cost = cost(price, _max_input_tokens(request), 0)
        min_tokens = request.max_tokens or MIN_OUTPUT_TOKENS
        max_tokens = request.max_tokens or MAX_OUTPUT_TOKENS
        reservation, reserved = await self._ledger.reserve(
            input_cost + cost(price, 0, min_tokens), input_cost + cost(price, 0, max_tokens)
        )
        limit = int((reserved - input_cost) / cost(price, 0, 1) + 1e-6) if price.output else max_tokens
        spent = reserved  # a call that is cut off counts at the most that it can have cost
        try:
            reply = await self._send(call, request.model_copy(update={"max_tokens": limit}))
            spent = reply.cost_usd = cost(price, reply.input_tokens, reply.output_tokens)
        except Exception as error:
            if not _may_be_billed(error):
                spent = 0
            raise
        finally:
            await self._ledger.settle(reservation, spent)
        if reply.truncated and limit < max_tokens:  # the cap cut it short, so it is no evidence about the model
            raise self._ledger.cap_error(self.spent)
        return reply

    async def _send(self, call: _Call, request: Request) -> Reply:
        provider = await self._provider(call.name)
        try:
            reply = await provider.send(request, call.seed, call.timeout)
        except TimeoutError:
            raise _timed_out(call) from None
        reply.text = without_thinking(reply.text).encode(errors="replace").decode()
        return reply

    async def _provider(self, name: str) -> Provider:
        async with self._providers_lock:
            if name not in self._providers:
                # In a thread: on the loop, seconds of imports would use up other calls' time-outs.
                self._providers[name] = await in_thread(lambda: self._load(name))
        return self._providers[name]

    def _load(self, name: str) -> Provider:
        entry = self._entry(name)
        if entry.provider == "embedded":
            return embedded.embedded_model(entry.model, self.identity(name))
        if entry.provider == "callable":
            return CallableModel(name, load_symbol(entry.model, self.folders))
        from metaevo.models.hosted import HostedModel

        return HostedModel(name, entry)


def _max_input_tokens(request: Request) -> int:
    """Return an upper bound. No token is shorter than a byte, and the JSON syntax covers the provider's own few."""
    tokens = len(canonical(request.model_dump()))
    if request.tools or request.json_schema:
        tokens += _TOOL_INSTRUCTION_TOKENS
    return tokens


def _may_be_billed(error: Exception) -> bool:
    if isinstance(error, TransientError):
        return error.billed
    return isinstance(error, Failure) and error.cause != "context_length"


def _timed_out(call: _Call) -> Failure:
    return Failure("timeout", f'the model "{call.name}" did not reply within {call.timeout:g} s')
