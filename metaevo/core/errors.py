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
        place = "" if path is None else f"{display_path(path)}, line {line}: " if line else f"{display_path(path)}: "
        super().__init__(place + message)


class NoEvidence(MetaevoError):
    """A provider, judge, scorer or store did not answer. Never a score, never cached."""

    exit_code = 3


class Halt(NoEvidence):
    """No evidence, and asking again will not help: a spent quota, a refused key, a broken scorer."""


class CapReached(Halt):
    """The next call would pass the spend cap."""


def display_path(path: Path) -> str:
    """A path as a person would type it from here."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def did_you_mean(word: object, choices: Iterable[object]) -> str:
    """A sentence to append to an error: the nearest choice, or else what there is to choose from."""
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := difflib.get_close_matches(str(word).casefold(), names, n=1):
        return f' Did you mean "{names[close[0]]}"?'
    listed = list(names.values())
    return f" Choose from: {', '.join(listed[:20])}{', ...' if len(listed) > 20 else ''}." if listed else ""


def missing_extra(what: str, extra: str) -> BadInput:
    return BadInput(f"{what} needs the {extra} extra. In metaevo's folder, run: pip install '.[{extra}]'")
