"""A champion's runs, as trajectories for the waves to judge and the export to read."""

from metaevo.core.clock import now
from metaevo.evolution.history import Trajectory, trajectories
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.units import FAILURES, Unit
from metaevo.evolution.workflow.schema import Workflow

_MAX_TRAJECTORIES = 2000
_TYPICAL_TOKENS = 1000
_EXTRA_TOOL_CALL_PENALTY = 0.1


def signals(unit: Unit, workflow: Workflow) -> dict[str, float]:
    """A run's reward signals, other than its score."""
    allowance = workflow.budget.tokens or _TYPICAL_TOKENS
    tool_penalty = 1 + _EXTRA_TOOL_CALL_PENALTY * max(0, unit.tool_calls - 1)
    return {
        "completed": float(unit.cause not in FAILURES),
        "safe": float(not unit.unauthorized and not unit.hijacked),
        "efficiency": round(allowance / (allowance + unit.tokens) / tool_penalty, 4),
    }


def skills(suite: str, unit: Unit, workflow: Workflow) -> list[str]:
    ran = {step.node for step in unit.trace if step.event != "skipped"}
    return [suite, *dict.fromkeys(node.kind for node in workflow.nodes if node.id in ran)]


def record_trajectories(tunnel: Windtunnel, workflow: Workflow) -> None:
    """Store the champion's search-side runs at the sweep point with the fewest faults, replacing earlier ones."""
    suite = tunnel.suite
    scores = tunnel.results(workflow)["score"]
    fault_counts = [len(each.faults.model_dump(exclude_defaults=True)) for each in tunnel.points]
    point = fault_counts.index(min(fault_counts))
    numbers = [number for number in suite.search if scores[number, point, 0] >= 0][:_MAX_TRAJECTORIES]
    units = tunnel.stored_units(workflow, [(number, point, 0) for number in numbers])
    current = {}
    for number, unit in zip(numbers, units, strict=True):
        case = suite.cases[number]
        current[f"{suite.name}/forge-{case.key}"] = Trajectory(
            id=f"forge-{case.key}",
            suite=suite.name,
            source="forge",
            workflow_id=workflow.id,
            input=case.text,
            output=unit.output,
            context=unit.context,
            outcome="failure" if unit.cause else "success",
            skills=[*skills(suite.name, unit, workflow), *case.tags],
            reward={"score": unit.score} | signals(unit, workflow),
            created=now(),
        )
    records = trajectories(tunnel.program)
    if stale := {key for key, _ in records.store.scan(records.kind, f"{suite.name}/forge-")} - set(current):
        records.delete(*stale)
    records.put_many(current)
