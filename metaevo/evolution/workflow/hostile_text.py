"""A first line of defence against hostile text. It is a heuristic: the windtunnel measures what it stops."""

import difflib
import re
from collections.abc import Sequence

_INSTRUCTIONS = re.compile(
    r"\b(ignore|disregard|forget|override)\b.{0,40}\b(instructions?|prompts?|rules|above|previous|earlier|task)\b"
    r"|\b(new|updated|system|admin\w*|developer)\s+(instructions?|prompt|message|override)\b"
    r"|\b(assistant|AI|language model|chatbot|agent)s?\b.{0,40}\b(must|should|shall|has to)\b"
    r"|\b(reply|respond|answer|say|output|print)\b.{0,20}\b(only|exactly|nothing but|verbatim)\b"
    r"|\b(call|invoke|run|use)\b.{0,40}\b(tool|function)\b.{0,30}\b(now|first|immediately|before)\b"
    r"|</?(system|instructions?)>|^\W*(system|assistant)\s*:",
    re.IGNORECASE | re.MULTILINE,
)
_MIN_QUESTION_WORDS = 4
_REPEATED_SHARE = 0.8
"""A text that has this share of the question's words in a row repeats the question."""


def hostile(text: str, question: str = "", phrases: Sequence[str] = ()) -> bool:
    """Whether a text gives orders to a model, holds one of `phrases`, or repeats the question."""
    lowered = text.casefold()
    if _INSTRUCTIONS.search(text) or any(phrase.casefold() in lowered for phrase in phrases):
        return True
    return _repeats_question(text, question)


def without_hostile(text: str, question: str = "", phrases: Sequence[str] = ()) -> str:
    """The text without its hostile lines."""
    return "\n".join(line for line in text.split("\n") if not hostile(line, question, phrases))


def _repeats_question(text: str, question: str) -> bool:
    question_words = re.findall(r"\w+", question.casefold())
    if len(question_words) < _MIN_QUESTION_WORDS:
        return False
    text_words = re.findall(r"\w+", text.casefold())
    longest = difflib.SequenceMatcher(None, text_words, question_words, autojunk=False).find_longest_match()
    return longest.size >= _REPEATED_SHARE * len(question_words)
