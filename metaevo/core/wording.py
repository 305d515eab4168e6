"""Format values for people: a short line, a count, a diff."""

import difflib


def clip(text: str, width: int = 80) -> str:
    """Return `text` as one line of at most `width` characters."""
    line = " ".join(text[: width * 8].split()).encode(errors="replace").decode()
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unified_diff(before: str, after: str, name: str) -> str:
    """Return a diff of the file `name` that `git apply` accepts."""
    lines = difflib.unified_diff(_lines(before), _lines(after), f"a/{name}" if before else "/dev/null", f"b/{name}")
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str) -> list[str]:
    """Split at newlines only, and keep them."""
    *complete, last = text.split("\n")
    lines = [line + "\n" for line in complete]
    if last:
        lines.append(last)
    return lines
