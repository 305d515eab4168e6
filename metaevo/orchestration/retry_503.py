"""Prefect answers 503 when two writers meet in SQLite. Its Python client retries, after seconds; its UI does not."""

from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_random_exponential

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
App = Callable[[Message, Receive, Send], Awaitable[None]]

_RETRIES = 60
"""These take about fifteen seconds in all."""


class _DatabaseBusy(Exception):
    """The server answered 503, and that answer was not passed on to the client."""


def retrying_503(app: App) -> App:
    """Wrap the server so that it retries such a request by itself. That is safe: its transaction was rolled back."""

    async def serve(scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await app(scope, receive, send)
            return
        received: list[Message] = []
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type(_DatabaseBusy),
            wait=wait_random_exponential(multiplier=0.02, max=0.5),
            stop=stop_after_attempt(_RETRIES + 1),
        ):
            with attempt:
                if attempt.retry_state.attempt_number <= _RETRIES:
                    await _raise_on_503(app, dict(scope), _replaying(received, receive), send)
                else:  # the client gets the last attempt's answer, even a 503
                    await app(scope, _replaying(received, receive), send)

    return serve


def _replaying(received: list[Message], receive: Receive) -> Receive:
    """Return a `receive` that repeats what earlier attempts received, and adds each new message to `received`."""
    to_repeat = list(received)

    async def replay() -> Message:
        if to_repeat:
            return to_repeat.pop(0)
        message = await receive()
        received.append(message)
        return message

    return replay


async def _raise_on_503(app: App, scope: Message, receive: Receive, send: Send) -> None:
    """Run one attempt. If the answer is a 503, raise _DatabaseBusy in place of sending it."""
    busy = False

    async def send_unless_busy(message: Message) -> None:
        nonlocal busy
        if message.get("status") == 503:
            busy = True
        if not busy:
            await send(message)

    try:
        await app(scope, receive, send_unless_busy)
    except Exception:  # Starlette raises the error again, after it has answered
        if not busy:
            raise
    if busy:
        raise _DatabaseBusy
