"""`regex`: the answer matches the expected pattern."""

import re

from metaevo.evolution.scoring.base import Score, TextScorer


class RegexScorer(TextScorer):
    expected_form = "a regular expression"

    def compare(self, answer: str, expected: str) -> Score:
        if re.search(expected, answer):
            return Score(1.0, "it matches the expected pattern")
        return Score(0.0, "it does not match the expected pattern")

    def can_use(self, expected: str) -> bool:
        try:
            re.compile(expected)
        except (re.error, OverflowError, ValueError):
            return False
        return True
