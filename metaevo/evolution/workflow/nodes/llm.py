"""`llm`: one model call."""

from typing import Any

from pydantic import Field

from metaevo.core.failures import Failure
from metaevo.core.wording import clip
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import Scope, Traits
from metaevo.evolution.workflow.nodes.chat import ChatNode
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.templates import render
from metaevo.models.chat import extract_json


class LlmNode(ChatNode):
    traits = Traits(addable=True, model_param="model", typical_model_calls=1)

    json_schema: dict[str, Any] | None = Field(None, alias="schema")
    field: str | None = None
    """Read the reply as JSON and give this key's value."""

    async def execute(self, node: NodeFields, run: Run, scope: Scope) -> Any:
        request = self.first_request(render(self.prompt, scope), render(self.system, scope), run.history)
        request.json_schema = self.json_schema
        reply = await run.models.chat(self.model, request)
        return self._parse(reply.text) if self.json_schema or self.field else reply.text

    def _parse(self, text: str) -> Any:
        import jsonschema

        try:
            value = extract_json(text)
            jsonschema.validate(value, self.json_schema or {})
            return value[self.field] if self.field else value
        except jsonschema.ValidationError as error:
            raise Failure("unusable_answer", f"the reply does not fit the schema: {clip(error.message, 200)}") from None
        except (ValueError, LookupError, TypeError):
            wanted = f'JSON with "{self.field}"' if self.field else "JSON"
            raise Failure("unusable_answer", f"the reply is not {wanted}: {clip(text, 200)}") from None
