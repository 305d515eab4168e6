"""`numeric`: the answer's last number is within the suite's relative `tolerance` of the expected one."""

import math
import re

from metaevo.evolution.scoring.base import Score, TextScorer

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)?(?:\.\d+|(?<=\d))(?:[eE][-+]?\d+)?")


class NumericScorer(TextScorer):
    expected_form = "a number"

    def compare(self, answer: str, expected: str) -> Score:
        said, wanted = _last_number(answer), _last_number(expected)
        if math.isnan(said):
            return Score(0.0, "it has no number")
        close = math.isclose(said, wanted, rel_tol=self.settings.tolerance)
        return Score(float(close), f"its last number is {said:.15g}, and {wanted:.15g} is expected")

    def can_use(self, expected: str) -> bool:
        return math.isfinite(_last_number(expected))


def _last_number(text: str) -> float:
    numbers = _NUMBER.findall(re.sub(r"[-−][$€£]?", "-", text))
    return float(numbers[-1].replace(",", "")) if numbers else math.nan
