"""`retrieve`: search the corpus, or the case's own documents."""

from typing import Literal

from pydantic import Field

from metaevo.evolution.calls.tool_calls import DEFAULT_TOP_K
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope, Traits
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.templates import render
from metaevo.retrieval.passages import Passage


class RetrieveNode(NodeKind):
    traits = Traits(addable=True, searches=True, retried_when_empty=True, untrusted_output=True)

    method: Literal["bm25", "dense", "hybrid"] = "bm25"
    top_k: int = Field(DEFAULT_TOP_K, ge=1, le=1000)
    query: str = "{{ input }}"

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> list[Passage]:
        return await run.tools.search(render(self.query, scope), self.method, self.top_k)

    def templates(self, node: NodeFields) -> list[str]:
        return [self.query]
