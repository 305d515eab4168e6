"""Evolve a suite, with a sub-flow for each round and for each visit to the windtunnel."""

from collections.abc import Callable

from prefect import flow

from metaevo.flows.windtunnel import as_sub_flow
from metaevo.forge.machine import forge
from metaevo.forge.options import ForgeOptions
from metaevo.forge.result import ForgeResult
from metaevo.forge.state import Round
from metaevo.home import Program
from metaevo.reports.forge import forge_view, round_view
from metaevo.tasks.artifacts import publish


def _play(label: str, play: Callable[[], Round]) -> Round:
    @flow(name="round", flow_run_name="{label}")
    def round_flow(label: str) -> Round:
        played = play()
        publish("round", round_view(played))
        return played

    return round_flow(label)


@flow(name="forge", flow_run_name="forge {options.suite}")
def forge_flow(program: str, options: ForgeOptions) -> ForgeResult:
    result = forge(Program(program), options, as_sub_flow, _play)
    publish(f"forge {result.suite}", forge_view(result))
    return result
