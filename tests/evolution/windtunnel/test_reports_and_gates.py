import json
from xml.etree import ElementTree

import pytest
from making import READER, facts, make_suite, python, rag, windtunnel

from metaevo.evolution.suites.suite import load_suite
from metaevo.evolution.windtunnel.report import WindTunnelReport, WindTunnelSpec

CASES, CORPUS = facts(80)
SAME = "def run(input):\n    return input\n"


def test_replications_call_again_and_steady_failures_are_not_flaky(program, cli):
    code = """
        import collections
        seen = collections.Counter()
        def model(prompt):
            seen[prompt] += 1
            return {"steady": "steady", "wrong": "?"}.get(prompt) or (prompt if seen[prompt] == 1 else "?")
    """
    cases = [{"input": name, "expected": name, "tags": name} for name in ("steady", "wrong", "flaky")]
    make_suite(program, [{"id": "a", "kind": "llm", "params": {"model": "mine:model"}}], cases, code=code)
    report = windtunnel(cli, "--replications", "3")
    assert (report["cases"], report["units_run"]) == (3, 9)
    assert {tag["label"]: tag["flakiness"] for tag in report["tags"]} == {"flaky": 1, "steady": 0, "wrong": 0}


def test_only_new_or_changed_cases_run_again_unless_the_mode_is_full(program, cli):
    make_suite(program, [python()], CASES[:5], code=SAME)
    windtunnel(cli)
    make_suite(program, [python()], [CASES[0] | {"expected": "other"}, *CASES[5:0:-1]], code=SAME)
    counts = [
        (each["units_run"], each["units_cached"]) for each in (windtunnel(cli), windtunnel(cli, "--mode", "full"))
    ]
    assert counts == [(2, 4), (6, 0)]


def test_the_split_is_stable_and_keeps_groups_and_duplicates_together(program):
    rows = [{"input": f"q{n}", "expected": "a", "group": f"g{n // 4}"} for n in range(200)]
    rows += [{"input": f" Q{n} ", "expected": "b"} for n in range(0, 200, 10)]
    sides = []
    for cases in (rows[:100], rows[::-1]):
        make_suite(program, [python()], cases)
        sides.append({case.text: case.held_out for case in load_suite(program, "s").cases})
    assert sides[0].items() <= sides[1].items() and 0.3 < sum(sides[1].values()) / 220 < 0.7
    assert all(sides[1][f"q{n}"] == sides[1][f"q{n // 4 * 4}"] for n in range(200))
    assert all(sides[1][f"Q{n}"] == sides[1][f"q{n}"] for n in range(0, 200, 10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,input,expected\n1,a,b\n2,c,d\n1,e,f\n", 'line 4: the id "1" is on line 2 too'),
        ("input,expected\n", "there are no cases"),
        ("input,expcted\na,b\n", 'Did you mean "expcted"'),
        ("input,expected,gruop\na,b,c\n", 'unknown column "gruop". Did you mean "group"'),
        ("input,expected\na,\n", 'line 2: "expected" is empty'),
        ("input,expected,pinned\na,b,maybe\n", 'pinned is "maybe"'),
    ],
)
def test_bad_cases_are_named(program, cli, write, text, message):
    make_suite(program, [python()], code=SAME)
    write("suites/s/suite.yaml", "cases: cases.csv")
    write("suites/s/cases.csv", text)
    assert message in windtunnel(cli, code=2)["error"]


@pytest.fixture
def failed(program, cli):
    gates = {
        "quality": {"worst_point": 0.9},
        "slo": {"mean_tokens": {"max": 1, "severity": "RISK"}, "latency_p95_ms": 60_000},
    }
    make_suite(program, rag(), CASES, corpus=CORPUS, code=READER, gates=gates, perturb_sweep={"miss_prob": [0, 0.3]})
    return windtunnel(cli, "--check", "--junit", "out.xml", code=1)


def test_a_failed_gate_leaves_a_report_junit_and_a_bundle_without_the_holdout(program, failed):
    assert failed["worst_point"] == "miss_prob=0.3" and failed["overall"]["interval"][0] < failed["score"]
    cases = {
        case.get("name"): case.find("failure") is not None
        for case in ElementTree.parse(program.root / "out.xml").getroot()
    }
    assert [name for name, broken in cases.items() if broken] == ["quality.worst_point"] and "slo.mean_tokens" in cases
    bundle = program.root / failed["bundle"]
    pointers = json.loads((bundle / "pointers.json").read_text())
    assert WindTunnelSpec.model_validate_json((bundle / pointers["spec"]).read_text()).version == 1
    assert WindTunnelReport.model_validate_json((bundle / pointers["report"]).read_text()).score == failed["score"]
    written = "".join(path.read_text() for path in (program.state / "sessions").rglob("*.*"))
    shown = {case.held_out for case in load_suite(program, "s").cases if case.text in written}
    assert shown == {False}


