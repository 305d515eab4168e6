"""Detect trajectories that contradict themselves, which should not be used for training."""

from collections.abc import Mapping
from typing import Any


def incoherence(run: Mapping[str, Any]) -> str:
    """Return how a run's input, output, outcome and reward contradict each other, or "" if they do not."""
    outcome = str(run["outcome"]).casefold()
    succeeded = outcome in ("success", "true")
    failed = outcome in ("failure", "false")
    score = run["reward"].get("score") if isinstance(run["reward"], dict) else None
    if _empty(run["input"]):
        return "no input"
    if succeeded and _empty(run["output"]):
        return "a success with no output"
    if succeeded and score == 0:
        return "a success that scored 0"
    if failed and score == 1 and all(signal == 1 for signal in run["reward"].values()):
        return "a failure with a perfect reward"
    return ""


def _empty(value: Any) -> bool:
    return value in (None, {}, []) or not str(value).strip()
