"""The result of a paired comparison. Sessions store it, so this module must not import numpy."""

from metaevo.core.base_models import Record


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