def test_reveal_shows_the_holdout_and_is_recorded(program, cli, failed):
    tasks = [
        len(json.loads((program.root / each["bundle"] / "failing_tasks.json").read_text())["tasks"])
        for each in (failed, windtunnel(cli, "--reveal"))
    ]
    assert tasks[0] < tasks[1] == failed["clusters"][0]["units"]
    assert "revealed 1 time" in cli("health", "s").out


def test_replay_runs_exactly_the_failing_units(program, cli, write, failed):
    tasks = json.loads((program.root / failed["bundle"] / "failing_tasks.json").read_text())["tasks"]
    same = cli("replay", failed["bundle"], "--json", "--check", code=1).json
    assert [each["case"] for each in same["still_failing"]] == [each["case"] for each in tasks] != []
    fixed = cli(
        "replay", failed["bundle"], "--json", "--workflow", write("new.yaml", {"nodes": rag({"retry": 9})})
    ).json
    assert (fixed["fixed"], fixed["still_failing"]) == (len(tasks), [])


def test_compare_gives_the_paired_verdict(program, cli, write, failed):
    write("retry.yaml", {"nodes": rag({"retry": 4})})
    write("wide.yaml", {"nodes": rag({"params": {"top_k": 5}})})
    pairs = [
        ("workflow.yaml", "retry.yaml"),
        ("retry.yaml", "workflow.yaml"),
        ("wide.yaml", "workflow.yaml"),
        ("workflow.yaml", "wide.yaml"),
    ]
    verdicts = [cli("compare", "s", *pair, "--no-prefect", "--json").json["verdict"] for pair in pairs]
    assert verdicts == ["better", "worse", "cheaper", "not_inferior"]


def test_check_fails_a_regression_against_the_best_run_so_far(program, cli):
    cases = [{"input": str(n), "expected": str(n)} for n in range(100)]

    def check(wrong, *flags, code):
        make_suite(
            program, [python()], cases, code=f"def run(input):\n    return input if int(input) >= {wrong} else '?'"
        )
        return windtunnel(cli, "--check", *flags, code=code)

    check(0, code=0)
    check(4, code=0)
    assert check(8, code=1)["gates"][-1]["id"] == "quality.epsilon", "small steps do not move the baseline down"
    check(8, "--rebase", code=0)
    check(9, code=0)


def test_a_rate_regresses_only_when_it_is_significantly_worse(program, cli):
    cases = [{"input": str(n), "expected": "x"} for n in range(60)]
    for crashes, code in ((0, 0), (2, 0), (12, 1)):
        source = f"def run(input):\n    assert int(input) >= {crashes}\n    return '?'"
        make_suite(program, [python()], cases, code=source, gates={"must_not_regress": {"failure_rate": {}}})
        windtunnel(cli, "--check", code=code)


def test_tokens_that_nothing_could_see_fail_their_gate(program, cli):
    make_suite(program, [python()], code=SAME, gates={"slo": {"mean_tokens": 4000}})
    assert "not measured" in windtunnel(cli, "--check", code=1)["gates"][-1]["evidence"]


@pytest.mark.parametrize(
    "text", ["", "slo: [", "slo: {latency_p59_ms: 1}", "qualty: {}", "must_not_regress: {loop_rate: {max: 5}}"]
)
def test_an_unreadable_rules_file_never_becomes_the_defaults(program, cli, write, text):
    make_suite(program, [python()], code=SAME)
    write("suites/s/gate_rules.yaml", text)
    assert "gate_rules.yaml" in windtunnel(cli, code=2)["error"]
    assert list(program.store.scan("units")) == []


@pytest.mark.parametrize(
    "name", ["suites/s/gate_rules.yml", "suites/s/Gate-Rule.yaml", "metaevo.yml", "ruleset.yaml.txt"]
)
def test_a_misnamed_file_is_not_passed_over(program, cli, write, name):
    make_suite(program, [python()], code=SAME)
    write(name, "{}")
    assert "would not be read" in windtunnel(cli, code=2)["error"]


def test_a_run_with_another_sweep_leaves_the_baseline_alone(program, cli):
    make_suite(program, [python()], code=SAME)
    windtunnel(cli, "--check")
    make_suite(program, [python()], code="def run(input):\n    return '?'")
    windtunnel(cli, "--perturb-sweep", "typo_prob=0.1")
    windtunnel(cli, "--check", code=1)


def test_a_rate_that_nothing_limits_and_faults_that_a_forge_drops_are_pointed_out(program, cli):
    cases, corpus = facts(20)
    make_suite(program, rag(), cases, corpus=corpus, code=READER)
    out = cli("windtunnel", "s", "--perturb-sweep", "injection_prob=1", "--no-prefect").out
    assert "no limit  must_not_regress.injection_success_rate" in out
    assert "had faults that this one lacks: injection_prob." in cli("forge", "s", "--no-prefect").err
