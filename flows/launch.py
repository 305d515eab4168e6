"""Start a flow from a command. This module sets Prefect's environment, so it imports Prefect only afterwards."""

import importlib
import logging
import os
from typing import Any

from pydantic import BaseModel

from metaevo.home import Program

log = logging.getLogger(__name__)


def configure(program: Program) -> None:
    """Keep Prefect's state with the program, and its telemetry off. A variable that the user set wins."""
    defaults = {
        "PREFECT_HOME": str(program.state / "prefect"),
        "DO_NOT_TRACK": "1",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
        "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
        "PREFECT_LOGGING_EXTRA_LOGGERS": "metaevo",
        "PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL",
        "PREFECT_LOGGING_TO_API_WHEN_MISSING_FLOW": "ignore",
    }
    (program.state / "prefect").mkdir(parents=True, exist_ok=True)
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def launch(name: str, program: Program, options: BaseModel) -> Any:
    """Run `NAME_flow` of flows/NAME.py, and return its result."""
    configure(program)
    log.info("Starting Prefect (--no-prefect runs without it)")
    flow = getattr(importlib.import_module(f"metaevo.flows.{name}"), f"{name}_flow")
    return flow(str(program.root), options)
