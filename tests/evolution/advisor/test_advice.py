import json
import subprocess

import pytest
from making import READER, facts, forge, make_suite, python, rag, windtunnel

from metaevo import api
from metaevo.evolution.history import trajectories
from metaevo.evolution.suites.suite import load_suite

CODE = """
    import pathlib
    def fetch(input):
        assert "fetch" not in input
        return input
    def shape(input, fetch, style):
        assert "shape" not in input
        return getattr(input, style)()
    def proposer(prompt):
        return (pathlib.Path(__file__).parent / "reply.txt").read_text()
"""
WORKFLOW = """# Why this exists.
name: s
nodes:
  - id: fetch   # often down
    kind: python
    call: mine:fetch
  # The last step.
  - id: shape
    kind: python
    call: mine:shape
    needs: [fetch]
    params: {style: lower}
    tune: {style: [lower, title, upper]}
"""


@pytest.fixture
def path(program):
    path = make_suite(program, [], code=CODE) / "workflow.yaml"
    path.write_text(WORKFLOW)
    return path


def use(cli, *inputs):
    return [cli("try", "s", "--input", text, "--json", code=None).json["id"] for text in inputs]


def advise(cli, *flags):
    return cli("advise", "s", "--json", *flags).json


def test_a_recurring_failure_outranks_a_one_off(program, cli, path):
    runs = use(cli, "shape", "fetch 1", "fine", "fetch 2")
    advice = advise(cli, "--runs", ",".join([*runs, runs[0]]))
    found = [(each["patch"]["edits"][0]["node"], each["confidence"], each["evidence"]) for each in advice["proposals"]]
    assert found == [("fetch", "stable", [runs[1], runs[3]]), ("shape", "low", runs[:1])]
    assert advice["proposals"][0]["diff"] in (program.root / advice["file"]).read_text()
    assert path.read_text() == WORKFLOW


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_git_takes_each_diff_and_apply_writes_the_same(program, cli, path, line_end):
    original = WORKFLOW.replace("\n", line_end).encode()
    path.write_bytes(original)
    for run, answer in zip(use(cli, "ab", "cd"), ["ab!", "cd!"], strict=True):
        cli("correct", run, answer)
    use(cli, "fetch")
    proposals = advise(cli)["proposals"]
    assert [each["operation"] for each in proposals] == ["add_case", "tune_param"]
    for each in proposals:
        subprocess.run(["git", "apply"], input=each["diff"].encode(), check=True)
    added = path.with_name("added_cases.jsonl")
    by_git = path.read_bytes(), added.read_bytes()
    path.write_bytes(original)
    added.unlink()
    cli("apply", "s", *(each["id"] for each in proposals))
    assert (path.read_bytes(), added.read_bytes()) == by_git
    assert [line for line in WORKFLOW.splitlines() if line not in path.read_text()] == []


def test_corrections_find_the_value_that_mends_them(program, cli, path):
    (path.parent / "suite.yaml").write_text("cases: cases.jsonl\nscorer: exact")
    path.write_text(WORKFLOW.replace("title, upper", "title, split"))
    for run, text in zip(use(cli, "a b", "c d"), ["a b", "c d"], strict=True):
        cli("correct", run, "--answer", json.dumps(text.split()))
    best = advise(cli)["proposals"][0]
    assert (best["patch"]["edits"][0]["value"], best["confidence"]) == ("split", "stable")
    assert [(each.outcome, each.reward["score"]) for each in trajectories(program).all()] == [("failure", 0)] * 2


def test_apply_refuses_a_file_that_has_changed_since(cli, path):
    use(cli, "fetch")
    [proposal] = advise(cli)["proposals"]
    path.write_text(WORKFLOW + "# later\n")
    assert "has changed since" in cli("apply", "s", proposal["id"], code=2).err
    assert path.read_text() == WORKFLOW + "# later\n" and cli("diff", "s", "--json").json["stale"]


def test_runs_with_nothing_to_learn_from_get_that_answer(cli, path):
    assert "nothing to learn from yet" in advise(cli)["summary"]
    use(cli, "fine", "also fine")
    advice = advise(cli)
    assert advice["proposals"] == [] and "nothing to learn from 2 runs" in advice["summary"]


