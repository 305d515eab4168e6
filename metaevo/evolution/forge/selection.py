"""After a race: choose the one challenger that goes to the holdout, decide, and keep the lessons."""

from collections.abc import Sequence
from dataclasses import dataclass

from metaevo.core.clock import now
from metaevo.core.wording import plural
from metaevo.evolution.forge.briefing import lesson_key
from metaevo.evolution.forge.population import Population
from metaevo.evolution.forge.promotion import HoldoutTest
from metaevo.evolution.forge.race import CONVINCING, CONVINCING_WHEN_SCHEDULED, RaceClaim, RaceEntry, claims
from metaevo.evolution.forge.session import Generation, HoldoutVerdict, Lesson, LineageEntry, Session, Trial
from metaevo.evolution.stats import gaffke
from metaevo.evolution.stats.decision_rule import difference
from metaevo.evolution.suites.gate_rules import AMOUNTS, RATES
from metaevo.evolution.windtunnel.gate_result import Gate, failed_hard
from metaevo.evolution.windtunnel.gates import judge
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.workflow.patches import diff

_HELPED, _HURT = 1.3, -1.5
_SURE = 3.5
"""A gain this plain is declared in place of a saving, however plain that is."""
_MAX_LESSONS = 500


@dataclass
class Selection:
    tunnel: Windtunnel
    session: Session
    label: str
    scheduled: bool
    blocked: tuple[Generation, list[Gate]] | None = None
    """A winner that a HARD gate stopped. It is worth a patch."""

    def conclude(self, population: Population, runners: Sequence[RaceEntry], fixed: int = 0) -> Trial:
        """Everything that can fail comes first, so that a trial is recorded whole or not at all."""
        champion = self.session.champion
        best, claim, reason = self._winner(runners)
        verdict = self._contest(best).decide(claim, fixed) if claim else None
        if verdict and verdict.lost_gates:
            self.blocked = (best.generation, verdict.lost_gates)
        before, after = (self.tunnel.results(each.workflow).on(best.cases) for each in (champion, best.generation))
        search = difference(before, after, gaffke.ALPHA / 2)
        for runner in runners:
            self._record(runner, disproved=runner is best and verdict is not None and verdict.decision == "rejected")
        stopped = f"Rejected {best.generation}: {reason}; {search} on {plural(len(best.cases), 'search case')}."
        trial = Trial(
            parent=champion.id,
            challengers=[runner.generation.id for runner in runners],
            refused=population.refused[:20],
            best=best.generation.id,
            search=search,
            verdict=verdict,
            decision=verdict.decision if verdict else "rejected",
            summary=sentence(champion, best.generation, verdict, self.tunnel) if verdict else stopped,
        )
        if verdict and verdict.decision != "rejected":
            change = diff(champion.workflow, best.generation.workflow)
            entry = LineageEntry(
                generation=trial.best, summary=trial.summary, verdict=verdict, diff=change, created=now()
            )
            self.session.unproven = entry if verdict.decision == "deferred" else None
            self.session.lineage += [entry] if verdict.decision == "promoted" else []
        return trial

    def _contest(self, runner: RaceEntry) -> HoldoutTest:
        champion, anchor = self.session.champion.workflow, self.session.anchor.workflow
        return HoldoutTest(self.tunnel, champion, anchor, runner.generation.workflow, self.label)

    def _winner(self, runners: Sequence[RaceEntry]) -> tuple[RaceEntry, RaceClaim | None, str]:
        """The best convincing challenger and its claim; or the nearest miss and why it missed."""
        tunnel, rules = self.tunnel, self.tunnel.suite.rules
        bar = CONVINCING_WHEN_SCHEDULED if self.scheduled else CONVINCING

        def gain(runner: RaceEntry) -> float:
            mine, theirs = (
                tunnel.results(each.workflow).on(runner.cases) for each in (runner.generation, self.session.champion)
            )
            return mine.mean_gain_over(theirs)

        def declared(runner: RaceEntry) -> RaceClaim | None:
            """The claim most likely to hold."""
            enough = gain(runner) >= rules.quality.promote_margin
            worthy = [each for each in runner.claims if each.convinces(bar) and (enough or each.finding != "better")]
            return max(worthy, key=_likelihood, default=None) if runner.finished else None

        def rank(runner: RaceEntry) -> tuple[int, bool, float]:
            failing = failed_hard(judge(rules, tunnel.results(runner.generation.workflow).on(runner.cases)))
            claim = declared(runner)
            return len(failing), claim is not None and claim.finding == "cheaper", -gain(runner)

        miss = max(runners, key=lambda runner: (len(runner.cases), gain(runner))), "no convincing gain"
        for place, runner in enumerate(sorted(filter(declared, runners), key=rank)):
            objection = self._contest(runner).objection(runner.cases)
            if objection is None:
                return runner, declared(runner), ""
            if place == 0:
                miss = runner, objection.reason
                self.blocked = (runner.generation, objection.lost_gates) if objection.lost_gates else None
        return miss[0], None, miss[1]

    def _record(self, runner: RaceEntry, disproved: bool) -> None:
        session, child = self.session, runner.generation
        searched = [number for number in runner.cases if not self.tunnel.suite.cases[number].held_out]
        parent = session.generations[child.parent or session.champion.id]
        mine, champion, parents = (
            self.tunnel.results(each.workflow).on(searched) for each in (child, session.champion, parent)
        )
        child.raced = len(searched)
        child.gain = mine.mean_gain_over(champion)
        child.note(mine.score, mine.metric)
        session.generations[child.id] = child
        session.born += 1
        if not child.patch or len(child.patch.edits) > 1 or not (own := mine.gain_over(parents)).size:
            return  # the credit for several edits at once cannot be told apart
        found = claims(
            mine, parents, [each.gate for each in runner.claims if each.gate], self.tunnel.suite.rules.quality
        )
        helped = not disproved and runner.finished and any(each.convinces(_HELPED) for each in found)
        session.lessons.pop(key := lesson_key(child.patch.edits[0]), None)
        session.lessons[key] = Lesson(
            condition=child.patch.condition,
            fix=child.patch.edits[0],
            outcome="helped" if helped else "hurt" if found[0].z < _HURT else "unclear",
            gain=float(own.mean()),
            evidence=f"{own.mean():+.3f} over {parent.id} on {plural(len(own), 'search case')} in {session.epoch}",
            hypothesis=child.patch.hypothesis.removesuffix(f", on top of {parent.id}"),
            research=child.patch.research,
        )
        session.lessons = dict(list(session.lessons.items())[-_MAX_LESSONS:])


