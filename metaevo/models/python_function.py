"""A Python function as a model."""

import asyncio
import inspect
import time
from collections.abc import Callable
from typing import Any

from metaevo.core.digests import canonical
from metaevo.core.errors import BadInput, NoEvidence
from metaevo.core.event_loop import in_thread
from metaevo.core.failures import Failure
from metaevo.core.secrets import redact
from metaevo.core.wording import clip
from metaevo.models.chat import Reply, Request, estimate_tokens, flatten, text_of, tool_calls_of


class CallableModel:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise BadInput(f'the model "{name}" is not a function: it should take a prompt and return text.')
        self.name, self.function = name, function
        self._parameters = list(inspect.signature(function).parameters)

    async def send(self, request: Request, seed: int, timeout: float) -> Reply:
        started = time.perf_counter()
        async with asyncio.timeout(timeout):
            answer = await self._answer(request, seed)
        try:
            message = {"content": answer} if isinstance(answer, str) else dict(_as_dict(answer))
            if not {"content", "tool_calls"} & set(message):
                raise KeyError("content")
            text = text_of(message)
            calls = tool_calls_of(message)
        except (TypeError, ValueError, KeyError, AttributeError):
            problem = f"returned {clip(redact(repr(answer)))}. It should return text or an assistant message."
            raise NoEvidence(f'The model "{self.name}" {problem}') from None
        return Reply(
            text=text,
            tool_calls=calls,
            input_tokens=estimate_tokens(flatten(request.messages)),
            output_tokens=estimate_tokens(text + "".join(call.name + canonical(call.arguments) for call in calls)),
            seconds=time.perf_counter() - started,
        )

    async def _answer(self, request: Request, seed: int) -> Any:
        first, keywords = self._arguments(request.model_copy(deep=True), seed)
        try:
            answer = await in_thread(lambda: self.function(first, **keywords))
            return await answer if inspect.isawaitable(answer) else answer
        except (Failure, NoEvidence):
            raise
        except (Exception, SystemExit) as error:
            problem = clip(redact(f"{type(error).__name__}: {error}"), 300)
            raise NoEvidence(f'The model "{self.name}" raised {problem}') from None

    def _arguments(self, request: Request, seed: int) -> tuple[Any, dict[str, Any]]:
        """Return the function's first argument and its keyword arguments, chosen by the names of its parameters."""
        first, *rest = self._parameters or ["prompt"]
        system = [message for message in request.messages if message["role"] in ("system", "developer")]
        conversation = [message for message in request.messages if message not in system]
        offered = {
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in request.tools],
            "seed": seed,
            "system": flatten(system),
            "model": self.name,
        }
        keywords = {name: value for name, value in offered.items() if name in rest}
        if first in ("system", "system_prompt") and rest:
            return flatten(system), keywords | {rest[0]: flatten(conversation)}
        messages = conversation if "system" in rest else request.messages
        return (messages if first == "messages" else flatten(messages)), keywords


def _as_dict(message: Any) -> Any:
    return message.model_dump() if hasattr(message, "model_dump") else message