@pytest.mark.parametrize(
    "edit",
    [
        {"op": "remove", "node": "fetch"},
        {"op": "add", "id": "x", "kind": "python", "refines": "fetch"},
        {"op": "set", "node": "shape", "param": "needs", "value": []},
        {"op": "rewire", "node": "shape"},
        "nonsense",
    ],
)
def test_a_models_forbidden_or_malformed_proposal_changes_nothing(cli, path, edit):
    path.with_name("reply.txt").write_text(
        json.dumps({"patches": [{"edits": [edit], "hypothesis": "h", "condition": "crash"}]})
    )
    use(cli, "fetch")
    advice = advise(cli, "--auxiliary-call-llm", "mine:proposer")
    assert [each["patch"]["proposer"] for each in advice["proposals"]] == ["repair"] and len(advice["refused"]) == 1
    assert path.read_text() == WORKFLOW


def test_a_models_confidence_is_counted_not_asked(cli, path):
    patches = [
        {"edits": [{"op": "policy", "node": "fetch", "retry": n}], "hypothesis": "sure", "condition": cause}
        for n, cause in enumerate(["invented", *["crash"] * 7], 3)
    ]
    path.with_name("reply.txt").write_text(json.dumps({"patches": patches}))
    use(cli, "fetch 1", "fetch 2")
    proposals = advise(cli, "--auxiliary-call-llm", "mine:proposer")["proposals"]
    assert [each["patch"]["condition"] for each in proposals] == ["crash"] * 5


def test_from_the_windtunnel_it_reads_the_search_side_and_measures(program, cli):
    cases, corpus = facts(120)
    make_suite(
        program, rag(), cases, corpus=corpus, code=READER, perturb_sweep={"miss_prob": [0.4], "injection_prob": [0.3]}
    )
    windtunnel(cli)
    suite, proposals = load_suite(program, "s"), advise(cli, "--test")["proposals"]
    assert sorted(each["operation"] for each in proposals) == ["add_node", "tune_param"]
    assert all(each["effect"]["gain"] > 0 and each["effect"]["cases"] == len(suite.search) for each in proposals)
    assert {name for each in proposals for name in each["evidence"]} <= {suite.cases[n].id for n in suite.search}


def test_a_corrected_holdout_case_moves_to_the_search_side(program, cli, path):
    make_suite(program, [python(call="mine:fetch")], [{"input": str(n), "expected": "old"} for n in range(20)])
    held = next(case.text for case in load_suite(program, "s").cases if case.held_out)
    [run] = use(cli, held)
    cli("correct", run, "first", "--add-case")
    cli("correct", run[:5], "new", "--add-case")
    assert [(case.expected, case.held_out) for case in load_suite(program, "s").cases if case.text == held] == [
        (("new",), False)
    ]


def test_the_champion_runs_from_python_and_fields_accumulate(program, cli):
    code = "def run(input, memory, level=0):\n    return f'{input}{len(memory.get(\"agent\", []))}' if level else 'no'"
    cases = [{"input": str(n), "expected": f"{n}0"} for n in range(40)]
    make_suite(program, [python(tune={"level": [1]})], cases, code=code, workflow={"accumulate": ["agent"]})
    forge(cli)
    with api.Champion(program, api.ChampionOptions(suite="s")) as champion:
        runs = [champion.run(text) for text in "abc"]
    assert [run.output for run in runs] == ["a0", "b1", "c2"]
    shown = cli("inspect", runs[2].id, "--json").json
    assert shown["state"] == [{"node": "agent", "value": "c2"}] and shown["unit"]["trace"][0]["event"] == "done"


def test_applying_the_champion_keeps_comments_and_refuses_an_edited_file(program, cli, path):
    make_suite(
        program, [], [{"input": f"a b{n}", "expected": json.dumps(["a", f"b{n}"])} for n in range(40)], scorer="json"
    )
    path.write_text(text := WORKFLOW.replace("upper", "split"))
    forge(cli)
    path.write_text(text.replace("style: lower", "style: title"))
    assert "has changed since" in cli("apply", "s", code=2).err
    path.write_text(text)
    assert cli("diff", "s", "--json").json["champion"] == cli("apply", "s", "--json").json["diff"] != ""
    assert path.read_text() == text.replace("style: lower", "style: split")
