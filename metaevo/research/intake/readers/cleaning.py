"""Cleaning that every format needs: spaces, invisible characters and hard line wraps."""

import re
import unicodedata

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u00ad\u200b\u2060\ufeff\ud800-\udfff]")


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
