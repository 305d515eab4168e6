"""The points at which a suite is run: each is a set of faults and a budget."""

import itertools
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from pydantic import ValidationError

from metaevo.core.base_models import Record, StrictModel, explain_error
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.evolution.calls.case_budget import Budget
from metaevo.evolution.faults import FAULTS, Perturbation

MAX_POINTS = 256
Sweep = dict[str, list[float]]


class SweepPoint(Record):
    faults: Perturbation = Perturbation()
    budget: Budget = Budget()

    @cached_property
    def settings(self) -> dict[str, float]:
        levels: dict[str, float] = self.faults.model_dump(exclude_defaults=True)
        return levels | self.budget.model_dump(exclude_defaults=True)

    @cached_property
    def key(self) -> str:
        return digest(self.settings)[:10]

    def __str__(self) -> str:
        return " ".join(f"{name}={value:g}" for name, value in self.settings.items()) or "clean"


def parse_sweep(given: Any, model: type[StrictModel]) -> Sweep:
    """From "miss_prob=0.0,0.3;noise_docs=0,2" or the same as a mapping. Raises ValueError."""
    if isinstance(given, str):
        parts = [part.partition("=") for part in given.split(";") if part.strip()]
        if without_values := [name.strip() for name, _, values in parts if not values.strip()]:
            raise ValueError(f'"{without_values[0]}" has no values. Write NAME=A,B;NAME=C.')
        given = {name.strip(): [each.strip() for each in values.split(",")] for name, _, values in parts}
        if len(given) < len(parts):
            raise ValueError("a name is given twice. List its values once, with commas.")
    if not isinstance(given, dict):
        raise ValueError("should map each name to its values.")
    sweep = {}
    for name, values in given.items():
        sweep[name] = _validated_values(name, values if isinstance(values, list) else [values], model)
    return sweep


def _validated_values(name: str, values: Sequence[Any], model: type[StrictModel]) -> list[float]:
    if name not in model.model_fields:
        raise ValueError(f'"{name}" cannot be swept.{did_you_mean(name, model.model_fields)}')
    if not values or None in values:
        raise ValueError(f'"{name}" has no values.')
    try:
        return sorted({getattr(model.model_validate({name: value}), name) for value in values})
    except ValidationError as error:
        raise ValueError(explain_error(error, model)[1]) from None


def points(faults: Sweep, budgets: Sweep, perturb: bool = False) -> list[SweepPoint]:
    """Every combination of the values. `perturb` adds a point for each default fault that the sweep does not set."""
    defaults = {name: fault.default_level for name, fault in FAULTS.items() if fault.default_level}
    extra = [{name: level} for name, level in defaults.items() if perturb and name not in faults]
    count = (math.prod(map(len, faults.values())) + len(extra)) * math.prod(map(len, budgets.values()))
    if count > MAX_POINTS:
        raise BadInput(f"the sweeps make {count:,} points, and the limit is {MAX_POINTS}. Sweep fewer values.")
    return [
        SweepPoint.model_validate({"faults": fault, "budget": budget})
        for fault in [*_grid(faults), *extra]
        for budget in _grid(budgets)
    ]


def _grid(sweep: Mapping[str, Sequence[float]]) -> list[dict[str, float]]:
    names = sorted(sweep)
    return [dict(zip(names, values, strict=True)) for values in itertools.product(*(sweep[name] for name in names))]
