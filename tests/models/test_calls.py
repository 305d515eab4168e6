"""The cache, time-outs, retries and keys."""

import subprocess
import sys
import threading
from collections import defaultdict

import pytest
from calls import call, call_all, request
from pydantic import BaseModel
from servers import ModelServer, Raw, completion, in_turn

from metaevo.core.errors import BadInput, Halt, NoEvidence
from metaevo.core.event_loop import wait
from metaevo.core.failures import Failure
from metaevo.models import rate_limit, retry
from metaevo.models.chat import extract_json


def echo(body):
    return body["messages"][-1]["content"]


def test_a_reply_is_reused_unless_something_that_can_change_it_differs(hub):
    with ModelServer(echo) as server:
        first = call(hub({"base_url": server.url}))
        assert call(hub()) == first and len(server.requests) == 1
        for change in ({"seed": 1}, {"replication": 1}, {"attempt": 1}, {"prompt": request("Hello", max_tokens=9)}):
            call(hub(), **change)
        call(hub(reuse=False))
        call(hub({"base_url": server.url, "model": "another"}))
    assert len(server.requests) == 7


def test_identical_calls_in_flight_share_one_request(hub):
    with ModelServer(echo) as server:
        replies = call_all(hub({"base_url": server.url}, reuse=False), ["a", "b"] * 10)
    assert [reply.text for reply in replies] == ["a", "b"] * 10 and len(server.requests) == 2


def test_kill_then_resume_pays_for_nothing_twice(hub, program):
    script = """
from metaevo.program import Program
from metaevo.models.client import *
models = Models(Program(), ModelOptions())
for number in range(6):
    wait(models.call("main", Request(messages=[{"role": "user", "content": str(number)}])))
"""

    def answer(body):
        if len(server.requests) == 4:
            child.kill()
        return echo(body)

    with ModelServer(answer) as server:
        models = hub({"base_url": server.url})
        child = subprocess.Popen([sys.executable, "-c", script], cwd=program.root)
        assert child.wait() == -9
        assert [call(models, str(number)).text for number in range(6)] == list("012345")
    assert "".join(map(echo, server.requests)) == "0123345"


def test_braces_reach_the_model_as_written(hub):
    with ModelServer(echo) as server:
        assert (
            call(hub({"base_url": server.url}), 'Give {"ok": 1} for {{ 7*7 }}').text == 'Give {"ok": 1} for {{ 7*7 }}'
        )


def test_a_slow_reply_is_a_time_out_and_is_not_cached(hub):
    released = threading.Event()
    with ModelServer(lambda _: released.wait() and "late") as server:
        models = hub({"base_url": server.url})
        with pytest.raises(Failure, match="timeout.*0.2 s"):
            call(models, timeout=0.2)
        released.set()
        assert call(models).text == "late"


def test_a_spent_quota_halts_at_once_and_the_run_can_go_on_later(hub):
    spent = Raw(429, {"error": {"message": "You exceeded your current quota", "code": "insufficient_quota"}})
    with ModelServer(in_turn("one", spent, "two")) as server:
        call(hub({"base_url": server.url}), "1")
        with pytest.raises(Halt, match="no quota left") as caught:
            call(hub(), "2")
        assert caught.value.exit_code == 3 and len(server.requests) == 2
        assert [call(hub(), prompt).text for prompt in "12"] == ["one", "two"]


@pytest.fixture
def clock(monkeypatch):
    """Time as the retry layer sees it: sleeping only moves it on."""

    class Clock:
        now = 0.0

        def monotonic(self):
            return self.now

        async def sleep(self, seconds):
            self.now += seconds

    clock = Clock()
    monkeypatch.setattr(rate_limit, "time", clock)
    monkeypatch.setattr(rate_limit, "asyncio", clock)
    monkeypatch.setattr(retry, "asyncio", clock)
    monkeypatch.setattr(retry, "rate_limiters", defaultdict(rate_limit.RateLimiter))
    return clock


def test_retry_after_is_obeyed_within_reason(hub, clock):
    def limited(seconds):
        return Raw(429, {"error": {"message": "Slow down"}}, {"Retry-After": seconds})

    with ModelServer(in_turn(limited(20), "fine", limited(86400))) as server:
        assert call(hub({"base_url": server.url})).text == "fine" and clock.now == 20
        with pytest.raises(NoEvidence, match="rate-limited.*requests_per_minute"):
            call(hub(), "again")


