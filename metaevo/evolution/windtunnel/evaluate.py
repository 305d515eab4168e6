"""`windtunnel`: one workflow on every case, with its report and gates."""

import logging
from pathlib import Path
from xml.etree import ElementTree

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.evolution.suites.folders import session_folder, session_name
from metaevo.evolution.windtunnel import gates, session_files
from metaevo.evolution.windtunnel.executor import Dispatch, in_threads
from metaevo.evolution.windtunnel.gate_result import failed_hard
from metaevo.evolution.windtunnel.measure import Windtunnel
from metaevo.evolution.windtunnel.options import WindtunnelOptions
from metaevo.evolution.windtunnel.report import WindTunnelReport
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.text import write_text
from metaevo.formats.yaml_reading import read_yaml
from metaevo.program import Program

log = logging.getLogger(__name__)


class Baseline(Record):
    """The best run so far that passed every HARD gate. Later runs are paired with its stored units."""

    unit_prefix: str


def load_runnable(tunnel: Windtunnel, file: str | None) -> Workflow:
    """The workflow in `file`, looked for here and then beside the suite; by default the suite's own."""
    suite = tunnel.suite
    path = suite.workflow_path if file is None else Path(file)
    if not path.exists() and (suite.folder / path).exists():
        path = suite.folder / path
    workflow = read_yaml(path, Workflow)
    suite.require_runnable(workflow, tunnel.options.harness_call_llm, path)
    return workflow


def windtunnel(program: Program, options: WindtunnelOptions, dispatch: Dispatch = in_threads) -> WindTunnelReport:
    with Windtunnel(program, options, dispatch) as tunnel:
        suite = tunnel.suite
        workflow = load_runnable(tunnel, options.workflow)
        session = session_name(options.session, suite.name)
        rules = suite.rules
        baselines = program.records("baselines", Baseline)
        prefix = tunnel.key_prefix(workflow)
        key = f"{suite.name}/{digest(tunnel.conditions_id, sorted(point.key for point in tunnel.points))}"
        stored = None if options.rebase else baselines.get(key)
        tunnel.admit([workflow])
        baseline = tunnel.stored_results(stored.unit_prefix) if stored and stored.unit_prefix != prefix else None
        [results] = tunnel.measure([workflow], tunnel.all_cases, f"windtunnel {suite.name}")
        if tunnel.units_cached and any(node.traits.remote for node in workflow.nodes):
            log.warning("Cached results say nothing of the endpoint as it is now. --mode full calls it again")
        gate_results = gates.judge(rules, results, baseline)
        evidence = session_files.write_run_files(tunnel, options, workflow, workflow.id[:8], gate_results)
    report = evidence.report
    session_files.latest_runs(program).put(suite.name, evidence)
    behind_baseline = baseline is not None and results.gain_over(baseline).sum() < 0
    if options.rebase or (report.passed and not behind_baseline):
        baselines.put(key, Baseline(unit_prefix=prefix))
        session_files.write_baseline(session_folder(program, session), report)
    if options.junit:
        write_text(Path(options.junit), junit(report))
    return report


def junit(report: WindTunnelReport) -> str:
    """A test case for each gate. Only a HARD gate is a failure."""
    failed = failed_hard(report.gates)
    suite = ElementTree.Element("testsuite", name=report.suite, tests=str(len(report.gates)), failures=str(len(failed)))
    for gate in report.gates:
        case = ElementTree.SubElement(suite, "testcase", classname=report.suite, name=gate.id)
        if gate in failed:
            ElementTree.SubElement(case, "failure", message=gate.evidence)
        else:
            ElementTree.SubElement(case, "system-out").text = f"{gate.severity}: {gate.evidence}"
    ElementTree.indent(suite)
    return ElementTree.tostring(suite, encoding="unicode", xml_declaration=True) + "\n"
