"""A chat call, the same for every provider."""

from typing import Any

from pydantic import Field

from metaevo.files.schema import Record, Written

Message = dict[str, Any]
"""In the OpenAI chat shape: role and content, with tool_calls or tool_call_id where they apply."""


class ToolCall(Record):
    id: str = ""
    name: str
    arguments: dict[str, Any] = {}


class ToolSpec(Record):
    name: str
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}


class Request(Record):
    messages: list[Message]
    tools: list[ToolSpec] = []
    tool_choice: str | None = None
    """auto, none, required, or a tool's name."""
    json_schema: dict[str, Any] | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    stop: list[str] = []


class Reply(Record):
    text: str = ""
    """Without any <think> part."""
    tool_calls: list[ToolCall] = []
    truncated: bool = False
    """The model stopped at max_tokens."""
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float = 0.0
    """What the call cost when it was made, also when it now comes from the cache."""
    seconds: float = 0.0
    """How long it took when it was made; for a batched call, its share."""


class Failure(Exception):
    """The caller's own fault, such as a time-out or an unusable answer. A unit that ends in one scores 0."""

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail

    def __str__(self) -> str:
        return f"{self.cause}: {self.detail}"


class ModelOptions(Written):
    """Which models a command may call, and what it may spend."""

    auxiliary_call_llm: str | None = None
    """The model that proposes, judges and drafts: a name in metaevo.yaml, or module:symbol."""
    aux_call_timeout: float = Field(120, gt=0)
    """Seconds for one call of the auxiliary model."""
    live: bool = False
    """Allow models that cost money or run on another machine. Needs --max-cost."""
    max_cost: float | None = Field(None, ge=0)
    """The most that this command may spend, in dollars."""
