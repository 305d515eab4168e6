"""The forge's state machine.

    A ingest → B generate → C audit → D windtunnel → E synthesis → G package
                               ↑                          │
                               └──────── F patch ←────────┘  when a HARD gate fails

The session is saved after each round. A round that was killed is played again, from the cache.
"""

import logging
import time
from collections.abc import Callable

from metaevo.core.digests import digest
from metaevo.core.errors import CapReached, NoEvidence
from metaevo.core.wording import plural
from metaevo.evolution.forge import epochs, recommendation
from metaevo.evolution.forge.alpha_budget import alpha_of, exposure, holdout_groups, next_test, note_share
from metaevo.evolution.forge.briefing import ResearchSearch
from metaevo.evolution.forge.journal import Journal, held_out_gain, summarize_round
from metaevo.evolution.forge.options import ForgeOptions
from metaevo.evolution.forge.population import Population, PopulationBuilder, fix_hard_violations
from metaevo.evolution.forge.race import RaceClaim, RaceEntry, race, z_score
from metaevo.evolution.forge.result import ForgeResult, Stop
from metaevo.evolution.forge.selection import Selection
from metaevo.evolution.forge.session import (
    Generation,
    Round,
    Session,
    Unfinished,
    find_session,
    require_latest,
    save,
    session_lock,
    sessions,
)
from metaevo.evolution.forge.trajectories import record_trajectories
from metaevo.evolution.stats import power
from metaevo.evolution.suites.folders import session_name
from metaevo.evolution.windtunnel import gates, session_files
from metaevo.evolution.windtunnel.executor import Dispatch, OutOfTime
from metaevo.evolution.windtunnel.gate_result import Gate, failed_hard
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.report import spec_of
from metaevo.evolution.workflow.patches import Refused, diff
from metaevo.program import Program

log = logging.getLogger(__name__)

MAX_PATCHES = 2
"""Passes through F in one round."""
_KEPT_ROUNDS = 200
Play = Callable[[str, Callable[[], Round]], Round]
"""Plays a round, given its name. A flow makes it a sub-flow."""


def play_here(name: str, round_: Callable[[], Round]) -> Round:
    return round_()


def run_forge(
    program: Program, options: ForgeOptions, research: ResearchSearch, dispatch: Dispatch, play: Play
) -> ForgeResult:
    deadline = options.max_wall_clock_seconds and time.time() + options.max_wall_clock_seconds
    with Windtunnel(program, options, dispatch, deadline) as tunnel:
        name = session_name(options.session, tunnel.suite.name)
        with session_lock(program, tunnel.suite.name, name):
            session = find_session(program, tunnel.suite.name, name) or Session(name=name, suite=tunnel.suite.name)
            return Machine(tunnel, options, session, research).run(play)


