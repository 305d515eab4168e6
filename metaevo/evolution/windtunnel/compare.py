"""`compare`: the paired verdict on two workflows."""

from typing import Literal

from metaevo.core.base_models import Record
from metaevo.evolution.stats import decision_rule, gaffke, power
from metaevo.evolution.stats.difference import Difference
from metaevo.evolution.stats.results import Results
from metaevo.evolution.suites.gate_rules import Quality
from metaevo.evolution.windtunnel import gates
from metaevo.evolution.windtunnel.evaluate import load_runnable
from metaevo.evolution.windtunnel.executor import Dispatch, in_threads
from metaevo.evolution.windtunnel.gate_result import Gate
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.options import CompareOptions
from metaevo.evolution.workflow.patches import diff
from metaevo.program import Program

Outcome = Literal["better", "worse", "cheaper", "not_inferior", "undecided"]


class Comparison(Record):
    suite: str
    verdict: Outcome
    """Of B against A."""
    difference: Difference
    detectable_gain: float
    gates: list[Gate]
    """B's, with A as the baseline."""
    diff: str
    units_run: int
    units_cached: int


def compare(program: Program, options: CompareOptions, dispatch: Dispatch = in_threads) -> Comparison:
    """Compare B with A on all cases, since both were fixed before any ran. Each direction gets half of α."""
    alpha = gaffke.ALPHA / 2
    with Windtunnel(program, options, dispatch) as tunnel:
        pair = [load_runnable(tunnel, options.a), load_runnable(tunnel, options.b)]
        rules = tunnel.suite.rules
        tunnel.admit(pair)
        a, b = tunnel.measure(pair, tunnel.all_cases, f"compare {tunnel.suite.name}")
    gains = b.gain_over(a)
    spread = float(gains.std()) if gains.size else 1.0
    return Comparison(
        suite=tunnel.suite.name,
        verdict=_outcome(a, b, rules.quality, alpha),
        difference=decision_rule.difference(a, b, alpha),
        detectable_gain=power.detectable_gain(len(gains), alpha, spread),
        gates=gates.judge(rules, b, a),
        diff=diff(*pair),
        units_run=tunnel.units_run,
        units_cached=tunnel.units_cached,
    )


def _outcome(a: Results, b: Results, quality: Quality, alpha: float) -> Outcome:
    same_score = decision_rule.not_inferior([a], b, quality.epsilon)
    hypotheses: dict[Outcome, decision_rule.Hypothesis] = {
        "better": decision_rule.better(a, b, quality.promote_margin),
        "cheaper": decision_rule.cheaper(same_score, a, b),
        "worse": decision_rule.better(b, a, margin=0),
        "not_inferior": same_score,
    }
    return next((name for name, hypothesis in hypotheses.items() if hypothesis.holds(alpha)), "undecided")
