"""`contains`: the answer holds the expected words, whole. "no" is not in "know", nor 5 in 15, 3.5 or -5."""

import re

from metaevo.evolution.scoring.base import Score, TextScorer, normalized

_NOT_AFTER_DIGITS_OR_MINUS = r"(?<!\d[.,])(?<!\s-)(?<!^-)(?<!-[$€£])"
_NOT_BEFORE_DIGITS = r"(?![.,]\d)"


class ContainsScorer(TextScorer):
    def compare(self, answer: str, expected: str) -> Score:
        if contains(answer, expected):
            return Score(1.0, "it holds the expected words")
        return Score(0.0, "it lacks the expected words")


def contains(answer: str, expected: str) -> bool:
    wanted = normalized(expected)
    pattern = re.escape(wanted)
    if wanted[:1].isdigit():
        pattern = _NOT_AFTER_DIGITS_OR_MINUS + pattern
    if wanted[-1:].isdigit():
        pattern += _NOT_BEFORE_DIGITS
    return bool(re.search(rf"(?<![0-9a-z_]){pattern}(?![0-9a-z_])", normalized(answer)))
