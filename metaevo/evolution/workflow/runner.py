"""Run a workflow's nodes in order, with their conditions, loops, retries and fallbacks."""

from collections.abc import Sequence
from typing import Any

from metaevo.core.failures import Failure, FatalFailure
from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow.agent import Scope
from metaevo.evolution.workflow.nodes import KINDS
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.schema import Node
from metaevo.evolution.workflow.templates import evaluate

MAX_ITEMS = 1000


async def run_workflow(run: Run, turns: Sequence[Any]) -> Any:
    """The answer to the last turn. Raises Failure, or NoEvidence."""
    for turn in turns[:-1]:
        said = [("user", turn), ("assistant", await _answer(run, turn))]
        run.history = [*run.history, *({"role": role, "content": as_text(text)} for role, text in said)]
    return await _answer(run, turns[-1])


async def _answer(run: Run, turn: Any) -> Any:
    scope: Scope = {"input": turn, "history": run.history, "memory": run.memory}
    for chain in run.workflow.chains:
        value = await _refined(run, chain, scope)
        for node in chain:
            scope[node.id] = value
        run.changes.append((chain[0].id, value))
    if (answer := scope[run.workflow.answer]) is None:
        run.node = run.workflow.answer
        raise Failure("no_answer", "the last node gave nothing")
    return answer


async def _refined(run: Run, chain: list[Node], scope: Scope) -> Any:
    """The output of a chain's last node. Retrying a node that refines another runs that one again too."""
    *before, node = chain
    for attempts_left in range(node.retry, -1, -1):
        value = await _refined(run, before, scope) if before else None
        seen = scope | {each.id: value for each in before}
        run.node = node.id
        try:
            if node.when and not evaluate(node.when, seen):
                run.note("skipped", node.when)
                return value
            output = await _repeated(run, node, seen)
        except Failure as failure:
            fatal = isinstance(failure, FatalFailure)
            if attempts_left and not fatal:
                run.note("retried", str(failure))
                continue
            run.note("failed" if fatal or node.on_error == "fail" else _HANDLED[node.on_error], str(failure))
            if fatal or node.on_error == "fail":
                raise
            return node.fallback if node.on_error == "fallback" else value
        if output != [] or not attempts_left or node.kind not in ("retrieve", "filter", "guard"):
            break
        run.note("retried", "no passages")
    run.note("done", as_text(output))
    return output


_HANDLED = {"skip": "skipped", "fallback": "fell_back"}


async def _repeated(run: Run, node: Node, scope: Scope) -> Any:
    if not node.for_each:
        return await _looped(run, node, scope)
    items = evaluate(node.for_each, scope) or []
    if not isinstance(items, list | tuple | range) or len(items) > MAX_ITEMS:
        raise Failure("template", f"for_each should give a list of at most {MAX_ITEMS} items")
    return [await _looped(run, node, scope | {"item": item}) for item in items]


async def _looped(run: Run, node: Node, scope: Scope) -> Any:
    if not node.loop:
        return await KINDS[node.kind](run, node, scope)
    output = None
    for _ in range(node.loop.max):
        output = await KINDS[node.kind](run, node, scope | {"previous": output})
        if evaluate(node.loop.until, scope | {node.id: output}):
            return output
    raise Failure("loop", f'"{node.loop.until}" was still false after {node.loop.max} passes')
