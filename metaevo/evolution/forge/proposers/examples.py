"""Pick few-shot examples from the search side. The cases that are picked are no longer scored."""

from collections.abc import Iterator, Sequence

from metaevo.evolution.case import Case
from metaevo.evolution.forge.briefing import Briefing
from metaevo.evolution.workflow.patches import Patch, SetParam

_SIZES = (3, 6)
_MAX_CHARS = 1000


def propose(briefing: Briefing) -> Iterator[Patch]:
    slots = [
        (node.id, name) for node in briefing.workflow.nodes for name, space in node.tune.items() if space == "pick"
    ]
    usable = [case for case in briefing.cases if case.expected and len(case.text) < _MAX_CHARS and not case.pinned]
    wrong = {example.case for cluster in briefing.clusters for example in cluster.examples}
    pools = {"examples that it gets wrong": [case for case in usable if case.id in wrong], "varied examples": usable}
    for size in _SIZES:
        if size > len(usable) // 4:
            continue  # too few cases would be left to score
        for description, pool in pools.items():
            picked = _varied(pool, size)
            if len(picked) < size:
                continue
            value = [{"input": case.text, "output": case.expected[0]} for case in picked]
            for node, param in slots:
                edit = SetParam(node=node, param=param, value=value)
                yield Patch(edits=[edit], hypothesis=f"show {size} {description}")


def _varied(pool: Sequence[Case], size: int) -> list[Case]:
    """Pick `size` cases, those with different answers first. The pool is already shuffled, by a hash."""
    first_by_answer = {case.expected[0]: case for case in reversed(pool)}
    return sorted(pool, key=lambda case: first_by_answer[case.expected[0]] is not case)[:size]
