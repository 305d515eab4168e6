"""The result of one gate. Sessions store it, so this module must not import numpy."""

from metaevo.core.base_models import Record


class Gate(Record):
    id: str
    """Its section and metric, as in slo.mean_tokens."""
    severity: str
    passed: bool
    value: float | None
    limit: float | None
    evidence: str

    @property
    def metric(self) -> str:
        return self.id.partition(".")[2]

    @property
    def mark(self) -> str:
        """The word shown for the gate. A rate above zero that has no limit shows "no limit" in place of "pass"."""
        if self.passed:
            return "no limit" if self.limit is None and self.value else "pass"
        return "FAIL" if self.severity == "HARD" else self.severity


def failed_hard(gates: list[Gate]) -> list[Gate]:
    return [gate for gate in gates if gate.severity == "HARD" and not gate.passed]
