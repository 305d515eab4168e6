"""Draw a round's challengers from the proposers, and audit each before it costs anything."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from metaevo.core.errors import BadInput, MetaevoError, NoEvidence
from metaevo.core.wording import clip
from metaevo.evolution.forge.briefing import Briefing, Proposer, ResearchSearch, research_for
from metaevo.evolution.forge.leaks import Leaks
from metaevo.evolution.forge.options import GenerateOptions
from metaevo.evolution.forge.proposers import BUILT_IN, repair, tuning
from metaevo.evolution.forge.session import Generation, Session
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.windtunnel.gate_result import Gate
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.report import clusters
from metaevo.evolution.workflow.patches import Patch, Refused, SetParam, apply
from metaevo.evolution.workflow.schema import Workflow
from metaevo.usercode.loader import load_symbol

T = TypeVar("T")
Offers = Iterator[tuple[Generation, Patch | Refused]]
MAX_GRID = 64
_MAX_DRAWS = 3000
_MAX_MENDS = 3
_EXAMPLES = 8
_FRONT = 8


@dataclass
class Population:
    challengers: list[Generation] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    """What a model or the user's proposer offered in vain, and why."""


def fix_hard_violations(suite: Suite, workflow: Workflow, stand_in: str | None) -> tuple[Workflow, list[Patch]]:
    """Patch HARD audit findings away. Raises Refused when a pass makes no progress."""
    patches: list[Patch] = []
    for _ in range(_MAX_MENDS + 1):
        if not (hard := [each for each in suite.audit(workflow, stand_in) if each.severity == "HARD"]):
            return workflow, patches
        if (patch := next(repair.for_audit(workflow, hard), None)) is None:
            break
        workflow = apply(workflow, patch)
        patches.append(patch)
    raise Refused(f"it fails the audit ({hard[0].rule_id}: {hard[0].message})")


