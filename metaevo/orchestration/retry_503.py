"""Prefect answers 503 when two writers meet in SQLite. Its Python client asks again, after seconds; its UI does not."""

import asyncio
import random
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

_RETRIES = 60
"""About fifteen seconds of them."""


def retrying_503(app: App) -> App:
    """The server, trying such a request again by itself. Its transaction was rolled back, so that is safe."""

    async def serve(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await app(scope, receive, send)
        heard: list[Message] = []
        for number in range(_RETRIES):
            if await _answered(app, dict(scope), _replaying(heard, receive), send):
                return None
            await asyncio.sleep(random.uniform(0, min(0.5, 0.02 * 2**number)))
        return await app(scope, _replaying(heard, receive), send)

    return serve


def _replaying(heard: list[Message], receive: Receive) -> Receive:
    """What earlier attempts received, and then the rest."""
    earlier = list(heard)

    async def again() -> Message:
        if earlier:
            return earlier.pop(0)
        heard.append(message := await receive())
        return message

    return again


async def _answered(app: App, scope: Message, receive: Receive, send: Send) -> bool:
    """One attempt. A 503 is not sent on."""
    busy = False

    async def unless_busy(message: Message) -> None:
        nonlocal busy
        busy = busy or message.get("status") == 503
        if not busy:
            await send(message)

    try:
        await app(scope, receive, unless_busy)
    except Exception:  # Starlette raises the error again, after it has answered
        if not busy:
            raise
    return not busy
