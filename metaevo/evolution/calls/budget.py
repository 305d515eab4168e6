"""What one case may use, and the meter that holds it to that."""

from pydantic import Field

from metaevo.core.base_models import StrictModel


class Budget(StrictModel):
    """What one case may use."""

    tool_calls: int | None = Field(None, ge=0)
    tokens: int | None = Field(None, ge=1)
    seconds: float | None = Field(None, gt=0)

    def within(self, other: "Budget") -> "Budget":
        """The tighter of each limit."""
        mine, theirs = self.model_dump(exclude_none=True), other.model_dump(exclude_none=True)
        return Budget(**{name: min(limit, theirs.get(name, limit)) for name, limit in (theirs | mine).items()})
