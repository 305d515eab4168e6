"""`replay`: run a bundle's failing units again, under the same faults."""

from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.evolution.stats.results import Results
from metaevo.evolution.windtunnel.evaluate import load_runnable
from metaevo.evolution.windtunnel.gates import failing_units
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.options import ReplayOptions
from metaevo.evolution.windtunnel.report import FailingUnit
from metaevo.evolution.windtunnel.session_files import BundleContext, BundleTasks
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.yaml_reading import read_yaml
from metaevo.program import Program


class Replay(Record):
    suite: str
    replayed: int
    fixed: int
    still_failing: list[FailingUnit]
    gone: list[str]
    """Cases of the bundle that the suite no longer has."""


def replay(program: Program, options: ReplayOptions) -> Replay:
    folders = [Path(options.bundle), program.root / options.bundle]
    folder = next((each for each in folders if (each / "context.json").is_file()), None)
    if folder is None:
        raise BadInput("not a bundle: it has no context.json. See .metaevo/sessions/*/failure_bundles/.", folders[0])
    context = read_yaml(folder / "context.json", BundleContext)
    tasks = read_yaml(folder / "failing_tasks.json", BundleTasks).tasks
    given = options.model_dump(exclude={"bundle", "workflow"}, exclude_defaults=True)
    with Windtunnel(program, context.spec.options.model_copy(update=given | {"mode": "full"})) as tunnel:
        tunnel.points = context.spec.points
        workflow = Workflow.model_validate(context.spec.workflow)
        if options.workflow:
            workflow = load_runnable(tunnel, options.workflow)
        numbers = {case.id: number for number, case in enumerate(tunnel.suite.cases)}
        points = [point.key for point in tunnel.points]
        known = [task for task in tasks if task.case in numbers]
        indexes = [(numbers[task.case], points.index(task.point.key), task.replication) for task in known]
        tunnel.admit([workflow], len(indexes) / (len(numbers) * len(points) * tunnel.replications))
        units = tunnel.extra_units(workflow, indexes, "replay")
    failing = failing_units(Results.from_rows([unit.row(()) for unit in units]), context.failed_gates).ravel()
    still_failing = [
        task.model_copy(update={"unit": unit}) for task, unit, fails in zip(known, units, failing, strict=True) if fails
    ]
    gone = sorted({task.case for task in tasks} - set(numbers))
    return Replay(
        suite=tunnel.suite.name,
        replayed=len(known),
        fixed=len(known) - len(still_failing),
        still_failing=still_failing,
        gone=gone,
    )
