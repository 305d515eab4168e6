"""A text as the words that search, routing and scoring compare: the one stop list and the one stemmer.

Cached units depend on both. After a change here, raise `VERSION` in evolution/windtunnel/experiment.py.
"""

import re

STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by can did do does for from has have how i if in is it its me my of on or that the "
        "their there this to was we were what when where which who why will with you your",
    )
)


def stem(word: str) -> str:
    """One form for a word and its plural."""
    return word.removesuffix("s") if len(word) > 3 else word


def keywords(text: str) -> list[str]:
    """The stems of the words that carry a text's meaning."""
    return [stem(word) for word in re.findall(r"\w+", text.casefold()) if word not in STOP_WORDS]


def support(claim: str, source: str) -> float:
    """The share of a claim's keywords that the source holds."""
    words = set(keywords(claim))
    return len(words & set(keywords(source))) / len(words) if words else 0.0
