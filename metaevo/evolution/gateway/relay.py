"""What happens to a model call that user code sends to the gateway."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from metaevo.core.errors import BadInput, Halt, MetaevoError
from metaevo.core.failures import Failure, FatalFailure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.calls.loop_detector import LoopDetector
from metaevo.evolution.calls.model_calls import ModelCalls
from metaevo.evolution.calls.tool_calls import ToolCalls
from metaevo.models.chat import Message, Reply, Request, ToolCall, ToolSpec

_HANDLED = (
    *("model", "messages", "tools", "tool_choice", "response_format", "max_tokens", "max_completion_tokens"),
    *("temperature", "stop", "stream", "stream_options", "n", "logprobs", "user", "metadata", "store"),
)


@dataclass
class Relay:
    """Serves one node in one case."""

    node: str
    model_calls: ModelCalls
    tool_calls: ToolCalls
    history: list[Message]
    model: str | None
    """Replaces the model that the agent asks for."""
    system_prompt: str | None
    """Replaces the agent's own."""
    error: Exception | None = None
    """Why a call was refused. It decides the case even when the user's code swallows the HTTP error."""
    _loops: LoopDetector = field(default_factory=LoopDetector)
    _asked: dict[str, ToolCall] = field(default_factory=dict)
    _results: dict[tuple[int, str], str] = field(default_factory=dict)

    async def __call__(self, path: str, body: dict[str, Any]) -> Reply:
        try:
            if path != "chat/completions":
                raise BadInput(f'node "{self.node}" called /v1/{path}; the gateway serves only chat/completions.')
            return await self._complete(body)
        except (Failure, MetaevoError) as error:
            self.error = self.error or error
            raise
        except Exception as error:  # our own fault must not be scored as the agent's
            self.error = self.error or Halt(f"the gateway failed: {type(error).__name__}: {error}")
            raise

    async def _complete(self, body: dict[str, Any]) -> Reply:
        model = self.model or self.model_calls.models.upstream(str(body.get("model")))
        if (body.get("n") or 1) > 1 or body.get("logprobs"):
            raise BadInput(f'node "{self.node}" asked for several choices or logprobs, which the gateway cannot give.')
        try:
            request = _request(body, await self._messages(body["messages"]))
        except (LookupError, TypeError, ValidationError) as error:
            raise Failure("crash", f"its request to the model is malformed: {clip(repr(error), 200)}") from None
        reply = await self.model_calls.chat(model, request)
        for call in reply.tool_calls:
            # The user's code would really run the tool, so the call must not reach it.
            if not self.tool_calls.permit(call, [tool.name for tool in request.tools]):
                raise FatalFailure("unauthorized_tool", f"the model called {call.name}")
            self._loops.called(call)
            self.tool_calls.meter.charge(tool_calls=1)
            self._asked[call.id] = call
        return reply

    async def _messages(self, sent: list[Message]) -> list[Message]:
        messages = [
            message | {"content": await self._tool_result(index, message)} if message["role"] == "tool" else message
            for index, message in enumerate(sent)
        ]
        system = [message for message in messages if message["role"] in ("system", "developer")]
        rest = [message for message in messages if message["role"] not in ("system", "developer")]
        if self.system_prompt:
            system = [{"role": "system", "content": self.system_prompt}]
        elif not self.history:
            return messages
        lacks_history = sum(message["role"] == "user" for message in rest) == 1
        return system + (self.history if lacks_history else []) + rest

    async def _tool_result(self, index: int, message: Message) -> str:
        """Agents send the whole conversation each time, so a result is altered once and then remembered."""
        key = (index, message.get("tool_call_id", ""))
        if key not in self._results:
            call = self._asked.get(key[1])
            if call is None:
                return as_text(message.get("content"))
            self._results[key] = await self.tool_calls.replace_result(call, message.get("content"))
            self._loops.returned(self._results[key])
        return self._results[key]


def _request(body: dict[str, Any], messages: list[Message]) -> Request:
    choice, stop, shape = body.get("tool_choice"), body.get("stop") or [], body.get("response_format") or {}
    schema = {"type": "object"} if shape.get("type") == "json_object" else shape.get("json_schema", {}).get("schema")
    return Request(
        messages=messages,
        tools=[ToolSpec.model_validate(tool["function"]) for tool in body.get("tools") or []],
        tool_choice=choice["function"]["name"] if isinstance(choice, dict) else choice,
        json_schema=schema,
        max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
        temperature=body.get("temperature"),
        stop=[stop] if isinstance(stop, str) else stop,
        extra={name: value for name, value in body.items() if name not in _HANDLED},
    )
