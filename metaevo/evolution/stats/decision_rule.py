"""The one rule by which a workflow counts as better, cheaper or repaired. The forge and `compare` both use it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from metaevo.evolution.stats import gaffke
from metaevo.evolution.stats.difference import Difference
from metaevo.evolution.stats.gaffke import Floats
from metaevo.evolution.stats.results import Results

CHEAPER = 0.9
"""The most that a cheaper workflow may use, as a share of the other's tokens or dollars."""
_ROUNDING = 1e-12
_ANY_GAIN = 1e-9


class Requirement(NamedTuple):
    differences: Floats
    """Paired, one for each case or group. Above 0 is good."""
    null: float
    """Their mean must be significantly above this."""
    promising_from: float
    """A mean of at least this is worth more cases, when it is not significant yet."""

    @property
    def promising(self) -> bool:
        return bool(self.differences.size and self.differences.mean() >= self.promising_from - _ROUNDING)


@dataclass(frozen=True)
class Hypothesis:
    """It holds only if all its requirements do, so each is tested at the whole α."""

    requirements: Sequence[Requirement]
    has_margin: bool = False
    """Being significant is not enough: the observed mean must reach `promising_from` too."""

    @cached_property
    def p_value(self) -> float:
        return max(gaffke.p_value(each.differences, each.null) for each in self.requirements)

    @property
    def promising(self) -> bool:
        return all(each.promising for each in self.requirements)

    def holds(self, alpha: float) -> bool:
        if self.has_margin and not self.promising:
            return False
        return self.p_value <= alpha


def better(before: Results, after: Results, margin: float) -> Hypothesis:
    return Hypothesis([Requirement(after.gain_over(before), 0.0, margin)], has_margin=True)


def not_inferior(baselines: Sequence[Results], after: Results, epsilon: float) -> Hypothesis:
    """The score is less than `epsilon` below that of each baseline."""
    return Hypothesis([Requirement(after.gain_over(baseline), -epsilon, -epsilon / 2) for baseline in baselines])


def improved(same_score: Hypothesis, improvements: Floats) -> Hypothesis:
    """The score is not inferior, and something else is better, such as the metric of a failed gate."""
    return Hypothesis([*same_score.requirements, Requirement(improvements, 0.0, _ANY_GAIN)])


def cheaper(same_score: Hypothesis, before: Results, after: Results) -> Hypothesis:
    """The score is not inferior, and tokens or dollars are saved. The larger of the two savings is tested."""
    return improved(same_score, max(savings(before, after), key=np.sum, default=np.zeros(1)))


def savings(before: Results, after: Results) -> list[Floats]:
    """The paired savings in tokens and in dollars, for those of the two that fall by a tenth."""
    found = []
    for amount in ("mean_tokens", "mean_cost_usd"):
        ratio = after.ratio_to(before, amount)
        if ratio is not None and ratio <= CHEAPER:
            found.append(after.saving_over(before, amount))
    return found


def difference(before: Results, after: Results, alpha: float) -> Difference:
    """Over the units that both have."""
    gains = after.gain_over(before)
    scores_before = before.by_group(np.where(np.isnan(after["score"]), np.nan, before["score"]))
    mean_before = float(scores_before.mean()) if gains.size else 0.0
    gain = float(gains.mean()) if gains.size else 0.0
    return Difference(
        cases=len(gains),
        before=mean_before,
        after=mean_before + gain,
        gain=gain,
        interval=gaffke.interval(gains, alpha),
        alpha=alpha,
        token_ratio=after.ratio_to(before, "mean_tokens"),
        cost_ratio=after.ratio_to(before, "mean_cost_usd"),
    )
