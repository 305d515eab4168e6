"""The order of work: people's overrides, and those that intake proposes."""

import math
from collections.abc import Sequence
from datetime import date

from pydantic import Field

from metaevo.core.base_models import Options, Record
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.program import Program
from metaevo.research.planning.overrides import (
    Override,
    load_overrides,
    read_entries,
    remove_entries,
    set_override,
    write_entries,
)
from metaevo.research.planning.registry import Cube, current_registry, load_registry
from metaevo.store.records import Records


class OverrideProposal(Record):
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


def last_if_none(number: float | None) -> float:
    """Return a sort key that puts None after every number."""
    return math.inf if number is None else number


def ordered_cubes(program: Program) -> list[Cube]:
    """Return the cubes in order of work: those with an override first, then by wave, tier and id."""
    overridden = [each.cube for each in load_overrides(program)]

    def sort_key(cube: Cube) -> tuple[object, ...]:
        rank = overridden.index(cube.id) if cube.id in overridden else math.inf
        return rank, last_if_none(cube.wave), last_if_none(cube.tier), isinstance(cube.id, str), cube.id

    return sorted(current_registry(program).cubes, key=sort_key)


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
    cube = load_registry(program).get(name)
    subjects = {f"task {name}", f"cube {cube.id if cube else name}"}
    with program.lock("priorities"):
        declined = [each for each in _open_proposals(program) if each.override.subject in subjects]
        if not remove_entries(program, subjects) and not declined:
            raise BadInput(f'there is no override for "{name}". `metaevo priority` lists them.')
        _mark_settled(program, declined)
    return priorities(program)


def _proposals(program: Program) -> Records[OverrideProposal]:
    return program.records("priority_proposals", OverrideProposal)


def _open_proposals(program: Program) -> list[OverrideProposal]:
    registry = load_registry(program)
    unsettled = (each for each in _proposals(program).all() if not each.settled)
    return [each for each in unsettled if not each.override.expired and registry.get(each.override.cube)]


def _mark_settled(program: Program, proposals: Sequence[OverrideProposal]) -> None:
    _proposals(program).put_many({each.key: each.model_copy(update={"settled": True}) for each in proposals})


def propose_overrides(program: Program, overrides: Sequence[Override]) -> None:
    """Replace intake's open proposals with these. One that was made before keeps its expiry, and stays settled."""
    wanted = {each.key: each for each in (OverrideProposal(override=override) for override in overrides)}
    known = {each.key: each for each in _proposals(program).all()}
    _proposals(program).put_many({key: each for key, each in wanted.items() if key not in known})
    _proposals(program).delete(*(key for key, each in known.items() if key not in wanted and not each.settled))


def proposed_overrides(program: Program) -> list[Override]:
    return [each.override for each in _open_proposals(program)]


def adopt_proposals(program: Program) -> list[Override]:
    """Write what intake proposed into the file, behind the entries that are there. Returns those it added."""
    with program.lock("priorities"):
        entries = read_entries(program)
        proposals = _open_proposals(program)
        active = [each for each in entries if not each.expired]
        taken = {each.subject for each in active}
        rank = max((each.rank for each in active), default=1)
        added = {
            each.override.subject: each.override.model_copy(update={"rank": rank})
            for each in proposals
            if each.override.subject not in taken
        }
        if added:
            write_entries(program, [*(each for each in entries if each.subject not in added), *added.values()])
        _mark_settled(program, proposals)
    return list(added.values())


def priorities(program: Program) -> Priorities:
    return Priorities(
        overrides=load_overrides(program),
        expired=[each for each in read_entries(program) if each.expired],
        proposed=proposed_overrides(program),
        order=ordered_cubes(program),
    )
