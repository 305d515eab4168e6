"""workflow.yaml."""

import graphlib
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from metaevo.core.base_models import FieldError, StrictModel, described_pattern, explain_error
from metaevo.core.digests import digest
from metaevo.core.errors import did_you_mean
from metaevo.evolution.calls.budget import Budget
from metaevo.evolution.workflow.params import PARAMS

Kind = Literal["retrieve", "filter", "guard", "llm", "agent", "verify", "vote", "dataset", "python", "command", "http"]
CODE = {"python": "call", "command": "run", "http": "url"}
"""The kinds that leave metaevo, and the key that says where to."""
GIVEN = ("input", "history", "memory", "item", "previous", "ctx")
"""Names that the runner gives to templates and user code."""
SYMBOL = described_pattern(
    r"^[A-Za-z_][\w.]*:[A-Za-z_][\w.]*$", "module:symbol, such as my_agent:run for run() in my_agent.py"
)
URL = described_pattern(r"^https?://", "an address that begins with http:// or https://")


class Range(StrictModel):
    min: int | float
    max: int | float
    step: int | float | None = Field(None, gt=0)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}).")
        return self

    @property
    def whole(self) -> bool:
        return all(isinstance(number, int) for number in (self.min, self.max, self.step or 1))


Space = list[Any] | Range | Literal["rewrite", "pick"]


class Loop(StrictModel):
    until: str
    """A condition on the node's own output."""
    max: int = Field(3, ge=1, le=100)


class Tool(StrictModel):
    description: str = ""
    parameters: dict[str, Any] = {"type": "object", "properties": {}}
    call: str | None = Field(None, pattern=SYMBOL)
    reply: Any = None
    """A fixed reply, for a tool without `call`."""


class Node(StrictModel):
    id: str = Field(pattern=described_pattern(r"^[A-Za-z_][\w-]*$", "one word that begins with a letter"))
    kind: Kind
    needs: list[str] = []
    refines: str | None = None
    """Run straight after that node, and replace its output for all that need it."""
    params: dict[str, Any] = {}
    tune: dict[str, Space] = {}
    """What the forge may change: a list of values, {min, max}, `rewrite` for text, or `pick` for examples."""
    call: str | None = Field(None, pattern=SYMBOL)
    run: list[str] | None = Field(None, min_length=1)
    url: str | None = Field(None, pattern=URL)
    input_key: str = "input"
    """For http: the key under which the request holds the input."""
    output_key: str | None = None
    """For http: where the reply holds the answer, as in data.answer. By default `output`, or else all of it."""
    api_key_env: str | None = None
    """For http: the environment variable that holds a bearer token."""
    venv: str | None = None
    watch: list[str] = []
    """Files that the code reads, as globs. Editing one invalidates cached results."""
    when: str | None = None
    for_each: str | None = None
    loop: Loop | None = None
    retry: int = Field(0, ge=0, le=10)
    on_error: Literal["fail", "skip", "fallback"] = "fail"
    fallback: Any = None
    locked: bool = False

    @field_validator("tune", mode="before")
    @classmethod
    def _spaces(cls, tune: Any) -> Any:
        for name, space in tune.items() if isinstance(tune, dict) else ():
            if isinstance(space, dict):
                _check(Range, space, name)
            elif not (isinstance(space, Range) or space in ("rewrite", "pick") or isinstance(space, list) and space):
                raise FieldError(
                    (name,), f"tune.{name} is {space!r}: give a list of values, {{min, max}}, rewrite or pick."
                )
        return tune

    @model_validator(mode="after")
    def _complete(self) -> Self:
        for kind, key in CODE.items():
            if (getattr(self, key) is None) == (self.kind == kind):
                problem = "needs" if self.kind == kind else "cannot have"
                raise FieldError((key,), f'node "{self.id}" is of kind {self.kind}, which {problem} "{key}".')
        if self.on_error == "fallback" and self.fallback is None:
            raise FieldError(("on_error",), f'node "{self.id}" has on_error: fallback, but no "fallback" value.')
        if self.kind in PARAMS:
            _check(PARAMS[self.kind], self.params, "params")
            for name, space in self.tune.items():
                for value in _samples(space):
                    _check(PARAMS[self.kind], self.params | {name: value}, "tune")
        return self

    @cached_property
    def settings(self) -> Any:
        """The parameters of a built-in kind, typed and with their defaults."""
        return PARAMS[self.kind].model_validate(self.params)

    def value(self, param: str) -> Any:
        """A parameter as it stands, be it set or a default."""
        return (self.settings.model_dump(by_alias=True) if self.kind in PARAMS else self.params).get(param)

    @property
    def inputs(self) -> list[str]:
        return [self.refines, *self.needs] if self.refines else self.needs


