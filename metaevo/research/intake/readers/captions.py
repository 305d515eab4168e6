"""SRT and WebVTT captions, and the cleaning of any timed speech."""

import html
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.formats.text import decode
from metaevo.research.intake.readers.content import Content


def read_captions(data: bytes, path: Path) -> Content:
    """Read SRT or WebVTT. A cue's text runs from its timing line to a blank line or the next cue."""
    text = decode(data, path)
    _, *blocks = re.split(r"(?m)^(?:\d+ *\n)?[ \d:.,]+-->.*", text)
    if text.strip() and not blocks:
        raise BadInput("it has no captions: no line has times such as 00:01.000 --> 00:02.000.", path)
    return Content(join_cues(block.split("\n\n")[0] for block in blocks))


_SOUND = re.compile(r"\[[^\][]{0,40}\]|^\([^()]{0,60}\)$|[♪♫]|>>")
_MAX_LOOP_WORDS = 40
_MAX_OVERLAP_WORDS = 60


def join_cues(cues: Iterable[str]) -> str:
    """Join cues into running text, without markup, sound cues, or the lines that rolling captions repeat."""
    words: list[str] = []
    for cue in cues:
        plain = " ".join(html.unescape(re.sub(r"</?[\w][^<>]*>|\{\\[^{}]*\}", "", cue)).split())
        new = _SOUND.sub(" ", plain).split()
        first_line_words = len(cue.strip().split("\n")[0].split())
        overlap = _overlap(words, new)
        if overlap > 1 or first_line_words == 1:  # "that / that is" is not a repeat
            new = new[overlap:]
        words += new
    return " ".join(_without_loops(words))


def _overlap(earlier: list[str], new: list[str]) -> int:
    """Return how many words at the start of `new` repeat the end of `earlier`."""
    for size in range(min(len(new), len(earlier), _MAX_OVERLAP_WORDS), 0, -1):
        if earlier[-size:] == new[:size]:
            return size
    return 0


def _without_loops(words: Sequence[str]) -> list[str]:
    """Keep one copy of a phrase that comes three or more times in a row, as when a transcriber gets stuck."""
    keys = [word.casefold().strip(".,!?") for word in words]
    kept = []
    at = 0
    while at < len(words):
        for size in range(1, min(_MAX_LOOP_WORDS, (len(words) - at) // 3) + 1):
            if keys[at] == keys[at + size] and keys[at : at + 2 * size] == keys[at + size : at + 3 * size]:
                while keys[at : at + size] == keys[at + size : at + 2 * size]:
                    at += size
                break
        kept.append(words[at])
        at += 1
    return kept
