"""What is wrong with a workflow, as far as can be told without running it."""

import graphlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.core.failures import Failure
from metaevo.evolution.calls.budget import Budget
from metaevo.evolution.workflow.audit_rules import Rule
from metaevo.evolution.workflow.params import GATEWAY_MODEL
from metaevo.evolution.workflow.schema import CODE, Node, Workflow
from metaevo.evolution.workflow.templates import bare, evaluate, placeholders
from metaevo.usercode import source_files
from metaevo.usercode.modules import missing_symbol_problem

STUB = "METAEVO-STUB"
"""Marks code that a person has yet to write."""
_SEVERITIES = ("HARD", "RISK", "ADVICE")


class Violation(Record):
    rule_id: str
    severity: str
    nodes: list[str]
    message: str
    fix: str


@dataclass(frozen=True)
class AuditContext:
    """What a workflow can count on."""

    folders: Sequence[Path]
    models: Collection[str] | None
    """None when one model stands in for all."""
    has_passages: Callable[[], bool]
    rules: dict[str, Rule]
    code: dict[tuple[str, str | None], list[Path]] = field(default_factory=dict)
    """The files behind each `call`, found once."""


def audit(workflow: Workflow, around: AuditContext) -> list[Violation]:
    """One violation for each broken rule, the gravest first."""
    found = []
    for name, rule in around.rules.items():
        if rule.severity == "OFF":
            continue
        hits = list(_declared(name, rule, workflow) if rule.when else _CHECKS[name](workflow, around))
        if hits:
            message = "; ".join(dict.fromkeys(f'node "{node}": {text}' if node else text for node, text in hits))
            nodes = list(dict.fromkeys(node for node, _ in hits if node))
            found.append(Violation(rule_id=name, severity=rule.severity, nodes=nodes, message=message, fix=rule.fix))
    return sorted(found, key=lambda violation: _SEVERITIES.index(violation.severity))


Hits = Iterator[tuple[str, str]]


def _declared(name: str, rule: Rule, workflow: Workflow) -> Hits:
    whole = workflow.model_dump()
    for node in whole["nodes"]:
        node["params"] = defaultdict(lambda: None, node["params"])
        try:
            if evaluate(rule.when or "", {"node": node, "workflow": whole}):
                yield node["id"], rule.message or f"breaks the rule {name}"
        except Failure as failure:
            raise BadInput(f'ruleset.yaml: the rule "{name}" cannot be judged: {failure.detail}.') from None


def _templates(node: Node) -> Iterator[tuple[str, set[str]]]:
    """Each template of a node, and the names it may read besides those that all may."""
    each = {"item"} if node.for_each else set()
    inside = each | ({"previous"} if node.loop else set())
    for word in (node.run or [])[1:]:
        yield word, inside | set(node.params)
    if node.kind not in CODE:
        for name in ("prompt", "system", "query"):
            yield getattr(node.settings, name, ""), inside
    conditions = [(node.when, set()), (node.for_each, set()), (node.loop and node.loop.until, each | {node.id})]
    conditions.append((None if node.kind in CODE else node.params.get("where"), {"item"}))
    yield from ((f"{{{{ {bare(text)} }}}}", names) for text, names in conditions if text)


def _reads(text: str) -> set[str]:
    try:
        return placeholders(text) if "{" in text else set()
    except ValueError:
        return set()


def _cycle(workflow: Workflow, around: AuditContext) -> Hits:
    try:
        _ = workflow.chains
    except graphlib.CycleError as error:
        yield "", f"the nodes wait for one another: {' → '.join(error.args[1])}"


