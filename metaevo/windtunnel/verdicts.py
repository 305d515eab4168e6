"""What a gate and a paired comparison say. Sessions store these, so reading them needs no statistics."""

from metaevo.files.schema import Record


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
        """A rate above zero that nothing limits has not failed, but it is no comfort."""
        if self.passed:
            return "no limit" if self.limit is None and self.value else "pass"
        return "FAIL" if self.severity == "HARD" else self.severity


def failed_hard(gates: list[Gate]) -> list[Gate]:
    return [gate for gate in gates if gate.severity == "HARD" and not gate.passed]


class Difference(Record):
    """A second workflow against a first, paired by case or group."""

    cases: int
    """Cases, or groups where they are given."""
    before: float
    after: float
    gain: float
    interval: tuple[float, float]
    alpha: float
    """The chance of error at each end of the interval."""
    token_ratio: float | None
    cost_ratio: float | None

    def sentence(self, cases: str) -> str:
        return f"{self.before:.2f} → {self.after:.2f} on {cases}, {self}"

    def __str__(self) -> str:
        change = round(100 * ((self.token_ratio or 1) - 1))
        tokens = f", {abs(change)}% {'more' if change > 0 else 'fewer'} tokens" if change else ""
        return f"{self.gain:+z.2f} [{self.interval[0]:+z.2f}, {self.interval[1]:+z.2f}]{tokens}"
