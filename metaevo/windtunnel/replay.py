"""`replay`: run a bundle's failing units again, under the same faults."""

from pathlib import Path

from metaevo.files.errors import BadInput
from metaevo.files.schema import Record
from metaevo.files.yamls import read_yaml
from metaevo.home import Program
from metaevo.windtunnel.evaluate import runnable
from metaevo.windtunnel.gates import failing_units
from metaevo.windtunnel.options import ReplayOptions
from metaevo.windtunnel.report import Failing
from metaevo.windtunnel.results import Results
from metaevo.windtunnel.session_files import Context, Tasks
from metaevo.windtunnel.tunnel import Tunnel
from metaevo.workflow.schema import Workflow


class Replay(Record):
    suite: str
    replayed: int
    fixed: int
    still_failing: list[Failing]
    gone: list[str]
    """Cases of the bundle that the suite no longer has."""


def replay(program: Program, options: ReplayOptions) -> Replay:
    folders = [Path(options.bundle), program.root / options.bundle]
    folder = next((each for each in folders if (each / "context.json").is_file()), None)
    if folder is None:
        raise BadInput("not a bundle: it has no context.json. See .metaevo/sessions/*/failure_bundles/.", folders[0])
    context, tasks = read_yaml(folder / "context.json", Context), read_yaml(folder / "failing_tasks.json", Tasks).tasks
    given = options.model_dump(exclude={"bundle", "workflow"}, exclude_defaults=True)
    with Tunnel(program, context.spec.options.model_copy(update=given | {"mode": "full"})) as tunnel:
        tunnel.rig.points[:] = context.spec.points
        workflow = Workflow.model_validate(context.spec.workflow)
        workflow = runnable(tunnel, options.workflow) if options.workflow else workflow
        numbers = {case.id: number for number, case in enumerate(tunnel.suite.cases)}
        points = [point.key for point in tunnel.points]
        known = [task for task in tasks if task.case in numbers]
        places = [(numbers[task.case], points.index(task.point.key), task.replication) for task in known]
        tunnel.admit([workflow], len(places) / (len(numbers) * len(points) * tunnel.rig.replications))
        units = tunnel.again(workflow, places, "replay")
    bad = failing_units(Results.of(units), context.failed_gates).ravel()
    still = [
        task.model_copy(update={"unit": unit}) for task, unit, fails in zip(known, units, bad, strict=True) if fails
    ]
    gone = sorted({task.case for task in tasks} - set(numbers))
    return Replay(
        suite=tunnel.suite.name, replayed=len(known), fixed=len(known) - len(still), still_failing=still, gone=gone
    )
