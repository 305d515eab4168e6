"""priority_override.json: what goes first for now, and why. It changes the order without touching the registry."""

import re
from collections.abc import Collection, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from metaevo.core.base_models import StrictModel
from metaevo.core.clock import now
from metaevo.core.errors import BadInput
from metaevo.formats.text import write_json
from metaevo.formats.yaml_reading import error_at, read_yaml
from metaevo.program import Program
from metaevo.research.planning.backlog import find_task, load_tasks
from metaevo.research.planning.registry import CubeId, load_registry

DEFAULT_DAYS = 30


class Override(StrictModel):
    cube: CubeId | None = None
    task: str | None = None
    rank: int = Field(1, ge=1)
    """1 goes first. Equal ranks keep the order of the file."""
    reason: str = Field(min_length=1)
    source: str = "a person"
    expires: date | None = None
    """The last day on which it applies, in UTC."""

    @field_validator("expires", mode="before")
    @classmethod
    def _parse_iso_date(cls, value: object) -> object:
        if value is None or isinstance(value, date):
            return value
        if day := re.fullmatch(r"(\d{4}-\d\d-\d\d)([T ]\d\d:[\d:.+Z-]+)?", str(value).strip()):
            return day[1]
        raise ValueError(f'"{value}" is not a date of the form YYYY-MM-DD.')

    @model_validator(mode="after")
    def _one_subject(self) -> Self:
        if (self.cube is None) == (self.task is None):
            raise ValueError("an override names a cube or a task, and not both.")
        return self

    @property
    def subject(self) -> str:
        return f"cube {self.cube}" if self.task is None else f"task {self.task}"

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires < now().date()


class OverrideFile(StrictModel):
    overrides: list[Override] = []


def _path(program: Program) -> Path:
    return program.root / "priority_override.json"


def read_entries(program: Program) -> list[Override]:
    """Return every entry of the file, expired ones too. Active entries name their cube by its registry id."""
    path = _path(program)
    entries = read_yaml(path, OverrideFile).overrides if path.exists() else []
    registry = load_registry(program) if entries else None
    for index, entry in enumerate(entries):
        if registry and entry.cube is not None and not entry.expired:
            try:
                entry.cube = registry.find(entry.cube).id
            except BadInput as error:
                raise error_at(path, ("overrides", index, "cube"), str(error)) from None
    return entries


def write_entries(program: Program, entries: Sequence[Override]) -> None:
    write_json(_path(program), {"overrides": [each.model_dump(mode="json", exclude_none=True) for each in entries]})


def remove_entries(program: Program, subjects: Collection[str]) -> bool:
    """Remove the entries for these subjects, even of a cube that no longer exists. Return whether there were any."""
    path = _path(program)
    registry = load_registry(program)
    entries = read_yaml(path, OverrideFile).overrides if path.exists() else []
    kept = []
    for entry in entries:
        cube = registry.get(entry.cube)
        subject = f"cube {cube.id}" if cube else entry.subject
        if subject not in subjects:
            kept.append(entry)
    if len(kept) == len(entries):
        return False
    write_entries(program, kept)
    return True


def load_overrides(program: Program) -> list[Override]:
    """Return the overrides that have not expired, the most urgent first."""
    return sorted((each for each in read_entries(program) if not each.expired), key=lambda each: each.rank)


def default_expiry() -> date:
    return now().date() + timedelta(days=DEFAULT_DAYS)


def check_expiry(day: date | None) -> None:
    if day is not None and day < now().date():
        raise BadInput(f"the expiry {day} is in the past. Give today or a later day.")


def set_override(program: Program, override: Override) -> Override:
    """Put an override first among those of its rank. It replaces any other for the same cube or task."""
    check_expiry(override.expires)
    if override.task is not None:
        find_task(load_tasks(program), override.task)
    cube = None if override.cube is None else load_registry(program).find(override.cube).id
    override = override.model_copy(update={"cube": cube, "expires": override.expires or default_expiry()})
    with program.lock("priorities"):
        others = [each for each in read_entries(program) if each.subject != override.subject]
        write_entries(program, [override, *others])
    return override
