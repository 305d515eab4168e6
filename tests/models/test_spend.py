"""The live gate and the spend cap."""

import json
import logging
import subprocess
import sys
import threading

import pytest
from calls import call, call_all, request
from servers import ModelServer, Raw, completion, in_turn

from metaevo.core.errors import BadInput, CapReached, NoEvidence
from metaevo.core.failures import Failure
from metaevo.core.settings import Price
from metaevo.models import spend_cap

PRICE = {"input": 0, "output": 1000}
"""A tenth of a cent for each token of output."""
LIVE = {"live": True, "max_cost": 1}


def ten_cents(body):
    tokens = min(100, body["max_tokens"])
    return completion("ok", "length" if tokens < 100 else "stop", usage=(10, tokens))


@pytest.mark.parametrize("options", [{}, {"live": True}, {"max_cost": 5}])
def test_a_priced_model_needs_live_and_a_cap(hub, options):
    with ModelServer(ten_cents) as server:
        models = hub({"base_url": server.url, "price": {"input": 1, "output": 6}}, **options)
        with pytest.raises(BadInput, match=r"\$1.00 for 500 calls.*--live and --max-cost"):
            models.admit(["main"], calls=500)
        with pytest.raises(BadInput, match="--live"):
            call(models)
    assert not server.requests


def test_a_model_on_another_machine_is_gated_even_when_free(hub):
    with pytest.raises(BadInput, match="--live"):
        hub({"base_url": "https://127.0.0.1.example.com/v1", "price": {"input": 0, "output": 0}}).admit(["main"])


def test_the_auxiliary_model_is_gated_only_when_it_will_be_used(hub):
    models = hub({"price": PRICE}, auxiliary_call_llm="main")
    models.admit(["embedded"])
    with pytest.raises(BadInput, match='"main"'):
        models.admit(["embedded"], auxiliary=True)


def test_an_unknown_price_is_never_zero(hub):
    assert hub({"model": "gpt-4o-mini"}).price("main") == Price(input=0.15, output=0.6)
    assert hub({"provider": "gemini", "model": "gemini-2.5-flash"}).price("main").output > 0
    assert hub({"base_url": "http://localhost:8080/v1"}).price("main") == Price(input=0, output=0)
    for entry in ({"model": "unheard-of"}, {"model": "gpt-4o-mini", "base_url": "https://llm.example.com/v1"}):
        with pytest.raises(BadInput, match="not known.*price:"):
            hub(entry, **LIVE).admit(["main"])


def test_harness_and_auxiliary_are_kept_apart(hub, write, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("metaevo"), "handlers", [caplog.handler])
    write("both.py", "def one(prompt): ...\ndef two(prompt): ...\nalias = one")
    write("elsewhere.py", "from both import one")
    write("metaevo.yaml", {"models": {"twin": {"provider": "embedded", "model": "google/flan-t5-small"}}})
    for harness, auxiliary in [("embedded", "embedded"), ("both:one", "both:alias"), ("both:one", "elsewhere:one")]:
        with pytest.raises(BadInput, match="one and the same"):
            hub(auxiliary_call_llm=auxiliary).admit([harness], auxiliary=True)
    hub(auxiliary_call_llm="both:two").admit(["both:one"], auxiliary=True)
    assert not caplog.text
    hub(auxiliary_call_llm="twin").admit(["embedded"], auxiliary=True)
    assert "both google/flan-t5-small" in caplog.text


@pytest.mark.parametrize("max_tokens", [100, 150, None])
def test_concurrent_calls_use_the_cap_and_never_pass_it(hub, max_tokens):
    with ModelServer(ten_cents) as server:
        models = hub({"base_url": server.url, "price": PRICE}, live=True, max_cost=0.56)
        replies = call_all(models, [request(str(number), max_tokens=max_tokens) for number in range(20)])
    assert sum(isinstance(reply, CapReached) for reply in replies) == 15
    billed = sum(min(100, body["max_tokens"]) for body in server.requests) / 1000
    assert models.spent == pytest.approx(billed) and billed <= 0.56
    assert len(list(models.program.store.scan("call"))) == 5


def test_a_cached_reply_keeps_its_cost_and_spends_nothing(hub):
    with ModelServer(ten_cents) as server:
        first = hub({"base_url": server.url, "price": PRICE}, **LIVE)
        again = hub(live=True, max_cost=0)
        assert call(first).cost_usd == call(again).cost_usd == pytest.approx(0.1)
    assert (first.spent, again.spent) == (pytest.approx(0.1), 0)


def test_free_models_never_touch_the_ledger(hub):
    with ModelServer(in_turn("ok")) as server:
        models = hub({"base_url": server.url})
        call(models)
    assert models.program.store.kinds() == ["call"]


def test_a_refusal_costs_nothing_and_a_call_that_was_cut_off_costs_its_most(hub):
    released = threading.Event()
    with ModelServer(in_turn(Raw(500))) as server:
        models = hub({"base_url": server.url, "price": PRICE}, **LIVE)
        with pytest.raises(NoEvidence):
            call(models)
        assert models.spent == 0
        server.answer = lambda _: released.wait() and "late"
        with pytest.raises(Failure):
            call(models, request("Hello", max_tokens=200), timeout=0.1)
        released.set()
    assert models.spent == pytest.approx(0.2)


def test_a_server_that_reports_no_usage_is_not_free(hub):
    silent = completion("four words of text")
    del silent.body["usage"]
    with ModelServer(in_turn(silent)) as server:
        assert call(hub({"base_url": server.url, "price": PRICE}, **LIVE)).cost_usd == pytest.approx(0.005)


def test_money_held_by_a_killed_process_stays_held(hub, program, monkeypatch):
    monkeypatch.setattr(spend_cap, "MAX_WAIT_SECONDS", 0.1)
    program.store.put("spend", {"shared": json.dumps({"held": {"dead": 0.95}})})
    with ModelServer(ten_cents) as server:
        models = hub({"base_url": server.url, "price": PRICE}, ledger="shared", **LIVE)
        with pytest.raises(CapReached):
            call(models, request("Hello", max_tokens=100))
        assert call(models, request("Hello", max_tokens=40)).output_tokens == 40


def test_processes_that_share_a_ledger_share_the_cap(hub, write, program):
    write("paid.py", "def model(prompt): return 'x' * 400")
    models = hub({"provider": "callable", "model": "paid:model", "price": PRICE}, live=True, max_cost=2.05)
    script = f"""
import os
from metaevo.program import Program
from metaevo.models.client import *
models = Models(Program(), ModelOptions(live=True, max_cost=2.05), ledger="{models.ledger}")
for number in range(15):
    request = Request(messages=[dict(role="user", content=str(os.getpid()))], max_tokens=100)
    wait(models.call("paid:model", request, seed=number))
"""
    children = [
        subprocess.Popen([sys.executable, "-c", script], cwd=program.root, stderr=subprocess.PIPE) for _ in "abc"
    ]
    assert b"CapReached" in b"".join(child.communicate()[1] for child in children)
    assert models.spent == pytest.approx(2.0) and len(list(program.store.scan("call"))) == 20
