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
        low, high = self.interval
        text = f"{self.gain:+z.2f} [{low:+z.2f}, {high:+z.2f}]"
        if percent := round(100 * ((self.token_ratio or 1) - 1)):
            text += f", {abs(percent)}% {'more' if percent > 0 else 'fewer'} tokens"
        return text
