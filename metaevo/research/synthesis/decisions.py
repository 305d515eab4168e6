"""What a person decides after a cross-synthesis review. Waves judge these records."""

import shlex

from pydantic import Field

from metaevo.core.base_models import NOT_BLANK, Options
from metaevo.core.clock import now
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.program import Program
from metaevo.research.planning.registry import load_registry
from metaevo.research.synthesis.substrates import (
    WAVES_FILE,
    Consumption,
    Ownership,
    Substrate,
    consumptions,
    load_substrates,
    owners,
    ownerships,
)

_PLACEHOLDER = "ITS ONE STORY"


class DecideOptions(Options):
    substrate: str
    """Its key under `substrates` in registry/waves.yaml."""
    owner: str = Field(kw_only=True)
    """The one cube that owns it."""
    primitive: str = Field(pattern=NOT_BLANK, kw_only=True)
    """The one story, in a sentence: what every other cube will use."""
    by: str = Field(pattern=NOT_BLANK, kw_only=True)
    """Your name."""


class ConsumeOptions(Options):
    cube: str
    """The product cube."""
    uses: list[str] = Field(min_length=1, kw_only=True)
    """A substrate whose primitive it builds on. Repeat the flag for each."""
    by: str = Field(pattern=NOT_BLANK, kw_only=True)
    """Your name."""


def decide(program: Program, options: DecideOptions) -> Ownership:
    """Merge the proposals that touch a substrate into one primitive. It replaces any earlier decision."""
    from metaevo.research.synthesis.proposals import proposals

    _find_substrate(program, options.substrate)
    if options.primitive == _PLACEHOLDER:
        raise BadInput(
            f"Put a sentence in place of {_PLACEHOLDER}: the one {options.substrate} that every cube will use."
        )
    owner = load_registry(program).find(options.owner)
    all_proposals, _ = proposals(program)
    decision = Ownership(
        substrate=options.substrate,
        owner=str(owner.id),
        primitive=" ".join(options.primitive.split()),
        by=options.by.strip(),
        merged=[each.id for each in all_proposals if options.substrate in each.substrates],
        created=now(),
    )
    history = f"history/{decision.created.isoformat()}"
    ownerships(program).put_many({decision.substrate: decision, history: decision})
    return decision


def consume(program: Program, options: ConsumeOptions) -> Consumption:
    """Record that a product cube builds on accepted primitives, and on none of its own."""
    cube = str(load_registry(program).find(options.cube).id)
    decided = owners(program)
    for name in options.uses:
        substrate = _find_substrate(program, name)
        if name not in decided:
            raise BadInput(f"{name} has no primitive to use yet. First: {decide_command(name, substrate)}")
    if owned := [name for name, each in decided.items() if each.owner == cube]:
        raise BadInput(f"Cube {cube} owns {owned[0]}, and a product cube only consumes. Decide on another owner.")
    versions = {name: decided[name].version for name in options.uses}
    decision = Consumption(cube=cube, primitives=versions, by=options.by.strip(), created=now())
    consumptions(program).put(cube, decision)
    return decision


def decide_command(name: str, substrate: Substrate) -> str:
    """Return the command that records a substrate's owner, with a placeholder for its primitive."""
    owner = shlex.quote(substrate.cube or "CUBE")
    return (
        f"metaevo synthesis decide {shlex.quote(name)} --owner {owner} --primitive '{_PLACEHOLDER}' --by \"$(whoami)\""
    )


def _find_substrate(program: Program, name: str) -> Substrate:
    substrates = load_substrates(program)
    if name not in substrates:
        raise BadInput(f'"{name}" is not under substrates.{did_you_mean(name, substrates)}', program.root / WAVES_FILE)
    return substrates[name]
