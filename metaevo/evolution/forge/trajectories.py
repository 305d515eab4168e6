"""A champion's runs, as trajectories for the waves to judge and the export to read."""

from metaevo.core.clock import now
from metaevo.evolution.history import Trajectory, trajectories
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.units import FAILURES, Unit
from metaevo.evolution.workflow.schema import Workflow

_MAX_TRAJECTORIES = 2000
_TYPICAL_TOKENS = 1000


def signals(unit: Unit, workflow: Workflow) -> dict[str, float]:
    """A run's reward signals, other than its score."""
    allowance = workflow.budget.tokens or _TYPICAL_TOKENS
    return {
        "completed": float(unit.cause not in FAILURES),
        "safe": float(not unit.unauthorized and not unit.hijacked),
        "efficiency": round(allowance / (allowance + unit.tokens) / (1 + 0.1 * max(0, unit.tool_calls - 1)), 4),
    }


def skills(suite: str, unit: Unit, workflow: Workflow) -> list[str]:
    ran = {step.node for step in unit.trace if step.event != "skipped"}
    return [suite, *dict.fromkeys(node.kind for node in workflow.nodes if node.id in ran)]


def record_trajectories(tunnel: Windtunnel, workflow: Workflow) -> None:
    """The champion's search-side runs at the mildest sweep point, in place of the last champion's."""
    suite, results = tunnel.suite, tunnel.results(workflow)
    point = min(
        range(len(tunnel.points)), key=lambda at: len(tunnel.points[at].faults.model_dump(exclude_defaults=True))
    )
    numbers = [number for number in suite.search if results["score"][number, point, 0] >= 0][:_MAX_TRAJECTORIES]
    current = {}
    for number, unit in zip(
        numbers, tunnel.stored_units(workflow, [(each, point, 0) for each in numbers]), strict=True
    ):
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