class Machine:
    def __init__(self, tunnel: Windtunnel, options: ForgeOptions, session: Session, research: ResearchSearch) -> None:
        self.research = research
        self.tunnel, self.suite, self.options, self.session = tunnel, tunnel.suite, options, session
        self.journal = Journal(tunnel, options, session.name)
        self.judged: set[str] = set()
        self.stop: tuple[Stop, str] | None = None
        self.label = f"forge {self.suite.name}"

    def run(self, play: Play) -> ForgeResult:
        rounds = self.ingest()
        first = self._take_up(rounds)
        interrupted: list[Round] = []
        while not self._stopping(rounds):
            self.journal.round = len(rounds) + 1
            self.label = f"forge {self.suite.name} · round {self.journal.round}"
            played = play(self.label, self.round)
            if played.trials or played.rejection_reason:
                (interrupted if self.stop and self.stop[0] == "no_evidence" else rounds).append(played)
                self.session.rounds = [*self.session.rounds, played][-_KEPT_ROUNDS:]
            save(self.tunnel.program, self.session)
        self.package()
        self.session.unfinished = self.session.unfinished if interrupted else None
        save(self.tunnel.program, self.session)
        return self._result(rounds + interrupted, first)

    def round(self) -> Round:
        played = Round(
            number=self.journal.round, epoch=self.session.epoch, parent_generation_id=self.session.champion.id
        )
        try:
            self._measure_champion(played)
            population = self.generate()
            for patches_left in range(0 if self.options.grid else MAX_PATCHES, -1, -1):
                if not self.audit(population, first=not played.trials):
                    break
                failed = self.synthesize(played, population, self.windtunnel(population))
                if not failed or not patches_left:
                    break
                population = self.patch(*failed)
        except (NoEvidence, OutOfTime) as error:
            reasons: dict[type, Stop] = {OutOfTime: "wall_clock", CapReached: "max_cost"}
            self.stop, played.aborted = (reasons.get(type(error), "no_evidence"), str(error)), True
            self.journal.note("E", f"round aborted: {error}")
        return summarize_round(played, self.tunnel, self.session, self.stop)

    def ingest(self) -> list[Round]:
        """A: read the requirements, settle the epoch and the starting point. Returns the rounds already played."""
        session, suite, options, tunnel = self.session, self.suite, self.options, self.tunnel
        command = digest(options.model_dump(exclude={"live", "max_cost", "parallelism", "max_wall_clock_seconds"}))
        if not (resumed := session.unfinished is not None and session.unfinished.command == command) and options.reset:
            self.session = session = Session(
                **session.model_dump(include={"name", "suite", "revision", "epochs", "epoch"})
            )
        try:
            start, mends = fix_hard_violations(suite, suite.workflow, options.harness_call_llm)
        except Refused:
            suite.require_runnable(suite.workflow, options.harness_call_llm)
            raise
        epoch = epochs.enter(session, epochs.contract(tunnel), options)
        epoch += ", resumed" * resumed
        session.adopt(suite.workflow, start)
        self.breeder = PopulationBuilder(tunnel, options, session, self.research)
        tunnel.admit([start, session.champion.workflow], (1 + options.rounds * options.population / 3) / 2, True)
        session.user_requirements, session.options = suite.brief, spec_of(tunnel, start).options
        session.unfinished = session.unfinished if resumed and session.unfinished else Unfinished(command=command)
        tested = len({case.group for case in suite.cases}) if options.grid else holdout_groups(suite)
        self.detectable = power.detectable_gain(tested, alpha_of(next_test(suite)))
        sizes = f"{len(suite.search)} search and {len(suite.holdout)} holdout cases, "
        sizes += plural(len(tunnel.points), "sweep point")
        sensitivity = (
            f"can detect a gain of about {self.detectable:.2f}" if self.detectable < 1 else "too few to prove any gain"
        )
        self.journal.note("A", "; ".join(filter(None, (epoch, sizes, sensitivity, exposure(suite)))))
        note_share(suite)
        if dropped := session_files.faults_left_out(tunnel):
            mend_it = "Pass the same --perturb or --perturb-sweep, or put perturb_sweep in suite.yaml"
            log.warning("The last run had faults that this one lacks: %s. %s", ", ".join(dropped), mend_it)
        for patch in mends:
            self.journal.note("F", f"workflow.yaml fails the audit ({patch.condition}): {patch}")
        save(tunnel.program, session)
        return session.unfinished.rounds

    def _take_up(self, rounds: list[Round]) -> Generation:
        """The champion that the command began with. One that resumes recalls what its earlier rounds measured."""
        session, tunnel = self.session, self.tunnel
        if not rounds or session.gates is None or rounds[0].epoch != session.epoch:
            return session.champion
        first = session.generations.get(rounds[0].parent_generation_id, session.champion)
        for generation in {first.id: first, session.champion.id: session.champion}.values():
            tunnel.units_cached += tunnel.load_stored(generation.workflow, tunnel.all_cases).units
        self.judged.add(session.champion.id)
        return first

    def generate(self) -> Population:
        """B: ask the proposers."""
        failing = failed_hard(self.session.gates or [])
        population = self.breeder.whole_grid() if self.options.grid else self.breeder.generate(failing)
        self.journal.note("B", "; ".join(map(str, population.challengers)) or "nothing new to propose")
        return population

    def audit(self, population: Population, first: bool) -> bool:
        """C: the breeder audits each proposal as it is drawn, and draws again for one that it cannot mend."""
        for refusal in population.refused[:10]:
            self.journal.note("C", f"refused, so generating again: {refusal}")
        if population.challengers:
            self.journal.note("C", f"{plural(len(population.challengers), 'challenger')} passed the audit")
        elif first and population.refused:
            self.stop = ("no_valid_proposal", f"Every proposal was refused. The first: {population.refused[0]}.")
        elif first:
            self.stop = ("exhausted", "Nothing is left to try. Widen `tune`, add faults, or set an auxiliary model.")
        return bool(population.challengers)

    def windtunnel(self, population: Population) -> list[RaceEntry]:
        """D: race the whole population. A grid runs on every case instead."""
        tunnel, champion, challengers = self.tunnel, self.session.champion, population.challengers
        if not self.options.grid:
            runners = race(tunnel, champion, challengers, failed_hard(self.session.gates or []), self.label)
        else:
            base, *results = tunnel.measure(
                [each.workflow for each in (champion, *challengers)], tunnel.all_cases, self.label
            )
            found = [[RaceClaim("better", z_score(each.gain_over(base)))] for each in results]
            runners = [
                RaceEntry(each, tunnel.all_cases, own, True) for each, own in zip(challengers, found, strict=True)
            ]
        ran = [
            f"{each.generation.id} {'ran all' if each.finished else 'stopped at'} {len(each.cases)}" for each in runners
        ]
        self.journal.note("D", f"{', '.join(ran)} cases")
        return runners

    def synthesize(
        self, played: Round, population: Population, runners: list[RaceEntry]
    ) -> tuple[Generation, list[Gate]] | None:
        """E: decide, and learn. Returns the workflow to patch and its failed HARD gates, if there is one."""
        session, before = self.session, self.session.champion
        require_latest(sessions(self.tunnel.program).get(session.name), session)  # or the test would be spent in vain
        # Whatever ran earlier in this epoch may have shaped the grid, so it counts among the fixed candidates.
        candidates = session.tried() | {runner.generation.workflow.id for runner in runners}
        fixed = len(candidates - {before.workflow.id}) if self.options.grid else 0
        measured = self.tunnel.results(before.workflow)
        selection = Selection(self.tunnel, session, self.label, self.options.scheduled)
        played.trials.append(trial := selection.conclude(population, runners, fixed))
        self.journal.note("E", trial.summary)
        if trial.decision == "promoted":
            self._judge_champion(before)
        elif self.tunnel.results(before.workflow) is not measured:  # its cached crashes did not hold
            self._judge_champion(None)
        elif selection.blocked:
            self.journal.evidence(*selection.blocked)
        if failing := failed_hard(session.gates or []):
            return session.champion, failing
        return selection.blocked if trial.decision != "promoted" else None

    def patch(self, subject: Generation, failing: list[Gate]) -> Population:
        """F: aim at the gates that failed."""
        population = self.breeder.patches_for(subject, failing)
        fixes = "; ".join(map(str, population.challengers)) or "no fix is left to try"
        self.journal.note("F", f"{subject.id} fails {', '.join(gate.id for gate in failing)}: {fixes}")
        return population

    def package(self) -> None:
        """G: only a champion that passes every HARD gate is recommended."""
        session = self.session
        if session.gates is None or failed_hard(session.gates):
            recommendation.withdraw(self.journal.folder)
            self.journal.note("E", "nothing is packaged until the champion passes every HARD gate")
        else:
            recommendation.recommend(self.journal.folder, session, self.suite.workflow)
            self.journal.note("G", f"{session.champion.id} passes every HARD gate: see recommendation.md")
        if self.tunnel.results(session.champion.workflow).units and session.gates is not None:
            evidence = self.journal.evidence(session.champion, session.gates)
            session_files.latest_runs(self.tunnel.program).put(self.suite.name, evidence)
            session_files.write_baseline(self.journal.folder, evidence.report)
            record_trajectories(self.tunnel, session.champion.workflow)
        comparable = session.start.epoch == session.epoch
        session.gain = held_out_gain(self.tunnel, session.start, session.champion) if comparable else None

    def _measure_champion(self, played: Round) -> None:
        tunnel, already = self.tunnel, self.tunnel.units_run
        if self.options.mode == "full":
            tunnel.clear_results()
        played.champion_eval_mode = "full" if self.options.mode == "full" else "fast-degraded"
        tunnel.measure([self.session.champion.workflow], tunnel.all_cases, f"{self.label} · champion")
        if self.options.mode == "fast" and tunnel.units_run == already:
            played.champion_eval_mode = "fast"
        if self.session.champion.id not in self.judged:
            self._judge_champion(None)

    def _judge_champion(self, before: Generation | None) -> None:
        session, champion = self.session, self.session.champion
        results = self.tunnel.results(champion.workflow)
        session.gates = gates.judge(self.suite.rules, results, self.tunnel.results(before.workflow) if before else None)
        failing = failed_hard(session.gates)
        violations = self.suite.audit(champion.workflow, self.options.harness_call_llm)
        session.required_fixes = [f"{each.rule_id}: {each.fix}" for each in violations if each.severity != "ADVICE"]
        champion.note(results.on(self.suite.search).score, results.metric)
        self.judged.add(champion.id)
        failures = "".join(f"; fails {gate.id} ({gate.evidence})" for gate in failing)
        self.journal.note("D", f"champion {champion.id} scores {results.score:.2f} on all cases{failures}")
        if failing:
            self.journal.evidence(champion, session.gates)

    def _stopping(self, rounds: list[Round]) -> bool:
        limit, deadline = self.options.max_consecutive_rejections, self.tunnel.deadline
        if self.stop is None and len(rounds) >= (1 if self.options.grid else self.options.rounds):
            self.stop = ("rounds", "")
        elif self.stop is None and [each.tournament_decision for each in rounds[-limit:]] == ["rejected"] * limit:
            self.stop = ("consecutive_rejections", f"{plural(limit, 'round')} in a row found nothing.")
        elif self.stop is None and deadline and time.time() > deadline and rounds:
            self.stop = ("wall_clock", "The wall clock ran out.")
        return self.stop is not None

    def _result(self, rounds: list[Round], first: Generation) -> ForgeResult:
        session, tunnel = self.session, self.tunnel
        assert self.stop
        return ForgeResult(
            suite=self.suite.name,
            session=session.name,
            epoch=session.epoch,
            rounds=rounds,
            champion=session.champion.definition,
            champion_id=session.champion.id,
            diff=diff(self.suite.workflow, session.champion.workflow),
            held_out=held_out_gain(tunnel, first, session.champion),
            unproven=session.unproven,
            detectable_gain=self.detectable,
            gates=session.gates or [],
            packaged=session.gates is not None and not failed_hard(session.gates),
            bundles=list(self.journal.bundles.values()),
            stop_reason=self.stop[0],
            stop_detail=self.stop[1],
            units_run=tunnel.units_run,
            units_cached=tunnel.units_cached,
            cost_usd=tunnel.models.spent,
        )
