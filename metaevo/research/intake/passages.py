"""Cut text into sentences, and into passages short enough for the embedding model to read whole."""

import re

MAX_WORDS = 90
MAX_CHARACTERS = 700
_SENTENCE_END = re.compile(
    r"(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\bal\.)(?:(?<=[.!?])|(?<=[.!?][\"”)]))\s+(?![a-z])|(?<=。)|\n+"
)


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if part.strip()]


def split(text: str) -> list[str]:
    """Passages of whole sentences where there are any. Paragraphs stay on lines of their own."""
    passages: list[str] = []
    words = 0
    for paragraph in text.split("\n"):
        joint = "\n"
        for piece in (piece for sentence in sentences(paragraph) for piece in _pieces(sentence)):
            size = len(piece.split())
            room = passages and words + size <= MAX_WORDS and len(passages[-1]) + len(piece) < MAX_CHARACTERS
            if room and not (joint == "\n" and words > MAX_WORDS / 2):
                passages[-1] += joint + piece
                words += size
            else:
                passages.append(piece)
                words = size
            joint = " "
    return passages


def _pieces(sentence: str) -> list[str]:
    """Captions have no full stops, so a sentence can be a whole talk."""
    return [sentence] if len(sentence) <= MAX_CHARACTERS else re.findall(r"\S.{0,449}(?<=\S)(?=\s|$)|\S{450}", sentence)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
