import threading
import time

from making import make_suite, windtunnel
from servers import ModelServer

CASES = [{"input": f"case {number}", "expected": "yes"} for number in range(12)]
ASK = [{"id": "a", "kind": "llm", "params": {"model": "main"}}]


def test_a_server_gets_as_many_calls_at_once_as_allowed_and_no_more(program, cli, write):
    together, under_way, seen = threading.Barrier(3, timeout=60), [], []

    def answer(body):
        under_way.append(body)
        together.wait()
        time.sleep(0.05)  # room for a fourth to arrive
        seen.append(len(under_way))
        under_way.remove(body)
        return "yes"

    make_suite(program, ASK, CASES)
    with ModelServer(answer) as server:
        write("metaevo.yaml", {"models": {"main": {"model": "m", "base_url": server.url}}})
        assert windtunnel(cli, "--parallelism", 3)["score"] == 1
    assert max(seen) == 3


def test_a_scorer_keeps_to_it_though_more_units_are_in_flight(program, cli, write):
    code = "import os, time\ndef score(output, expected):\n    open(f'{os.getpid()}.pid', 'w').close(); time.sleep(0.05); return 1"
    folder = make_suite(program, ASK, CASES, code=code, scorer="mine:score")
    with ModelServer(lambda _: "yes") as server:
        write("metaevo.yaml", {"models": {"main": {"model": "m", "base_url": server.url}}})
        assert windtunnel(cli, "--parallelism", 1)["score"] == 1
    assert len(list(folder.glob("*.pid"))) == 1
