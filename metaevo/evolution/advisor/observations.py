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
    if run_ids is None and (evidence := latest_runs(suite.program).get(suite.name)):
        with Windtunnel(suite.program, evidence.spec.options.model_copy(update={"suite": str(suite.folder)})) as tunnel:
            workflow = Workflow.model_validate(evidence.spec.workflow)
            if tunnel.load_stored(workflow, suite.search).units:
                return Observed("search case", len(suite.search), clusters(tunnel, workflow, suite.search, _EXAMPLES))
    if run_ids in (None, "all"):
        runs = sorted(
            (run for run in real_runs(suite.program).all() if run.suite == suite.name), key=lambda r: r.created
        )
        runs = [run for run in runs if run_ids or run.workflow_id == runs[-1].workflow_id]
    else:
        named = (inspect_run(suite.program, name.strip()) for name in str(run_ids).split(",") if name.strip())
        runs = list({run.id: run for run in named}.values())
    if foreign := [run for run in runs if run.suite != suite.name]:
        raise BadInput(f"the run {foreign[0].id} belongs to the suite {foreign[0].suite}.")
    return Observed("run", len(runs), _clustered(runs, suite.file.pass_mark), runs)


def _clustered(runs: Sequence[RealRun], pass_mark: float) -> list[Cluster]:
    """A crash in one node and a crash in another are two patterns."""
    found = defaultdict(list)
    for run in runs:
        for cause, node in dict.fromkeys(_troubles(run, pass_mark)):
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


def _troubles(run: RealRun, pass_mark: float) -> Iterator[tuple[str, str]]:
    for step in run.unit.trace:
        if step.event in ("failed", "skipped", "fell_back") and (cause := step.text.partition(":")[0]) in FAILURES:
            yield cause, step.node
    if run.correction and run.status != "failed" and run.unit.score < pass_mark:
        yield "wrong_answer", ""
