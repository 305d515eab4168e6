"""The scorers that need only the answer and the expected text."""

import json
import math
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable

from metaevo.core.errors import BadInput
from metaevo.core.wording import clip
from metaevo.evolution.suites.suite import Suite
from metaevo.models.chat import extract_json

_NUMBER = re.compile(r"(?<![\w.])-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)?(?:\.\d+|(?<=\d))(?:[eE][-+]?\d+)?")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().replace("−", "-").split())


def exact(answer: str, expected: str) -> float:
    return float(_folded(answer) == _folded(expected))


def f1(answer: str, expected: str) -> float:
    """As SQuAD defines it: over words, without letter case, punctuation and articles."""
    said, wanted = (
        re.sub(r"\b(a|an|the)\b", " ", text.lower().translate(_NO_PUNCTUATION)).split() for text in (answer, expected)
    )
    if not said or not wanted:
        return float(said == wanted)
    return 2 * (Counter(said) & Counter(wanted)).total() / (len(said) + len(wanted))


def contains(answer: str, expected: str) -> float:
    """As whole words: "no" is not in "know", nor 5 in 15, 3.5 or -5."""
    wanted = _folded(expected)
    before = r"(?<!\d[.,])(?<!\s-)(?<!^-)(?<!-[$€£])" * wanted[:1].isdigit()
    after = r"(?![.,]\d)" * wanted[-1:].isdigit()
    return float(bool(re.search(rf"(?<![0-9a-z_]){before}{re.escape(wanted)}{after}(?![0-9a-z_])", _folded(answer))))


def regex(answer: str, expected: str) -> float:
    return float(bool(re.search(expected, answer)))


def json_match(answer: str, expected: str) -> float:
    """The share of the expected keys that have the expected value; for anything but a mapping, equality."""
    wanted = json.loads(expected)
    try:
        said = extract_json(answer)
    except ValueError:
        return 0.0
    if isinstance(wanted, dict) and isinstance(said, dict) and wanted:
        return sum(key in said and said[key] == value for key, value in wanted.items()) / len(wanted)
    return float(said == wanted)


def last_number(text: str) -> float:
    return (
        float(found[-1].replace(",", "")) if (found := _NUMBER.findall(re.sub(r"[-−][$€£]?", "-", text))) else math.nan
    )


OF_TEXT: dict[str, Callable[[str, str], float]] = {
    "exact": exact,
    "f1": f1,
    "contains": contains,
    "regex": regex,
    "json": json_match,
}


def text_score(suite: Suite, answer: str, expected: str) -> float:
    """An answer against a person's correction, by the suite's scorer if that needs only the two texts."""
    name = next((name for name in suite.file.weights if name in ("exact", "f1", "contains")), "exact")
    return OF_TEXT[name](answer, expected)


def check_expected(suite: Suite) -> None:
    """Refuse expected answers that their scorer could never use."""
    weights = suite.file.weights
    usable: dict[str, tuple[str, Callable[[str], object]]] = {
        "regex": ("a regular expression", re.compile),
        "json": ("JSON", json.loads),
        "numeric": ("a number", lambda text: int(last_number(text))),
    }
    for kind, parse in (usable[name] for name in weights if name in usable):
        for case in suite.cases:
            for expected in case.expected:
                try:
                    parse(expected)
                except (ValueError, OverflowError, re.error):
                    problem = f'"{clip(expected)}" is expected, which is not {kind}.'
                    raise BadInput(problem, suite.folder / suite.file.cases, case.line) from None
