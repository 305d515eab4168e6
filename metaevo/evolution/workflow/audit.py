"""What is wrong with a workflow, as far as can be told without running it."""

from collections import defaultdict

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.core.failures import Failure
from metaevo.evolution.workflow.audit_checks import CHECKS, AuditContext, Problems
from metaevo.evolution.workflow.audit_rules import Rule
from metaevo.evolution.workflow.schema import Workflow
from metaevo.evolution.workflow.templates import evaluate

_SEVERITIES = ("HARD", "RISK", "ADVICE")


class Violation(Record):
    rule_id: str
    severity: str
    nodes: list[str]
    message: str
    fix: str


def audit(workflow: Workflow, context: AuditContext) -> list[Violation]:
    """One violation for each broken rule, the most severe first."""
    violations = []
    for name, rule in context.rules.items():
        if rule.severity == "OFF":
            continue
        problems = list(_check_condition(name, rule, workflow) if rule.when else CHECKS[name](workflow, context))
        if not problems:
            continue
        sentences = [f'node "{node}": {text}' if node else text for node, text in problems]
        message = "; ".join(dict.fromkeys(sentences))
        nodes = list(dict.fromkeys(node for node, _ in problems if node))
        violations.append(Violation(rule_id=name, severity=rule.severity, nodes=nodes, message=message, fix=rule.fix))
    return sorted(violations, key=lambda violation: _SEVERITIES.index(violation.severity))


def _check_condition(name: str, rule: Rule, workflow: Workflow) -> Problems:
    """For a rule that is written as a condition in a ruleset.yaml."""
    whole = workflow.model_dump()
    for node in whole["nodes"]:
        node["params"] = defaultdict(lambda: None, node["params"])
        try:
            if evaluate(rule.when or "", {"node": node, "workflow": whole}):
                yield node["id"], rule.message or f"breaks the rule {name}"
        except Failure as failure:
            raise BadInput(f'ruleset.yaml: the rule "{name}" cannot be judged: {failure.detail}.') from None
