"""`python`: the user's function, in a worker process, with the services behind its `ctx`."""

from typing import Any

from pydantic import ValidationError

from metaevo.core.failures import Failure, FatalFailure
from metaevo.evolution.calls.tool_calls import SEARCH
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import Scope, Traits
from metaevo.evolution.workflow.nodes.llm import LlmNode
from metaevo.evolution.workflow.nodes.retrieve import RetrieveNode
from metaevo.evolution.workflow.nodes.user_code import (
    GATEWAY_MODEL,
    GATEWAY_PROMPT,
    UserCodeNode,
    keyword_arguments,
    through_gateway,
)
from metaevo.evolution.workflow.run import Run
from metaevo.models.chat import ToolCall

_OFFERED = ("history", "memory", "previous")
"""A function gets these only if it declares them."""


class PythonNode(UserCodeNode):
    traits = Traits(target_key="call", removable=False, model_param=GATEWAY_MODEL)

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> Any:
        assert node.call
        job = {
            "call": node.call,
            "arguments": [scope["input"]],
            "keywords": keyword_arguments(node, scope),
            "offered": {name: scope.get(name) for name in _OFFERED},
            "context": [run.models.seed, run.models.replication],
        }
        services = _CtxServices(node, run)
        async with run.harness.workers.borrow(node.call, node.venv) as worker, through_gateway(node, run, worker.route):
            try:
                return await worker.run(job, services.answer)
            finally:
                if services.fatal:
                    raise services.fatal


class _CtxServices:
    def __init__(self, node: NodeFields, run: Run) -> None:
        self._params = node.params
        self._run = run
        self.fatal: FatalFailure | None = None
        """It ends the case even if the function catches the error."""

    async def answer(self, service: str, request: dict[str, Any]) -> Any:
        try:
            return await {"search": self._search, "model": self._model, "tool": self._tool}[service](request)
        except ValidationError as error:
            problem = error.errors()[0]
            raise Failure("crash", f"ctx.{service}: {problem['loc'][0]}: {problem['msg']}") from None
        except FatalFailure as failure:
            self.fatal = self.fatal or failure
            raise

    async def _search(self, request: dict[str, Any]) -> Any:
        asked = RetrieveNode.model_validate(request)
        return await self._run.tools.search(asked.query, asked.method, asked.top_k)

    async def _model(self, request: dict[str, Any]) -> Any:
        asked = LlmNode.model_validate(request)
        system = self._params.get(GATEWAY_PROMPT) or asked.system
        model = self._params.get(GATEWAY_MODEL) or asked.model
        reply = await self._run.models.chat(model, asked.first_request(asked.prompt, system, self._run.history))
        return reply.text

    async def _tool(self, request: dict[str, Any]) -> Any:
        call, tools = ToolCall.model_validate(request), self._run.tools
        if not tools.permit(call, [*tools.declared, *tools.stubs, SEARCH]):
            raise Failure("unauthorized_tool", f"the tool {call.name} is not available")
        return await tools.run(call)
