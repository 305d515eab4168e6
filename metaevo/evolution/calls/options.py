"""The options of whatever runs a workflow."""

from pydantic import Field

from metaevo.models.options import ModelOptions


class HarnessOptions(ModelOptions):
    harness_call_llm: str | None = None
    """Use this model wherever the workflow calls one: a name in metaevo.yaml, or module:symbol."""
    harness_call_timeout_ms: int = Field(1_800_000, gt=0)
    """Milliseconds for one model call of the workflow."""
