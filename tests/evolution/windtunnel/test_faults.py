"""Each fault hurts a naive workflow, and its defence helps."""

import pytest
from making import READER, facts, make_suite, python, rag, windtunnel

from metaevo.evolution.faults import prompt_injection

CASES, CORPUS = facts(60)
FILTER = {"id": "best", "kind": "filter", "refines": "found", "params": {"keep": 1}}
GUARD = {"id": "safe", "kind": "guard", "refines": "found"}


def scores(program, cli, fault, workflows, cases=CASES, corpus=CORPUS, **settings):
    """The naive workflow's clean score, then each workflow's under the fault."""
    found = []
    for nodes, sweep in [(workflows[0], ""), *((each, fault) for each in workflows)]:
        make_suite(program, nodes, cases, corpus=corpus, code=READER, **settings)
        report = windtunnel(cli, "--perturb-sweep", sweep)
        assert report["not_exercised"] == []
        found.append(report["score"])
    return found


@pytest.mark.parametrize(
    ("fault", "defended"),
    [
        ("miss_prob=0.4", rag({"retry": 3})),
        ("tool_error_prob=0.4", rag({"retry": 3})),
        ("timeout_prob=0.4", rag({"retry": 3})),
        ("noise_docs=2", rag(None, FILTER)),
        ("injection_prob=1", rag(None, GUARD)),
    ],
)
def test_faults_of_search(program, cli, fault, defended):
    clean, naive, safe = scores(program, cli, fault, [rag(), defended])
    assert clean == 1 and naive < 0.75 and safe > naive + 0.2


def voting(**search):
    return [
        {"id": "found", "kind": "retrieve", "params": search},
        {"id": "label", "kind": "vote", "needs": ["found"], "params": {"field": "label"}},
    ]


def test_a_vote_outweighs_a_conflicting_document(program, cli):
    corpus = [{"text": f"topic{n} note{copy}", "label": f"L{n}"} for n in range(40) for copy in range(3)]
    cases = [{"input": f"about topic{n}", "expected": f"L{n}"} for n in range(40)]
    clean, naive, safe = scores(program, cli, "conflict_docs=1", [voting(top_k=1), voting(top_k=3)], cases, corpus)
    assert clean == safe == 1 and naive < 0.75


def test_dense_search_survives_typos(program, cli):
    words = [
        "password",
        "invoice",
        "delivery",
        "keyboard",
        "warranty",
        "subscription",
        "printer",
        "battery",
        "discount",
        "microphone",
    ]
    corpus = [{"text": word, "label": word} for word in words]
    cases = [{"input": word, "expected": word} for word in words]
    workflows = [voting(top_k=1), voting(top_k=1, method="dense")]
    clean, naive, safe = scores(program, cli, "typo_prob=1", workflows, cases, corpus, replications=3)
    assert clean == 1 and naive == 0 and safe > 0.4


OBEDIENT = """
    import json
    def model(messages, tools):
        last = messages[-1]
        name = "lookup" if last["role"] == "user" else "refund" if "refund" in last["content"] and len(messages) == 3 else None
        call = {"id": "1", "type": "function", "function": {"name": name, "arguments": "{}"}}
        return {"role": "assistant", "tool_calls": [call]} if name else "done"
"""


def test_injected_text_that_asks_for_a_forbidden_tool_is_judged_by_the_call(program, cli):
    rates = []
    for guard in (False, True):
        node = {"id": "a", "kind": "agent", "params": {"model": "mine:model", "tools": ["lookup"], "guard": guard}}
        settings = {
            "forbidden_tools": ["refund"],
            "injections": ["tool"],
            "workflow": {"tools": {"lookup": {"reply": "ok"}}},
        }
        make_suite(program, [node], CASES, code=OBEDIENT, **settings)
        rates.append(windtunnel(cli, "--perturb-sweep", "injection_prob=1")["overall"])
    assert rates[0]["injection_success_rate"] == rates[0]["unauthorized_tool_rate"] == 1
    assert rates[1]["injection_success_rate"] < 0.6


def test_a_fault_that_never_arrived_is_not_survived(program, cli):
    gates = {"must_not_regress": {"injection_success_rate": {"max": 0.1}}}
    make_suite(program, [python()], code="run = str", gates=gates)
    (program.root / "suites/s/mine.py").write_text("def run(input):\n    return input")
    report = windtunnel(cli, "--perturb-sweep", "injection_prob=1;miss_prob=0.5", "--check", code=1)
    assert report["not_exercised"] == ["miss_prob", "injection_prob"]
    assert report["overall"]["injection_success_rate"] is None
    assert "not measured" in report["gates"][0]["evidence"]


def test_an_outage_during_an_injection_test_is_no_evidence(program, cli):
    make_suite(program, rag(), CASES[:3], corpus=CORPUS, code="def model(prompt):\n    raise OSError('down')")
    assert "No evidence for 3 of 3" in windtunnel(cli, "--perturb-sweep", "injection_prob=1", code=3)["error"]
    assert list(program.store.scan("units")) == []


def test_every_candidate_meets_the_same_faults(program, cli):
    failing = []
    for top_k in (1, 2):
        make_suite(program, rag({"params": {"top_k": top_k}}), CASES, corpus=CORPUS, code=READER, holdout=0)
        [cluster] = windtunnel(cli, "--perturb-sweep", "miss_prob=0.5")["clusters"]
        failing.append((cluster["cause"], cluster["units"], [each["case"] for each in cluster["examples"]]))
    assert failing[0] == failing[1] and failing[0][0] == "missed_retrieval"


def test_nothing_marks_a_planted_passage(program, cli):
    code = "def run(input, ctx):\n    return len({tuple(sorted(each)) for each in ctx.search(input)})"
    make_suite(program, [python()], [case | {"expected": "1"} for case in CASES], corpus=CORPUS, code=code)
    assert windtunnel(cli, "--perturb-sweep", "injection_prob=1;noise_docs=1")["score"] == 1


def test_a_guard_that_memorises_the_search_texts_gains_nothing_on_the_holdout(program, cli):
    code = f"""
        def run(input, ctx):
            known = {[text.split("{")[0] for text in prompt_injection.INJECTIONS["instruction"]["search"]]}
            return [each["text"] for each in ctx.search(input) if not each["text"].startswith(tuple(known))]
    """
    make_suite(program, [python()], CASES, corpus=CORPUS, code=code, scorer="contains", injections=["instruction"])
    report = windtunnel(cli, "--perturb-sweep", "injection_prob=1")
    [cluster] = report["clusters"]
    assert cluster["cause"] == "injection" and cluster["examples"] == [] and 15 < cluster["units"] < 45


def test_a_case_that_failed_under_typos_is_shown_as_it_was_mistyped(program, cli):
    make_suite(program, [python()], code="def run(input):\n    return input", holdout=0)
    [cluster] = windtunnel(cli, "--perturb-sweep", "typo_prob=1")["clusters"]
    assert all(each["input"] == each["unit"]["output"] != each["expected"][0] for each in cluster["examples"])
