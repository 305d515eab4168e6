"""`miss_prob`: a search or tool returns nothing."""

from metaevo.evolution.faults.base import Fault


class MissFault(Fault):
    default_level = 0.3
    hides_results = True

    def empties_result(self, attempt: int) -> bool:
        return self.strikes(attempt)
