"""The two nodes that talk to a model: one call, or a loop of tool calls."""

from collections import Counter
from typing import Any

from metaevo.core.digests import canonical
from metaevo.core.failures import Failure, FatalFailure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.gateway.server import assistant_message
from metaevo.evolution.workflow.hostile_text import without_hostile
from metaevo.evolution.workflow.params import Agent, Llm
from metaevo.evolution.workflow.run import SEARCH, Run
from metaevo.evolution.workflow.schema import Node
from metaevo.evolution.workflow.templates import render
from metaevo.models.chat import Message, Request, ToolCall, ToolSpec, extract_json

Scope = dict[str, Any]
MAX_SAME_CALL, MAX_STALE_RESULTS = 3, 5
_SEARCH = ToolSpec(
    name=SEARCH,
    description="Search the documents.",
    parameters={"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)


class LoopWatch:
    """Notices a tool loop that is going nowhere."""

    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()
        self._results: set[str] = set()
        self._stale = 0

    def called(self, call: ToolCall) -> None:
        self._calls[key := canonical([call.name, call.arguments])] += 1
        if self._calls[key] > MAX_SAME_CALL:
            raise Failure("loop", f"{call.name} was called {self._calls[key]} times with the same arguments")

    def returned(self, result: str) -> None:
        self._stale = self._stale + 1 if result in self._results else 0
        self._results.add(result)
        if self._stale >= MAX_STALE_RESULTS:
            raise Failure("loop", f"no progress: {self._stale} tool results in a row had been seen before")


def opening(run: Run, settings: Llm | Agent, prompt: str, system: str) -> Request:
    messages: list[Message] = [{"role": "system", "content": system}] if system else []
    for example in settings.examples:
        messages += [{"role": "user", "content": example.input}, {"role": "assistant", "content": example.output}]
    messages += [*run.history, {"role": "user", "content": prompt}]
    return Request(messages=messages, max_tokens=settings.max_tokens, temperature=settings.temperature)


async def llm(run: Run, node: Node, scope: Scope) -> Any:
    settings: Llm = node.settings
    request = opening(run, settings, render(settings.prompt, scope), render(settings.system, scope))
    request.json_schema = settings.json_schema
    text = (await run.chat(run.harness.model(settings.model), request)).text
    return _structured(text, settings) if settings.json_schema or settings.field else text


def _structured(text: str, settings: Llm) -> Any:
    import jsonschema

    try:
        value = extract_json(text)
        jsonschema.validate(value, settings.json_schema or {})
        return value[settings.field] if settings.field else value
    except jsonschema.ValidationError as error:
        raise Failure("unusable_answer", f"the reply does not fit the schema: {clip(error.message, 200)}") from None
    except (ValueError, LookupError, TypeError):
        wanted = f'JSON with "{settings.field}"' if settings.field else "JSON"
        raise Failure("unusable_answer", f"the reply is not {wanted}: {clip(text, 200)}") from None


async def agent(run: Run, node: Node, scope: Scope) -> str:
    settings: Agent = node.settings
    request = opening(run, settings, render(settings.prompt, scope), render(settings.system, scope))
    declared = run.workflow.tools
    request.tools = [
        ToolSpec(name=name, description=declared[name].description, parameters=declared[name].parameters)
        if name in declared
        else _SEARCH
        for name in settings.tools
    ]
    watch = LoopWatch()
    for _ in range(settings.max_steps):
        reply = await run.chat(run.harness.model(settings.model), request)
        if not reply.tool_calls:
            return reply.text
        messages = [*request.messages, assistant_message(reply)]
        for call in reply.tool_calls:
            watch.called(call)
            result = await _use(run, node, call)
            watch.returned(result)
            if settings.guard:
                result = without_hostile(result, as_text(scope["input"]))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        request = request.model_copy(update={"messages": messages})
    raise Failure("loop", f"no answer after {settings.max_steps} steps")


async def _use(run: Run, node: Node, call: ToolCall) -> str:
    """What the model is told. The node's `retry` applies to each tool call as well."""
    if not run.permit(call, node.settings.tools):
        return f"Error: the tool {call.name} is not available."
    for _ in range(node.retry + 1):
        try:
            return as_text(await run.tool(call))
        except FatalFailure:
            raise
        except Failure as failure:
            run.note("tool", problem := f"Error: {failure.detail}")
    return problem
