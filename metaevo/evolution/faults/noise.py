"""`noise_docs`: unrelated passages get among the results."""

from collections.abc import Sequence

from metaevo.evolution.faults.base import Count, Fault
from metaevo.retrieval.passages import Passage


class NoiseFault(Fault):
    level_type = Count
    default_level = 2
    adds_distractors = True

    def planted_passages(self, found: Sequence[Passage]) -> list[Passage]:
        self.arrived = True
        return [self.context.unrelated_passage("noise", number) for number in range(int(self.level))]
