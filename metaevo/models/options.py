"""The options of whatever calls a model."""

from pydantic import Field

from metaevo.core.base_models import Options

MAX_IN_FLIGHT = 1024


class ModelOptions(Options):
    """Which models a command may call, and what it may spend."""

    auxiliary_call_llm: str | None = None
    """The model that proposes, judges and drafts: a name in metaevo.yaml, or module:symbol."""
    aux_call_timeout: float = Field(120, gt=0)
    """Seconds for one call of the auxiliary model."""
    live: bool = False
    """Allow models that cost money or run on another machine. Needs --max-cost."""
    max_cost: float | None = Field(None, ge=0)
    """The most that this command may spend, in dollars."""