def _likelihood(claim: RaceClaim) -> float:
    return min(claim.strength, _SURE) if claim.finding == "cheaper" else claim.strength


def sentence(champion: Generation, challenger: Generation, verdict: HoldoutVerdict, tunnel: Windtunnel) -> str:
    """The decision with its evidence."""
    found, word = verdict.difference, {"deferred": "Unproven"}.get(verdict.decision, verdict.decision.title())
    tested = tunnel.all_cases if verdict.on_all_cases else tunnel.suite.holdout
    cases = plural(len(tested), "case" if verdict.on_all_cases else "held-out case")
    cases += f" in {found.cases} groups" if found.cases < len(tested) * 0.9 else ""
    why = " as cheaper" if verdict.finding == "cheaper" else ""
    if metric := (verdict.gate or "").partition(".")[2]:
        why = f" for repairing {metric}"
        if metric in RATES + AMOUNTS:
            before, after = (tunnel.results(each.workflow).on(tested).metric(metric) for each in (champion, challenger))
            why += f" ({before:.3g} → {after:.3g})" if before is not None and after is not None else ""
    text = f"{word} {challenger}{why if verdict.decision == 'promoted' else ''}: "
    text += "score " * bool(metric) + found.sentence(cases)
    if verdict.cases_needed:
        return f"{text}. About {verdict.cases_needed:,} cases in all would settle it."
    return f"{text}; {verdict.reason}." if verdict.reason else f"{text}."
