"""2,000 calls to a loopback model of 250 ms, 32 in flight, through Prefect: the share of the ideal rate.

The model server is another process. It times the calls from the first one's arrival to the last one's reply, which
leaves start-up aside and nothing else.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from aiohttp import web

from metaevo.formats.text import write_text

CALLS, LATENCY, IN_FLIGHT, TARGET = 2000, 0.25, 32, 0.9
REPLY = {
    "id": "1",
    "object": "chat.completion",
    "created": 0,
    "model": "slow",
    "choices": [{"index": 0, "message": {"role": "assistant", "content": "yes"}, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 6},
}


def model_server(listener: socket.socket) -> None:
    seen = {"calls": 0, "now": 0, "most": 0, "first": 0.0, "last": 0.0}

    async def answer(request: web.Request) -> web.Response:
        await request.read()
        seen.update(calls=seen["calls"] + 1, now=seen["now"] + 1, first=seen["first"] or time.monotonic())
        seen["most"] = max(seen["most"], seen["now"])
        await asyncio.sleep(LATENCY)
        seen.update(now=seen["now"] - 1, last=time.monotonic())
        return web.json_response(REPLY)

    async def tally(_: web.Request) -> web.Response:
        return web.json_response(seen)

    application = web.Application()
    application.add_routes([web.post("/v1/chat/completions", answer), web.get("/", tally)])
    web.run_app(application, sock=listener, print=None)


def measure(flags: list[str]) -> float:
    with socket.create_server(("127.0.0.1", 0)) as listener, tempfile.TemporaryDirectory() as folder:
        server = multiprocessing.Process(target=model_server, args=(listener,), daemon=True)
        server.start()
        url, root = f"http://127.0.0.1:{listener.getsockname()[1]}", Path(folder)
        node = {"id": "answer", "kind": "llm", "params": {"model": "slow", "prompt": "{{ input }}"}}
        cases = (json.dumps({"input": f"case {number}", "expected": "yes"}) for number in range(CALLS))
        write_text(root / "metaevo.yaml", json.dumps({"models": {"slow": {"model": "slow", "base_url": f"{url}/v1"}}}))
        write_text(root / "suites/s/suite.yaml", "cases: cases.jsonl\n")
        write_text(root / "suites/s/cases.jsonl", "\n".join(cases))
        write_text(root / "suites/s/workflow.yaml", json.dumps({"name": "s", "nodes": [node]}))
        command = [sys.executable, "-m", "metaevo", "windtunnel", "s", "--parallelism", str(IN_FLIGHT), "--json"]
        done = subprocess.run([*command, *flags], cwd=root, capture_output=True, text=True)
        with urllib.request.urlopen(url) as reply:
            seen = json.load(reply)
        server.terminate()
    assert done.returncode == 0 and json.loads(done.stdout)["score"] == 1, done.stderr
    assert (seen["calls"], seen["most"]) == (CALLS, IN_FLIGHT), seen
    seconds, ideal = seen["last"] - seen["first"], CALLS * LATENCY / IN_FLIGHT
    share, load = f"{ideal / seconds:.1%} of the ideal rate", f"load average {os.getloadavg()[0]:.1f}"
    print(f"{' '.join(flags) or 'through Prefect'}: {seconds:.2f} s against {ideal:.2f} s, {share} ({load})")
    return ideal / seconds


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    share, _ = measure([]), measure(["--no-prefect"])
    return int(share < TARGET)


if __name__ == "__main__":
    sys.exit(main())
