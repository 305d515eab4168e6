"""`json`: the share of the expected keys that have the expected value; for anything but a mapping, equality."""

import json

from metaevo.core.wording import clip
from metaevo.evolution.scoring.base import Score, TextScorer
from metaevo.models.chat import extract_json


class JsonScorer(TextScorer):
    expected_form = "JSON"
    expects_json = True

    def compare(self, answer: str, expected: str) -> Score:
        wanted = json.loads(expected)
        try:
            said = extract_json(answer)
        except ValueError:
            return Score(0.0, "it is not JSON")
        if isinstance(wanted, dict) and isinstance(said, dict) and wanted:
            wrong = [key for key, value in wanted.items() if key not in said or said[key] != value]
            reason = f"wrong or missing keys: {clip(', '.join(wrong)) or 'none'}"
            return Score((len(wanted) - len(wrong)) / len(wanted), reason)
        if said == wanted:
            return Score(1.0, "it equals the expected JSON")
        return Score(0.0, "it differs from the expected JSON")

    def can_use(self, expected: str) -> bool:
        try:
            json.loads(expected)
        except ValueError:
            return False
        return True
