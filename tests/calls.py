"""Short ways to call a model in tests."""

import asyncio

from metaevo.core.event_loop import wait
from metaevo.models.chat import Request


def request(prompt, **fields):
    return Request(messages=[{"role": "user", "content": prompt}], **fields)


def call(models, prompt="Hello", name="main", **options):
    return wait(models.call(name, request(prompt) if isinstance(prompt, str) else prompt, **options))


def call_all(models, prompts, name="main"):
    """Each concurrent call's reply or error."""

    async def together():
        requests = [request(each) if isinstance(each, str) else each for each in prompts]
        return await asyncio.gather(*(models.call(name, each) for each in requests), return_exceptions=True)

    return wait(together())
