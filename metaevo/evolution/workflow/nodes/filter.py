"""`filter`: keep some of the passages or items that it gets."""

from typing import Any

from pydantic import Field

from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope, Traits, input_items
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.templates import evaluate
from metaevo.retrieval.passages import is_passages
from metaevo.retrieval.words import support


class FilterNode(NodeKind):
    traits = Traits(addable=True, needs_input=True, narrows=True, retried_when_empty=True)

    keep: int | None = Field(None, ge=1)
    """Keep this many passages, those that share most with the input."""
    where: str | None = None
    """A condition on `item`."""
    max_chars: int | None = Field(None, ge=1)

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> list[Any]:
        items = input_items(node, scope)
        if self.where:
            items = [item for item in items if evaluate(self.where, scope | {"item": item})]
        if self.keep:
            question = as_text(scope["input"])
            items = sorted(items, key=lambda item: -support(question, as_text([item])))[: self.keep]
        if is_passages(items):
            items = [item | {"text": item["text"][: self.max_chars]} for item in items]
            run.tools.passages = items
        return items

    def item_conditions(self) -> list[str]:
        return [self.where] if self.where else []
