"""The forge's account of a run: its trace, its evidence, and each round summed up."""

import logging

from metaevo.evolution.forge.options import ForgeOptions
from metaevo.evolution.forge.result import Stop
from metaevo.evolution.forge.session import Generation, Round, Session
from metaevo.evolution.stats import gaffke
from metaevo.evolution.stats.decision_rule import difference
from metaevo.evolution.stats.difference import Difference
from metaevo.evolution.suites.folders import session_folder
from metaevo.evolution.windtunnel.gate_result import Gate
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.session_files import RunRecord, write_run_files
from metaevo.formats.blocks import Heading, Table, markdown
from metaevo.formats.text import write_text

log = logging.getLogger(__name__)
_NODES = dict(
    zip("ABCDEFG", ("ingest", "generate", "audit", "windtunnel", "synthesis", "patch", "package"), strict=True)
)
_KEPT_LINES = 500


class Journal:
    def __init__(self, tunnel: Windtunnel, options: ForgeOptions, session: str) -> None:
        self._tunnel, self._options = tunnel, options
        self.folder = session_folder(tunnel.program, session)
        self.round = 0
        self.bundles: dict[str, str] = {}
        self._lines: list[tuple[object, str, str]] = []

    def note(self, node: str, text: str) -> None:
        log.info("%s %s: %s", node, _NODES[node], text)
        self._lines.append((self.round or "", f"{node} {_NODES[node]}", text))
        table = Table(("round", "node", "what happened"), self._lines[-_KEPT_LINES:])
        write_text(self.folder / "state_machine/trace.md", markdown([Heading(f"Session {self.folder.name}"), table]))

    def evidence(self, generation: Generation, gates: list[Gate]) -> RunRecord:
        evidence = write_run_files(self._tunnel, self._options, generation.workflow, generation.id, gates)
        if (bundle := evidence.report.bundle) and self.bundles.get(generation.id) != bundle:
            self.bundles[generation.id] = bundle
            self.note("E", f"failure bundle: {bundle}")
        return evidence


def held_out_gain(tunnel: Windtunnel, first: Generation, last: Generation) -> Difference | None:
    """From what has been measured under the present scorer and faults. None if there is nothing to compare."""
    if first.id == last.id:
        return None
    before, after = (tunnel.load_stored(each.workflow, tunnel.suite.holdout) for each in (first, last))
    return found if (found := difference(before, after, gaffke.ALPHA / 2)).cases else None


def summarize_round(played: Round, tunnel: Windtunnel, session: Session, stop: tuple[Stop, str] | None) -> Round:
    """A round is what its most successful trial was, unless it was cut short."""
    if stop and stop[0] != "exhausted":
        played.rejection_reason = f"{'aborted: ' * played.aborted}{stop[1]}"
        played.tournament_decision = "deferred" if played.aborted else "rejected"
    if not played.trials:
        return played
    order = ("rejected", "deferred", "promoted")
    telling = max(reversed(played.trials), key=lambda trial: order.index(trial.decision))
    found = telling.verdict.difference if telling.verdict else telling.search
    if telling.parent != played.parent_generation_id:
        found = held_out_gain(tunnel, session.generations[played.parent_generation_id], session.champion) or found
    played.proposed_generation_id = telling.best
    played.parent_scalar, played.child_scalar, played.delta_scalar = 1 - found.before, 1 - found.after, -found.gain
    if telling.decision == "promoted" or not played.aborted:
        played.tournament_decision = telling.decision
        played.rejection_reason = None if telling.decision == "promoted" else telling.summary
    return played
