import sys

import pytest
from calls import call, call_all, request

from metaevo.core.errors import BadInput, NoEvidence
from metaevo.core.failures import Failure
from metaevo.models.chat import Request, ToolSpec
from metaevo.usercode.loader import load_symbol
from metaevo.usercode.modules import find_module

TALK = Request(
    messages=[{"role": "system", "content": "S"}, {"role": "user", "content": "U"}], tools=[ToolSpec(name="look")]
)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("def f(prompt): return prompt", "S\n\nU"),
        ("async def f(text): return text", "S\n\nU"),
        ("def f(prompt, system): return system + '|' + prompt", "S|U"),
        ("async def f(system, user, model): return '|'.join([system, user, model])", "S|U|mine:f"),
        ("def f(messages, tools): return f\"{len(messages)} {tools[0]['function']['name']}\"", "2 look"),
        ("class F:\n def __call__(self, prompt): return {'content': 'object'}\nf = F()", "object"),
    ],
)
def test_the_shapes_of_a_callable(hub, write, source, text):
    write("mine.py", source)
    assert call(hub(), TALK, "mine:f").text == text


def test_tool_calls_and_seeds(hub, write):
    made = "{'function': {'name': 'look', 'arguments': '{\"n\": %d}' % seed}}"
    write("mine.py", f"def f(messages, seed): return {{'content': None, 'tool_calls': [{made}]}}")
    seeds = [
        call(hub(reuse=False), TALK, "mine:f", replication=each).tool_calls[0].arguments["n"] for each in (0, 1, 0)
    ]
    assert seeds[0] == seeds[2] != seeds[1]


@pytest.mark.parametrize("body", ["raise OSError(os.environ['MY_TOKEN'])", "raise SystemExit(1)", "return None"])
@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_broken_callable_gives_no_evidence(hub, write, program, monkeypatch, kind, body):
    monkeypatch.setenv("MY_TOKEN", "very-secret")
    write("mine.py", f"import os\n{kind} f(prompt): {body}")
    with pytest.raises(NoEvidence, match="mine:f") as caught:
        call(hub(), name="mine:f")
    assert "very-secret" not in str(caught.value) and not program.store.kinds()


def test_blocking_callables_run_side_by_side_and_can_time_out(hub, write):
    write("mine.py", "import threading\nmeeting = threading.Barrier(12)\ndef f(prompt): return str(meeting.wait(30))")
    models = hub()
    assert len({reply.text for reply in call_all(models, map(str, range(12)), "mine:f")}) == 12
    with pytest.raises(Failure, match="timeout"):
        call(models, request("alone"), "mine:f", timeout=0.05)


def test_an_edit_changes_the_identity_and_the_reply(hub, write):
    for word in ("one", "two"):
        write("mine.py", f"def f(prompt): return '{word}'")
        assert call(hub(), name="mine:f").text == word


def test_two_suites_may_use_the_same_module_names(program, write):
    for suite in "ab":
        write(f"{suite}/agent.py", "import words\ndef run():\n import late\n return words.WORD + late.WORD")
        write(f"{suite}/words.py", f"WORD = '{suite}'")
        write(f"{suite}/late.py", f"WORD = '{suite}'")
    assert [load_symbol("agent:run", [program.root / suite])() for suite in "aba"] == ["aa", "bb", "aa"]
    write("a/words.py", "WORD = 'c'")
    assert load_symbol("agent:run", [program.root / "a"])() == "ca"
    assert find_module("agent", [program.root]) is None


def test_a_module_is_loaded_once_while_it_is_unchanged(program, write):
    write("kit/__init__.py", "")
    write("kit/state.py", "from . import other\nseen = []")
    write("kit/other.py", "")
    assert load_symbol("kit.state:seen", [program.root]) is load_symbol("kit.state:seen", [program.root])


def test_a_file_named_like_a_loaded_module_is_found_and_displaces_nothing(program, write):
    before = sys.modules["calls"]
    write("calls.py", "value = 'mine'")
    assert load_symbol("calls:value", [program.root]) == "mine" and sys.modules["calls"] is before


def test_installed_modules_are_found_and_stay_loaded(program, write):
    before = sys.modules["json"]
    assert load_symbol("json:dumps", [program.root])([]) == "[]"
    assert load_symbol("metaevo.models.chat:Request", [program.root]) is Request
    for number in range(2):
        write("mine.py", f"value = {number}")
        assert load_symbol("mine:value", [program.root]) == number
    assert sys.modules["json"] is before


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("mine", "should be module:symbol"),
        ("mien:run", 'no module "mien".*Did you mean "mine"'),
        ("mine:rnu", 'mine.py: there is no "rnu".*Did you mean "run"'),
        ("broken:run", "broken.py, line 2: importing it raised ZeroDivisionError"),
    ],
)
def test_a_wrong_path_is_explained(program, write, path, message):
    write("mine.py", "def run(): ...")
    write("broken.py", "\n1 / 0")
    with pytest.raises(BadInput, match=message):
        load_symbol(path, [program.root])
