"""The paired verdict on two workflows."""

from metaevo.flows.runs import recorded
from metaevo.flows.windtunnel import as_sub_flow
from metaevo.home import Program
from metaevo.reports.windtunnel import compare_view
from metaevo.tasks.artifacts import publish
from metaevo.windtunnel.compare import Comparison, compare
from metaevo.windtunnel.options import CompareOptions


@recorded("compare", "compare {options.suite}")
def compare_flow(program: str, options: CompareOptions) -> Comparison:
    """Give the paired verdict on two workflow files."""
    result = compare(Program(program), options, as_sub_flow)
    publish(f"compare {result.suite}", compare_view(result))
    return result