class PopulationBuilder:
    def __init__(
        self, tunnel: Windtunnel, options: GenerateOptions, session: Session, research: ResearchSearch
    ) -> None:
        self.tunnel, self.suite, self.options, self.session = tunnel, tunnel.suite, options, session
        self._research = research
        self._leaks = Leaks(self.suite.cases)
        self._proposers: dict[str, Proposer] = {
            name: BUILT_IN.get(name) or load_symbol(name, self.suite.folders) for name in self.suite.file.proposers
        }

    def generate(self, failed_gates: Sequence[Gate]) -> Population:
        """The proposers take turns on the champion; one more turn goes to a parent from the Pareto front."""
        streams = self._streams(self.session.champion, failed_gates, self._proposers)
        if other := self._from_front():
            streams.append(_in_turn(self._streams(other, failed_gates, self._proposers)))
        return self._fill(streams, self.options.population)

    def patches_for(self, parent: Generation, failed_gates: Sequence[Gate]) -> Population:
        """Fixes for failed gates: aimed ones if there are any, else whatever the proposers have."""
        aimed = {name: each for name, each in self._proposers.items() if name not in ("tuning", "examples", "repair")}
        if "repair" in self._proposers:
            aimed["repair"] = repair.for_gates
        found = self._fill(self._streams(parent, failed_gates, aimed), self.options.population)
        if found.challengers:
            return found
        return self._fill(self._streams(parent, failed_gates, self._proposers), self.options.population)

    def whole_grid(self) -> Population:
        champion = self.session.champion
        grid = list(itertools.islice(tuning.grid(champion.workflow), MAX_GRID + 1))
        if len(grid) > MAX_GRID:
            raise BadInput(f"--grid takes at most {MAX_GRID} combinations. Narrow `tune`.", self.suite.workflow_path)
        patches = [tuning.patch_of(edits).model_copy(update={"proposer": "grid"}) for edits in grid]
        return self._fill([((champion, patch) for patch in patches)], MAX_GRID, again=True)

    def _fill(self, streams: list[Offers], size: int, again: bool = False) -> Population:
        """One challenger from each stream in turn. A refused proposal is replaced, a bounded number of times."""
        found, session = Population(), self.session
        seen = (set() if again else session.tried()) | {session.champion.workflow.id}
        accepted = [self._accepted(itertools.islice(stream, _MAX_DRAWS), seen, found) for stream in streams]
        for parent, patch, workflow in itertools.islice(_in_turn(accepted), size):
            patch.hypothesis += f", on top of {parent.id}" * (parent.id != session.champion.id)
            name = f"g{session.born + len(found.challengers)}"
            child = Generation(id=name, definition=workflow.plain(), epoch=session.epoch, parent=parent.id, patch=patch)
            found.challengers.append(child)
        return found

    def _accepted(
        self, stream: Offers, seen: set[str], found: Population
    ) -> Iterator[tuple[Generation, Patch, Workflow]]:
        for parent, patch in stream:
            try:
                if isinstance(patch, Refused):
                    raise patch
                patch, workflow = self._vetted(parent.workflow, patch, seen)
            except Refused as why:
                if isinstance(patch, Refused) or patch.proposer not in BUILT_IN or patch.proposer == "reflection":
                    reason = str(why) if why is patch else f"{clip(str(patch))}: {why}"
                    found.refused += [reason] if reason not in found.refused else []
                continue
            if workflow.id not in seen:
                seen.add(workflow.id)
                yield parent, patch, workflow

    def _vetted(self, parent: Workflow, patch: Patch, seen: set[str]) -> tuple[Patch, Workflow]:
        mode = self.options.patch_mode
        if mode == "minimal" and not all(isinstance(edit, SetParam) for edit in patch.edits):
            raise Refused("--patch-mode minimal changes parameters only")
        if mode != "aggressive" and len(patch.edits) > 1 and patch.proposer not in ("combine", "tuning", "grid"):
            raise Refused("several changes at once need --patch-mode aggressive")
        if any(edit in self.session.taken_back for edit in patch.edits):
            raise Refused("a person rolled that change back")
        workflow = apply(parent, patch)
        if workflow.id in seen:
            return patch, workflow
        self._leaks.check(parent, patch)
        workflow, mends = fix_hard_violations(self.suite, workflow, self.options.harness_call_llm)
        edits = [*patch.edits, *(edit for each in mends for edit in each.edits)]
        return patch.model_copy(update={"edits": edits}), workflow

    def _streams(
        self, parent: Generation, failed_gates: Sequence[Gate], proposers: dict[str, Proposer]
    ) -> list[Offers]:
        briefing = Briefing(
            workflow=parent.workflow,
            brief=self.suite.brief,
            cases=[self.suite.cases[number] for number in self.suite.search],
            clusters=clusters(self.tunnel, parent.workflow, self.suite.search, _EXAMPLES),
            failed_gates=failed_gates,
            violations=self.suite.audit(parent.workflow, self.options.harness_call_llm),
            lessons=self.session.lessons,
            research=lambda: research_for(self._research, self.suite, parent.workflow),
            mode=self.options.patch_mode,
            models=self.tunnel.models,
            random=random.Random(f"{self.options.seed} {self.session.born} {parent.id}"),
            deadline=self.tunnel.deadline,
        )
        return [_drawn(name, proposer, briefing, parent) for name, proposer in proposers.items()]

    def _from_front(self) -> Generation | None:
        """An earlier challenger that is the best on some cases and that no other beats on all."""
        session, search = self.session, self.suite.search
        raced = [each for each in session.generations.values() if each.epoch == session.epoch and (each.gain or 0) > 0]
        rivals = sorted(raced, key=lambda each: (-each.raced, -(each.gain or 0)))[:_FRONT]
        rivals = [
            session.champion,
            *(each for each in rivals if each.id not in {r.generation for r in session.lineage}),
        ]
        results = [self.tunnel.load_stored(each.workflow, search) for each in rivals]
        wins = pareto_wins(np.array([each.by_case(each["score"]) for each in results]))[1:]
        draw = random.Random(f"{self.options.seed} {session.born}")
        return draw.choices(rivals[1:], wins)[0] if any(wins) else None


def pareto_wins(scores: np.ndarray) -> list[int]:
    """For each row of scores by case: on how many it is the best and beats the first row; 0 if it is dominated."""
    known = np.nan_to_num(scores, nan=-1.0)
    wins = ((known == known.max(axis=0)) & (known > known[0])).sum(axis=1)
    dominated = [any((other >= row).all() and (other > row).any() for other in known) for row in known]
    return [0 if out else int(count) for count, out in zip(wins, dominated, strict=True)]


def _drawn(name: str, proposer: Proposer, briefing: Briefing, parent: Generation) -> Offers:
    try:
        for patch in proposer(briefing):
            yield parent, Patch.model_validate(patch).model_copy(update={"proposer": name})
    except Refused as why:
        yield parent, why
    except MetaevoError:
        raise
    except Exception as error:
        if name in BUILT_IN:
            raise
        raise NoEvidence(f"the proposer {name} failed: {type(error).__name__}: {clip(str(error), 200)}") from None


def _in_turn(streams: Sequence[Iterator[T]]) -> Iterator[T]:
    waiting = list(streams)
    while waiting:
        stream = waiting.pop(0)
        for item in itertools.islice(stream, 1):
            yield item
            waiting.append(stream)
