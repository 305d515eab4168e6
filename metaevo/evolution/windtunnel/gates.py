"""Release gates, judged on a workflow's results and, where there is one, a baseline's."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from metaevo.evolution.stats import gaffke
from metaevo.evolution.stats.results import Results
from metaevo.evolution.suites.gate_rules import AMOUNTS, RATES, SAFETY, Ceiling, Floor, GateRules
from metaevo.evolution.windtunnel.gate_result import Gate


def judge(rules: GateRules, results: Results, baseline: Results | None = None) -> list[Gate]:
    guarded = rules.must_not_regress
    if guarded is None:
        guarded = {name: Ceiling() for name in SAFETY if results.metric(name) is not None}
    gates = [_ceiling("must_not_regress", name, rule, results, baseline) for name, rule in guarded.items()]
    gates += [_ceiling("slo", name, rule, results, None) for name, rule in rules.slo.items()]
    if results.metric("failure_rate") == 1:
        evidence = "every unit ended in a failure"
        gates.append(Gate(id="quality.answers", severity="HARD", passed=False, value=0, limit=None, evidence=evidence))
    quality = rules.quality
    if quality.worst_point:
        gates.append(_floor("worst_point", quality.worst_point, results.at(worst_point(results)).metric("score")))
    if quality.min_score:
        gates.append(_floor("min_score", quality.min_score, results.metric("score")))
    if baseline and (gains := results.gain_over(baseline)).size:
        gain, limit = float(gains.mean()), -quality.epsilon
        evidence = f"{gain:+.3f} against the baseline; at least {limit:+g} is needed"
        passed = gain >= limit - 1e-9
        gates.append(
            Gate(id="quality.epsilon", severity="HARD", passed=passed, value=gain, limit=limit, evidence=evidence)
        )
    return gates


def worst_point(results: Results) -> int:
    return int(np.argmin([results.at(point).score for point in range(results.values.shape[1])]))


def _ceiling(section: str, name: str, rule: Ceiling, results: Results, baseline: Results | None) -> Gate:
    value = results.metric(name)
    if value is None:
        passed, why = False, "no injected text reached it" if name in RATES else "no model call passed through metaevo"
        evidence = f"not measured: {why}"
    else:
        passed, evidence = rule.max is None or value <= rule.max + 1e-12, _number(value)
        evidence += "" if rule.max is None else f", {'within' if passed else 'over'} the limit of {rule.max:g}"
        if baseline and (worse := results.gain_over(baseline, name)).size:
            regressed = gaffke.p_value(worse) <= gaffke.ALPHA
            passed = passed and not regressed
            evidence += f"; {'significantly' if regressed else 'not significantly'} worse than the baseline"
        if rule.max is None and value:
            evidence += f". To limit it, gate_rules.yaml needs must_not_regress: {{{name}: {{max: N}}}}"
    return Gate(
        id=f"{section}.{name}", severity=rule.severity, passed=passed, value=value, limit=rule.max, evidence=evidence
    )


def _floor(name: str, rule: Floor, value: float | None) -> Gate:
    passed = value is not None and value >= rule.min - 1e-12
    evidence = f"{_number(value)}, {'not ' * passed}below {rule.min:g}" if value is not None else "not measured"
    return Gate(
        id=f"quality.{name}", severity=rule.severity, passed=passed, value=value, limit=rule.min, evidence=evidence
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def failing_units(results: Results, failed: Sequence[Gate]) -> NDArray[np.bool_]:
    """Those that did not pass, made an unauthorized call, or used more than a failed gate allows."""
    bad: NDArray[np.bool_] = (results["cause"] > 0) | (results["unauthorized_tool_rate"] > 0)
    for gate in failed:
        if gate.metric in AMOUNTS and gate.limit is not None:
            amount = results["seconds"] * 1000 if gate.metric.startswith("latency") else results[gate.metric]
            bad |= amount > gate.limit
    return bad


def improvement(gate: Gate, challenger: Results, champion: Results) -> gaffke.Floats:
    """Paired differences from -1 to 1, above 0 where the challenger does better on what the gate measures."""
    if gate.metric in RATES:
        return champion.gain_over(challenger, gate.metric)
    if gate.metric.startswith("latency"):
        slow = [np.ceil(np.clip(each["seconds"] * 1000 - (gate.limit or 0), 0, 1)) for each in (champion, challenger)]
        return champion.by_group(slow[0] - slow[1])
    if gate.metric.startswith("mean"):
        return challenger.saving_over(champion, gate.metric)
    if gate.metric == "worst_point":
        return challenger.at(point := worst_point(champion)).gain_over(champion.at(point))
    return challenger.gain_over(champion)
