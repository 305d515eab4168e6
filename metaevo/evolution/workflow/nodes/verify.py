"""`verify`: pass the first input on if it holds up, and fail otherwise."""

from typing import Any, Literal

from pydantic import Field

from metaevo.core.failures import Failure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope, Traits
from metaevo.evolution.workflow.run import Run
from metaevo.models.chat import extract_json
from metaevo.retrieval.words import support


class VerifyNode(NodeKind):
    traits = Traits(addable=True, needs_input=True)

    check: Literal["grounded", "not_empty", "json"] = "grounded"
    """`grounded` checks the answer against the node's other inputs, or else against the last search."""
    min_support: float = Field(0.8, ge=0, le=1)
    """For `grounded`: the share of the answer's words that the passages must hold."""

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> Any:
        answer, *sources = (scope[name] for name in node.inputs)
        text = as_text(answer)
        if not text.strip():
            raise Failure("unverified", "the answer is empty")
        if self.check == "json":
            try:
                extract_json(text)
            except ValueError:
                raise Failure("unverified", f"the answer is not JSON: {clip(text)}") from None
        if self.check == "grounded":
            evidence = "\n".join(map(as_text, sources or [list(run.tools.passages)]))
            if support(text, evidence) < self.min_support:
                raise Failure("unverified", f"the passages do not support: {clip(text)}")
        return answer
