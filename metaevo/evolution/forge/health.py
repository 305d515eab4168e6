"""`health`: can this suite tell a better workflow from a worse one?"""

from collections.abc import Iterator

import numpy as np

from metaevo.core.base_models import Record
from metaevo.core.wording import plural
from metaevo.evolution.forge.alpha_budget import alpha_of, exposure, holdout_groups, next_test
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

_SAMPLE = 48
_VALUES_A_KNOB = 3
_SATURATED, _NOISY, _COARSE = 0.95, 0.1, 0.2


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
        suite, label = tunnel.suite, f"health {tunnel.suite.name}"
        name, champion = champion_of(suite, options.session)
        suite.require_runnable(champion, options.harness_call_llm)
        tunnel.admit([champion])
        [results] = tunnel.measure([champion], tunnel.all_cases, label)
        sample, variants = suite.search[:_SAMPLE], dict(_variants(champion))
        others = [each for workflows in variants.values() for each in workflows]
        tunnel.measure(others, sample, f"{label} · knobs")
        dead = [
            knob for knob, each in variants.items() if not any(_differs(tunnel, champion, one, sample) for one in each)
        ]
        if session := find_session(program, suite.name, options.session):
            others += [each.workflow for each in session.generations.values() if each.epoch == session.epoch]
        distinct = {each.id: each for each in [champion, *others]}.values()
        spread = _spread([tunnel.load_stored(each, suite.search) for each in distinct])
        noise = _noise(tunnel, champion, sample, f"{label} · noise")
    test = next_test(suite)
    gain = power.detectable_gain(holdout_groups(suite), alpha_of(test))
    same = [suite.cases[number].id for number, width in zip(suite.search, spread, strict=True) if width == 0]
    checks = [
        *_signal(results.score, len(same), int(np.count_nonzero(~np.isnan(spread)))),
        _check("knobs", not dead, _about_knobs(dead, len(variants)), "Check that the code reads it."),
        _gap(results.on(suite.search), results.on(suite.holdout)),
        _check(
            "noise", noise < _NOISY, f"Run again, the champion changes in {noise:.0%} of units", "Add replications."
        ),
        _budget(test, len(reveals(program).all(f"{suite.name}/")), exposure(suite)),
        _check(
            "power", gain < _COARSE, f"The holdout can detect a gain of about {gain:.2f}", "Add cases, or use --grid."
        ),
    ]
    return Health(
        suite=suite.name,
        champion=name,
        checks=checks,
        knobs_without_effect=dead,
        undiscriminating_cases=same,
        noise=noise,
        alpha_left=gaffke.ALPHA / test,
        detectable_gain=gain,
        units_run=tunnel.units_run,
    )


def _check(name: str, ok: bool, finding: str, advice: str) -> HealthCheck:
    return HealthCheck(id=name, ok=ok, finding=f"{finding}." if ok else f"{finding}. {advice}")


def _signal(score: float, same: int, compared: int) -> Iterator[HealthCheck]:
    yield _check("saturated", score < _SATURATED, f"The champion scores {score:.2f}", "Add harder cases, or faults.")
    finding = f"{same} of {plural(compared, 'search case')} never told two workflows apart"
    flat = 0 < compared == same or score == 0
    yield _check("flat", not flat, finding if compared else "Only one workflow has run", "Check the scorer and `tune`.")


def _about_knobs(dead: list[str], knobs: int) -> str:
    if dead:
        return f"No effect on any output: {', '.join(dead)}"
    return "Every knob has an effect" if knobs else "There is no list or range under `tune`"


def _budget(test: int, revealed: int, exposed: str) -> HealthCheck:
    finding = f"{gaffke.ALPHA / test:.4f} of the holdout's α is left, and the next test spends {alpha_of(test):.4f}"
    finding += f"; its cases were revealed {plural(revealed, 'time')}" if revealed else ""
    finding += f"; {exposed}" if exposed else ""
    return _check(
        "budget", test <= 3 and not revealed and not exposed, finding, "Add cases until the holdout is half new."
    )


def _variants(champion: Workflow) -> Iterator[tuple[str, list[Workflow]]]:
    for knob in knobs(champion):
        workflows = []
        for edit in [*knob[: _VALUES_A_KNOB - 1], *knob[_VALUES_A_KNOB - 1 :][-1:]]:
            try:
                workflows.append(apply(champion, patch_of([edit])))
            except Refused:
                continue
        if workflows:
            yield f"{knob[0].node}.{knob[0].param}", workflows


def _differs(tunnel: Windtunnel, one: Workflow, other: Workflow, cases: list[int]) -> bool:
    first, second = (tunnel.results(each).on(cases) for each in (one, other))
    return any(np.nansum(np.abs(first[name] - second[name])) > 0 for name in ("output", "cause", "mean_tokens"))


def _spread(results: list[Results]) -> gaffke.Floats:
    """For each case, the range of the workflows' scores; NaN where fewer than two have run."""
    scores = np.array([each.by_case(each["score"]) for each in results])
    spread = np.fmax.reduce(scores) - np.fmin.reduce(scores)
    return np.where((~np.isnan(scores)).sum(axis=0) > 1, spread.round(9), np.nan)


def _noise(tunnel: Windtunnel, champion: Workflow, cases: list[int], label: str) -> float:
    scores = tunnel.results(champion)["score"][:, :, 0]
    places = [(case, point) for case in cases for point in range(len(tunnel.points)) if scores[case, point] >= 0]
    again = tunnel.extra_units(champion, [(*place, 1) for place in places], label)
    return float(np.mean([abs(unit.score - scores[at]) > 1e-9 for at, unit in zip(places, again, strict=True)] or [0]))


def _gap(search: Results, holdout: Results) -> HealthCheck:
    sides = [each.by_group(each["score"]) for each in (search, holdout)]
    if not all(side.size for side in sides):
        return _check("gap", False, "One side has no cases", "Add cases.")
    error = np.sqrt(sum(side.var() / side.size for side in sides))
    finding = f"The champion scores {search.score:.2f} on the search side and {holdout.score:.2f} on the holdout"
    ok = bool(sides[0].mean() - sides[1].mean() <= 2 * error + 1e-9)
    return _check("gap", ok, finding, "It may be fitted to the search side.")