def test_requests_per_minute_spaces_calls_but_not_cached_ones(hub, clock):
    with ModelServer(echo) as server:
        models = hub({"base_url": server.url, "requests_per_minute": 30})
        for prompt in "abcabc":
            call(models, prompt)
    assert clock.now == 4


def test_a_server_that_is_down_gives_no_evidence(hub):
    with ModelServer(echo) as server:
        models = hub({"base_url": server.url})
    with pytest.raises(NoEvidence, match="could not be reached"):
        call(models)


@pytest.mark.parametrize("text", ["<think>It is 5?</think>\n4", "It is 5?</think> 4", "4<think>or 5"])
def test_thinking_is_never_part_of_the_text(hub, text):
    with ModelServer(in_turn(text)) as server:
        assert call(hub({"base_url": server.url})).text == "4"


def test_thinking_that_is_cut_off_is_an_empty_reply(hub):
    with ModelServer(in_turn(completion("<think>Perhaps 4", "length"))) as server, pytest.raises(Failure) as caught:
        call(hub({"base_url": server.url}))
    assert caught.value.cause == "empty_reply"


def test_a_key_goes_only_where_it_was_sent_and_is_never_kept(hub, program, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-only")
    with ModelServer(lambda _: f"You sent {server.headers[-1]['Authorization']}") as server:
        before = hub({"base_url": server.url})
        assert "sk-for" not in call(before).text + str(server.headers[0])
        named = hub({"base_url": server.url, "api_key_env": "MINE"})
        with pytest.raises(Halt, match="MINE, which is not set"):
            call(named, "again")
        monkeypatch.setenv("MINE", "sk-0123456789abcdefghij")
        assert call(named, "again").text == "You sent Bearer [MINE]"
    assert named.identity("main") == before.identity("main")
    assert not any(b"sk-0123" in path.read_bytes() for path in program.state.glob("store.db*"))


def test_an_unknown_name_gets_a_suggestion(hub):
    with pytest.raises(BadInput, match='Did you mean "embedded"'):
        hub().identity("embeded")


@pytest.mark.parametrize("url", ["localhost:8080/v1", "http://[::1", "http://127.0.0.1:port"])
def test_a_malformed_base_url_is_named(hub, url):
    with pytest.raises(BadInput, match="metaevo.yaml, line .*base_url"):
        hub({"base_url": url}).admit(["main"])


class Verdict(BaseModel):
    score: int


@pytest.mark.parametrize(
    "replies", [['```json\n{"score": 3}\n```'], ['See [1]. {"score": 3} Done.'], ['{"score": "high"}', '{"score": 3}']]
)
def test_ask_tolerates_wrapping_and_allows_one_repair(hub, replies):
    with ModelServer(in_turn(*replies)) as server:
        models = hub({"base_url": server.url}, auxiliary_call_llm="main")
        assert models.ask("Rate it", Verdict, system="Be fair.") == Verdict(score=3)
    assert len(server.requests) == len(replies) and server.requests[0]["messages"][0]["content"] == "Be fair."
    assert "score" in echo(server.requests[-1])


def test_ask_gives_up_after_the_repair(hub):
    with ModelServer(in_turn("No.")) as server, pytest.raises(Failure, match="unusable_answer"):
        hub({"base_url": server.url}, auxiliary_call_llm="main").ask("Rate it", Verdict)
    assert len(server.requests) == 2


@pytest.mark.parametrize("text", ["", "no", '{"all": [{"a": 1}, {"a"', '{"all": [{"a": 1}], "b": "cut', "[" * 9999])
def test_a_piece_of_broken_json_does_not_pass_for_the_whole(text):
    with pytest.raises(ValueError):
        extract_json(text)


def test_ctrl_c_cancels_the_coroutine_and_leaves_the_loop_usable():
    script = """
import asyncio, os, signal, threading
from metaevo.core.event_loop import wait
cancelled = threading.Event()
async def long():
    try:
        await asyncio.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)
        await asyncio.sleep(60)
    finally:
        cancelled.set()
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    wait(long())
except KeyboardInterrupt:
    print(cancelled.wait(30), wait(asyncio.sleep(0, "alive")))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True alive\n"


def test_waiting_on_the_loop_itself_is_an_error_not_a_hang(hub):
    async def nested():
        call(hub(), name="embedded")

    with pytest.raises(RuntimeError, match="await"):
        wait(nested())


def test_the_hub_is_light_to_import():
    script = "import sys, metaevo.models.client; print({'numpy', 'pydantic_ai', 'genai_prices'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
