"""`health`: can this suite tell a better workflow from a worse one?"""

from collections.abc import Iterator

import numpy as np

from metaevo.core.base_models import Record
from metaevo.core.wording import plural
from metaevo.evolution.forge.alpha_budget import alpha_for_test, holdout_groups, next_test, searched_holdout_warning
from metaevo.evolution.forge.champion import champion_of
from metaevo.evolution.forge.options import HealthOptions
from metaevo.evolution.forge.proposers.tuning import knobs, patch_of
from metaevo.evolution.forge.session import find_session
from metaevo.evolution.stats import gaffke, power
from metaevo.evolution.stats.results import Results
from metaevo.evolution.windtunnel.executor import Dispatch, in_threads
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.session_files import reveals
from metaevo.evolution.workflow.patches import Refused, apply
from metaevo.evolution.workflow.schema import Workflow
from metaevo.program import Program

_SAMPLE_CASES = 48
_VALUES_PER_KNOB = 3
_SATURATED_SCORE = 0.95
_MAX_NOISE = 0.1
_MAX_DETECTABLE_GAIN = 0.2
_MAX_TESTS = 3
"""Later tests on the same holdout have too little α."""


class HealthCheck(Record):
    id: str
    ok: bool
    finding: str


class Health(Record):
    suite: str
    champion: str
    checks: list[HealthCheck]
    knobs_without_effect: list[str]
    undiscriminating_cases: list[str]
    """Search cases on which every workflow so far has scored the same."""
    noise: float
    """The share of units whose score changes when the champion runs again."""
    alpha_left: float
    detectable_gain: float
    units_run: int


def health(program: Program, options: HealthOptions, dispatch: Dispatch = in_threads) -> Health:
    with Windtunnel(program, options, dispatch) as tunnel:
        suite = tunnel.suite
        label = f"health {suite.name}"
        name, champion = champion_of(suite, options.session)
        suite.require_runnable(champion, options.harness_call_llm)
        tunnel.admit([champion])
        [results] = tunnel.measure([champion], tunnel.all_cases, label)
        sample = suite.search[:_SAMPLE_CASES]
        variants = dict(_variants(champion))
        others = [each for workflows in variants.values() for each in workflows]
        tunnel.measure(others, sample, f"{label} · knobs")
        without_effect = []
        for knob, workflows in variants.items():
            if not any(_differs(tunnel, champion, variant, sample) for variant in workflows):
                without_effect.append(knob)
        if session := find_session(program, suite.name, options.session):
            others += [each.workflow for each in session.generations.values() if each.epoch == session.epoch]
        distinct = {each.id: each for each in [champion, *others]}.values()
        spread = _score_ranges([tunnel.load_stored(each, suite.search) for each in distinct])
        noise = _noise(tunnel, champion, sample, f"{label} · noise")
    test = next_test(suite)
    gain = power.detectable_gain(holdout_groups(suite), alpha_for_test(test))
    same = [suite.cases[number].id for number, width in zip(suite.search, spread, strict=True) if width == 0]
    checks = [
        *_signal_checks(results.score, len(same), int(np.count_nonzero(~np.isnan(spread)))),
        _check(
            "knobs", not without_effect, _knobs_finding(without_effect, len(variants)), "Check that the code reads it."
        ),
        _gap_check(results.on(suite.search), results.on(suite.holdout)),
        _check(
            "noise", noise < _MAX_NOISE, f"Run again, the champion changes in {noise:.0%} of units", "Add replications."
        ),
        _budget_check(test, len(reveals(program).all(f"{suite.name}/")), searched_holdout_warning(suite)),
        _check(
            "power",
            gain < _MAX_DETECTABLE_GAIN,
            f"The holdout can detect a gain of about {gain:.2f}",
            "Add cases, or use --grid.",
        ),
    ]
    return Health(
        suite=suite.name,
        champion=name,
        checks=checks,
        knobs_without_effect=without_effect,
        undiscriminating_cases=same,
        noise=noise,
        alpha_left=gaffke.ALPHA / test,
        detectable_gain=gain,
        units_run=tunnel.units_run,
    )


