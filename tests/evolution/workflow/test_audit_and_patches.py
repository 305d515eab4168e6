import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import facts, make_suite, python, rag

from metaevo.evolution.workflow.patches import AddNode, Patch, Refused, RemoveNode, SetParam, SetPolicy, Tighten, apply
from metaevo.evolution.workflow.schema import Workflow

ASK = {"id": "ask", "kind": "llm"}
SEARCH = {"id": "found", "kind": "retrieve"}


@pytest.mark.parametrize(
    ("nodes", "rule", "severity"),
    [
        ([ASK | {"needs": ["b"]}, ASK | {"id": "b", "needs": ["ask"]}], "cycle", "HARD"),
        ([ASK | {"params": {"prompt": "{{ inptu }} {{ other }}"}}], "unknown-placeholder", "HARD"),
        ([ASK | {"when": "nothing > 1"}], "unknown-placeholder", "HARD"),
        ([ASK | {"params": {"prompt": "{{ input"}}], "bad-template", "HARD"),
        ([ASK | {"params": {"model": "mian"}}], "unknown-model", "HARD"),
        ([{"id": "a", "kind": "agent", "params": {"tools": ["x"]}}], "unknown-tool", "HARD"),
        ([{"id": "a", "kind": "vote"}], "missing-input", "HARD"),
        ([python(call="absent_module:run")], "missing-code", "HARD"),
        ([python()], "unfilled-stub", "HARD"),
        ([SEARCH, SEARCH | {"id": "too"}, ASK], "dead-node", "RISK"),
        ([ASK], "no-budget", "RISK"),
        ([SEARCH, {"id": "act", "kind": "command", "run": ["true"], "needs": ["found"]}], "unguarded-tool", "RISK"),
        ([SEARCH, ASK | {"needs": ["found"]}], "unused-need", "RISK"),
        ([SEARCH], "no-retry", "ADVICE"),
    ],
)
def test_each_rule_is_reported_once_with_its_fix(program, cli, nodes, rule, severity):
    make_suite(program, nodes, corpus=facts(2)[1], code="def run(input): ...  # METAEVO-STUB")
    found = cli("audit", "s", "--json", code=int(severity == "HARD")).json["violations"]
    assert [(each["severity"], bool(each["fix"])) for each in found if each["rule_id"] == rule] == [(severity, True)]


def test_a_sound_workflow_breaks_no_rule(program, cli):
    search = {"retry": 1, "tune": {"top_k": [1, 2]}}
    act = {"id": "act", "kind": "command", "run": ["true"], "needs": ["answer"]}
    nodes = [*rag(search, {"id": "safe", "kind": "guard", "refines": "found"}, locked=True), act]
    make_suite(program, nodes, corpus=facts(2)[1], workflow={"budget": {"seconds": 5}})
    audit = cli("audit", "s", "--json").json
    assert audit["violations"] == []
    assert "found.top_k: [1, 2]" in audit["may_change"] and "answer: locked" in audit["may_not_change"]


def test_a_ruleset_changes_and_adds_rules(program, cli, write):
    make_suite(program, [ASK])
    own = {"severity": "HARD", "when": "node.kind == 'llm' and not node.params.max_tokens", "fix": "Set max_tokens."}
    write("ruleset.yaml", {"rules": {"no-budget": {"severity": "OFF"}, "unbounded": own}})
    assert [each["rule_id"] for each in cli("audit", "s", "--json", code=1).json["violations"]] == [
        "unbounded",
        "nothing-to-tune",
    ]
    write("ruleset.yaml", "rules: [")
    assert "ruleset.yaml, line" in cli("audit", "s", code=2).err


WORKFLOW = Workflow.model_validate(
    {
        "budget": {"tokens": 100},
        "tools": {"read": {}, "wipe": {}},
        "nodes": [
            SEARCH | {"params": {"top_k": 2}, "tune": {"top_k": {"min": 1, "max": 4}}},
            python(id="code", params={"level": 0}, tune={"level": [0, 1]}, needs=["found"]),
            ASK | {"id": "fixed", "locked": True, "tune": {"prompt": "rewrite"}},
            {"id": "act", "kind": "agent", "needs": ["code", "fixed"], "params": {"tools": ["read"]}}
            | {"tune": {"prompt": "rewrite", "model": "rewrite", "tools": [[], ["read", "wipe"]]}},
        ],
    }
)


@pytest.mark.parametrize(
    ("edit", "why"),
    [
        (SetParam(node="found", param="top_k", value=2), "changes nothing"),
        (SetParam(node="found", param="top_k", value=5), "outside the tune space"),
        (SetParam(node="found", param="method", value="dense"), "not under tune"),
        (SetParam(node="absent", param="top_k", value=1), "no node"),
        (SetParam(node="code", param="call", value="os:system"), "not under tune"),
        (SetParam(node="fixed", param="prompt", value="x"), "locked"),
        (SetPolicy(node="fixed", retry=1), "locked"),
        (SetPolicy(node="found", retry=99), "does not apply"),
        (SetParam(node="act", param="tools", value=["read", "wipe"]), "widen"),
        (SetParam(node="act", param="model", value="os:system"), "only be chosen from a list"),
        (SetParam(node="act", param="prompt", value="{{ input }} {{ 7*7 }}"), "plain placeholders"),
        (
            SetParam(node="act", param="prompt", value="{{ input }}{% for x in range(9) %}{% endfor %}"),
            "plain placeholders",
        ),
        (AddNode(id="new", kind="python", refines="found"), "may not add"),
        (AddNode(id="new", kind="dataset", refines="found", params={"path": "cases.csv"}), "may not add"),
        (AddNode(id="new", kind="llm", refines="found", params={"model": "os:system"}), "only a model"),
        (AddNode(id="new", kind="filter", refines="found", params={"where": "1"}), "condition"),
        (RemoveNode(node="code"), "may not be removed"),
        (RemoveNode(node="found"), "does not apply"),
        (Tighten(budget={"tokens": 500}), "changes nothing"),
    ],
)
def test_what_no_proposal_may_do(edit, why):
    with pytest.raises(Refused, match=why):
        apply(WORKFLOW, Patch(edits=[edit], hypothesis=""))


NODES = st.sampled_from(["found", "code", "fixed", "act", "new"])
EDITS = st.one_of(
    st.builds(
        SetParam,
        node=NODES,
        param=st.sampled_from(["top_k", "level", "prompt", "tools", "call"]),
        value=st.sampled_from([0, 1, 3, "{{ input }}!", [], ["read", "wipe"]]),
    ),
    st.builds(SetPolicy, node=NODES, retry=st.integers(0, 3)),
    st.builds(AddNode, id=NODES, kind=st.sampled_from(["guard", "filter", "command", "agent"]), refines=NODES),
    st.builds(RemoveNode, node=NODES),
)


@given(st.lists(EDITS, min_size=1, max_size=8))
def test_no_sequence_of_patches_touches_what_is_protected(edits):
    workflow, before = WORKFLOW, WORKFLOW.plain()
    for edit in edits:
        try:
            patched = apply(workflow, Patch(edits=[edit], hypothesis=""))
        except Refused:
            continue
        assert patched.id != workflow.id
        workflow = patched
    assert WORKFLOW.plain() == before
    assert workflow.node("fixed").model_dump() == WORKFLOW.node("fixed").model_dump()
    assert [(node.id, node.call) for node in workflow.nodes if node.kind in ("python", "command", "http")] == [
        ("code", "mine:run")
    ]
    assert [set(node.settings.tools) <= {"read"} for node in workflow.nodes if node.kind == "agent"] == [True]
