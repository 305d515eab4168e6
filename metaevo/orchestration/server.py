"""Find the program's Prefect server, or start it. Commands share one, and it stops when the last has left.

This module sets Prefect's environment, so it must not import Prefect.
"""

import logging
import os
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path

from filelock import FileLock

from metaevo.core.errors import BadInput, NoEvidence, display_path
from metaevo.orchestration.liveness import Liveness

log = logging.getLogger(__name__)
HOST = "127.0.0.1"
_START_SECONDS, _STOP_SECONDS = 300, 90
_DEFAULTS = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
    "PREFECT_LOGGING_INTERNAL_LEVEL": "CRITICAL",
}


class PrefectHome:
    """Prefect's part of a program's state: its database, and who is using it."""

    def __init__(self, state: Path) -> None:
        self.state, self.folder = state, state / "prefect"
        self.servers, self.users, self.runs = (Liveness(self.folder / name) for name in ("servers", "users", "runs"))
        self.turn = FileLock(self.folder / "turn", thread_local=False)
        """Held while a server is chosen, started or stopped."""

    def running(self) -> list["Server"]:
        """Those with a UI come first."""
        found = [name.split("-") for name in self.servers.alive()]
        return [Server(self, int(port), kind == "full") for kind, port in sorted(found, reverse=True)]


class Server:
    """A server on this machine. A full one has the UI, the scheduler and the triggers; a bare one only records."""

    def __init__(self, home: PrefectHome, port: int, full: bool) -> None:
        self.home, self.port, self.full = home, port, full
        self.name, self.url = f"{'full' if full else 'bare'}-{port}", f"http://{HOST}:{port}"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def alive(self) -> bool:
        return self.name in self.home.servers.alive() or self._process is not None and self._process.poll() is None

    @property
    def in_use(self) -> bool:
        return any(user.startswith(f"{self.name}-") for user in self.home.users.alive())

    def start(self) -> None:
        with (self.home.folder / "server.log").open("a" if self.home.running() or self._process else "w") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "metaevo.orchestration.server_main", str(self.home.state), self.name],
                cwd=self.home.folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must not reach it before it has recorded how the runs ended
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if not self.alive or time.monotonic() > deadline:
                see = display_path(self.home.folder / "server.log")
                raise NoEvidence(f"The Prefect server did not start: see {see}. --no-prefect runs without it.")
            time.sleep(0.1)

    def revive(self) -> None:
        with self.home.turn:
            if not self.alive:
                log.warning("The Prefect server has died. Starting it again")
                self.start()
                self.wait_until_ready()

    def wait_if_unused(self) -> None:
        """The last to leave sees it write its last records and stop."""
        deadline = time.monotonic() + _STOP_SECONDS
        while self.alive and not self.in_use and time.monotonic() < deadline:
            time.sleep(0.05)

    def _answers(self) -> bool:
        connection = HTTPConnection(HOST, self.port, timeout=5)
        try:
            connection.request("GET", "/api/health")
            return connection.getresponse().status == 200
        except (OSError, HTTPException):
            return False
        finally:
            connection.close()


@contextmanager
def environment(home: PrefectHome) -> Iterator[None]:
    """Keep Prefect's state with the program, its telemetry off and its console quiet. The user's variables win."""
    home.folder.mkdir(parents=True, exist_ok=True)
    wanted = _DEFAULTS | {"PREFECT_HOME": str(home.folder)}
    ours = {name: value for name, value in wanted.items() if not os.environ.get(name)}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            os.environ.pop(name, None)


@contextmanager
def local_server(home: PrefectHome, port: int | None, meanwhile: Callable[[], object]) -> Iterator[Server]:
    """Any server of this program; or, given a port, a full one there. `meanwhile` runs while it starts."""
    with ExitStack() as stack:
        with home.turn:
            found = [each for each in home.running() if port is None or each.full and port in (0, each.port)]
            server = found[0] if found else Server(home, _free(port or 0), port is not None)
            stack.callback(server.wait_if_unused)
            stack.enter_context(home.users.holding(f"{server.name}-{uuid.uuid4().hex}"))
            if not found:
                log.info("Starting Prefect%s", "" if server.full else " (--no-prefect runs without it)")
                server.start()
                meanwhile()
            server.wait_until_ready()
        yield server


def _free(port: int) -> int:
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else "Ports end at 65535"
        raise BadInput(f"Port {port} cannot be used: {cause}. Choose another, or 0 for any that is free.") from None
