"""Search the declared `tune` space: each value alone first, then combinations, guided by what the values gained."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from metaevo.evolution.forge.briefing import Briefing
from metaevo.evolution.workflow.node_fields import Range
from metaevo.evolution.workflow.patches import Patch, SetParam
from metaevo.evolution.workflow.schema import Workflow

_SPREAD = 12
"""How many values of a wide range are tried, besides the neighbours of the current one."""
_COMBINATIONS = 2000


def knobs(workflow: Workflow) -> list[list[SetParam]]:
    """For each parameter with a list or a range, the values that it does not have now."""
    found = []
    for node in (each for each in workflow.nodes if not each.locked):
        for param, space in node.tune.items():
            if not isinstance(space, str):
                current = node.value(param)
                values = _spread(space, current) if isinstance(space, Range) else space
                found.append([SetParam(node=node.id, param=param, value=each) for each in values if each != current])
    return [knob for knob in found if knob]


def _spread(space: Range, current: Any) -> list[Any]:
    """Values of a range, each as far as it can be from those before it."""
    step = space.step or (1 if space.whole else (space.max - space.min) / 8) or 1
    last = math.floor((space.max - space.min) / step + 1e-9)
    here = round((current - space.min) / step) if isinstance(current, int | float) else 0
    places = {round(last * part / _SPREAD) for part in range(_SPREAD + 1)} | {here - 1, here + 1}
    left, chosen = sorted(place for place in places if 0 <= place <= last), [here]
    while left:
        chosen.append(max(left, key=lambda place: min(abs(place - other) for other in chosen)))
        left.remove(chosen[-1])
    return [value if space.whole else round(value, 9) for place in chosen[1:] for value in [space.min + place * step]]


def grid(workflow: Workflow) -> Iterator[list[SetParam]]:
    """Every other combination of the knobs' values."""
    for choice in itertools.product(*([None, *knob] for knob in knobs(workflow))):
        if edits := [edit for edit in choice if edit]:
            yield edits


def patch_of(edits: Sequence[SetParam]) -> Patch:
    return Patch(edits=list(edits), hypothesis=", ".join(map(str, edits)))


def propose(briefing: Briefing) -> Iterator[Patch]:
    all_knobs = knobs(briefing.workflow)
    in_turn = [[edit for edit in row if edit] for row in itertools.zip_longest(*all_knobs)]
    if briefing.mode == "aggressive":
        yield from briefing.by_lessons(map(patch_of, in_turn))
    singles = briefing.by_lessons(patch_of([edit]) for row in in_turn for edit in row)
    yield from (patch for patch in singles if not briefing.lesson(patch.edits[0]))
    if math.prod(len(knob) + 1 for knob in all_knobs) <= _COMBINATIONS:
        combinations = list(grid(briefing.workflow))
    else:
        draws = ([briefing.random.choice([None, *knob]) for knob in all_knobs] for _ in range(_COMBINATIONS))
        combinations = [edits for draw in draws if (edits := [edit for edit in draw if edit])]
    yield from briefing.by_lessons([*singles, *(patch_of(edits) for edits in combinations if len(edits) > 1)])
