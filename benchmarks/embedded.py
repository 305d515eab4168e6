"""The embedded model inside the windtunnel, against bare batched CTranslate2: python -m benchmarks.embedded"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from metaevo import api
from metaevo.evolution.suites.scaffold import json_lines
from metaevo.formats.text import write_text
from metaevo.models.client import Models
from metaevo.models.embedded import DEFAULT_MAX_TOKENS, TOKENS_PER_BATCH, embedded_model

CALLS, ROUNDS, TARGET = 256, 5, 0.85


def xquad_prompts() -> list[str]:
    articles = json.loads((Path(os.environ["METAEVO_DATA"]) / "xquad/xquad.en.json").read_bytes())["data"]
    passages = [passage for article in articles for passage in article["paragraphs"]]
    return [f"{each['context']}\nQuestion: {asked['question']}" for each in passages for asked in each["qas"]][::4]


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """On the clock, and of CPU time, which other work on the machine disturbs less."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def main(root: Path) -> bool:
    prompts = list(dict.fromkeys(xquad_prompts()))[:CALLS]
    write_text(root / "suites/s/suite.yaml", "cases: cases.jsonl\nscorer: f1\n")
    write_text(root / "suites/s/cases.jsonl", json_lines({"input": prompt, "expected": "x"} for prompt in prompts))
    write_text(root / "suites/s/workflow.yaml", "nodes: [{id: answer, kind: llm}]\n")
    program, options = api.Program(root), api.WindtunnelOptions(suite="s", mode="full")
    name = program.settings.models["embedded"].model
    tokenizer, translator = embedded_model(name, Models(program, options).identity("embedded")).loaded

    def bare() -> None:
        """All the prompts at once, which lets it sort them all by length."""
        tokens = [tokenizer.encode(prompt).tokens for prompt in prompts]
        limits = {"max_batch_size": TOKENS_PER_BATCH, "max_decoding_length": DEFAULT_MAX_TOKENS}
        translator.translate_batch(tokens, beam_size=1, batch_type="tokens", **limits)

    def windtunnel() -> None:
        """From reading the suite to writing its report."""
        assert api.windtunnel(program, options).units_run == CALLS

    pairs = [(seconds(bare), seconds(windtunnel)) for _ in range(ROUNDS)]
    for (alone, _), (ours, _) in pairs:
        print(f"bare {CALLS / alone:.1f} calls/s, in the windtunnel {CALLS / ours:.1f} calls/s")
    clock, cpu = (statistics.median(alone[kind] / ours[kind] for alone, ours in pairs) for kind in (0, 1))
    print(f"median share of the bare speed: {clock:.0%} by the clock, {cpu:.0%} by CPU time; target {TARGET:.0%}")
    return clock >= TARGET


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(not main(Path(scratch)))
