"""What all the flows share: how a run logs, and how it ends."""

import functools
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, State, flow, get_client, tags
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogHandler, APILogWorker
from prefect.runtime import deployment, flow_run
from prefect.states import Completed, Failed

from metaevo.core.errors import MetaevoError
from metaevo.orchestration.server import PrefectHome
from metaevo.program import Program
from metaevo.waves.verdicts import Gated

log = logging.getLogger(__name__)
P = ParamSpec("P")
R = TypeVar("R")
G = TypeVar("G", bound=Gated)
_ui: ContextVar[str | None] = ContextVar("ui", default=None)
_liveness_locks = ExitStack()
"""This process's runs count as alive until it ends, since each reports its last state after its body has returned."""
_FLUSH_SECONDS = 20


class FailedWithResult(MetaevoError):
    """Fails a run that still has a result. `call` returns that result to the caller."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result


class _RunLogHandler(APILogHandler):
    def emit(self, record: logging.LogRecord) -> None:
        if flow_run.id:
            super().emit(record)


_handler = _RunLogHandler()


def metaevo_flow(name: str, run_name: str | Callable[[], str]) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Like Prefect's `flow`, but our log lines reach the run's log, and a MetaevoError fails it without a traceback."""

    def decorate(body: Callable[P, R]) -> Flow[P, R]:
        @functools.wraps(body)
        def run(*arguments: P.args, **named: P.kwargs) -> Any:
            try:
                with _running():
                    return body(*arguments, **named)
            except MetaevoError as error:
                return Failed(message=str(error), data=error)

        return flow(name=name, flow_run_name=run_name, persist_result=False)(run)

    return decorate


def call(flow_function: Callable[..., Any], *arguments: object) -> Any:
    """Run a flow and return its result, even if it ended in FailedWithResult."""
    try:
        return flow_function(*arguments)
    except FailedWithResult as failed:
        return failed.result


def as_step(sub_flow: Callable[..., Any]) -> Callable[[Program, Any], Any]:
    """Give a flow the signature of the operation that it wraps."""
    return lambda program, options: call(sub_flow, str(program.root), options)


def final_state(result: G) -> G | State[G]:
    """Return the result, wrapped in a Prefect state named Blocked if it is blocked."""
    return Completed(name="Blocked", message=result.reason, data=result) if result.state == "blocked" else result


def on_schedule() -> bool:
    """Whether the scheduler started this run. It tags its runs, whatever their deployment's parameters say."""
    return "auto-scheduled" in flow_run.tags


@contextmanager
def ui_address(ui: str | None) -> Iterator[None]:
    """Make a run that starts inside this block log its URL under `ui`."""
    token = _ui.set(ui)
    try:
        yield
    finally:
        _ui.reset(token)


@contextmanager
def _running() -> Iterator[None]:
    if flow_run.parent_flow_run_id is None and "program" in flow_run.parameters:
        _set_up_run(Program(flow_run.parameters["program"]))
    with tags(*flow_run.tags):  # so that sub-flows have them too
        yield


def _set_up_run(program: Program) -> None:
    """Set up a top-level run: mark it as alive, and send our log lines to Prefect."""
    home = PrefectHome(program.state)
    _liveness_locks.enter_context(home.runs.holding(flow_run.id))
    if ui := _ui.get():
        log.info("Watch it at %s/runs/flow-run/%s", ui, flow_run.id, extra={"send_to_api": False})
    logger = logging.getLogger("metaevo")
    logger.setLevel(logging.INFO)
    logger.addHandler(_handler)
    logging.raiseExceptions = False  # a log line that the server missed is not worth a traceback
    if deployment.id:  # the run has a process of its own, which started in another folder
        # `serve` starts its runs in home.folder. A cancelled run's traceback should not reach its terminal.
        if Path.cwd() == home.folder:
            with (home.folder / "runs.log").open("a") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
        os.chdir(program.root)


def check_server() -> None:
    with get_client(sync_client=True) as client:
        client.hello()


def flush() -> None:
    """Send the logs and the task records that are still queued in this process."""
    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=_FLUSH_SECONDS)
