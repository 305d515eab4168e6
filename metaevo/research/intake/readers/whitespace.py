"""Cleaning that every format needs: spaces, invisible characters and hard line wraps."""

import re
import unicodedata

MIN_WRAP_WIDTH = 50
"""People do not wrap their text before this column, though a page's columns may."""
_MAX_WRAP_WIDTH = 100
_FULL_LINE_SHARE = 0.6
"""A line that is longer than this share of the typical width is taken to be wrapped."""
_STARTS_A_LINE = re.compile(r"[-*•☐☑☒] |@\w|(?:ACTION|AI|TODO|Action(?: [Ii]tem)?) ?(?:\([^()]+\))?:")
"""A bullet, or an action item in minutes."""
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


def tidy(text: str) -> str:
    """Return the text with one paragraph a line, single spaces, no ligatures and no invisible characters."""
    text = re.sub("[\ufb00-\ufb06]", lambda ligature: unicodedata.normalize("NFKC", ligature[0]), text)
    visible = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    lines = (" ".join(line.split()) for line in visible.splitlines())
    return "\n".join(filter(None, lines))


def unwrap(text: str, min_width: int = 0) -> str:
    """Join the lines of each paragraph, and the words that were hyphenated over them."""
    compounds = set(re.findall(r"\b\w+-\w+", text.casefold()))

    def join(broken: re.Match[str]) -> str:
        hyphenated = f"{broken[1]}-{broken[2]}"
        return hyphenated if hyphenated.casefold() in compounds else broken[1] + broken[2]

    text = re.sub(r"\b([^\W\d]+) ?[-\u00ad\u2010] ?\n ?([a-zà-ÿ]+)", join, text.replace("\r\n", "\n"))
    lines = [line.strip() for line in text.split("\n")]
    widths = sorted(len(line) for line in lines if line) or [0]
    typical_width = min(widths[len(widths) * 3 // 4], _MAX_WRAP_WIDTH)
    parts = []
    for line, next_line in zip(lines, [*lines[1:], ""], strict=True):
        separator = " " if _is_wrapped(line, next_line, max(_FULL_LINE_SHARE * typical_width, min_width)) else "\n"
        parts.append(line + separator)
    return "".join(parts)


def _is_wrapped(line: str, next_line: str, full_width: float) -> bool:
    """Return whether the next line continues this line's paragraph."""
    if not line or not next_line or _STARTS_A_LINE.match(next_line):
        return False
    return next_line[0].islower() or len(line) > full_width
