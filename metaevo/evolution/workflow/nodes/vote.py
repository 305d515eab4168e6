"""`vote`: the commonest value among its inputs. A tie goes to the one that came first."""

from collections import defaultdict
from typing import Any

from metaevo.core.failures import Failure
from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope, Traits, input_items
from metaevo.evolution.workflow.run import Run
from metaevo.formats.tables import column


class VoteNode(NodeKind):
    traits = Traits(addable=True, needs_input=True)

    field: str | None = None
    weighted: bool = False
    """Weigh each passage by its search score."""

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> Any:
        votes: dict[str, float] = defaultdict(float)
        first_spelling: dict[str, Any] = {}
        for item in input_items(node, scope):
            fields = item if isinstance(item, dict) else {}
            value = fields.get(self.field, fields.get(column(self.field))) if self.field else item
            if key := as_text(value).strip().casefold():
                votes[key] += fields.get("score", 1.0) if self.weighted else 1.0
                first_spelling.setdefault(key, value)
        if not votes:
            where = f" in the field {self.field}" if self.field else ""
            raise Failure("no_answer", f"nothing to vote on{where}")
        return first_spelling[max(votes, key=lambda key: votes[key])]
