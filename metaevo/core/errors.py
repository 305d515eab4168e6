"""The errors that a person is meant to read. Each carries its exit status."""

import difflib
from collections.abc import Iterable
from pathlib import Path


class MetaevoError(Exception):
    """Shown as one message, without a traceback."""

    exit_code = 1


class BadInput(MetaevoError):
    """A file, flag or value is wrong. The message names the place, the value and the way out."""

    exit_code = 2

    def __init__(self, message: str, path: Path | None = None, line: int | None = None) -> None:
        if path is not None:
            place = f"{display_path(path)}, line {line}" if line else display_path(path)
            message = f"{place}: {message}"
        super().__init__(message)


class NoEvidence(MetaevoError):
    """A provider, judge, scorer or store did not answer. Never a score, never cached."""

    exit_code = 3


class Halt(NoEvidence):
    """No evidence, and a retry will not help: a used-up quota, a refused key, a broken scorer."""


class CapReached(Halt):
    """The next call would exceed the spend cap."""


def display_path(path: Path) -> str:
    """Return the path relative to the working directory, if it is inside it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """Return a sentence to append to an error: the closest choice, or else a list of the choices."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := difflib.get_close_matches(str(word).casefold(), names, n=1):
        return f' Did you mean "{names[close[0]]}"?'
    if not names:
        return ""
    listed = list(names.values())[:20]
    if len(names) > 20:
        listed.append("...")
    return f" Choose from: {', '.join(listed)}."


def missing_extra(what: str, extra: str) -> BadInput:
    return BadInput(f"{what} needs the {extra} extra. In metaevo's folder, run: pip install '.[{extra}]'")
