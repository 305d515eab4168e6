"""Undo what captioning, transcription and typesetting do to a text."""

import html
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")
_SOUND = re.compile(r"\[[^\][]{0,40}\]|^\([^()]{0,60}\)$|[♪♫]|>>")
_LONGEST_LOOP = 40


def tidy(text: str) -> str:
    """A paragraph a line, with single spaces, no ligatures and nothing invisible."""
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", unicodedata.normalize("NFC", text)).splitlines())
    return "\n".join(filter(None, lines))


def unwrap(text: str) -> str:
    """Join the lines of each paragraph, and the words that were hyphenated over them."""
    compounds = set(re.findall(r"\b\w+-\w+", text.casefold()))

    def join(broken: re.Match[str]) -> str:
        hyphenated = f"{broken[1]}-{broken[2]}"
        return hyphenated if hyphenated.casefold() in compounds else broken[1] + broken[2]

    text = re.sub(r"\b([^\W\d]+) ?[-\u00ad\u2010] ?\n ?([a-zà-ÿ]+)", join, text.replace("\r\n", "\n"))
    lines = [line.strip() for line in text.split("\n")]
    widths = sorted(len(line) for line in lines if line) or [0]
    full = 0.6 * min(widths[len(widths) * 3 // 4], 100)
    joints = (
        " " if line and after and (after[0].islower() or len(line) > full) and not re.match(r"[-*•] ", after) else "\n"
        for line, after in zip(lines, [*lines[1:], ""], strict=True)
    )
    return "".join(line + joint for line, joint in zip(lines, joints, strict=True))


def join_pages(pages: Sequence[str]) -> str:
    """Without page numbers, or the headers and footers that most pages repeat."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", line.casefold())

    split = [tidy(page.replace("\u00ad\n", "")).split("\n") for page in pages]
    edges = Counter(edge for lines in split for edge in {shape(line) for line in lines[:1] + lines[-1:]})
    running = {edge for edge, count in edges.items() if count > max(2, len(pages) / 2) and len(edge) < 100}
    running |= {"0", "page 0", "- 0 -", "page 0 of 0", "0 / 0"}
    kept = (
        line
        for lines in split
        for index, line in enumerate(lines)
        if len(lines) == 1 or 0 < index < len(lines) - 1 or shape(line) not in running
    )
    return unwrap("\n".join(kept))


def join_cues(cues: Iterable[str]) -> str:
    """Speech as running text, without markup, sound cues, or the lines that rolling captions show again."""
    words: list[str] = []
    for cue in cues:
        plain = " ".join(html.unescape(re.sub(r"</?[\w][^<>]*>|\{\\[^{}]*\}", "", cue)).split())
        new = _SOUND.sub(" ", plain).split()
        first_line = len(cue.strip().split("\n")[0].split())
        overlaps = (size for size in range(min(len(new), len(words), 60), 0, -1) if words[-size:] == new[:size])
        overlap = next(overlaps, 0)
        words += new[overlap:] if overlap > 1 or first_line == 1 else new  # "that / that is" is not a repeat
    return " ".join(_without_loops(words))


def _without_loops(words: Sequence[str]) -> list[str]:
    """A phrase that comes three or more times in a row is a transcriber that got stuck. Keep it once."""
    keys = [word.casefold().strip(".,!?") for word in words]
    kept, at = [], 0
    while at < len(words):
        for size in range(1, min(_LONGEST_LOOP, (len(words) - at) // 3) + 1):
            if keys[at] == keys[at + size] and keys[at : at + 2 * size] == keys[at + size : at + 3 * size]:
                while keys[at : at + size] == keys[at + size : at + 2 * size]:
                    at += size
                break
        kept.append(words[at])
        at += 1
    return kept
