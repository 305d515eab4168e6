"""An OpenAI-compatible server on loopback, through which unmodified agents make their model calls."""

import asyncio
import json
import secrets
import socket
import time
import weakref
from collections.abc import Awaitable, Callable
from typing import Any

from metaevo.models.chat import Reply

Handler = Callable[[str, dict[str, Any]], Awaitable[Reply]]
"""Takes the endpoint's path and the request's body."""


class Route:
    """One process's address at the gateway. Its calls belong to whichever case that process is running."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.handler: Handler | None = None
        self.environment = {"OPENAI_BASE_URL": url, "OPENAI_API_BASE": url, "OPENAI_API_KEY": "metaevo-gateway"}


class Gateway:
    def __init__(self) -> None:
        self._routes: weakref.WeakValueDictionary[str, Route] = weakref.WeakValueDictionary()
        self._starting = asyncio.Lock()
        self._server: Any = None
        self._port = 0

    async def open_route(self) -> Route:
        from aiohttp import web

        async with self._starting:
            if self._server is None:
                listener = socket.create_server(("127.0.0.1", 0))
                self._port = listener.getsockname()[1]
                application = web.Application(client_max_size=50_000_000)
                application.router.add_route("*", "/{token}/v1/{path:.*}", self._answer)
                self._server = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
                await self._server.setup()
                await web.SockSite(self._server, listener).start()
        token = secrets.token_urlsafe(12)
        route = self._routes[token] = Route(f"http://127.0.0.1:{self._port}/{token}/v1")
        return route

    async def close(self) -> None:
        if self._server:
            await self._server.cleanup()
            self._server = None

    async def _answer(self, request: Any) -> Any:
        from aiohttp import web

        route = self._routes.get(request.match_info["token"])
        try:
            if route is None or route.handler is None:
                raise LookupError("the gateway serves calls only while a case is running")
            body = await request.json() if request.can_read_body else {}
            reply = await route.handler(request.match_info["path"], body)
        except Exception as error:  # the handler has told the run; 400 keeps the SDK from retrying
            return web.json_response({"error": {"message": str(error), "type": "metaevo"}}, status=400)
        if not body.get("stream"):
            return web.json_response(_completion(reply, body, "message"))
        chunk = _completion(reply, body, "delta") | {"object": "chat.completion.chunk"}
        return web.Response(text=f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n", content_type="text/event-stream")


def assistant_message(reply: Reply) -> dict[str, Any]:
    message: dict[str, Any] = {"role": "assistant", "content": reply.text or (None if reply.tool_calls else "")}
    if reply.tool_calls:
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for call in reply.tool_calls
        ]
    return message


def _completion(reply: Reply, body: dict[str, Any], key: str) -> dict[str, Any]:
    message = assistant_message(reply)
    if key == "delta":
        for index, call in enumerate(message.get("tool_calls", [])):
            call["index"] = index
    finish = "tool_calls" if reply.tool_calls else "length" if reply.truncated else "stop"
    return {
        "id": f"chatcmpl-{secrets.token_hex(8)}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body.get("model", ""),
        "choices": [{"index": 0, key: message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": reply.input_tokens,
            "completion_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
        },
    }
