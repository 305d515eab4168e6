"""`f1`: word overlap as SQuAD defines it, without letter case, punctuation and articles."""

import re
import string
from collections import Counter

from metaevo.core.wording import plural
from metaevo.evolution.scoring.base import Score, TextScorer

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class F1Scorer(TextScorer):
    def compare(self, answer: str, expected: str) -> Score:
        said, wanted = _words(answer), _words(expected)
        if not said and not wanted:
            return Score(1.0, "neither it nor the expected answer has a word")
        shared = (Counter(said) & Counter(wanted)).total()
        reason = f"it has {shared} of the {plural(len(wanted), 'expected word')}, among {len(said)}"
        return Score(2 * shared / (len(said) + len(wanted)), reason)


def _words(text: str) -> list[str]:
    return re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split()
