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
_present = ExitStack()
"""This process's runs count as alive until it ends, since each reports its last state after its body has returned."""
_FLUSH_SECONDS = 20


class FailedWithResult(MetaevoError):
    """Fails a run that has a result all the same. `call` gives that to the caller."""

    def __init__(self, message: str, result: object = None) -> None:
        super().__init__(message)
        self.result = result


class _ToRun(APILogHandler):
    def emit(self, record: logging.LogRecord) -> None:
        if flow_run.id:
            super().emit(record)


_handler = _ToRun()


def metaevo_flow(name: str, run_name: str | Callable[[], str]) -> Callable[[Callable[P, R]], Flow[P, R]]:
    """Prefect's `flow`. Progress reaches the run's log, and an error of ours fails the run with its message alone."""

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


def call(started: Callable[..., Any], *arguments: object) -> Any:
    """A flow's result, whichever state it ended in."""
    try:
        return started(*arguments)
    except FailedWithResult as failed:
        return failed.result


def as_step(sub_flow: Callable[..., Any]) -> Callable[[Program, Any], Any]:
    """A flow in the shape of the operation that it wraps."""
    return lambda program, options: call(sub_flow, str(program.root), options)


def final_state(result: G) -> G | State[G]:
    """Blocked shows as a state of its own."""
    return Completed(name="Blocked", message=result.reason, data=result) if result.state == "blocked" else result


def on_schedule() -> bool:
    """Prefect's scheduler tags the runs that it makes, whatever their deployment's parameters say."""
    return "auto-scheduled" in flow_run.tags


@contextmanager
def ui_address(ui: str | None) -> Iterator[None]:
    """Have the run that starts within say where it can be watched."""
    token = _ui.set(ui)
    try:
        yield
    finally:
        _ui.reset(token)


@contextmanager
def _running() -> Iterator[None]:
    if flow_run.parent_flow_run_id is None and "program" in flow_run.parameters:
        _begin(Program(flow_run.parameters["program"]))
    with tags(*flow_run.tags):  # so that sub-flows have them too
        yield


def _begin(program: Program) -> None:
    home = PrefectHome(program.state)
    _present.enter_context(home.runs.holding(flow_run.id))
    if ui := _ui.get():
        log.info("Watch it at %s/runs/flow-run/%s", ui, flow_run.id, extra={"send_to_api": False})
    ours = logging.getLogger("metaevo")
    ours.setLevel(logging.INFO)
    ours.addHandler(_handler)
    logging.raiseExceptions = False  # a log line that the server missed is not worth a traceback
    if deployment.id:  # the process is the run's own, and began in some other folder
        if Path.cwd() == home.folder:  # as those of `serve` do, whose terminal is not for a cancelled run's traceback
            with (home.folder / "runs.log").open("a") as output:
                os.dup2(output.fileno(), 1)
                os.dup2(output.fileno(), 2)
        os.chdir(program.root)


def check_server() -> None:
    with get_client(sync_client=True) as client:
        client.hello()


def flush() -> None:
    """Send the logs and the task records that still wait in this process."""
    for worker in (APILogWorker, EventsWorker):
        worker.drain_all(timeout=_FLUSH_SECONDS)
