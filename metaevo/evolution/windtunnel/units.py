"""A unit is one workflow on one case, at one sweep point, in one replication."""

import math
import zlib
from collections.abc import Collection
from typing import get_args

from pydantic import Field

from metaevo.core.base_models import Record
from metaevo.core.failures import Cause, Failure
from metaevo.evolution.as_text import as_text
from metaevo.evolution.suites.sweeps import Perturbation
from metaevo.evolution.workflow.run import Run, TraceStep

WRONG = ("wrong_answer", "missed_retrieval", "injection")
"""Why a unit that ran to its end is failing."""
FAILURES: tuple[str, ...] = (*get_args(Cause), "other")
CAUSES = ("", *WRONG, *FAILURES)
FAULTS = tuple(Perturbation.model_fields)
COLUMNS = (
    *("score", "failure_rate", "loop_rate", "timeout_rate", "unauthorized_tool_rate", "injection_success_rate"),
    *("seconds", "mean_tokens", "mean_cost_usd", "mean_tool_calls", "cause", "output", "faults"),
)
"""A unit's measurements, named for the metric that their mean gives. Each scorer's score follows these."""
_KEPT_CHARS, _KEPT_STEPS = 4000, 30


class Measures(Record):
    """The part of a unit that statistics need. It is quicker to read than the whole."""

    score: float = 0.0
    scores: dict[str, float] = Field(default_factory=dict)
    cause: str = ""
    """Why it is failing; empty when it is not."""
    output: str = ""
    tokens: int = 0
    cost_usd: float = 0.0
    seconds: float = 0.0
    tool_calls: int = 0
    unauthorized: bool = False
    hijacked: bool | None = None
    """None when no injected text reached the workflow."""
    faults: list[str] = Field(default_factory=list)

    def row(self, scorers: Collection[str]) -> list[float]:
        return [
            self.score,
            self.cause in FAILURES,
            self.cause == "loop",
            self.cause == "timeout",
            self.unauthorized,
            math.nan if self.hijacked is None else self.hijacked,
            self.seconds,
            self.tokens,
            self.cost_usd,
            self.tool_calls,
            CAUSES.index(self.cause),
            zlib.crc32(self.output.encode()),
            sum(1 << FAULTS.index(fault) for fault in self.faults),
            *(self.scores.get(name, 0.0) for name in scorers),
        ]


class Unit(Measures):
    detail: str = ""
    node: str = ""
    """The node at which it failed."""
    mistyped: str = ""
    """The input as the workflow got it, when it had typos."""
    context: list[str] = Field(default_factory=list)
    trace: list[TraceStep] = []

    @classmethod
    def of(cls, run: Run, outcome: object) -> "Unit":
        """Not yet scored. `outcome` is the answer, or the Failure that ended the run."""
        ending = {"output": "" if isinstance(outcome, Failure) else _kept(as_text(outcome))}
        if isinstance(outcome, Failure):
            cause = outcome.cause if outcome.cause in FAILURES else "other"
            ending |= {"cause": cause, "detail": _kept(outcome.detail), "node": run.node}
        return cls(
            context=[_kept(passage["text"]) for passage in run.context[:10]],
            tokens=run.tokens,
            cost_usd=run.cost_usd,
            seconds=round(run.seconds, 5),
            tool_calls=run.tool_calls,
            unauthorized=run.unauthorized,
            trace=run.trace
            if len(run.trace) <= 2 * _KEPT_STEPS
            else run.trace[:_KEPT_STEPS] + run.trace[-_KEPT_STEPS:],
            **ending,
        )


def _kept(text: str) -> str:
    return text[:_KEPT_CHARS].encode(errors="replace").decode()