def _check(name: str, ok: bool, finding: str, advice: str) -> HealthCheck:
    return HealthCheck(id=name, ok=ok, finding=f"{finding}." if ok else f"{finding}. {advice}")


def _signal_checks(score: float, same: int, compared: int) -> Iterator[HealthCheck]:
    yield _check(
        "saturated", score < _SATURATED_SCORE, f"The champion scores {score:.2f}", "Add harder cases, or faults."
    )
    finding = "Only one workflow has run"
    if compared:
        finding = f"{same} of {plural(compared, 'search case')} never told two workflows apart"
    flat = (compared > 0 and same == compared) or score == 0
    yield _check("flat", not flat, finding, "Check the scorer and `tune`.")


def _knobs_finding(without_effect: list[str], knobs: int) -> str:
    if without_effect:
        return f"No effect on any output: {', '.join(without_effect)}"
    return "Every knob has an effect" if knobs else "There is no list or range under `tune`"


def _budget_check(test: int, reveal_count: int, warning: str) -> HealthCheck:
    left = gaffke.ALPHA / test
    finding = f"{left:.4f} of the holdout's α is left, and the next test spends {alpha_for_test(test):.4f}"
    if reveal_count:
        finding += f"; its cases were revealed {plural(reveal_count, 'time')}"
    if warning:
        finding += f"; {warning}"
    ok = test <= _MAX_TESTS and not reveal_count and not warning
    return _check("budget", ok, finding, "Add cases until the holdout is half new.")


def _variants(champion: Workflow) -> Iterator[tuple[str, list[Workflow]]]:
    """For each knob, the champion with the knob's first few values and with its last."""
    for knob in knobs(champion):
        first, rest = knob[: _VALUES_PER_KNOB - 1], knob[_VALUES_PER_KNOB - 1 :]
        workflows = []
        for edit in first + rest[-1:]:
            try:
                workflows.append(apply(champion, patch_of([edit])))
            except Refused:
                continue
        if workflows:
            yield f"{knob[0].node}.{knob[0].param}", workflows


def _differs(tunnel: Windtunnel, one: Workflow, other: Workflow, cases: list[int]) -> bool:
    first, second = (tunnel.results(each).on(cases) for each in (one, other))
    return any(np.nansum(np.abs(first[name] - second[name])) > 0 for name in ("output", "cause", "mean_tokens"))


def _score_ranges(results: list[Results]) -> gaffke.Floats:
    """For each case, the range of the workflows' scores; NaN where fewer than two have run."""
    scores = np.array([each.by_case(each["score"]) for each in results])
    spread = np.fmax.reduce(scores) - np.fmin.reduce(scores)
    return np.where((~np.isnan(scores)).sum(axis=0) > 1, spread.round(9), np.nan)


def _noise(tunnel: Windtunnel, champion: Workflow, cases: list[int], label: str) -> float:
    """The share of units whose score differs between the first replication and the second."""
    scores = tunnel.results(champion)["score"][:, :, 0]
    measured = [(case, point) for case in cases for point in range(len(tunnel.points)) if scores[case, point] >= 0]
    reruns = tunnel.extra_units(champion, [(case, point, 1) for case, point in measured], label)
    changed = [abs(unit.score - scores[index]) > 1e-9 for index, unit in zip(measured, reruns, strict=True)]
    return float(np.mean(changed)) if changed else 0.0


def _gap_check(search: Results, holdout: Results) -> HealthCheck:
    """Whether the search side scores at most two standard errors above the holdout."""
    sides = [each.by_group(each["score"]) for each in (search, holdout)]
    if not all(side.size for side in sides):
        return _check("gap", False, "One side has no cases", "Add cases.")
    error = np.sqrt(sum(side.var() / side.size for side in sides))
    finding = f"The champion scores {search.score:.2f} on the search side and {holdout.score:.2f} on the holdout"
    ok = bool(sides[0].mean() - sides[1].mean() <= 2 * error + 1e-9)
    return _check("gap", ok, finding, "It may be fitted to the search side.")
