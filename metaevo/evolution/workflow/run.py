"""The state of one run of a workflow on one input."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from metaevo.evolution.calls.case_budget import Meter
from metaevo.evolution.calls.model_calls import ModelCalls
from metaevo.evolution.calls.tool_calls import ToolCalls
from metaevo.evolution.calls.trace import Trace
from metaevo.evolution.workflow.harness import Harness
from metaevo.models.chat import Message


@dataclass
class Run:
    harness: Harness
    meter: Meter
    trace: Trace
    models: ModelCalls
    tools: ToolCalls
    memory: Mapping[str, list[Any]]
    history: list[Message] = field(default_factory=list)
    """The earlier turns of a conversation."""
    outputs: list[tuple[str, Any]] = field(default_factory=list)
    """Each node's output, in the order in which they were set."""
