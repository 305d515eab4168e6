"""Small seeded versions of benchmarks/forge_truth.py."""

from functools import partial

import pytest

from benchmarks import forge_truth as bench
from benchmarks import truth
from metaevo.evolution.windtunnel.executor import in_threads


@pytest.mark.parametrize(
    "params", [{"gains": {"2": 0.25}}, {"kind": "skewed"}, {"kind": "nested", "words": {"0": 90, "1": 90, "2": 40}}]
)
def test_calling_the_agent_directly_decides_as_the_workers_do(tmp_path, monkeypatch, params):
    def rounds(name):
        truth.write_suite(tmp_path / name, truth.rows(1, 240), 2, **params)
        return bench.forge(tmp_path / name, 1, rounds=2, population=1).rounds

    direct = rounds("direct")
    monkeypatch.setattr(bench, "dispatch", in_threads)
    assert rounds("workers") == direct


@pytest.mark.parametrize("name", ["no-gain-20", "no-gain-100", "no-gain-300", "skewed-100", "grouped-300"])
def test_noise_is_not_promoted(name):
    assert bench.measure(bench.SCENARIOS[name], range(3))["promoted"] == 0


def test_nor_over_several_nights():
    assert bench.measure(partial(bench.nightly, nights=8), range(1))["promoted"] == 0


def test_the_race_costs_far_less_than_running_everything():
    assert bench.measure(bench.SCENARIOS["no-gain-1200"], range(4))["units / exhaustive"] < 0.5


def test_a_gain_of_ten_points_is_found():
    assert bench.measure(bench.one_better, range(8))["promoted the better one"] >= 0.75


def test_half_the_tokens_is_promoted_and_small_losses_do_not_add_up():
    assert bench.measure(bench.SCENARIOS["cheaper-same-luck"], range(2))["promoted as cheaper"] == 1
    assert bench.measure(bench.slippery, range(2))["lost more than epsilon"] == 0


def test_eighty_cases_leave_the_user_with_something():
    found = bench.measure(bench.SCENARIOS["small-30"], range(8))
    assert found["promoted"] + found["kept as unproven"] >= 0.75
