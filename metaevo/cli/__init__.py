"""The command line. commands.py lists the commands; none of them holds logic."""

import io
import json
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout

from cyclopts import CycloptsError
from pydantic import ValidationError

from metaevo.cli.app import stdout
from metaevo.cli.commands import app
from metaevo.core.base_models import explain_error
from metaevo.core.errors import BadInput, MetaevoError
from metaevo.reports.terminal import printable


class _ProgressToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(printable(prefix + record.getMessage()), file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    log = logging.getLogger("metaevo")
    log.setLevel(logging.INFO)
    log.propagate = False
    if not any(isinstance(handler, _ProgressToStderr) for handler in log.handlers):
        log.addHandler(_ProgressToStderr())
    try:
        return _dispatch(arguments)
    except MetaevoError as error:
        print(printable(error), file=sys.stderr)
        if "--json" in arguments:
            print(json.dumps({"error": str(error), "exit_code": error.exit_code}))
        return error.exit_code
    except BrokenPipeError:  # as with `| head`; Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print("Stopped. What was finished is kept, and the same command goes on from there.", file=sys.stderr)
        return 130


def _dispatch(arguments: Sequence[str]) -> int:
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        raise BadInput(_explain_usage_error(error)) from None
    stdout.set(sys.stdout)
    is_our_command = command.__module__.startswith("metaevo")  # --help and --version are cyclopts's
    with redirect_stdout(sys.stderr if is_our_command else sys.stdout):
        return int(command(*bound.args, **bound.kwargs) or 0)


def _explain_usage_error(error: CycloptsError) -> str:
    """Return the error's message. An invalid field of an options model is named as its flag."""
    cause = error.__cause__ or error.__context__
    if not isinstance(cause, ValidationError):
        return str(error)
    place, message = explain_error(cause)
    field = str(place[0]) if place else ""
    if not field:
        return message
    return message.replace(field, f"--{field.replace('_', '-')}", 1)
