"""The embedded model through the hub, against bare batched CTranslate2: python -m benchmarks.embedded"""

import asyncio
import json
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from metaevo.home import Program
from metaevo.models.chat import Request
from metaevo.models.embedded import DEFAULT_MAX_TOKENS, TOKENS_PER_BATCH, embedded_model
from metaevo.models.hub import Models
from metaevo.models.loop import wait
from metaevo.models.options import ModelOptions

CALLS, ROUNDS = 256, 3


def xquad_prompts() -> list[str]:
    articles = json.loads((Path(os.environ["METAEVO_DATA"]) / "xquad/xquad.en.json").read_bytes())["data"]
    passages = [passage for article in articles for passage in article["paragraphs"]]
    return [f"{each['context']}\nQuestion: {asked['question']}" for each in passages for asked in each["qas"]][::4]


async def through_the_hub(models: Models, prompts: list[str]) -> None:
    """As the windtunnel calls it: a fixed number of cases in flight, each reply written to the store."""
    places = asyncio.Semaphore(models.batch_size("embedded"))

    async def one(prompt: str) -> None:
        async with places:
            await models.call("embedded", Request(messages=[{"role": "user", "content": prompt}]))

    await asyncio.gather(*map(one, prompts))


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """On the clock, and of CPU time, which other work on the machine disturbs less."""
    clock, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - clock, time.process_time() - cpu


def main(folder: str) -> None:
    prompts, models = xquad_prompts()[:CALLS], Models(Program(folder), ModelOptions(), reuse=False)
    name = models.program.settings.models["embedded"].model
    tokenizer, translator = embedded_model(name, models.identity("embedded")).loaded

    def bare() -> None:
        """All the prompts at once, which lets it sort them all by length."""
        tokens = [tokenizer.encode(prompt).tokens for prompt in prompts]
        limits = {"max_batch_size": TOKENS_PER_BATCH, "max_decoding_length": DEFAULT_MAX_TOKENS}
        translator.translate_batch(tokens, beam_size=1, batch_type="tokens", **limits)

    pairs = [(seconds(bare), seconds(lambda: wait(through_the_hub(models, prompts)))) for _ in range(ROUNDS)]
    for (alone, _), (ours, _) in pairs:
        print(f"bare {CALLS / alone:.1f} calls/s, through the hub {CALLS / ours:.1f} calls/s")
    clock, cpu = (statistics.median(alone[kind] / ours[kind] for alone, ours in pairs) for kind in (0, 1))
    print(f"median share of the bare speed: {clock:.0%} by the clock, {cpu:.0%} by CPU time")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