def _samples(space: Space) -> list[Any]:
    if isinstance(space, str):
        return [""] if space == "rewrite" else [[]]
    return [space.min, space.max] if isinstance(space, Range) else space


def _check(model: type[StrictModel], data: object, key: str) -> None:
    try:
        model.model_validate(data)
    except ValidationError as error:
        place, message = explain_error(error, model)
        raise FieldError((key, *place), message) from None


class Workflow(StrictModel):
    """Treated as immutable: a patch makes a new one."""

    name: str = "workflow"
    cube: int | str | None = None
    description: str = ""
    budget: Budget = Budget()
    tools: dict[str, Tool] = {}
    accumulate: list[str] = []
    """Nodes whose outputs are kept from one real run to the next, as `memory.ID`."""
    nodes: list[Node] = Field(min_length=1, max_length=200)

    @model_validator(mode="after")
    def _references(self) -> Self:
        ids = [node.id for node in self.nodes]
        for index, node in enumerate(self.nodes):
            if node.id in GIVEN or node.id in ids[:index]:
                raise FieldError(("nodes", index, "id"), f'the id "{node.id}" is taken. Choose another.')
            for key, names in (("needs", node.needs), ("refines", node.inputs)):
                if unknown := [name for name in names if name not in ids]:
                    problem = f'node "{node.id}" {key} "{unknown[0]}", which does not exist.'
                    raise FieldError(("nodes", index, key), problem + did_you_mean(unknown[0], ids))
            if node.refines and self.node(node.refines).refines:
                raise FieldError(("nodes", index, "refines"), f'"{node.refines}" refines a node itself. Name that one.')
        if unknown := [name for name in self.accumulate if name not in ids]:
            raise FieldError(("accumulate",), f'there is no node "{unknown[0]}".{did_you_mean(unknown[0], ids)}')
        return self

    def node(self, name: str) -> Node:
        return next(node for node in self.nodes if node.id == name)

    def plain(self) -> dict[str, Any]:
        """As a person would write it, without defaults."""
        return {"name": self.name} | self.model_dump(mode="json", exclude_defaults=True)

    @cached_property
    def id(self) -> str:
        """Equal for workflows that behave alike, whatever their names, comments and `tune` spaces."""
        nodes = [
            node.model_dump(exclude={"tune", "locked"}, exclude_defaults=True)
            | {"params": node.settings.model_dump(exclude_defaults=True) if node.kind in PARAMS else node.params}
            for node in self.nodes
        ]
        return digest(nodes, self.model_dump(include={"budget", "tools"}, exclude_defaults=True))

    @cached_property
    def chains(self) -> list[list[Node]]:
        """Each node with those that refine it, in an order in which they can run. Raises CycleError."""
        head = {node.id: node.refines or node.id for node in self.nodes}
        chains = {node.id: [node] for node in self.nodes if not node.refines}
        for node in self.nodes:
            if node.refines:
                chains[node.refines].append(node)
        waits = {
            name: [head[need] for node in chain for need in node.needs if node is chain[0] or head[need] != name]
            for name, chain in chains.items()
        }
        return [chains[name] for name in graphlib.TopologicalSorter(waits).static_order()]

    @cached_property
    def answer(self) -> str:
        """The id of the node whose output is the answer: the last, not counting those that refine another."""
        return next(node.id for node in reversed(self.nodes) if not node.refines)

    @cached_property
    def runs_code(self) -> bool:
        """Whether a node or a tool is the user's own."""
        return any(node.kind in CODE for node in self.nodes) or any(tool.call for tool in self.tools.values())

    def upstream(self, node: Node) -> list[Node]:
        """All that feeds a node, directly or not, with the nodes that refine those."""
        seen: set[str] = set()
        queue = list(node.inputs)
        while queue:
            if (name := queue.pop()) not in seen:
                seen.add(name)
                queue += self.node(name).inputs + [each.id for each in self.nodes if each.refines == name]
        return [each for each in self.nodes if each.id in seen and each is not node]
