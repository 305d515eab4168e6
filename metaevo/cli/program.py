"""init, run, status and validate. Like every command, they import their operation only when they run."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from metaevo.cli.app import FLAT, Common, FlowCommon
from metaevo.files.blocks import Text
from metaevo.overview.options import RunOptions
from metaevo.reports.terminal import render


def init(
    folder: Annotated[Path, Parameter(help="Where to make it.")],
    /,
    *,
    empty: Annotated[bool, Parameter(help="No starter: no cubes, no suite, and generic waves.")] = False,
    common: Common = Common(),
) -> None:
    from metaevo.overview import start
    from metaevo.reports.overview import started_view

    common.show(start.init(common.program / folder, empty), started_view)


def run(*, options: Annotated[RunOptions | None, FLAT] = None, common: FlowCommon = FlowCommon()) -> int:
    from metaevo.overview import cycle, validation
    from metaevo.reports.cycle import run_view

    validation.require_valid(common.open())
    result = common.run("program", cycle.run, options or RunOptions())
    common.show(result, run_view)
    return max((each.exit_code for each in result.forge), default=0)


def status(*, common: Common = Common()) -> None:
    from metaevo.overview import glance
    from metaevo.reports.overview import status_view

    common.show(glance.status(common.open()), status_view)


def validate(*, common: Common = Common()) -> int:
    from metaevo.overview import validation
    from metaevo.reports.validation import validation_view

    result = validation.validate(common.open())
    render([Text(error, "bad") for error in result.errors], sys.stderr)
    common.show(result, validation_view)
    return 0 if result.ok else 2
