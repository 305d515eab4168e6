"""priority_override.json: what goes first for now, and why. It changes the order without touching the registry."""

import math
import re
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from metaevo.files.errors import BadInput
from metaevo.files.schema import Options, Record, Written
from metaevo.files.text import digest, now, write_json
from metaevo.files.yamls import error_at, read_yaml
from metaevo.home import Program
from metaevo.program.backlog import find_task, load_tasks
from metaevo.program.registry import Cube, CubeId, current_registry, load_registry
from metaevo.store.records import Records

DEFAULT_DAYS = 30


class Override(Written):
    cube: CubeId | None = None
    task: str | None = None
    rank: int = Field(1, ge=1)
    """1 goes first. Equal ranks keep the order of the file."""
    reason: str = Field(min_length=1)
    source: str = "a person"
    expires: date | None = None
    """The last day on which it holds, in UTC."""

    @field_validator("expires", mode="before")
    @classmethod
    def _unambiguous(cls, value: object) -> object:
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


class OverrideFile(Written):
    overrides: list[Override] = []


class Proposal(Record):
    """An override that intake suggests."""

    override: Override
    settled: bool = False
    """It was adopted or cleared, and is not offered again."""

    @property
    def key(self) -> str:
        return digest(self.override.subject, self.override.source)


class Priorities(Record):
    overrides: list[Override]
    expired: list[Override]
    proposed: list[Override]
    order: list[Cube]


def _path(program: Program) -> Path:
    return program.root / "priority_override.json"


def _read(program: Program) -> list[Override]:
    """Every entry of the file, with its cube spelled as in the registry."""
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


def _write(program: Program, entries: Sequence[Override]) -> None:
    write_json(_path(program), {"overrides": [each.model_dump(mode="json", exclude_none=True) for each in entries]})


def load_overrides(program: Program) -> list[Override]:
    """Those that have not expired, the most urgent first."""
    return sorted((each for each in _read(program) if not each.expired), key=lambda each: each.rank)


def last_if_none(number: float | None) -> float:
    return math.inf if number is None else number


def ordered_cubes(program: Program) -> list[Cube]:
    """Overrides first, then by wave, tier and id."""
    first = [each.cube for each in load_overrides(program)]

    def place(cube: Cube) -> tuple[object, ...]:
        rank = first.index(cube.id) if cube.id in first else math.inf
        return rank, last_if_none(cube.wave), last_if_none(cube.tier), isinstance(cube.id, str), cube.id

    return sorted(current_registry(program).cubes, key=place)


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
        _write(program, [override, *(each for each in _read(program) if each.subject != override.subject)])
    return override


class OverrideOptions(Options):
    reason: str = Field(min_length=1)
    """Why it goes first."""
    task: bool = False
    """The name is a task's id, not a cube's."""
    rank: int = Field(1, ge=1)
    """1 goes first."""
    source: str = "a person"
    """Who or what asks for it."""
    expires: date | None = None
    """Its last day, as YYYY-MM-DD. The default is in 30 days."""


def prioritise(program: Program, name: str, options: OverrideOptions) -> Priorities:
    subject = {"task" if options.task else "cube": name}
    set_override(program, Override.model_validate(options.model_dump(exclude={"task"}) | subject))
    return priorities(program)


def clear_override(program: Program, name: str) -> Priorities:
    """Remove the override of a cube or task, and decline what intake proposed for it."""
    registry = load_registry(program)
    cube = registry.get(name)
    subjects = {f"task {name}", f"cube {cube.id if cube else name}"}
    with program.lock("priorities"):
        path = _path(program)
        entries = read_yaml(path, OverrideFile).overrides if path.exists() else []
        named = [entry for entry in entries if entry.subject in subjects or (cube and registry.get(entry.cube) is cube)]
        kept = [entry for entry in entries if entry not in named]
        declined = [each for each in _open_proposals(program) if each.override.subject in subjects]
        if len(kept) == len(entries) and not declined:
            raise BadInput(f'there is no override for "{name}". `metaevo priority` lists them.')
        if len(kept) < len(entries):
            _write(program, kept)
        _settle(program, declined)
    return priorities(program)


def _proposals(program: Program) -> Records[Proposal]:
    return program.records("priority_proposals", Proposal)


def _open_proposals(program: Program) -> list[Proposal]:
    registry = load_registry(program)
    unsettled = (each for each in _proposals(program).all() if not each.settled)
    return [each for each in unsettled if not each.override.expired and registry.get(each.override.cube)]


def _settle(program: Program, proposals: Sequence[Proposal]) -> None:
    _proposals(program).put_many({each.key: each.model_copy(update={"settled": True}) for each in proposals})


def propose_overrides(program: Program, overrides: Sequence[Override]) -> None:
    """Replace intake's open suggestions with these. One that was made before keeps its expiry and its fate."""
    wanted = {each.key: each for each in (Proposal(override=override) for override in overrides)}
    known = {each.key: each for each in _proposals(program).all()}
    _proposals(program).put_many({key: each for key, each in wanted.items() if key not in known})
    _proposals(program).delete(*(key for key, each in known.items() if key not in wanted and not each.settled))


def proposed_overrides(program: Program) -> list[Override]:
    return [each.override for each in _open_proposals(program)]


def adopt_proposals(program: Program) -> list[Override]:
    """Write what intake proposed into the file, behind the entries that are there. Returns those it added."""
    with program.lock("priorities"):
        entries, proposals = _read(program), _open_proposals(program)
        standing = [each for each in entries if not each.expired]
        taken = {each.subject for each in standing}
        rank = max((each.rank for each in standing), default=1)
        added = {
            each.override.subject: each.override.model_copy(update={"rank": rank})
            for each in proposals
            if each.override.subject not in taken
        }
        if added:
            _write(program, [*(each for each in entries if each.subject not in added), *added.values()])
        _settle(program, proposals)
    return list(added.values())


def priorities(program: Program) -> Priorities:
    return Priorities(
        overrides=load_overrides(program),
        expired=[each for each in _read(program) if each.expired],
        proposed=proposed_overrides(program),
        order=ordered_cubes(program),
    )
