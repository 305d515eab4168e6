"""What went wrong in some runs, counted by cause."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from metaevo.core.errors import BadInput
from metaevo.evolution.advisor.real_runs import RealRun, inspect_run, real_runs
from metaevo.evolution.suites.suite import Suite
from metaevo.evolution.suites.sweeps import SweepPoint
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.report import Cluster, FailingUnit, clusters
from metaevo.evolution.windtunnel.session_files import latest_runs
from metaevo.evolution.windtunnel.units import FAILURES
from metaevo.evolution.workflow.schema import Workflow

_EXAMPLES = 12


@dataclass
class Observed:
    noun: str
    """What was counted: runs, or search cases."""
    total: int
    clusters: list[Cluster]
    runs: Sequence[RealRun] = ()


def observe(suite: Suite, run_ids: str | None) -> Observed:
    """The runs that are named; else the latest windtunnel's search side; else the real runs of the latest workflow."""
    if run_ids is None:
        observed = _observe_last_windtunnel(suite)
        if observed is not None:
            return observed
    runs = _select_runs(suite, run_ids)
    if foreign := [run for run in runs if run.suite != suite.name]:
        raise BadInput(f"the run {foreign[0].id} belongs to the suite {foreign[0].suite}.")
    return Observed("run", len(runs), _cluster_failures(runs, suite.file.pass_mark), runs)


def _observe_last_windtunnel(suite: Suite) -> Observed | None:
    last_run = latest_runs(suite.program).get(suite.name)
    if last_run is None:
        return None
    with Windtunnel(suite.program, last_run.spec.options.model_copy(update={"suite": str(suite.folder)})) as tunnel:
        workflow = Workflow.model_validate(last_run.spec.workflow)
        if not tunnel.load_stored(workflow, suite.search).units:
            return None
        return Observed("search case", len(suite.search), clusters(tunnel, workflow, suite.search, _EXAMPLES))


def _select_runs(suite: Suite, run_ids: str | None) -> list[RealRun]:
    if run_ids is not None and run_ids != "all":
        named = (inspect_run(suite.program, name.strip()) for name in run_ids.split(",") if name.strip())
        return list({run.id: run for run in named}.values())
    runs = [run for run in real_runs(suite.program).all() if run.suite == suite.name]
    runs.sort(key=lambda run: run.created)
    if run_ids == "all":
        return runs
    return [run for run in runs if run.workflow_id == runs[-1].workflow_id]


def _cluster_failures(runs: Sequence[RealRun], pass_mark: float) -> list[Cluster]:
    """Group the failures by cause and node, the commonest first."""
    found = defaultdict(list)
    for run in runs:
        for cause, node in dict.fromkeys(_failures(run, pass_mark)):
            unit = run.unit.model_copy(update={"cause": cause, "node": node})
            expected = [run.correction] if run.correction else []
            found[cause, node].append(
                FailingUnit(
                    case=run.id, input=run.text, expected=expected, point=SweepPoint(), replication=0, unit=unit
                )
            )
    counted = [
        Cluster(cause=cause, units=len(each), cases=len(each), examples=each[-_EXAMPLES:])
        for (cause, _), each in found.items()
    ]
    return sorted(counted, key=lambda cluster: -cluster.cases)


def _failures(run: RealRun, pass_mark: float) -> Iterator[tuple[str, str]]:
    """The cause and the node of each failure in the run."""
    for step in run.unit.trace:
        cause = step.text.partition(":")[0]
        if step.event in ("failed", "skipped", "fell_back") and cause in FAILURES:
            yield cause, step.node
    if run.correction and run.status != "failed" and run.unit.score < pass_mark:
        yield "wrong_answer", ""
