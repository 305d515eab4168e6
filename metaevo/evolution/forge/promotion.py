"""The test that a promotion must pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metaevo.core.digests import digest
from metaevo.core.wording import plural
from metaevo.evolution.forge.alpha_budget import tested_once, use_of
from metaevo.evolution.forge.race import RaceClaim
from metaevo.evolution.forge.session import HoldoutVerdict
from metaevo.evolution.stats import gaffke
from metaevo.evolution.windtunnel import gates
from metaevo.evolution.windtunnel.compare import difference, savings
from metaevo.evolution.windtunnel.gate_result import Gate, failed_hard
from metaevo.evolution.windtunnel.tunnel import Windtunnel
from metaevo.evolution.workflow.schema import Workflow

_RERUNS = 2


class Objection(NamedTuple):
    """Why a challenger may not be promoted, however well it scores."""

    reason: str
    lost_gates: list[Gate]


@dataclass(frozen=True)
class HoldoutTest:
    tunnel: Windtunnel
    champion: Workflow
    anchor: Workflow
    challenger: Workflow
    label: str

    def objection(self, cases: Sequence[int]) -> Objection | None:
        if lost := self._lost_gates(cases):
            return Objection(f"it fails {lost[0].id} ({lost[0].evidence})", lost)
        pins = self._lost_pins(cases)
        return Objection(f"it loses {plural(pins, 'pinned case')}", []) if pins else None

    def _lost_gates(self, cases: Sequence[int]) -> list[Gate]:
        """The HARD gates that the champion passes and the challenger does not."""
        rules = self.tunnel.suite.rules
        before, after = self.tunnel.measure([self.champion, self.challenger], cases, self.label)
        excused = {gate.id for gate in gates.judge(rules, before) if not gate.passed}
        return [gate for gate in failed_hard(gates.judge(rules, after, before)) if gate.id not in excused]

    def _lost_pins(self, cases: Sequence[int]) -> int:
        """Pinned cases that the champion passes, and that the challenger fails in its run and in two more."""
        tunnel, suite = self.tunnel, self.tunnel.suite
        pinned = [number for number in cases if suite.rules.quality.monotonic or suite.cases[number].pinned]
        before, after = tunnel.measure([self.champion, self.challenger], pinned, self.label)
        lost = np.argwhere((before["cause"] == 0).all(axis=2) & (after["cause"] > 0).any(axis=2))
        suspects = [(pinned[at], point) for at, point in lost.tolist()]
        for rerun in range(tunnel.rig.replications, tunnel.rig.replications + _RERUNS):
            units = tunnel.again(self.challenger, [(*each, rerun) for each in suspects], f"{self.label} · pinned")
            suspects = [each for each, unit in zip(suspects, units, strict=True) if unit.cause]
        return len({case for case, _ in suspects})

    def decide(self, claim: RaceClaim, fixed: int = 0) -> HoldoutVerdict:
        """Test the claim on the holdout; or on all cases, when it is one of `fixed` candidates chosen beforehand."""
        tunnel, suite = self.tunnel, self.tunnel.suite
        cases = tunnel.everything if fixed else suite.holdout
        workflows = [self.champion, self.challenger, *([self.anchor] if claim.finding != "better" else [])]
        key = digest(
            [tunnel.rig.prefix(each) for each in workflows],
            [(case.key, case.group, case.held_out, case.pinned) for case in suite.cases],
            [[point.key for point in tunnel.points], tunnel.rig.replications, suite.rules.model_dump()],
            [claim.finding, claim.gate and claim.gate.id, fixed],
        )
        if key not in use_of(suite).verdicts:
            tunnel.refresh_if_mended(self.champion, f"{self.label} · champion")
        tunnel.measure(workflows, cases, f"{self.label} · holdout")
        objection = self.objection(tunnel.everything)
        return tested_once(suite, key, lambda alpha: self._verdict(claim, fixed, alpha / (fixed or 1), objection))

    def _verdict(self, claim: RaceClaim, fixed: int, alpha: float, objection: Objection | None) -> HoldoutVerdict:
        tunnel, quality = self.tunnel, self.tunnel.suite.rules.quality
        cases = tunnel.everything if fixed else tunnel.suite.holdout
        before, after, anchor = (
            tunnel.results(each).on(cases) for each in (self.champion, self.challenger, self.anchor)
        )
        gains = after.gain_over(before)
        # Each is a set of differences, the mean that they must significantly exceed, and the least that they may show.
        parts: list[tuple[gaffke.Floats, float, float]] = [(gains, 0.0, quality.promote_margin)]
        if claim.finding != "better":
            parts = [(each, -quality.epsilon, -quality.epsilon / 2) for each in (gains, after.gain_over(anchor))]
            saved = max(savings(before, after), key=np.sum, default=np.zeros(1))
            parts.append((gates.improvement(claim.gate, after, before) if claim.gate else saved, 0.0, 1e-9))
        p_value = max(gaffke.p_value(values, null) for values, null, _ in parts)
        promising = all(values.size and values.mean() >= least - 1e-12 for values, _, least in parts)
        verdict = HoldoutVerdict(
            decision="rejected",
            finding=claim.finding,
            gate=claim.gate.id if claim.gate else None,
            p_value=p_value,
            difference=difference(before, after, alpha),
            on_all_cases=bool(fixed),
        )
        if objection:
            verdict.reason, verdict.lost_gates = objection
        elif p_value <= alpha and (promising or claim.finding != "better"):
            verdict.decision = "promoted"
        elif promising or not gains.size:
            verdict.decision, verdict.reason = "deferred", "unproven: the holdout is too small to decide"
            verdict.cases_needed = self._cases_needed(parts, alpha) if gains.size else None
        else:
            verdict.reason = f'the holdout does not bear out "{claim.finding}"'
        return verdict

    def _cases_needed(self, parts: Sequence[tuple[gaffke.Floats, float, float]], alpha: float) -> int:
        """In the whole suite, if the gain is what it seems. The next test will have less α than this one had."""
        scale = max(
            gaffke.cases_needed(float(values.mean()) - null, alpha / 3, float(values.std())) / len(values)
            for values, null, _ in parts
        )
        return 10 * math.ceil(max(scale, 1.2) * len(self.tunnel.everything) / 10)
