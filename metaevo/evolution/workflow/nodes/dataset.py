"""`dataset`: the rows of a table in the suite's folder."""

from typing import Any

from pydantic import Field

from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.templates import evaluate


class DatasetNode(NodeKind):
    path: str
    where: str | None = None
    limit: int | None = Field(None, ge=1)

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> list[dict[str, Any]]:
        rows = run.harness.dataset(self.path)
        if self.where:
            rows = [row for row in rows if evaluate(self.where, scope | {"item": row})]
        return rows[: self.limit]

    def item_conditions(self) -> list[str]:
        return [self.where] if self.where else []

    def data_files(self) -> list[str]:
        return [self.path]
