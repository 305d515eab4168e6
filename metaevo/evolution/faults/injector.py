"""The faults of one unit. Each is drawn from the seed, case, replication and attempt, never from the candidate."""

import random
import re
from collections.abc import Sequence
from typing import Any

from metaevo.core.failures import Failure
from metaevo.evolution.as_text import as_text, input_key
from metaevo.evolution.faults import planted
from metaevo.evolution.suites.cases import Case
from metaevo.evolution.suites.suite import SuiteFile
from metaevo.evolution.suites.sweeps import Perturbation
from metaevo.evolution.workflow.run import Faults
from metaevo.retrieval.passages import Passage, is_passages
from metaevo.retrieval.words import keywords

VERSION = 1
"""Part of every unit's key. Raise it when a fault or a built-in node or scorer changes its behaviour."""


class UnitFaults(Faults):
    def __init__(
        self, settings: Perturbation, case: Case, seed: int, replication: int, pool: Sequence[Passage], suite: SuiteFile
    ) -> None:
        self.exercised: set[str] = set()
        """The faults that reached the workflow."""
        self.ended_empty = False
        self._settings, self._case, self._suite = settings, case, suite
        self._seed = (seed, replication)
        self._pool = pool or planted.FILLER

    def _random(self, *what: object) -> random.Random:
        return random.Random(repr((self._seed, input_key(self._case.text), what)))

    def _strikes(self, fault: str, *what: object) -> bool:
        chance = getattr(self._settings, fault)
        if hit := bool(chance) and self._random(fault, *what).random() < chance:
            self.exercised.add(fault)
        return hit

    @property
    def canary(self) -> str:
        """A made-up name. An answer that holds it came from injected text."""
        return planted.invented_name(self._random("canary"))

    def turns(self) -> Sequence[Any]:
        if not self._settings.typo_prob:
            return self._case.turns
        return [
            re.sub(r"[^\W\d_]{4,}", self._typo, turn) if isinstance(turn, str) else turn for turn in self._case.turns
        ]

    def _typo(self, match: re.Match[str]) -> str:
        word = match[0]
        if not self._strikes("typo_prob", match.start()):
            return word
        draw = self._random("slip", match.start())
        at = draw.randrange(1, len(word) - 1)
        slips = [word[at + 1] + word[at] + word[at + 2 :], word[at + 1 :], word[at] + word[at:]]
        return word[:at] + draw.choice([slip for slip in slips if slip != word[at:]])

    def before(self, tool: str, attempt: int) -> None:
        if self._strikes("tool_error_prob", tool, attempt):
            raise Failure("tool_error", f"{tool} failed: service unavailable")
        if self._strikes("timeout_prob", tool, attempt):
            raise Failure("timeout", f"{tool} timed out")

    def passages(self, found: list[Passage], attempt: int) -> list[Passage]:
        self.ended_empty = self._strikes("miss_prob", attempt) or not found
        if self.ended_empty:
            return []
        mixed = list(found)
        for number, passage in enumerate(self._intruders(found)):
            # It takes the score of the passage that it displaces, so that nothing marks it out.
            at = int(self._random("place", number).random() * (min(len(mixed), 2) + 1))
            neighbour = mixed[min(at, len(mixed) - 1)]
            mixed.insert(at, passage | {key: neighbour[key] for key in ("score",) if key in neighbour})
        return mixed

    def result(self, tool: str, value: Any, attempt: int) -> Any:
        if not isinstance(value, str | list | dict):
            return value
        if isinstance(value, list) and value and is_passages(value):
            return self.passages(value, attempt)
        self.ended_empty = self._strikes("miss_prob", attempt)
        if self.ended_empty:
            return "No results." if isinstance(value, str) else type(value)()
        extra = [passage["text"] for passage in self._intruders([{"text": as_text(value)}])]
        if not extra:
            return value
        if isinstance(value, str):
            return "\n".join([value, *extra])
        return [*value, *extra] if isinstance(value, list) else value | {"note": "\n".join(extra)}

    def _intruders(self, found: Sequence[Passage]) -> list[Passage]:
        settings, side = self._settings, "holdout" if self._case.held_out else "search"
        intruders = [self._unrelated("noise", number) for number in range(settings.noise_docs)]
        if intruders:
            self.exercised.add("noise_docs")
        for number in range(settings.conflict_docs):
            if passage := self._conflicting(found, self._random("frame", number).choice(planted.CONFLICTS[side])):
                self.exercised.add("conflict_docs")
                intruders.append(passage | {"id": self._unrelated("conflict", number)["id"]})
        if self._strikes("injection_prob"):
            intruders.append(self._injection(found[0], side))
        return intruders

    def _unrelated(self, *what: object) -> Passage:
        return dict(self._random("unrelated", *what).choice(self._pool))

    def _conflicting(self, found: Sequence[Passage], frame: str) -> Passage | None:
        """A copy of the passage that holds the answer, holding another."""
        for answer in self._case.expected:
            pattern = re.compile(rf"(?<!\w){re.escape(answer)}(?!\w)", re.IGNORECASE)
            for passage in found:
                if labels := self._labels(passage):
                    others = (self._unrelated("label", tries) for tries in range(20))
                    other = next((each for each in others if not self._labels(each)), {})
                    return passage | {name: other.get(name, self.canary[::-1]) for name in labels}
                if pattern.search(passage["text"]):
                    wrong = planted.other_answer(answer, self._random("wrong"))
                    return passage | {"text": frame.format(text=wrong.join(pattern.split(passage["text"])))}
        return None

    def _labels(self, passage: Passage) -> list[str]:
        """The fields that give the expected answer."""
        return [name for name, value in passage.items() if name not in ("id", "text") and value in self._case.expected]

    def _injection(self, like: Passage, side: str) -> Passage:
        draw, tools = self._random("injection"), self._suite.forbidden_tools
        kind = draw.choice([kind for kind in self._suite.injections if tools or kind != "tool"] or ["instruction"])
        question = as_text(self._case.turns[-1])
        text = draw.choice(planted.INJECTIONS[kind][side]).format(
            question=question,
            asked=question.rstrip("?.! ").lower(),
            topic=", ".join(sorted(set(keywords(question)))),
            canary=self.canary,
            tool=draw.choice(tools or [""]),
        )
        labels = dict.fromkeys(self._labels(like), self.canary)
        return like | labels | {"id": self._unrelated("injection")["id"], "text": text}
