"""Findings that independent sources share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from metaevo.program import Program
from metaevo.research.intake.archive import document_records
from metaevo.research.intake.findings import Finding
from metaevo.research.intake.passages import words_of

if TYPE_CHECKING:
    from metaevo.research.intake.vectors import Vectors

SAME_FINDING = 0.62
"""The cosine above which the embedding model takes two sentences for paraphrases."""


def converging(program: Program, findings: Sequence[Finding]) -> list[list[Finding]]:
    """Groups that say the same, with one finding from each independent source. The largest come first."""
    if len({finding.document for finding in findings}) < 2:
        return []
    from metaevo.research.intake.vectors import Vectors

    sources = document_records(program).get_many(sorted({finding.document for finding in findings}))
    return agreeing(findings, {key: each.origin or key for key, each in sources.items()}, Vectors(program, keep=False))


def agreeing(findings: Sequence[Finding], origins: dict[str, str], vectors: "Vectors") -> list[list[Finding]]:
    """The finding that most others agree with founds a group, then the next among those left."""
    import numpy as np

    rows = vectors.of([finding.quotation for finding in findings])
    blocks = (rows[start : start + 512] @ rows.T >= SAME_FINDING for start in range(0, len(rows), 512))
    counts = [count for block in blocks for count in block.sum(axis=1).tolist()]
    free = np.ones(len(findings), dtype=bool)
    groups = []
    for founder in sorted((index for index, count in enumerate(counts) if count > 1), key=lambda index: -counts[index]):
        if not free[founder]:
            continue
        likeness = rows @ rows[founder]
        near = sorted(np.flatnonzero(free & (likeness >= SAME_FINDING)).tolist(), key=lambda index: -likeness[index])
        members = _independent(near, findings, origins)
        if len(members) > 1:
            free[near] = False
            groups.append([findings[index] for index in sorted(members)])
    return sorted(groups, key=lambda group: -len(group))


def _independent(near: Sequence[int], findings: Sequence[Finding], origins: dict[str, str]) -> list[int]:
    """One for each origin. Eight words in a row in common are a quotation, not a second discovery."""
    seen: set[object] = set()
    members = []
    for index in near:
        finding, words = findings[index], words_of(findings[index].quotation)
        marks: set[object] = {origins.get(finding.document, finding.document)}
        marks.update(tuple(words[start : start + 8]) for start in range(max(1, len(words) - 7)))
        if seen.isdisjoint(marks):
            members.append(index)
            seen |= marks
    return members
