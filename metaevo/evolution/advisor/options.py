"""The options of author, try and advise."""

from typing import Any

from pydantic import Field

from metaevo.evolution.calls.options import HarnessOptions
from metaevo.models.options import ModelOptions


class AuthorOptions(ModelOptions):
    goal: str = Field(min_length=1, max_length=4000)
    """What the workflow should do."""
    name: str | None = None
    """The suite's name. By default it is made from the goal."""


class ChampionOptions(HarnessOptions):
    suite: str
    """The suite's name or folder."""
    session: str | None = None
    """The session whose champion runs. By default the suite's name."""


class TryOptions(ChampionOptions):
    input: list[Any] = Field(min_length=1)
    """The input. Give it several times for the turns of a conversation."""


class AdviseOptions(HarnessOptions):
    suite: str
    """The suite's name or folder."""
    runs: str | None = None
    """Ids of real runs, with commas, or `all`. By default the search side of the latest windtunnel run."""
    test: bool = False
    """Measure each proposal's effect on the search side."""
