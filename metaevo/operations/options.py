"""The options of `run`."""

from pydantic import Field

from metaevo.evolution.calls.options import HarnessOptions


class RunOptions(HarnessOptions):
    rounds: int = Field(2, ge=1, le=10_000)
    """Rounds of the forge for each suite."""
    population: int = Field(3, ge=1, le=1000)
    """Challengers in a round."""
    seed: int = 42
    """Decides the faults and the order of the race."""
    reset: bool = False
    """Clear each session's champion, lessons and tried patches first."""
