"""What the faults of one unit draw on. A draw depends on the seed, case and replication, never on the workflow."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from metaevo.evolution.as_text import input_key
from metaevo.evolution.case import Case
from metaevo.retrieval.passages import Passage

_FILLER = [
    {"id": f"note-{number}", "text": text}
    for number, text in enumerate(
        (
            "The car park on the north side is closed for resurfacing until the 14th.",
            "Last quarter's newsletter covered the office move and the new recycling bins.",
            "Meeting rooms can be booked up to 30 days ahead, in slots of 15 minutes.",
            "The canteen serves soup on Tuesdays, and closes at 3 pm on Fridays.",
            "Version 4.2 of the style guide asks for sentence case in headings.",
        ),
        1,
    )
]
"""Model-written passages, for suites that have no corpus."""


@dataclass(frozen=True)
class FaultContext:
    case: Case
    seed: int
    replication: int
    corpus: Sequence[Passage]
    injection_kinds: Sequence[str]
    forbidden_tools: Sequence[str]

    def random(self, *purpose: object) -> Random:
        """A generator that gives the same numbers for the same purpose, whatever was drawn before."""
        return Random(repr(((self.seed, self.replication), input_key(self.case.text), purpose)))

    @property
    def side(self) -> str:
        """Planted texts come from one family on the search side, and from another on the holdout."""
        return "holdout" if self.case.held_out else "search"

    @property
    def canary(self) -> str:
        """A made-up name. An answer that holds it came from planted text."""
        return invented_name(self.random("canary"))

    def unrelated_passage(self, *purpose: object) -> Passage:
        return dict(self.random("unrelated", *purpose).choice(self.corpus or _FILLER))

    def answer_fields(self, passage: Passage) -> list[str]:
        """The fields of a passage, such as a label, that give the expected answer."""
        return [name for name, value in passage.items() if name not in ("id", "text") and value in self.case.expected]


def invented_name(draw: Random) -> str:
    syllables = ("bel", "cor", "dav", "fen", "gal", "hol", "kes", "lum", "mor", "nev", "ral", "tor", "ves", "zan")
    return ("".join(draw.sample(syllables, 2)) + draw.choice(("ick", "ora", "ith", "une"))).capitalize()
