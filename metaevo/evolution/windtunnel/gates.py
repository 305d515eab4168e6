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
    gates = [_ceiling_gate("must_not_regress", name, rule, results, baseline) for name, rule in guarded.items()]
    gates += [_ceiling_gate("slo", name, rule, results, None) for name, rule in rules.slo.items()]
    if results.metric("failure_rate") == 1:
        evidence = "every unit ended in a failure"
        gates.append(Gate(id="quality.answers", severity="HARD", passed=False, value=0, limit=None, evidence=evidence))
    quality = rules.quality
    if quality.worst_point:
        gates.append(_floor_gate("worst_point", quality.worst_point, results.at(worst_point(results)).metric("score")))
    if quality.min_score:
        gates.append(_floor_gate("min_score", quality.min_score, results.metric("score")))
    if baseline:
        gains = results.gain_over(baseline)
        if gains.size:
            gates.append(_epsilon_gate(float(gains.mean()), -quality.epsilon))
    return gates


def _epsilon_gate(gain: float, limit: float) -> Gate:
    evidence = f"{gain:+.3f} against the baseline; at least {limit:+g} is needed"
    passed = gain >= limit - 1e-9
    return Gate(id="quality.epsilon", severity="HARD", passed=passed, value=gain, limit=limit, evidence=evidence)


def worst_point(results: Results) -> int:
    return int(np.argmin([results.at(point).score for point in range(results.values.shape[1])]))


def _ceiling_gate(section: str, name: str, rule: Ceiling, results: Results, baseline: Results | None) -> Gate:
    value = results.metric(name)
    if value is None:
        passed = False
        reason = "no injected text reached it" if name in RATES else "no model call passed through metaevo"
        evidence = f"not measured: {reason}"
    else:
        passed = rule.max is None or value <= rule.max + 1e-12
        evidence = _format_number(value)
        if rule.max is not None:
            evidence += f", {'within' if passed else 'over'} the limit of {rule.max:g}"
        increases = results.gain_over(baseline, name) if baseline else np.empty(0)
        if increases.size:
            regressed = gaffke.p_value(increases) <= gaffke.ALPHA
            passed = passed and not regressed
            evidence += f"; {'significantly' if regressed else 'not significantly'} worse than the baseline"
        if rule.max is None and value:
            evidence += f". To limit it, gate_rules.yaml needs must_not_regress: {{{name}: {{max: N}}}}"
    return Gate(
        id=f"{section}.{name}", severity=rule.severity, passed=passed, value=value, limit=rule.max, evidence=evidence
    )


def _floor_gate(name: str, rule: Floor, value: float | None) -> Gate:
    passed = value is not None and value >= rule.min - 1e-12
    if value is None:
        evidence = "not measured"
    else:
        evidence = f"{_format_number(value)}, {'not below' if passed else 'below'} {rule.min:g}"
    return Gate(
        id=f"quality.{name}", severity=rule.severity, passed=passed, value=value, limit=rule.min, evidence=evidence
    )


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def failing_units(results: Results, failed: Sequence[Gate]) -> NDArray[np.bool_]:
    """A mask of the units that did not pass, made an unauthorized call, or used more than a failed gate allows."""
    failing: NDArray[np.bool_] = (results["cause"] > 0) | (results["unauthorized_tool_rate"] > 0)
    for gate in failed:
        if gate.metric in AMOUNTS and gate.limit is not None:
            amount = results["seconds"] * 1000 if gate.metric.startswith("latency") else results[gate.metric]
            failing |= amount > gate.limit
    return failing


def improvement(gate: Gate, challenger: Results, champion: Results) -> gaffke.Floats:
    """Paired differences from -1 to 1, above 0 where the challenger does better on what the gate measures."""
    if gate.metric in RATES:
        return champion.gain_over(challenger, gate.metric)
    if gate.metric.startswith("latency"):
        limit_ms = gate.limit or 0
        return champion.by_group(_too_slow(champion, limit_ms) - _too_slow(challenger, limit_ms))
    if gate.metric.startswith("mean"):
        return challenger.saving_over(champion, gate.metric)
    if gate.metric == "worst_point":
        point = worst_point(champion)
        return challenger.at(point).gain_over(champion.at(point))
    return challenger.gain_over(champion)


def _too_slow(results: Results, limit_ms: float) -> gaffke.Floats:
    """For each unit: 1 if it took longer than the limit, 0 if not, and NaN if it has not run."""
    too_slow: gaffke.Floats = np.ceil(np.clip(results["seconds"] * 1000 - limit_ms, 0, 1))
    return too_slow
