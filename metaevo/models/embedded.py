"""The model that needs no key: T5 on the CPU. Concurrent calls run together, in batches of similar length."""

import functools
import os
import time
from typing import Any

from metaevo.core.errors import Halt
from metaevo.core.event_loop import Batcher
from metaevo.core.failures import Failure
from metaevo.models import t5_conversion
from metaevo.models.chat import Reply, Request, flatten

CONCURRENCY = 64
MAX_INPUT_TOKENS = 2048
DEFAULT_MAX_TOKENS = 64
TOKENS_PER_BATCH = 1024


class EmbeddedModel:
    def __init__(self, model: str) -> None:
        self.model = model
        self._batcher = Batcher(self._generate, max_size=4 * CONCURRENCY, idle_seconds=0.01)

    async def send(self, request: Request, seed: int, timeout: float) -> Reply:
        """Ignores `timeout`, since loading and queueing must not count. The client checks Reply.seconds instead."""
        reply = await self._batcher(request)
        if isinstance(reply, Failure):
            raise reply
        return reply

    @functools.cached_property
    def loaded(self) -> tuple[Any, Any]:
        """The tokenizer and the CTranslate2 translator."""
        import ctranslate2
        from tokenizers import Tokenizer

        folder = t5_conversion.converted(self.model)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        try:
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            # One batch on each core: threads that share a batch stall each other when the machine is busy.
            translator = ctranslate2.Translator(str(folder), inter_threads=min(cores, 8), intra_threads=1)
        except Exception as error:  # tokenizers raises the bare class
            raise Halt(f"{self.model} could not be loaded ({error}). Delete {folder} and try again.") from None
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer, translator

    def _generate(self, requests: list[Request]) -> list[Reply | Failure]:
        tokenizer, translator = self.loaded
        started = time.perf_counter()
        prompts = [
            tokenizer.encode(flatten(each.messages).encode(errors="replace").decode()).tokens for each in requests
        ]
        fitting = [index for index, prompt in enumerate(prompts) if len(prompt) <= MAX_INPUT_TOKENS]
        results = translator.translate_batch(
            [prompts[index] for index in fitting],
            beam_size=1,
            batch_type="tokens",
            max_batch_size=TOKENS_PER_BATCH,
            max_input_length=0,
            min_decoding_length=0,
            # Greedy output under a smaller limit is a prefix of this one's.
            max_decoding_length=max(each.max_tokens or DEFAULT_MAX_TOKENS for each in requests),
        )
        replies = {
            index: self._reply(requests[index], len(prompts[index]), result.hypotheses[0])
            for index, result in zip(fitting, results, strict=True)
        }
        seconds = time.perf_counter() - started
        tokens = sum(reply.input_tokens for reply in replies.values())
        for reply in replies.values():
            reply.seconds = seconds * reply.input_tokens / tokens
        too_long = "the prompt has {:,} tokens, and the embedded model reads at most {:,}"
        return [
            replies.get(index) or Failure("context_length", too_long.format(len(prompt), MAX_INPUT_TOKENS))
            for index, prompt in enumerate(prompts)
        ]

    def _reply(self, request: Request, input_tokens: int, tokens: list[str]) -> Reply:
        tokenizer, _ = self.loaded
        limit = request.max_tokens or DEFAULT_MAX_TOKENS
        ids = [number for number in map(tokenizer.token_to_id, tokens[:limit]) if number is not None]
        text = whole = tokenizer.decode(ids).strip()
        for stop in filter(None, request.stop):
            text = text.partition(stop)[0]
        truncated = len(tokens) >= limit and text == whole
        return Reply(text=text, truncated=truncated, input_tokens=input_tokens, output_tokens=len(tokens[:limit]))


@functools.cache
def embedded_model(model: str, fingerprint: str) -> EmbeddedModel:
    """Return the process's one instance of the model, so that it is loaded once and all calls share its batches."""
    return EmbeddedModel(model)
