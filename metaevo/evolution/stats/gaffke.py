"""Gaffke's test and its intervals. They hold their level for any bounded score, at any number of cases."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
_DECIMALS = 3
_SHIFT_FRACTIONS = 1 / (1 + np.exp(-np.linspace(-14, 14, 141)))
"""Where the saddle point is looked for, as fractions of the way from zero to the nearest pole."""
_STEP = 0.08
_SEGMENTS = np.arange(0.5, 320).reshape(8, 40) * _STEP
"""The points of the integration, in 8 segments. It ends after the first segment whose last term is negligible."""
_BOUND_PRECISION = 1e-4

Floats = NDArray[np.float64]


def p_value(differences: ArrayLike, mean: float = 0.0, floor: float = -1.0) -> float:
    """For the null "the mean is at most `mean`", of values that cannot be below `floor`."""
    values, counts = _value_counts(differences, floor)
    return _probability_below_zero(values - mean, counts)


def lower_bound(differences: ArrayLike, alpha: float, floor: float = -1.0) -> float:
    """The mean that `p_value` just rejects at `alpha`."""
    values, counts = _value_counts(differences, floor)
    low, high = floor, float(values.max())
    while high - low > _BOUND_PRECISION:
        middle = (low + high) / 2
        if _probability_below_zero(values - middle, counts) <= alpha:
            low = middle
        else:
            high = middle
    return low


def interval(values: ArrayLike, alpha: float = ALPHA / 2, floor: float = -1.0) -> tuple[float, float]:
    """Bounds on the mean of values from `floor` to 1, each wrong with probability at most `alpha`."""
    return lower_bound(values, alpha, floor), -lower_bound(-np.asarray(values), alpha, -1.0)


def _value_counts(differences: ArrayLike, floor: float) -> tuple[Floats, Floats]:
    """The distinct rounded values, with `floor` as one more observation, and how often each occurs."""
    rounded = np.asarray(differences, dtype=float).round(_DECIMALS)
    values, counts = np.unique(np.append(rounded, floor), return_counts=True)
    return values, counts.astype(float)


def _probability_below_zero(weights: Floats, counts: Floats) -> float:
    """P(Σ wᵢEᵢ ≤ 0) for independent Exp(1), each weight repeated `counts` times.

    The moment generating function is inverted along a line through its saddle point, where the integrand
    barely oscillates. Unlike simulation this is repeatable, and precise at the small levels of late tests.
    """
    if weights.max() <= 1e-12 or weights.min() >= -1e-12:
        return float(weights.max() <= 1e-12)
    if weights @ counts < 0:
        return 1 - _probability_below_zero(-weights, counts)
    shifts = _SHIFT_FRACTIONS / weights.min()
    shift = shifts[np.argmin(-np.log1p(-np.outer(shifts, weights)) @ counts - np.log(-shifts))]
    width = 1 / math.sqrt((weights / (1 - shift * weights)) ** 2 @ counts + shift**-2)
    total = 0.0
    for segment in _SEGMENTS:
        line = shift + 1j * width * np.sinh(segment)
        terms = np.exp(-np.log(1 - np.outer(line, weights)) @ counts) / -line * np.cosh(segment)
        total += terms.real.sum()
        if abs(terms[-1]) <= 1e-10 * abs(total):
            break
    return float(np.clip(total * width * _STEP / math.pi, 0, 1))
