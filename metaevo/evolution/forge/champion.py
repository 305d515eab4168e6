"""Where a suite stands between forges: its champion, whether that still counts, and how to take a promotion back."""

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.evolution.forge import epochs, recommendation
from metaevo.evolution.forge.session import Session, find_session, save, session_lock, sessions
from metaevo.evolution.suites.folders import session_folder
from metaevo.evolution.suites.suite import Suite, load_suite
from metaevo.evolution.windtunnel.experiment import Experiment
from metaevo.evolution.windtunnel.gate_result import failed_hard
from metaevo.evolution.workflow.patches import diff
from metaevo.evolution.workflow.schema import Workflow
from metaevo.program import Program


class ChampionStatus(Record):
    passed: bool
    """A forged champion passes every HARD gate in the suite's current epoch."""
    evidence: str
    next_step: str = ""


class Rollback(Record):
    suite: str
    session: str
    undone: str
    champion: str
    diff: str
    applied: bool
    """workflow.yaml still holds the workflow that was undone."""


def champion_of(suite: Suite, session: str | None = None) -> tuple[str, Workflow]:
    """The name and the workflow of the best that the suite has: its champion, or else workflow.yaml."""
    found = find_session(suite.program, suite.name, session)
    if found is None or found.edited(suite.workflow):
        return "workflow.yaml", suite.workflow
    return found.champion.id, found.champion.following(suite.workflow).workflow


def champion_status(program: Program, suite_name: str) -> ChampionStatus:
    """By the session that bears the suite's name; without one, by the best of its others."""
    suite = load_suite(program, suite_name)
    own = [session for session in sessions(program).all() if session.suite == suite.name]
    found = [_standing(session, suite) for session in [each for each in own if each.name == suite.name] or own]
    never = ChampionStatus(
        passed=False, evidence=f"{suite.name} has not been forged", next_step=f"metaevo forge {suite.name}"
    )
    return max(found, key=lambda each: each.passed, default=never)


def changed_since_epoch(session: Session, suite: Suite) -> list[str]:
    """What has changed since the session's evidence was gathered."""
    if session.options is None:
        return []
    options = session.options.model_copy(update={"suite": str(suite.folder)})
    return epochs.drift(session, epochs.contract(Experiment(suite.program, options)))


def _standing(session: Session, suite: Suite) -> ChampionStatus:
    champion = f"{suite.name}'s champion {session.champion.id}"
    if session.gates is None or session.options is None:
        problem = f"{champion} has not been measured in epoch {session.epoch}"
    elif session.edited(suite.workflow):
        problem = f"{suite.name}'s workflow.yaml has been edited since it was forged"
    elif changed := changed_since_epoch(session, suite):
        problem = f"{suite.name} has changed since epoch {session.epoch}: {', '.join(changed)}"
    elif failing := failed_hard(session.gates):
        problem = f"{champion} fails {failing[0].id}: {failing[0].evidence}"
    else:
        return ChampionStatus(passed=True, evidence=f"{champion} passes its gates in epoch {session.epoch}")
    return ChampionStatus(passed=False, evidence=problem, next_step=f"metaevo forge {suite.name}")


def rollback(program: Program, suite_name: str, session: str | None = None) -> Rollback:
    """Make the champion before the last promotion the champion again. No file of the suite changes."""
    suite = load_suite(program, suite_name)
    with session_lock(program, suite.name, session):
        found = find_session(program, suite.name, session)
        if found is None or found.active_lineage[-1].verdict is None:
            raise BadInput(f"{suite.name} has no promotion to roll back.")
        undone = found.champion
        applied = suite.workflow.id == undone.workflow.id
        found.active_lineage[-1].rolled_back = True
        found.gates = found.unproven = None
        found.written = undone.workflow.id if applied else found.written
        save(program, found)
        recommendation.withdraw(session_folder(program, found.name))
    change = diff(undone.workflow, found.champion.workflow)
    return Rollback(
        suite=suite.name,
        session=found.name,
        undone=str(undone),
        champion=found.champion.id,
        diff=change,
        applied=applied,
    )
