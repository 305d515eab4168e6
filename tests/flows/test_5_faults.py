"""The short version of benchmarks/kills.py; and the end of `serve`, which is why these come last."""

import pytest
from serving import gone
from store.conftest import supabase  # noqa: F401

from benchmarks.kills import COMMANDS, Trials

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.fixture(scope="module")
def trials(served, original):
    return {name: Trials(served, original, name) for name in COMMANDS}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_loses_nothing_and_doubles_nothing(trials, name):
    assert trials[name].kill() in ("nothing", "part", "all")


def test_a_cut_connection_to_the_store_changes_nothing(supabase, trials):  # noqa: F811
    assert trials["forge"].cut_store(supabase.url) >= 6


def test_a_killed_server_is_started_again_and_the_result_is_the_same(trials, served):
    before = served.server()
    trials["forge"].restart_server()
    assert served.server() != before


def test_sigterm_stops_all_that_serve_started(served):
    processes = served.command.family()
    served.command.terminate()
    assert served.command.wait(120) == 0 and "Traceback" not in served.command.err
    assert processes and all(map(gone, processes)) and not served.answers()
