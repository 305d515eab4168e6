"""Shared substrates, and what people have decided about them: who owns each, and who builds on it."""

import re
from datetime import datetime
from pathlib import Path

from pydantic import ConfigDict, Field

from metaevo.core.base_models import Record, StrictModel
from metaevo.core.digests import digest
from metaevo.formats.yaml_reading import read_yaml
from metaevo.program import Program
from metaevo.store.records import Records

WAVES_FILE = Path("registry/waves.yaml")


class Substrate(StrictModel):
    """A layer that several cubes need, and that should exist once."""

    name: str = ""
    cube: str | None = None
    """The cube that is likely to own it. Only a recorded decision makes it the owner."""
    terms: list[str] = Field(min_length=1)
    """Words by which a proposal is seen to touch it. Their plurals and -ing and -ed forms match too."""

    @property
    def pattern(self) -> str:
        stems = (r"[\s-]+".join(map(re.escape, term.split())) for term in self.terms if term.strip())
        return rf"\b(?:{'|'.join(stems) or '(?!)'})(?:e?s|ing|e?d)?\b"


class _SubstratesSection(StrictModel):
    model_config = ConfigDict(extra="ignore")  # the rest of the file belongs to the waves
    substrates: dict[str, Substrate] = {}


class Ownership(Record):
    """A person's decision that a substrate is one primitive, which one cube owns."""

    substrate: str
    owner: str
    primitive: str
    by: str
    merged: list[str] = []
    """The proposals that touched the substrate when this was decided."""
    created: datetime

    @property
    def version(self) -> str:
        return digest(self.owner, self.primitive)


class Consumption(Record):
    """A person's decision that a product cube builds on these primitives, and on none of its own."""

    cube: str
    primitives: dict[str, str]
    """The version of each substrate's primitive at the time."""
    by: str
    created: datetime


def load_substrates(program: Program) -> dict[str, Substrate]:
    path = program.root / WAVES_FILE
    return read_yaml(path, _SubstratesSection).substrates if path.exists() else {}


def substrates_mentioned(text: str, substrates: dict[str, Substrate]) -> list[str]:
    """Return the keys of the substrates whose terms occur in the text."""
    return [key for key, substrate in substrates.items() if re.search(substrate.pattern, text, re.IGNORECASE)]


def ownerships(program: Program) -> Records[Ownership]:
    """Return the ownership decisions. They are keyed by substrate, so that none can have two owners."""
    return program.records("ownerships", Ownership)


def owners(program: Program) -> dict[str, Ownership]:
    """Return the ownership decision of each substrate that has one and is still declared in waves.yaml."""
    return ownerships(program).get_many(list(load_substrates(program)))


def consumptions(program: Program) -> Records[Consumption]:
    """Return the decisions about what product cubes use, keyed by cube."""
    return program.records("consumptions", Consumption)
