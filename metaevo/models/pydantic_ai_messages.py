"""Convert our requests to pydantic-ai's types, and its responses to our replies."""

from typing import cast

from pydantic_ai import messages as ai
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from metaevo.core.digests import canonical
from metaevo.core.failures import Failure
from metaevo.models.chat import Reply, Request, estimate_tokens, flatten, text_of, tool_call, tool_calls_of


def messages(request: Request) -> list[ai.ModelMessage]:
    history: list[ai.ModelMessage] = []
    tools: dict[str, str] = {}
    for message in request.messages:
        text = text_of(message)
        role = message["role"]
        if role == "assistant":
            calls = tool_calls_of(message)
            tools |= {call.id: call.name for call in calls}
            text_parts = [ai.TextPart(text)] if text else []
            call_parts = [ai.ToolCallPart(call.name, call.arguments, call.id) for call in calls]
            history.append(ai.ModelResponse([*text_parts, *call_parts]))
            continue
        part: ai.ModelRequestPart = ai.UserPromptPart(text)
        if role == "tool":
            call_id = message.get("tool_call_id", "")
            part = ai.ToolReturnPart(tools.get(call_id) or message.get("name", "tool"), text, call_id)
        elif role in ("system", "developer"):
            part = ai.SystemPromptPart(text)
        if history and isinstance(history[-1], ai.ModelRequest):  # the results of parallel calls go in one turn
            history[-1].parts = [*history[-1].parts, part]
        else:
            history.append(ai.ModelRequest([part]))
    return history


def settings(request: Request, timeout: float) -> ModelSettings:
    choice = request.tool_choice if request.tools else None
    given = {
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "stop_sequences": request.stop or None,
        "tool_choice": choice if choice in (None, "auto", "none", "required") else [choice],
        "timeout": timeout + 5,  # so that our own time-out comes first
    }
    return cast(ModelSettings, {name: value for name, value in given.items() if value is not None})


def parameters(request: Request, model: Model) -> ModelRequestParameters:
    tools = [
        ToolDefinition(name=tool.name, description=tool.description, parameters_json_schema=tool.parameters)
        for tool in request.tools
    ]
    if request.json_schema is None:
        return ModelRequestParameters(function_tools=tools)
    return ModelRequestParameters(
        function_tools=tools,
        output_mode="native" if model.profile.get("supports_json_schema_output") else "prompted",
        output_object=OutputObjectDefinition(request.json_schema, name="answer"),
    )


def reply(response: ai.ModelResponse, request: Request) -> Reply:
    text = "".join(part.content for part in response.parts if isinstance(part, ai.TextPart))
    calls = [tool_call(part.tool_call_id, part.tool_name, part.args) for part in response.tool_calls]
    if response.finish_reason == "content_filter" and not text and not calls:
        raise Failure("refused", "the model, or its provider's content filter, declined to answer")
    # A server that reports no usage is not free.
    sent = flatten(request.messages) + "".join(tool.model_dump_json() for tool in request.tools)
    received = text + (response.thinking or "") + "".join(canonical(call.arguments) for call in calls)
    return Reply(
        text=text,
        tool_calls=calls,
        truncated=response.finish_reason == "length",
        input_tokens=response.usage.input_tokens or estimate_tokens(sent),
        output_tokens=response.usage.output_tokens or estimate_tokens(received),
    )
