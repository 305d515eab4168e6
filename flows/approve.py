"""Accept a draft."""

from metaevo.orchestration.flow_runs import FailedWithResult, metaevo_flow
from metaevo.program import Program
from metaevo.reports.factory import approve_view
from metaevo.research.synthesis.approval import ApproveOptions, ApproveResult, approve
from metaevo.tasks.artifacts import publish
from metaevo.tasks.events import announce


@metaevo_flow("approve", "approve cube {options.cube}")
def approve_flow(program: str, options: ApproveOptions) -> ApproveResult:
    """Accept a draft that passes its checks. Its tasks enter the backlog."""
    result = approve(Program(program), options)
    publish("approve", approve_view(result))
    if not result.approved:
        raise FailedWithResult("Not approved: the draft fails a check, which this run's artifact names.", result)
    announce("draft.approved", f"cube {result.draft.cube}")
    return result
