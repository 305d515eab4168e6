"""The test that a promotion must pass, and the budget of error that a suite's tests share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metaevo.files.schema import Record
from metaevo.files.text import digest, plural
from metaevo.forge.race import Claim
from metaevo.forge.state import Verdict
from metaevo.store.records import Records
from metaevo.windtunnel import gates, stats
from metaevo.windtunnel.cases import input_key
from metaevo.windtunnel.compare import difference, savings
from metaevo.windtunnel.suite import Suite
from metaevo.windtunnel.tunnel import Tunnel
from metaevo.windtunnel.verdicts import Gate, failed_hard
from metaevo.workflow.schema import Workflow

_REMEMBERED = 2000
_RERUNS = 2


class Ledger(Record):
    """A suite's holdout tests. It outlives edits, epochs, sessions and --reset."""

    spent: int = 0
    """Tests since the count last began."""
    inputs: list[str] = []
    """The holdout when the count began: the lowest hashes of its inputs, which are a fair sample."""
    verdicts: dict[str, Verdict] = {}
    smallest_share: float = 1.0
    """The smallest `holdout` that a forge has run with. Beyond it, proposers have seen the cases."""

    def next_test(self, suite: Suite) -> int:
        """The k of the next test. A holdout that is half new begins the count again."""
        horizon = self.inputs[-1] if len(self.inputs) == _REMEMBERED else "g"
        current = [each for each in _holdout_inputs(suite) if each <= horizon]
        return 1 if 2 * len(set(current) - set(self.inputs)) >= max(1, len(current)) else self.spent + 1


def alpha_of(test: int) -> float:
    return stats.ALPHA / (test * (test + 1))


def _ledgers(suite: Suite) -> Records[Ledger]:
    return suite.program.records("holdout", Ledger)


def next_test(suite: Suite) -> int:
    return (_ledgers(suite).get(suite.name) or Ledger()).next_test(suite)


def exposure(suite: Suite) -> str:
    """A warning, if cases that are now held out were once searched."""
    share = (_ledgers(suite).get(suite.name) or Ledger()).smallest_share
    seen = f"a forge ran with holdout {share:g}, so some cases that are now held out have been searched"
    return seen if share < suite.file.holdout else ""


def note_share(suite: Suite) -> None:
    def lower(ledger: Ledger | None) -> Ledger:
        ledger = ledger or Ledger()
        ledger.smallest_share = min(ledger.smallest_share, suite.file.holdout)
        return ledger

    _ledgers(suite).update(suite.name, lower)


def holdout_groups(suite: Suite) -> int:
    return len({suite.cases[number].group for number in suite.holdout})


def _holdout_inputs(suite: Suite) -> list[str]:
    return sorted({input_key(suite.cases[number].text) for number in suite.holdout})


@dataclass(frozen=True)
class Contest:
    tunnel: Tunnel
    champion: Workflow
    anchor: Workflow
    challenger: Workflow
    label: str

    def lost_gates(self, cases: Sequence[int]) -> list[Gate]:
        """The HARD gates that the champion passes and the challenger does not."""
        rules = self.tunnel.suite.rules
        before, after = self.tunnel.measure([self.champion, self.challenger], cases, self.label)
        excused = {gate.id for gate in gates.judge(rules, before) if not gate.passed}
        return [gate for gate in failed_hard(gates.judge(rules, after, before)) if gate.id not in excused]

    def lost_pins(self, cases: Sequence[int]) -> int:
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

    def decide(self, claim: Claim, fixed: int = 0) -> Verdict:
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
        if key not in (_ledgers(suite).get(suite.name) or Ledger()).verdicts:
            tunnel.refresh_if_mended(self.champion, f"{self.label} · champion")
        tunnel.measure(workflows, cases, f"{self.label} · holdout")
        lost, pins = self.lost_gates(tunnel.everything), self.lost_pins(tunnel.everything)

        def spend(ledger: Ledger | None) -> Ledger:
            ledger = ledger or Ledger()
            if key not in ledger.verdicts:
                test = ledger.next_test(suite)
                verdict = self._verdict(claim, cases, alpha_of(test) / (fixed or 1), lost, pins)
                ledger.verdicts[key] = verdict.model_copy(update={"on_all_cases": bool(fixed)})
                ledger.spent = 0 if verdict.decision == "promoted" else test
                ledger.inputs = _holdout_inputs(suite)[:_REMEMBERED] if test == 1 else ledger.inputs
            return ledger

        return _ledgers(suite).update(suite.name, spend).verdicts[key]

    def _verdict(self, claim: Claim, cases: Sequence[int], alpha: float, lost: list[Gate], pins: int) -> Verdict:
        tunnel, quality = self.tunnel, self.tunnel.suite.rules.quality
        before, after, anchor = (
            tunnel.results(each).on(cases) for each in (self.champion, self.challenger, self.anchor)
        )
        gains = after.gain_over(before)
        # Each is a set of differences, the mean that they must significantly exceed, and the least that they may show.
        parts: list[tuple[stats.Floats, float, float]] = [(gains, 0.0, quality.promote_margin)]
        if claim.finding != "better":
            parts = [(each, -quality.epsilon, -quality.epsilon / 2) for each in (gains, after.gain_over(anchor))]
            saved = max(savings(before, after), key=np.sum, default=np.zeros(1))
            parts.append((gates.improvement(claim.gate, after, before) if claim.gate else saved, 0.0, 1e-9))
        p_value = max(stats.p_value(values, null) for values, null, _ in parts)
        promising = all(values.size and values.mean() >= least - 1e-12 for values, _, least in parts)
        verdict = Verdict(
            decision="rejected",
            finding=claim.finding,
            gate=claim.gate.id if claim.gate else None,
            p_value=p_value,
            difference=difference(before, after, alpha),
            lost_gates=lost,
        )
        if lost or pins:
            verdict.reason = (
                f"it fails {lost[0].id} ({lost[0].evidence})" if lost else f"it loses {plural(pins, 'pinned case')}"
            )
        elif p_value <= alpha and (promising or claim.finding != "better"):
            verdict.decision = "promoted"
        elif promising or not gains.size:
            verdict.decision, verdict.reason = "deferred", "unproven: the holdout is too small to decide"
            verdict.cases_needed = self._cases_needed(parts, alpha) if gains.size else None
        else:
            verdict.reason = f'the holdout does not bear out "{claim.finding}"'
        return verdict

    def _cases_needed(self, parts: Sequence[tuple[stats.Floats, float, float]], alpha: float) -> int:
        """In the whole suite, if the gain is what it seems. The next test will have less α than this one had."""
        scale = max(
            stats.cases_needed(float(values.mean()) - null, alpha / 3, float(values.std())) / len(values)
            for values, null, _ in parts
        )
        return 10 * math.ceil(max(scale, 1.2) * len(self.tunnel.everything) / 10)
