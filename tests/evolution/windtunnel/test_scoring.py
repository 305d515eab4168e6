import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from making import facts, make_suite, python, windtunnel

from metaevo.core.errors import BadInput
from metaevo.evolution.faults import Perturbation
from metaevo.evolution.scoring.f1 import F1Scorer
from metaevo.evolution.stats import gaffke
from metaevo.evolution.suites.sweeps import parse_sweep, points

SAME = "def run(input):\n    return input\n"


@pytest.mark.parametrize(
    ("answer", "expected", "score"),
    [
        ("The Denver Broncos!", "denver broncos", 1),
        ("Broncos", "Denver Broncos", 2 / 3),  # precision 1, recall 1/2
        ("in the 10th and 11th centuries", "10th century", 2 / 7),  # precision 1/5, recall 1/2
        ("no no no", "no", 1 / 2),  # words count as often as both have them
        ("state-of-the-art", "state of the art", 0),  # punctuation is deleted, not spaced
        ("", "France", 0),
    ],
)
def test_f1_follows_the_squad_definition(answer, expected, score):
    assert F1Scorer("f1", settings=None).compare(answer, expected).value == pytest.approx(score)


@pytest.mark.parametrize(
    ("scorer", "answer", "expected", "score"),
    [
        ("exact", " Yes ", "yes", 1),
        ("exact", "cafe\u0301 noir", "Café\xa0noir", 1),
        ("exact", "7", "007", 0),
        ("exact", "b", ["a", "b"], 1),
        ("contains", "It ships Friday.", "friday", 1),
        ("contains", "I know", "no", 0),
        ("contains", "it is -5, or 3.5, or 5.2", "5", 0),
        ("contains", "order A-5 ships on the 5.", "5", 1),
        ("numeric", "-$5", "5", 0),
        ("numeric", "−5", "-5", 1),
        ("regex", "order A-17", r"[A-Z]-\d+", 1),
        ("numeric", "2 items cost $1,250.50.", "1250.5", 1),
        ("numeric", "about -3", "3", 0),
        ("numeric", "none", "0", 0),
        ("json", 'Here: {"a": 1, "b": 3}', {"a": 1, "b": 2}, 0.5),
        ("json", "not JSON", [1], 0),
    ],
)
def test_scorers_of_text(program, cli, scorer, answer, expected, score):
    make_suite(
        program,
        [python(params={"say": answer})],
        [{"input": "x", "expected": expected}],
        code="def run(input, say):\n    return say",
        scorer=scorer,
    )
    assert windtunnel(cli)["score"] == score


@pytest.mark.parametrize(
    ("answer", "cited", "faithful"),
    [("code 1000 [d0]", 1, 1), ("code 4242 [d0]", 0.5, 0.5), ("code 1000 [d9]", 0, 1), ("code 1000", 0, 1)],
)
def test_faithfulness_to_cited_passages(program, cli, answer, cited, faithful):
    cases, corpus = facts(10)
    code = f"def run(input, ctx):\n    ctx.search(input, 1)\n    return {answer!r}"
    make_suite(program, [python()], cases[:1], corpus=corpus, code=code, scorer={"citations": 3, "faithful": 1})
    report = windtunnel(cli)
    assert report["overall"]["scores"] == {"citations": cited, "faithful": faithful}
    assert report["score"] == (3 * cited + faithful) / 4


@pytest.mark.parametrize("bad", ["None", "float('nan')", "float('inf')", "7", "'1'", "1 / 0"])
@pytest.mark.parametrize("case", ["a", "d"])
def test_a_broken_scorer_is_an_error_that_names_it_and_the_case(program, cli, bad, case):
    code = f"{SAME}def score(output, expected):\n    return {bad} if output == {case!r} else True"
    make_suite(
        program, [python()], [{"id": f"id-{name}", "input": name} for name in "abcd"], code=code, scorer="mine:score"
    )
    error = windtunnel(cli, code=3)["error"]
    assert "mine:score" in error and f"id-{case}" in error


def test_a_judge_scores_and_its_nonsense_is_no_evidence(program, cli):
    code = SAME + "def judge(prompt):\n    return '{\"score\": 0.25}'\ndef drunk(prompt):\n    return 'lovely'"
    make_suite(program, [python()], code=code, scorer="judge")
    assert "needs a model" in windtunnel(cli, code=2)["error"]
    assert windtunnel(cli, "--auxiliary-call-llm", "mine:judge")["score"] == 0.25
    assert "the scorer judge failed" in windtunnel(cli, "--auxiliary-call-llm", "mine:drunk", code=3)["error"]


