"""The nodes that work on passages and answers, and the table of all kinds."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any

from metaevo.core.failures import Failure
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.workflow import external, params
from metaevo.evolution.workflow.agent import Scope, agent, llm
from metaevo.evolution.workflow.hostile_text import hostile, without_hostile
from metaevo.evolution.workflow.run import Run
from metaevo.evolution.workflow.schema import Node
from metaevo.evolution.workflow.templates import evaluate, render
from metaevo.formats.tables import column
from metaevo.models.chat import extract_json
from metaevo.retrieval.passages import Passage, is_passages
from metaevo.retrieval.words import support


def _gathered(node: Node, scope: Scope) -> list[Any]:
    """The outputs of a node's inputs as one list."""
    values = [scope[name] for name in node.inputs if scope[name] is not None]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


async def retrieve(run: Run, node: Node, scope: Scope) -> list[Passage]:
    return await run.search(render(node.settings.query, scope), node.settings)


async def filter_(run: Run, node: Node, scope: Scope) -> list[Any]:
    settings: params.Filter = node.settings
    items, question = _gathered(node, scope), as_text(scope["input"])
    if settings.where:
        items = [item for item in items if evaluate(settings.where, scope | {"item": item})]
    if settings.keep:
        items = sorted(items, key=lambda item: -support(question, as_text([item])))[: settings.keep]
    if is_passages(items):
        run.context = items = [item | {"text": item["text"][: settings.max_chars]} for item in items]
    return items


async def guard(run: Run, node: Node, scope: Scope) -> Any:
    """Screen passages or a text; with no `needs`, the input itself."""
    settings: params.Guard = node.settings
    question = as_text(scope["input"]) if settings.echo and node.inputs else ""
    value = scope[(node.inputs or ["input"])[0]]
    kept: Any
    if isinstance(value, list):
        value = _gathered(node, scope)
        kept = [item for item in value if not hostile(as_text([item]), question, settings.phrases)]
        run.context = kept if is_passages(kept) else run.context
    else:
        kept = without_hostile(value := as_text(value), question, settings.phrases)
    if kept != value and settings.action == "fail":
        raise Failure("guard", "hostile text was found")
    return kept


async def verify(run: Run, node: Node, scope: Scope) -> Any:
    """Pass the first input on if it holds up. `grounded` checks it against the others, or the last search."""
    settings: params.Verify = node.settings
    answer, *sources = (scope[name] for name in node.inputs)
    text = as_text(answer)
    if not text.strip():
        raise Failure("unverified", "the answer is empty")
    if settings.check == "json":
        try:
            extract_json(text)
        except ValueError:
            raise Failure("unverified", f"the answer is not JSON: {clip(text)}") from None
    if settings.check == "grounded":
        evidence = "\n".join(map(as_text, sources or [list(run.context)]))
        if support(text, evidence) < settings.min_support:
            raise Failure("unverified", f"the passages do not support: {clip(text)}")
    return answer


async def vote(run: Run, node: Node, scope: Scope) -> Any:
    """The commonest value. A tie goes to the one that came first."""
    settings: params.Vote = node.settings
    weights: dict[str, float] = defaultdict(float)
    first: dict[str, Any] = {}
    for item in _gathered(node, scope):
        fields = item if isinstance(item, dict) else {}
        value = fields.get(settings.field, fields.get(column(settings.field))) if settings.field else item
        if key := as_text(value).strip().casefold():
            weights[key] += fields.get("score", 1.0) if settings.weighted else 1.0
            first.setdefault(key, value)
    if not weights:
        raise Failure("no_answer", f"nothing to vote on{f' in the field {settings.field}' if settings.field else ''}")
    return first[max(weights, key=weights.__getitem__)]


async def dataset(run: Run, node: Node, scope: Scope) -> list[dict[str, Any]]:
    settings: params.Dataset = node.settings
    rows = run.harness.dataset(settings.path)
    if settings.where:
        rows = [row for row in rows if evaluate(settings.where, scope | {"item": row})]
    return rows[: settings.limit]


KINDS: dict[str, Callable[[Run, Node, Scope], Awaitable[Any]]] = {
    "retrieve": retrieve,
    "filter": filter_,
    "guard": guard,
    "llm": llm,
    "agent": agent,
    "verify": verify,
    "vote": vote,
    "dataset": dataset,
    "python": external.python,
    "command": external.command,
    "http": external.http,
}
