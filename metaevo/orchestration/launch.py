"""Start a flow from a command. Prefect reads its environment when it is imported, so that comes last."""

import importlib
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pydantic import BaseModel

from metaevo.core.errors import NoEvidence
from metaevo.core.secrets import without_password
from metaevo.core.wording import clip
from metaevo.orchestration.server import PrefectHome, Server, environment, local_server
from metaevo.program import Program

log = logging.getLogger(__name__)


def launch(name: str, program: Program, options: BaseModel, dashboard_port: int | None = None) -> Any:
    """Run `NAME_flow` of flows/NAME.py, and return its result."""
    with connected(program, f"metaevo.flows.{name}", dashboard_port) as (ui, server):
        from metaevo.orchestration.flow_runs import call, ui_address

        if dashboard_port is not None:
            log.info("Dashboard: %s", ui)
        with ui_address(f"{ui}/v2" if ui and server else ui):  # without /v2, a link opens Prefect's old UI
            flow = getattr(importlib.import_module(f"metaevo.flows.{name}"), f"{name}_flow")
            return call(flow, str(program.root), options)


@contextmanager
def connected(program: Program, module: str, port: int | None) -> Iterator[tuple[str | None, Server | None]]:
    """Point Prefect at PREFECT_API_URL, or else at the program's own server, importing `module` while that starts.

    Gives the address of the UI, if there is one, and the server, if it is ours.
    """
    home, api = PrefectHome(program.state), os.environ.get("PREFECT_API_URL", "").rstrip("/")
    with ExitStack() as stack:
        stack.enter_context(environment(home))
        server = None if api else stack.enter_context(local_server(home, port, lambda: importlib.import_module(module)))
        from httpx import HTTPError, InvalidURL
        from prefect.settings import Settings, temporary_settings

        from metaevo.orchestration import crashes, flow_runs

        api = f"{server.url}/api" if server else api
        stack.enter_context(temporary_settings({"api.url": api, "server.ephemeral.enabled": False}))
        ui = (server.url if server.full else None) if server else Settings().ui_url
        try:
            flow_runs.check_server()
            crashes.mark_crashed(home)
            stack.callback(flow_runs.flush)
            yield ui and without_password(ui), server
        except (HTTPError, InvalidURL) as error:
            cause = clip(str(error) or type(error).__name__, 120)
            mend = "Run the command again to go on" if server else "Check PREFECT_API_URL, or unset it"
            raise NoEvidence(without_password(f"The Prefect server at {api} failed ({cause}). {mend}.")) from None
