"""The nodes that run the user's own agent: a Python function, a command or an HTTP endpoint."""

import asyncio
import contextlib
import functools
import json
import logging
import os
from collections.abc import AsyncIterator
from typing import Any

from pydantic import ValidationError

from metaevo.core.errors import BadInput, Halt, NoEvidence
from metaevo.core.failures import Failure, FatalFailure
from metaevo.core.secrets import redact
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.gateway.relay import Relay
from metaevo.evolution.gateway.server import Route
from metaevo.evolution.workflow.agent import Scope, opening
from metaevo.evolution.workflow.params import GATEWAY_MODEL, GATEWAY_PROMPT, Llm, Retrieve
from metaevo.evolution.workflow.run import SEARCH, Run
from metaevo.evolution.workflow.schema import Node
from metaevo.evolution.workflow.templates import render
from metaevo.models.chat import ToolCall
from metaevo.usercode.workers import kill

_OFFERED = ("history", "memory", "previous")
_UNAVAILABLE = (408, 429, 502, 503, 504)


def _keywords(node: Node, scope: Scope) -> dict[str, Any]:
    params = {name: value for name, value in node.params.items() if name not in (GATEWAY_MODEL, GATEWAY_PROMPT)}
    return params | {name: scope[name] for name in [*node.inputs, "item"] if name in scope}


@contextlib.asynccontextmanager
async def _connected(run: Run, node: Node, route: Route) -> AsyncIterator[None]:
    """Time the code, and tie its calls on the gateway to this case."""
    route.handler = relay = Relay(run, node)
    try:
        async with run.timed():
            yield
    except (Failure, NoEvidence):
        if relay.error is None:
            raise
    finally:
        route.handler = None
    if relay.error:
        raise relay.error


async def python(run: Run, node: Node, scope: Scope) -> Any:
    assert node.call
    job = {
        "call": node.call,
        "arguments": [scope["input"]],
        "keywords": _keywords(node, scope),
        "offered": {name: scope.get(name) for name in _OFFERED},
        "context": [run.seed, run.replication],
    }
    fatal: list[FatalFailure] = []
    async with run.harness.workers.lend(node.call, node.venv) as worker, _connected(run, node, worker.route):
        try:
            return await worker.run(job, functools.partial(_serve, run, node, fatal))
        finally:
            if fatal:
                raise fatal[0]


async def _serve(run: Run, node: Node, fatal: list[FatalFailure], service: str, request: dict[str, Any]) -> Any:
    """Answer a `ctx` call."""
    try:
        if service == "search":
            settings = Retrieve.model_validate(request)
            return await run.search(settings.query, settings)
        if service == "model":
            asked = Llm.model_validate(request)
            opened = opening(run, asked, asked.prompt, node.params.get(GATEWAY_PROMPT) or asked.system)
            return (await run.chat(run.harness.model(node.params.get(GATEWAY_MODEL) or asked.model), opened)).text
        call = ToolCall.model_validate(request)
        if not run.permit(call, [*run.workflow.tools, *run.stubs, SEARCH]):
            raise Failure("unauthorized_tool", f"the tool {call.name} is not available")
        return await run.tool(call)
    except ValidationError as error:
        problem = error.errors()[0]
        raise Failure("crash", f"ctx.{service}: {problem['loc'][0]}: {problem['msg']}") from None
    except FatalFailure as error:
        fatal.append(error)
        raise


async def command(run: Run, node: Node, scope: Scope) -> str:
    """The input goes to standard input, and standard output is the answer. No shell is involved."""
    assert node.run
    keywords, route = _keywords(node, scope), await run.harness.gateway.open_route()
    extra = {"METAEVO_PARAMS": json.dumps(keywords), "METAEVO_HISTORY": json.dumps(run.history)}
    words = [node.run[0], *(render(word, scope | keywords) for word in node.run[1:])]
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *words,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=run.harness.workdir,
            env=os.environ | route.environment | extra,
            start_new_session=True,
        )
    except (FileNotFoundError, PermissionError) as error:
        raise BadInput(f'node "{node.id}" cannot run {words[0]}: {error.strerror}.') from None
    except (OSError, ValueError) as error:
        raise Failure("crash", f"{words[0]} cannot take this input: {error}") from None
    try:
        async with _connected(run, node, route):
            out, err = await process.communicate(as_text(scope["input"]).encode(errors="replace"))
    finally:
        await kill(process)
    if process.returncode:
        raise Failure(
            "crash", f"exit status {process.returncode}: {redact(err.decode(errors='replace')).strip()[-300:]}"
        )
    return out.decode(errors="replace").strip()


async def http(run: Run, node: Node, scope: Scope) -> Any:
    """POST the input and the parameters as JSON."""
    import aiohttp

    assert node.url
    route = await run.harness.gateway.open_route()
    headers = {"X-Metaevo-Gateway": route.url}
    if node.api_key_env:
        if node.api_key_env not in os.environ:
            raise Halt(f'node "{node.id}" needs a key in the environment variable {node.api_key_env}.')
        headers["Authorization"] = f"Bearer {os.environ[node.api_key_env]}"
    body = {node.input_key: scope["input"], **_keywords(node, scope)} | (
        {"history": run.history} if run.history else {}
    )
    try:
        async with (
            _connected(run, node, route),
            aiohttp.request("POST", node.url, json=body, headers=headers, allow_redirects=False) as response,
        ):
            status, text = response.status, await response.text(errors="replace")
    except aiohttp.ClientError as error:
        raise NoEvidence(f'the endpoint of node "{node.id}" did not answer: {error}') from None
    return _endpoint_answer(node, status, text)


def _endpoint_answer(node: Node, status: int, text: str) -> Any:
    try:
        value = json.loads(text)
    except ValueError:
        value = text.strip()
    said = f'the endpoint of node "{node.id}" answered HTTP {status}'
    if status in (401, 403, 404, 405) or 300 <= status < 400:
        raise Halt(f"{said}. Check its url and api_key_env.")
    if status in _UNAVAILABLE or status < 300 and isinstance(value, dict) and value.get("error"):
        raise NoEvidence(f"{said}: {clip(redact(text, node.api_key_env))}")
    if status >= 400:
        raise Failure("crash", f"HTTP {status}: {clip(redact(text, node.api_key_env), 200)}")
    if node.output_key is None:
        if isinstance(value, dict) and "output" not in value:
            _say_once(f'Node "{node.id}" got no "output", so the whole reply is its answer. `output_key` picks a part')
        return value.get("output", value) if isinstance(value, dict) else value
    try:
        for step in node.output_key.split("."):
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        problem = f'the reply has no "{node.output_key}": {clip(redact(text, node.api_key_env), 200)}'
        raise Failure("unusable_answer", problem) from None
    return value


@functools.cache
def _say_once(warning: str) -> None:
    logging.getLogger(__name__).warning(warning)
