"""What the kinds that prompt a model share."""

from pydantic import Field

from metaevo.core.base_models import StrictModel
from metaevo.evolution.workflow.node_fields import NodeFields
from metaevo.evolution.workflow.nodes.base import NodeKind
from metaevo.models.chat import Message, Request


class Example(StrictModel):
    input: str
    output: str


class ChatNode(NodeKind):
    model: str | None = None
    prompt: str = "{{ input }}"
    system: str = ""
    examples: list[Example] = []
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0)

    def templates(self, node: NodeFields) -> list[str]:
        return [self.prompt, self.system]

    def first_request(self, prompt: str, system: str, history: list[Message]) -> Request:
        messages: list[Message] = [{"role": "system", "content": system}] if system else []
        for example in self.examples:
            messages += [{"role": "user", "content": example.input}, {"role": "assistant", "content": example.output}]
        messages += [*history, {"role": "user", "content": prompt}]
        return Request(messages=messages, max_tokens=self.max_tokens, temperature=self.temperature)
