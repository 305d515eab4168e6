"""Challengers race the champion on growing shares of the search side, each on its own objective."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from metaevo.core.digests import digest
from metaevo.evolution.forge.session import Finding, Generation
from metaevo.evolution.stats.decision_rule import savings
from metaevo.evolution.stats.gaffke import Floats
from metaevo.evolution.stats.results import Results
from metaevo.evolution.suites.gate_rules import Quality
from metaevo.evolution.windtunnel import gates
from metaevo.evolution.windtunnel.gate_result import Gate
from metaevo.evolution.windtunnel.measure import Windtunnel

CONVINCING, CONVINCING_WHEN_SCHEDULED = 1.645, 2.3
_SHARES = (1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 5 / 6)
_FIRST_LOOK, _ENOUGH = 16, 48
"""Below `_ENOUGH` cases only a plain loser stops."""
_PLAIN_LOSER = -1.5
_GAIN_LINE, _PAR_LINE = (2.25, 0.45), (1.15, 1.2)
"""Wald's lower boundary, as z·√share ≥ slope·share − slack. The first keeps about 14 in 15 of the gains that the
whole search side would show at z = 4.5; the second is for "not inferior", where z = 2.3 is all there is to show."""
_PAR_ALLOWANCE = 0.65
"""How much less convincing "not inferior" may be."""


@dataclass(frozen=True)
class RaceClaim:
    """A finding that a challenger could declare, and how well the search supports its two halves."""

    finding: Finding
    z: float
    z_par: float = math.inf
    gate: Gate | None = None

    def alive(self, share: float, cases: int) -> bool:
        if cases < _ENOUGH:
            return min(self.z, self.z_par) > _PLAIN_LOSER
        halves = ((self.z, _GAIN_LINE), (self.z_par, _PAR_LINE))
        return all(z * math.sqrt(share) >= slope * share - slack for z, (slope, slack) in halves)

    @property
    def strength(self) -> float:
        return min(self.z, self.z_par + _PAR_ALLOWANCE)

    def convinces(self, bar: float) -> bool:
        return self.strength > bar


@dataclass
class RaceEntry:
    generation: Generation
    cases: Sequence[int] = ()
    claims: Sequence[RaceClaim] = ()
    finished: bool = False


def claims(challenger: Results, champion: Results, failing: Sequence[Gate], quality: Quality) -> list[RaceClaim]:
    """In the order in which they are preferred."""
    gains = challenger.gain_over(champion)
    par = z_score(gains + quality.epsilon)
    repairs = [
        RaceClaim("repaired", z_score(gates.improvement(gate, challenger, champion)), par, gate) for gate in failing
    ]
    return [
        RaceClaim("better", z_score(gains)),
        *sorted(repairs, key=lambda claim: -claim.z),
        *(RaceClaim("cheaper", z_score(saved), par) for saved in savings(champion, challenger)),
    ]


def race(
    tunnel: Windtunnel, champion: Generation, challengers: Sequence[Generation], failing: Sequence[Gate], label: str
) -> list[RaceEntry]:
    suite, members = tunnel.suite, defaultdict(list)
    for number in suite.search:
        members[suite.cases[number].group].append(number)
    groups = sorted(members, key=lambda group: digest(tunnel.options.seed, group))
    runners = running = [RaceEntry(each) for each in challengers]
    for size in _stages(len(groups)):
        cases = [number for group in groups[:size] for number in members[group]]
        workflows = [champion.workflow, *(runner.generation.workflow for runner in running)]
        base, *results = tunnel.measure(workflows, cases, f"{label} · {len(running)} racing on {len(cases)} cases")
        for runner, result in zip(running, results, strict=True):
            runner.cases, runner.finished = cases, size == len(groups)
            runner.claims = claims(result, base, failing, suite.rules.quality)
        running = [each for each in running if any(claim.alive(size / len(groups), size) for claim in each.claims)]
        if not running:
            break
    return runners


def _stages(groups: int) -> list[int]:
    sizes = {round(groups * share) for share in _SHARES}
    return [size for size in [_FIRST_LOOK, *sorted(each for each in sizes if each >= _ENOUGH)] if size < groups] + [
        groups
    ]


def z_score(differences: Floats) -> float:
    """How far the sum is from zero, for steering the search. No promotion rests on it."""
    size = math.sqrt(float(differences @ differences))
    return float(differences.sum()) / size if size > 1e-9 else 0.0