def _bad_template(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        for text, _ in _templates(node):
            try:
                _ = placeholders(text) if "{" in text else set()
            except ValueError as error:
                yield node.id, str(error)


def _unknown_placeholder(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        known = {"input", "history", "memory", *(each.id for each in workflow.upstream(node))}
        for text, more in _templates(node):
            for name in sorted(_reads(text) - known - more):
                yield node.id, f'"{name}" is not known there.{did_you_mean(name, sorted(known | more))}'.rstrip(".")


def _unknown_model(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        key = GATEWAY_MODEL if node.kind in CODE else "model"
        space = node.tune.get(key)
        for name in [node.params.get(key), *(space if isinstance(space, list) else [])]:
            if name and around.models is not None and ":" not in name and name not in around.models:
                yield node.id, f'there is no model "{name}".{did_you_mean(name, around.models)}'.rstrip(".")


def _unknown_tool(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        for name in node.settings.tools if node.kind == "agent" else []:
            if name not in (*workflow.tools, "search"):
                yield node.id, f'there is no tool "{name}"'


def _nothing_to_search(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        if node.kind == "retrieve" and not around.has_passages():
            yield node.id, "there are no passages"


def _missing_input(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        if node.kind in ("filter", "verify", "vote") and not node.inputs:
            yield node.id, "it has nothing to work on"


def _code(workflow: Workflow, around: AuditContext) -> Iterator[tuple[str, str, str | None, list[Path]]]:
    """Each `call` of a node or a tool: whose it is, the symbol, its venv and its files."""
    calls = [(node.id, node.call, node.venv) for node in workflow.nodes]
    for name, call, venv in [*calls, *(("tools", tool.call, None) for tool in workflow.tools.values())]:
        if call:
            if (call, venv) not in around.code:
                around.code[call, venv] = source_files.files_of_symbol(call, venv, around.folders)
            yield name, call, venv, around.code[call, venv]


def _missing_code(workflow: Workflow, around: AuditContext) -> Hits:
    for name, call, venv, files in _code(workflow, around):
        if not files and not venv:
            yield name, f"the module of {call} is not there"
        elif lack := missing_symbol_problem(call, around.folders):
            yield name, lack


def _unfilled_stub(workflow: Workflow, around: AuditContext) -> Hits:
    for *_, files in _code(workflow, around):
        for path in files:
            lines = [str(n) for n, line in enumerate(path.read_bytes().splitlines(), 1) if STUB.encode() in line]
            if lines:
                yield "", f"{path.name} is marked {STUB} on line {', '.join(lines)}"


def _dead_node(workflow: Workflow, around: AuditContext) -> Hits:
    ends = [node for node in workflow.nodes if (node.refines or node.id) in (workflow.answer, *workflow.accumulate)]
    used = {node.id for end in ends for node in [end, *workflow.upstream(end)]}
    yield from ((node.id, "nothing uses its output") for node in workflow.nodes if node.id not in used)


def _no_budget(workflow: Workflow, around: AuditContext) -> Hits:
    if workflow.budget == Budget() and any(node.kind in ("llm", "agent", *CODE) for node in workflow.nodes):
        yield "", "nothing limits what a case may use"


def _unguarded_tool(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        acts = node.kind in ("command", "http") or node.kind == "agent" and set(node.settings.tools) - {"search"}
        before = workflow.upstream(node)
        guarded = {each.id for guard in before if guard.kind == "guard" for each in workflow.upstream(guard)}
        for source in before if acts else []:
            if source.kind in ("retrieve", "http") and source.id not in guarded:
                yield source.id, f'its text reaches "{node.id}", which can act, unguarded'
        if acts and node.kind == "agent" and not node.settings.guard:
            yield node.id, "it reads tool results unguarded, and can act on them"


def _unused_need(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        if node.kind in ("llm", "agent"):
            read = {name for text, _ in _templates(node) for name in _reads(text)}
            yield from ((node.id, f'the prompt never shows "{name}"') for name in node.needs if name not in read)


def _input_unused(workflow: Workflow, around: AuditContext) -> Hits:
    for node in workflow.nodes:
        if node.kind in ("llm", "agent") and not any(_reads(text) for text, _ in _templates(node)):
            yield node.id, "the prompt is the same for every case"


def _nothing_to_tune(workflow: Workflow, around: AuditContext) -> Hits:
    if not any(node.tune for node in workflow.nodes):
        yield "", "no parameter may change"


_CHECKS: dict[str, Callable[[Workflow, AuditContext], Hits]] = {
    "cycle": _cycle,
    "bad-template": _bad_template,
    "unknown-placeholder": _unknown_placeholder,
    "unknown-model": _unknown_model,
    "unknown-tool": _unknown_tool,
    "nothing-to-search": _nothing_to_search,
    "missing-input": _missing_input,
    "missing-code": _missing_code,
    "unfilled-stub": _unfilled_stub,
    "dead-node": _dead_node,
    "no-budget": _no_budget,
    "unguarded-tool": _unguarded_tool,
    "unused-need": _unused_need,
    "input-unused": _input_unused,
    "nothing-to-tune": _nothing_to_tune,
}
