"""Check the OpenAI-compatible provider against a real server: python -m benchmarks.llama_server URL

Start one with, for example: llama-server --model SmolLM2-135M-Instruct.gguf --ctx-size 1024 --port 8080
"""

import sys
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from metaevo.core.event_loop import wait
from metaevo.core.failures import Failure
from metaevo.formats.text import write_json
from metaevo.models.chat import Reply, Request
from metaevo.models.client import Models
from metaevo.models.options import ModelOptions
from metaevo.program import Program


class Mood(BaseModel):
    mood: Literal["happy", "angry"]


def check(models: Models) -> dict[str, tuple[bool, object]]:
    """Whether each part of the protocol works, and what was seen. The answers' quality is not judged."""

    def call(prompt: str, max_tokens: int, timeout: float = 120) -> Reply:
        request = Request(messages=[{"role": "user", "content": prompt}], max_tokens=max_tokens, temperature=0)
        return wait(models.call("main", request, timeout=timeout))

    def fails(cause: str, prompt: str, max_tokens: int, timeout: float = 120) -> tuple[bool, object]:
        try:
            return False, call(prompt, max_tokens, timeout)
        except Failure as failure:
            return failure.cause == cause, failure

    reply, spent = call("What is the capital of France?", 30), models.spent
    cached = call("What is the capital of France?", 30) == reply and models.spent == spent
    short, mood = call("Tell a long story.", 5), models.ask("What is the mood of: I love this shop!", Mood)
    return {
        "text and usage": (bool(reply.text) and spent == reply.cost_usd > 0, reply),
        "cache": (cached, f"${spent:.6f} for two equal calls"),
        "max_tokens": (short.truncated and short.output_tokens == 5, short),
        "JSON schema": (isinstance(mood, Mood), mood),
        "context length": fails("context_length", "word " * 200_000, 5),
        "time-out": fails("timeout", "Tell a very long story.", 500, timeout=0.05),
    }


def main(url: str) -> int:
    with tempfile.TemporaryDirectory() as folder:
        entry = {"model": "local", "base_url": url, "price": {"input": 1, "output": 4}}
        write_json(Path(folder) / "metaevo.yaml", {"models": {"main": entry}, "auxiliary": "main"})
        results = check(Models(Program(folder), ModelOptions(live=True, max_cost=5)))
    for name, (passed, seen) in results.items():
        print(f"{'ok' if passed else 'FAILED':6} {name}: {seen}")
    return int(not all(passed for passed, _ in results.values()))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
