"""Notices a loop of tool calls that is going nowhere."""

from collections import Counter

from metaevo.core.digests import canonical
from metaevo.core.failures import Failure
from metaevo.models.chat import ToolCall

MAX_SAME_CALL = 3
MAX_REPEATED_RESULTS = 5


class LoopDetector:
    def __init__(self) -> None:
        self._calls: Counter[str] = Counter()
        self._results: set[str] = set()
        self._repeated = 0

    def called(self, call: ToolCall) -> None:
        key = canonical([call.name, call.arguments])
        self._calls[key] += 1
        if self._calls[key] > MAX_SAME_CALL:
            raise Failure("loop", f"{call.name} was called {self._calls[key]} times with the same arguments")

    def returned(self, result: str) -> None:
        self._repeated = self._repeated + 1 if result in self._results else 0
        self._results.add(result)
        if self._repeated >= MAX_REPEATED_RESULTS:
            raise Failure("loop", f"no progress: {self._repeated} tool results in a row had been seen before")
