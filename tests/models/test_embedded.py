import pytest
from calls import call, call_all, request

from metaevo.core.errors import Halt
from metaevo.core.failures import Failure

# What transformers' float32 flan-t5-small answers, greedily, and how many tokens its tokenizer counts.
REFERENCE = [
    ("Is the following review positive or negative? The soup was cold and the waiter was rude.", "negative", 21),
    ("Context: The ferry leaves at 7:15 from pier four.\nQuestion: Where does the ferry leave from?", "pier four", 25),
    ("Translate to German: How old are you?", "How old are you?", 11),
]


def test_it_answers_as_the_reference_does_in_one_batch(hub):
    replies = call_all(hub(), [prompt for prompt, *_ in REFERENCE], "embedded")
    assert [(reply.text, reply.input_tokens) for reply in replies] == [tuple(row[1:]) for row in REFERENCE]
    shares = [reply.seconds / reply.input_tokens for reply in replies]
    assert shares == pytest.approx([shares[0]] * 3)


def test_each_call_in_a_batch_keeps_its_own_limits(hub):
    prompt = REFERENCE[2][0]
    asked = [request(prompt, max_tokens=2), request(prompt, stop=[" are"]), "word " * 3000, prompt, "", "\ud800"]
    short, stopped, long, whole, *odd = call_all(hub(), asked, "embedded")
    assert (short.text, short.output_tokens, short.truncated) == ("How old", 2, True)
    assert (stopped.text, stopped.truncated, whole.text) == ("How old", False, "How old are you?")
    assert isinstance(long, Failure) and long.cause == "context_length"
    assert all(reply.input_tokens for reply in odd)


def test_replications_of_a_greedy_model_share_one_reply(hub, program):
    assert call(hub(), name="embedded") == call(hub(), name="embedded", seed=3, replication=1, attempt=2)
    assert len(list(program.store.scan("call"))) == 1


def test_a_folder_that_is_no_model_says_what_is_needed(hub, program, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with pytest.raises(Halt, match="must be a T5 model"):
        call(hub({"provider": "embedded", "model": str(program.root)}))
