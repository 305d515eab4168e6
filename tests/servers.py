"""Model providers on loopback, for tests."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Raw:
    """An HTTP reply as it is: JSON, or text. Status 0 closes the connection instead."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


def tool_call(name, **arguments):
    """An assistant message that calls one tool."""
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def completion(message, finish_reason=None, usage=(10, 5)):
    """A chat completion round a text or an assistant message."""
    message = {"role": "assistant"} | ({"content": message} if isinstance(message, str) else message)
    finish_reason = finish_reason or ("tool_calls" if message.get("tool_calls") else "stop")
    return Raw(
        200,
        {
            "id": "chatcmpl-1",
            "object": "chat.completion",
            "created": 1700000000,
            "model": "test-model",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1], "total_tokens": sum(usage)},
        },
    )


class Loopback(ThreadingHTTPServer):
    """Serves on a free port for the length of a `with` block."""

    request_queue_size = 256

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class ModelServer(Loopback):
    """`with ModelServer(answer) as server:` serves an OpenAI-compatible API at `server.url`.

    `answer` takes a request's body and returns text, an assistant message or a `Raw` reply. The bodies are kept in
    `requests`, and their paths and headers in `paths` and `headers`.
    """

    def __init__(self, answer: Callable):
        super().__init__(_Handler)
        self.answer, self.requests, self.paths, self.headers = answer, [], [], []
        self.url = f"{self.origin}/v1"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.paths.append(self.path)
        self.server.headers.append(self.headers)
        reply = self.server.answer(body)
        reply = reply if isinstance(reply, Raw) else completion(reply)
        if not reply.status:
            return
        text = isinstance(reply.body, str)
        data = (reply.body if text else json.dumps(reply.body)).encode()
        headers = {"Content-Type": "text/html" if text else "application/json", "Content-Length": len(data)}
        with suppress(ConnectionError):  # the client may have given up
            self.send_response(reply.status)
            for name, value in (headers | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass


def in_turn(*replies):
    """An `answer` that gives these replies in order, and then the last one for ever."""
    left = list(replies)
    return lambda _: left.pop(0) if len(left) > 1 else left[0]
