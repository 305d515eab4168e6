"""What the kinds that run the user's own agent share."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any

from pydantic import ConfigDict

from metaevo.core.errors import NoEvidence
from metaevo.core.failures import Failure
from metaevo.evolution.gateway.relay import Relay
from metaevo.evolution.gateway.server import Route
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind, Scope
from metaevo.evolution.workflow.run import Run

GATEWAY_MODEL = "gateway_model"
GATEWAY_PROMPT = "gateway_prompt"
"""These two params go to the gateway, not to the code. They replace its model and its system prompt."""


class UserCodeNode(NodeKind):
    """Its params are the user's own, so they are passed on unchecked."""

    model_config = ConfigDict(extra="ignore")


def keyword_arguments(node: NodeFields, scope: Scope) -> dict[str, Any]:
    """What the code gets besides the input: its params, and the outputs of the nodes that it needs."""
    params = {name: value for name, value in node.params.items() if name not in (GATEWAY_MODEL, GATEWAY_PROMPT)}
    return params | {name: scope[name] for name in [*node.inputs, "item"] if name in scope}


@contextlib.asynccontextmanager
async def through_gateway(node: NodeFields, run: Run, route: Route) -> AsyncIterator[None]:
    """Time the code, and count its calls on that route towards this run."""
    relay = Relay(
        node.id,
        run.models,
        run.tools,
        run.history,
        model=node.params.get(GATEWAY_MODEL),
        system_prompt=node.params.get(GATEWAY_PROMPT),
    )
    route.handler = relay
    try:
        async with run.meter.time_user_code():
            yield
    except (Failure, NoEvidence):
        if relay.error is None:
            raise
    finally:
        route.handler = None
    if relay.error:
        raise relay.error
