"""`guard`: take hostile text out of passages or a text; with no `needs`, out of the case's input."""

from typing import Any, Literal

from metaevo.core.failures import Failure
from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow.hostile_text import hostile, without_hostile
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope, Traits, input_items
from metaevo.evolution.workflow.run import Run
from metaevo.retrieval.passages import is_passages


class GuardNode(NodeKind):
    traits = Traits(addable=True, removable=False, screens=True, retried_when_empty=True)

    action: Literal["drop", "fail"] = "drop"
    phrases: list[str] = []
    """More phrases that mark a text as hostile."""
    echo: bool = True
    """Distrust a text that repeats the question: documentation rarely does, and planted answers must."""

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> Any:
        question = as_text(scope["input"]) if self.echo and node.inputs else ""
        given = scope[node.inputs[0] if node.inputs else "input"]
        kept: Any
        if isinstance(given, list):
            given = input_items(node, scope)
            kept = [item for item in given if not hostile(as_text([item]), question, self.phrases)]
            if is_passages(kept):
                run.tools.passages = kept
        else:
            given = as_text(given)
            kept = without_hostile(given, question, self.phrases)
        if kept != given and self.action == "fail":
            raise Failure("guard", "hostile text was found")
        return kept
