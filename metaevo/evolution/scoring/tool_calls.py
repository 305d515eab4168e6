"""`tool_calls`: the share of `expected_tools` that were called, in order. With none expected, none may be called."""

from metaevo.core.wording import clip
from metaevo.evolution.case import Case
from metaevo.evolution.scoring.base import Answer, Score, Scorer
from metaevo.evolution.workflow.run import Run


class ToolCallsScorer(Scorer):
    async def score(self, answer: Answer, case: Case, run: Run) -> Score:
        called, expected = [call.name for call in run.tools.requested], case.expected_tools
        reason = f"it called {clip(', '.join(called)) or 'no tool'}; expected: {', '.join(expected) or 'none'}"
        if not expected:
            return Score(float(not called), reason)
        matched = 0
        for name in called:
            if matched < len(expected) and name == expected[matched]:
                matched += 1
        return Score(matched / len(expected), reason)