@given(st.integers(0, 200), st.integers(0, 200), st.integers(0, 500))
def test_on_pass_and_fail_gaffkes_test_is_mcnemars_exact_test(wins, losses, ties):
    exact = sum(math.comb(wins + losses, k) for k in range(wins, wins + losses + 1)) / 2 ** (wins + losses)
    assert gaffke.p_value([1] * wins + [-1] * losses + [0] * ties) == pytest.approx(exact, rel=1e-6)


@pytest.mark.parametrize(("count", "null"), [(3, -0.3), (12, -0.05), (80, 0.1)])
def test_gaffkes_test_agrees_with_its_definition_by_simulation(count, null):
    random = np.random.default_rng(count)
    differences = random.uniform(-0.6, 1, count).round(3)
    simulated = (random.exponential(size=(60_000, count + 1)) @ (np.append(differences, -1) - null) <= 0).mean()
    assert gaffke.p_value(differences, null) == pytest.approx(simulated, abs=0.006)


def test_a_score_interval_on_pass_and_fail_is_clopper_pearson():
    assert gaffke.interval([1] * 30 + [0] * 20, floor=0) == pytest.approx((0.4518, 0.7359), abs=2e-4)


SWEEPS = st.dictionaries(
    st.sampled_from(["miss_prob", "typo_prob", "injection_prob"]),
    st.lists(st.integers(0, 10).map(lambda n: n / 10), min_size=1, max_size=4),
)


@given(SWEEPS, st.sampled_from(["", " "]))
def test_sweep_syntax_gives_every_combination_once(sweep, space):
    text = f"{space};".join(f"{name}{space}={f',{space}'.join(map(str, values))}" for name, values in sweep.items())
    found = points(parse_sweep(text, Perturbation), {})
    assert parse_sweep(text, Perturbation) == parse_sweep(sweep, Perturbation)
    assert len({point.key for point in found}) == len(found) == math.prod(len(set(each)) for each in sweep.values())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mis_prob=0.1", 'Did you mean "miss_prob"'),
        ("miss_prob=2", "less than or equal to 1"),
        ("miss_prob", "no values"),
        ("noise_docs=1.5", "integer"),
        ("miss_prob=nan", "miss_prob"),
    ],
)
def test_a_wrong_sweep_says_why(program, cli, text, message):
    make_suite(program, [python()], code=SAME)
    assert message in " ".join(windtunnel(cli, "--perturb-sweep", text, code=2)["error"].split())


def test_too_many_points_are_refused():
    with pytest.raises(BadInput, match="limit is 256"):
        points({"noise_docs": range(100), "conflict_docs": range(100)}, {"tokens": range(1, 10**6)})


@pytest.mark.parametrize(
    ("scorer", "answer", "expected", "reason"),
    [
        ("exact", "no", "yes", "it differs from the expected answer"),
        ("f1", "red old car", "blue car park", "it has 1 of the 3 expected words, among 3"),
        ("contains", "I know", "no", "it lacks the expected words"),
        ("regex", "none", r"\d", "it does not match the expected pattern"),
        ("numeric", "about 1,250", "12.5", "its last number is 1250, and 12.5 is expected"),
        ("json", '{"a": 1, "b": 3}', {"a": 1, "b": 2, "c": 3}, "wrong or missing keys: b, c"),
        ("citations", "so [d9]", "", "it cites d9, which it was not given"),
        ("faithful", "invented", "", "0% of its words are in the passages that it was given"),
        ("tool_calls", "done", "", "it called no tool; expected: lookup"),
        ("judge", "rude", "", "It is rude."),
        ("mine:score", "x", "", "it returned 0.25"),
    ],
)
def test_a_failing_unit_says_why(program, cli, scorer, answer, expected, reason):
    code = """
        def run(input, say): return say
        def score(output, expected): return 0.25
        def judge(prompt): return '{"reason": "It is rude.", "score": 0}'
    """
    case = {"input": "x", "expected": expected, "expected_tools": "lookup"}
    make_suite(program, [python(params={"say": answer})], [case], code=code, scorer=scorer, holdout=0)
    [cluster] = windtunnel(cli, "--auxiliary-call-llm", "mine:judge")["clusters"]
    assert cluster["examples"][0]["unit"]["reason"] == f"{scorer}: {reason}"
