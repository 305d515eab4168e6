"""The names of suites and sessions, and where a session's files go."""

import re
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.program import Program


def folder_name(name: str, what: str) -> str:
    """Returns `name`. Raises BadInput if it is not safe as the name of a folder."""
    if not re.fullmatch(r"\w[\w .@+-]{0,99}", name):
        raise BadInput(f'"{name}" cannot name a {what}. Use letters, digits, dots, dashes and underscores.')
    return name


def session_name(given: str | None, suite: str) -> str:
    """`sessions/demo` and `demo` name the same session."""
    if not given:
        return suite
    name = given.rstrip("/").removeprefix(".metaevo/").removeprefix("sessions/")
    return folder_name(name, "session")


def session_folder(program: Program, name: str) -> Path:
    return program.state / "sessions" / name
