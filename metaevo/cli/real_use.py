"""The commands that improve a workflow from real use."""

from contextlib import redirect_stdout
from typing import Annotated

from cyclopts import Parameter

from metaevo.cli.app import FLAT, Common, stdout
from metaevo.cli.suites import SessionName, SuiteName
from metaevo.evolution.advisor.options import AdviseOptions, AuthorOptions, ChampionOptions, TryOptions

RunId = Annotated[str, Parameter(help="The run's id, or its first letters.")]


def author(options: Annotated[AuthorOptions, FLAT], *, common: Common = Common()) -> None:
    from metaevo.evolution.advisor.author import author
    from metaevo.reports.advisor import authored_view

    common.show(author(common.open(), options), authored_view)


def try_(
    options: Annotated[ChampionOptions, FLAT],
    *,
    input: Annotated[
        list[str], Parameter(help="Give it again for each turn.", allow_leading_hyphen=True, json_list=False)
    ],
    common: Common = Common(),
) -> int:
    from metaevo.evolution.advisor.real_runs import try_input
    from metaevo.reports.advisor import try_view

    run = try_input(common.open(), TryOptions(**dict(options), input=input))
    common.show(run, try_view)
    return int(run.status == "failed")


def inspect(run: RunId = "", *, common: Common = Common()) -> None:
    from metaevo.evolution.advisor.real_runs import inspect_run, recent_runs
    from metaevo.reports.advisor import inspect_view, runs_view

    if run:
        common.show(inspect_run(common.open(), run), inspect_view)
    else:
        common.show(recent_runs(common.open()), runs_view)


def correct(
    run: RunId,
    answer: Annotated[str, Parameter(help="The right answer.")],
    *,
    add_case: Annotated[bool, Parameter(help="Add it to the suite's search side too.")] = False,
    common: Common = Common(),
) -> None:
    from metaevo.evolution.advisor.corrections import correct
    from metaevo.reports.advisor import corrected_view

    common.show(correct(common.open(), run, answer, add_case), corrected_view)


def advise(options: Annotated[AdviseOptions, FLAT], *, common: Common = Common()) -> None:
    from metaevo.operations.evolve import advise
    from metaevo.reports.advisor import advice_view

    common.show(advise(common.open(), options), advice_view)


def diff(suite: SuiteName, *, session: SessionName = None, common: Common = Common()) -> None:
    from metaevo.evolution.advisor.apply import pending
    from metaevo.reports.advisor import pending_view

    common.show(pending(common.open(), suite, session), pending_view)


def apply(
    suite: SuiteName,
    proposal: Annotated[list[str] | None, Parameter(help="Proposals' ids. With none, the champion.")] = None,
    *,
    unproven: Annotated[bool, Parameter(help="Write the winner that the holdout could not decide.")] = False,
    session: SessionName = None,
    common: Common = Common(),
) -> None:
    from metaevo.evolution.advisor.apply import apply_champion, apply_proposals
    from metaevo.reports.advisor import applied_view

    program = common.open()
    ids = [name for each in proposal or [] for name in each.split(",")]
    applied = apply_proposals(program, suite, ids) if ids else apply_champion(program, suite, session, unproven)
    common.show(applied, applied_view)


def schemas(*, common: Common = Common()) -> None:
    from metaevo.operations.json_schemas import write_schemas
    from metaevo.reports.advisor import schemas_view

    common.show(write_schemas(common.open()), schemas_view)


def mcp(*, common: Common = Common()) -> None:
    from metaevo.mcp import server

    with redirect_stdout(stdout.get()):
        server(common.open().root).run()
