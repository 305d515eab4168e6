"""`compare`: the paired verdict on two workflows."""

from typing import Literal

from metaevo.core.base_models import Record
from metaevo.evolution.stats import gaffke
from metaevo.evolution.stats.difference import Difference
from metaevo.evolution.stats.results import Results
from metaevo.evolution.windtunnel import gates
from metaevo.evolution.windtunnel.batches import Dispatch, in_threads
from metaevo.evolution.windtunnel.evaluate import load_runnable
from metaevo.evolution.windtunnel.gate_result import Gate
from metaevo.evolution.windtunnel.options import CompareOptions
from metaevo.evolution.windtunnel.tunnel import Windtunnel
from metaevo.evolution.workflow.patches import diff
from metaevo.program import Program

CHEAPER = 0.9
"""The most that a cheaper workflow may use, as a share of the other's tokens or dollars."""


class Comparison(Record):
    suite: str
    verdict: Literal["better", "worse", "cheaper", "not_inferior", "undecided"]
    """Of B against A."""
    difference: Difference
    detectable_gain: float
    gates: list[Gate]
    """B's, with A as the baseline."""
    diff: str
    units_run: int
    units_cached: int


def difference(before: Results, after: Results, alpha: float) -> Difference:
    gains = after.gain_over(before)
    base = before.by_group(before["score"] + 0 * after["score"])
    first, gain = (float(values.mean()) if values.size else 0.0 for values in (base, gains))
    return Difference(
        cases=len(gains),
        before=first,
        after=first + gain,
        gain=gain,
        interval=gaffke.interval(gains, alpha),
        alpha=alpha,
        token_ratio=after.ratio_to(before, "mean_tokens"),
        cost_ratio=after.ratio_to(before, "mean_cost_usd"),
    )


def savings(before: Results, after: Results) -> list[gaffke.Floats]:
    """The paired savings in tokens and in dollars, for those of the two that fall by a tenth."""
    ratios = {name: after.ratio_to(before, name) for name in ("mean_tokens", "mean_cost_usd")}
    return [after.saving_over(before, name) for name, ratio in ratios.items() if ratio is not None and ratio <= CHEAPER]


def compare(program: Program, options: CompareOptions, dispatch: Dispatch = in_threads) -> Comparison:
    """Both were fixed before any case ran, so all cases count, and each direction gets half of α."""
    alpha = gaffke.ALPHA / 2
    with Windtunnel(program, options, dispatch) as tunnel:
        pair, rules = [load_runnable(tunnel, options.a), load_runnable(tunnel, options.b)], tunnel.suite.rules
        tunnel.admit(pair)
        a, b = tunnel.measure(pair, tunnel.everything, f"compare {tunnel.suite.name}")
    found, gains = difference(a, b, alpha), b.gain_over(a)
    not_inferior = gaffke.p_value(gains, -rules.quality.epsilon) <= alpha
    verdicts = {
        "better": gaffke.p_value(gains) <= alpha and found.gain >= rules.quality.promote_margin,
        "cheaper": not_inferior and any(gaffke.p_value(saved) <= alpha for saved in savings(a, b)),
        "worse": gaffke.p_value(-gains) <= alpha,
        "not_inferior": not_inferior,
    }
    return Comparison(
        suite=tunnel.suite.name,
        verdict=next((name for name, holds in verdicts.items() if holds), "undecided"),
        difference=found,
        detectable_gain=gaffke.detectable_gain(found.cases, alpha, float(gains.std()) if gains.size else 1.0),
        gates=gates.judge(rules, b, a),
        diff=diff(*pair),
        units_run=tunnel.units_run,
        units_cached=tunnel.units_cached,
    )
