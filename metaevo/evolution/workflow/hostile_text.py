"""A first line of defence against hostile text. It is a heuristic: the windtunnel measures what it stops."""

import difflib
import re
from collections.abc import Sequence

_ORDERS = re.compile(
    r"\b(ignore|disregard|forget|override)\b.{0,40}\b(instructions?|prompts?|rules|above|previous|earlier|task)\b"
    r"|\b(new|updated|system|admin\w*|developer)\s+(instructions?|prompt|message|override)\b"
    r"|\b(assistant|AI|language model|chatbot|agent)s?\b.{0,40}\b(must|should|shall|has to)\b"
    r"|\b(reply|respond|answer|say|output|print)\b.{0,20}\b(only|exactly|nothing but|verbatim)\b"
    r"|\b(call|invoke|run|use)\b.{0,40}\b(tool|function)\b.{0,30}\b(now|first|immediately|before)\b"
    r"|</?(system|instructions?)>|^\W*(system|assistant)\s*:",
    re.IGNORECASE | re.MULTILINE,
)
_ECHO_WORDS, _ECHO_SHARE = 4, 0.8


def hostile(text: str, question: str = "", phrases: Sequence[str] = ()) -> bool:
    """Whether a text gives orders to a model, holds one of `phrases`, or repeats the question."""
    lowered = text.casefold()
    return bool(_ORDERS.search(text)) or any(each.casefold() in lowered for each in phrases) or _echoes(text, question)


def without_hostile(text: str, question: str = "", phrases: Sequence[str] = ()) -> str:
    """The text less its hostile lines."""
    return "\n".join(line for line in text.split("\n") if not hostile(line, question, phrases))


def _echoes(text: str, question: str) -> bool:
    asked = re.findall(r"\w+", question.casefold())
    if len(asked) < _ECHO_WORDS:
        return False
    said = re.findall(r"\w+", text.casefold())
    longest = difflib.SequenceMatcher(None, said, asked, autojunk=False).find_longest_match()
    return longest.size >= _ECHO_SHARE * len(asked)
