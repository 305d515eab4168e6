"""Values as people read them: a short line, a count, a diff."""

import difflib


def clip(text: str, width: int = 80) -> str:
    """One line of at most `width` characters."""
    line = " ".join(text[: width * 8].split()).encode(errors="replace").decode()
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unified_diff(before: str, after: str, name: str) -> str:
    """A diff of the file `name` that `git apply` takes."""
    lines = difflib.unified_diff(_lines(before), _lines(after), f"a/{name}" if before else "/dev/null", f"b/{name}")
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])
