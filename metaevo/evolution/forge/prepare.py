"""Step A of the forge: read the requirements, and settle the epoch and the starting point."""

import logging
from dataclasses import dataclass

from metaevo.core.digests import digest
from metaevo.core.wording import plural
from metaevo.evolution.forge import alpha_budget, epochs
from metaevo.evolution.forge.briefing import ResearchSearch
from metaevo.evolution.forge.journal import Journal
from metaevo.evolution.forge.options import ForgeOptions
from metaevo.evolution.forge.population import PopulationBuilder, fix_hard_violations
from metaevo.evolution.forge.session import Round, Session, Unfinished, save
from metaevo.evolution.stats import power
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.windtunnel import session_files
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.report import spec_of
from metaevo.evolution.workflow.patches import Patch, Refused
from metaevo.evolution.workflow.schema import Workflow

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class PreparedForge:
    session: Session
    builder: PopulationBuilder
    detectable_gain: float
    rounds: list[Round]
    """The rounds that this command has finished. It is the session's own list, so what is appended is saved."""


def prepare(
    tunnel: Windtunnel, options: ForgeOptions, session: Session, research: ResearchSearch, journal: Journal
) -> PreparedForge:
    """Bring the session up to date with the suite, pass the live gate, and save it. --reset gives a new session."""
    suite = tunnel.suite
    command = digest(options.model_dump(exclude={"live", "max_cost", "parallelism", "max_wall_clock_seconds"}))
    resumed = session.unfinished is not None and session.unfinished.command == command
    if options.reset and not resumed:
        session = Session(**session.model_dump(include={"name", "suite", "revision", "epochs", "epoch"}))
    start, audit_fixes = _runnable_start(suite, options)
    epoch_status = epochs.enter(session, epochs.score_dependencies(tunnel), options)
    if resumed:
        epoch_status += ", resumed"
    session.adopt(suite.workflow, start)
    builder = PopulationBuilder(tunnel, options, session, research)
    tunnel.admit([start, session.champion.workflow], _passes_per_workflow(options), auxiliary=True)
    session.user_requirements = suite.brief
    session.options = spec_of(tunnel, start).options
    if session.unfinished is None or not resumed:
        session.unfinished = Unfinished(command=command)

    detectable_gain = _detectable_gain(suite, options)
    journal.record("A", f"{epoch_status}; {_describe_cases(tunnel, detectable_gain)}")
    alpha_budget.record_holdout_share(suite)
    if dropped := session_files.faults_left_out(tunnel):
        advice = "Pass the same --perturb or --perturb-sweep, or put perturb_sweep in suite.yaml"
        log.warning("The last run had faults that this one lacks: %s. %s", ", ".join(dropped), advice)
    for patch in audit_fixes:
        journal.record("F", f"workflow.yaml fails the audit ({patch.condition}): {patch}")
    save(tunnel.program, session)
    return PreparedForge(session, builder, detectable_gain, session.unfinished.rounds)


def _runnable_start(suite: Suite, options: ForgeOptions) -> tuple[Workflow, list[Patch]]:
    """workflow.yaml with its HARD audit findings fixed, and the patches that fixed them."""
    try:
        return fix_hard_violations(suite, suite.workflow, options.harness_call_llm)
    except Refused:
        suite.require_runnable(suite.workflow, options.harness_call_llm)  # its error names the file and line
        raise


def _passes_per_workflow(options: ForgeOptions) -> float:
    """An estimate: one pass over the cases and a third for each challenger, shared by the two admitted workflows."""
    return (1 + options.rounds * options.population / 3) / 2


def _detectable_gain(suite: Suite, options: ForgeOptions) -> float:
    groups = len({case.group for case in suite.cases}) if options.grid else alpha_budget.holdout_groups(suite)
    return power.detectable_gain(groups, alpha_budget.alpha_for_test(alpha_budget.next_test(suite)))


def _describe_cases(tunnel: Windtunnel, detectable_gain: float) -> str:
    suite = tunnel.suite
    points = plural(len(tunnel.points), "sweep point")
    parts = [f"{len(suite.search)} search and {len(suite.holdout)} holdout cases, {points}"]
    if detectable_gain < 1:
        parts.append(f"can detect a gain of about {detectable_gain:.2f}")
    else:
        parts.append("too few to prove any gain")
    if warning := alpha_budget.searched_holdout_warning(suite):
        parts.append(warning)
    return "; ".join(parts)
