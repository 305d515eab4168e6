"""`exact`: the answer equals the expected text, letter case and spacing aside."""

from metaevo.evolution.scoring.base import Score, TextScorer, normalized


class ExactScorer(TextScorer):
    def compare(self, answer: str, expected: str) -> Score:
        if normalized(answer) == normalized(expected):
            return Score(1.0, "it equals the expected answer")
        return Score(0.0, "it differs from the expected answer")
