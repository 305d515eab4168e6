"""init, run, status and validate. Like every command, they import their operation only when they run."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from metaevo.cli.app import FLAT, Common, FlowCommon
from metaevo.formats.blocks import Text
from metaevo.operations.options import RunOptions
from metaevo.reports.terminal import render


def init(
    folder: Annotated[Path, Parameter(help="Where to make it.")],
    /,
    *,
    empty: Annotated[bool, Parameter(help="No starter: no cubes, no suite, and generic waves.")] = False,
    common: Common = Common(),
) -> None:
    from metaevo.operations import init
    from metaevo.reports.status import init_view

    common.show(init.init(common.program / folder, empty), init_view)


def run(*, options: Annotated[RunOptions | None, FLAT] = None, common: FlowCommon = FlowCommon()) -> int:
    from metaevo.operations import run, validate
    from metaevo.reports.run import run_view

    validate.require_valid(common.open())
    result = common.run("program", run.run, options or RunOptions())
    common.show(result, run_view)
    return max((each.exit_code for each in result.forge), default=0)


def status(*, common: Common = Common()) -> None:
    from metaevo.operations import status
    from metaevo.reports.status import status_view

    common.show(status.status(common.open()), status_view)


def validate(*, common: Common = Common()) -> int:
    from metaevo.operations import validate
    from metaevo.reports.validate import validation_view

    result = validate.validate(common.open())
    render([Text(error, "bad") for error in result.errors], sys.stderr)
    common.show(result, validation_view)
    return 0 if result.ok else 2
