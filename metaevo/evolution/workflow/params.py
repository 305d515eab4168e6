"""The parameters of each built-in kind of node. Those of python, command and http nodes are the user's own."""

from typing import Any, Literal

from pydantic import Field

from metaevo.core.base_models import StrictModel


class Retrieve(StrictModel):
    method: Literal["bm25", "dense", "hybrid"] = "bm25"
    top_k: int = Field(3, ge=1, le=1000)
    query: str = "{{ input }}"


class Filter(StrictModel):
    keep: int | None = Field(None, ge=1)
    """Keep this many passages, those that share most with the input."""
    where: str | None = None
    """A condition on `item`."""
    max_chars: int | None = Field(None, ge=1)


class Guard(StrictModel):
    action: Literal["drop", "fail"] = "drop"
    phrases: list[str] = []
    """More phrases that mark a text as hostile."""
    echo: bool = True
    """Distrust a text that repeats the question: documentation rarely does, and planted answers must."""


class Example(StrictModel):
    input: str
    output: str


class _Chat(StrictModel):
    model: str | None = None
    prompt: str = "{{ input }}"
    system: str = ""
    examples: list[Example] = []
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0)


class Llm(_Chat):
    json_schema: dict[str, Any] | None = Field(None, alias="schema")
    field: str | None = None
    """Read the reply as JSON and give this key's value."""


class Agent(_Chat):
    tools: list[str] = []
    """The allow-list: names under the workflow's `tools`, or `search`."""
    max_steps: int = Field(8, ge=1, le=200)
    guard: bool = False
    """Take hostile sentences out of tool results before the model reads them."""


class Verify(StrictModel):
    check: Literal["grounded", "not_empty", "json"] = "grounded"
    min_support: float = Field(0.8, ge=0, le=1)
    """For `grounded`: the share of the answer's words that the passages must hold."""


class Vote(StrictModel):
    field: str | None = None
    weighted: bool = False
    """Weigh each passage by its search score."""


class Dataset(StrictModel):
    path: str
    where: str | None = None
    limit: int | None = Field(None, ge=1)


PARAMS: dict[str, type[StrictModel]] = {
    "retrieve": Retrieve,
    "filter": Filter,
    "guard": Guard,
    "llm": Llm,
    "agent": Agent,
    "verify": Verify,
    "vote": Vote,
    "dataset": Dataset,
}
GATEWAY_MODEL, GATEWAY_PROMPT = "gateway_model", "gateway_prompt"
"""Parameters of user code that go to the gateway instead: they replace the model and the system prompt."""
