"""A text as the words that search and scoring compare: the one stop list and the one stemmer."""

import re

_COMMON = frozenset(
    re.findall(
        r"\w+",
        "a an and are as at be by can did do does for from has have how i if in is it its me my of on or that the "
        "their there this to was we were what when where which who why will with you your",
    )
)


def keywords(text: str) -> list[str]:
    """The words that carry a text's meaning, with plurals folded."""
    words = re.findall(r"\w+", text.casefold())
    return [word.removesuffix("s") if len(word) > 3 else word for word in words if word not in _COMMON]


def support(claim: str, source: str) -> float:
    """The share of a claim's keywords that the source holds."""
    words = set(keywords(claim))
    return len(words & set(keywords(source))) / len(words) if words else 0.0
