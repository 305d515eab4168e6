"""When findings agree, and when they conflict. Intake, cross-synthesis and the factory all ask here."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from metaevo.program import Program
from metaevo.research.codebase.terms import terms
from metaevo.research.intake.archive import document_records, text_of
from metaevo.research.intake.findings import Finding
from metaevo.research.intake.independence import Provenance
from metaevo.research.intake.mood import advised_verb, are_opposed, stance
from metaevo.research.intake.word_match import (
    content_words,
    make_one_point,
    numbers_in,
    shared_stems,
    swap_roles,
    swap_words,
)

if TYPE_CHECKING:
    from metaevo.research.intake.vectors import Vectors

_SAME_TOPIC = 0.62
OPPOSED_WORDS = 0.5
"""Advice for and against is a conflict only about the same thing, and so in much the same words."""
_BRIEF_WORDS = 3
_FEW_WORDS = 3
_BLOCK = 512


class SharedPoint(NamedTuple):
    findings: list[Finding]
    """One from each independent source, the oldest first."""
    repeats: list[Finding]
    """From those same sources."""

    @property
    def members(self) -> list[Finding]:
        return self.findings + self.repeats

    @property
    def is_work(self) -> bool:
        """A finding that was too weak to be a task alone is one when independent sources agree on it."""
        is_strong = any(each.tests for each in self.members)
        return is_strong or sum(bool(each.tests_by_wording) for each in self.findings) > 1

    @property
    def task_ids(self) -> list[str]:
        """Its task has one of these."""
        return [f"r-{finding.id}" for finding in self.members]

    @property
    def lead(self) -> Finding:
        """The one that says best what to do."""
        ranks = {"action_item": 0, "advice": 1, "fault": 2}
        return min(self.members, key=lambda each: (not each.tests, ranks[each.kind], -each.score))


class Relations(NamedTuple):
    points: list[SharedPoint]
    """Every finding is in one. Those with the most sources come first."""
    conflicts: list[tuple[Finding, Finding]]
    """One for, and one against."""

    @property
    def converging(self) -> list[list[Finding]]:
        return [point.findings for point in self.points if point.is_work and len(point.findings) > 1]


def relations_in_archive(program: Program, findings: Sequence[Finding]) -> Relations:
    from metaevo.research.intake.vectors import Vectors

    sources = document_records(program).get_many(sorted({finding.document for finding in findings}))
    provenance = Provenance(sources.values(), lambda document: text_of(program, document.id))
    return relations(findings, provenance, Vectors(program, keep=False))


def relations(findings: Sequence[Finding], provenance: Provenance, vectors: "Vectors") -> Relations:
    """The finding that most others agree with founds a point, then the next among those left."""
    pairs = list(_near_pairs(findings, vectors))
    words = {index: content_words(findings[index].quotation) for index in {one for one, _, _ in pairs}}
    vectors.of(sorted({word for each in words.values() for word in each}))  # in batches, not a few for each pair
    agreeing: list[dict[int, float]] = [{} for _ in findings]
    conflicts = []
    for one, other, cosine in pairs:
        if are_opposed(findings[one].quotation, findings[other].quotation):
            is_for = (stance(findings[one].quotation), other) > (stance(findings[other].quotation), one)
            if (
                is_for
                and shared_stems(words[one], words[other]) >= OPPOSED_WORDS
                and _name_one_act(findings[one], findings[other])
            ):
                conflicts.append((findings[one], findings[other]))
        elif make_one_point(words[one], words[other], vectors) and not (
            swap_roles(findings[one].quotation, findings[other].quotation)
            or _are_two_jobs(findings[one], findings[other], provenance, vectors)
        ):
            agreeing[one][other] = cosine
    places = {finding.id: index for index, finding in enumerate(findings)}
    free = set(range(len(findings)))
    points = []
    for founder in sorted(free, key=lambda index: -len(agreeing[index])):
        if founder in free:
            near = sorted(free & agreeing[founder].keys(), key=lambda index: -agreeing[founder][index])
            members = _one_action_item_of_each_document([findings[index] for index in (founder, *near)])
            free -= {places[finding.id] for finding in members}
            independent, repeats = (
                sorted(group, key=lambda finding: places[finding.id]) for group in provenance.split(members)
            )
            points.append(SharedPoint(independent, repeats))
    return Relations(sorted(points, key=lambda point: -len(point.findings)), conflicts)


def _name_one_act(one: Finding, other: Finding) -> bool:
    """There is no conflict between "Never log secrets" and "Mask secrets in logs"."""
    return terms(advised_verb(one.quotation)) == terms(advised_verb(other.quotation))


def _are_two_jobs(one: Finding, other: Finding, provenance: Provenance, vectors: "Vectors") -> bool:
    """To merge two action items wrongly is to lose one, so more is asked of them.

    Different numbers tell them apart, as do a few different words. And a brief item that two sources have word for
    word, such as "Notify the customers", is about each one's own incident.
    """
    if not one.kind == other.kind == "action_item":
        return False
    our_numbers, their_numbers = numbers_in(one.quotation), numbers_in(other.quotation)
    if our_numbers - their_numbers and their_numbers - our_numbers:
        return True
    ours, theirs = content_words(one.quotation), content_words(other.quotation)
    if ours == theirs and len(ours) <= _BRIEF_WORDS:
        return not provenance.have_one_origin(one, other)
    return swap_words(ours, theirs, vectors, at_most=_FEW_WORDS)


def _near_pairs(findings: Sequence[Finding], vectors: "Vectors") -> Iterator[tuple[int, int, float]]:
    """Those of different documents, each in both orders."""
    if len({finding.document for finding in findings}) < 2:
        return
    rows = vectors.of([finding.quotation for finding in findings])
    for start in range(0, len(rows), _BLOCK):
        for one, cosines in enumerate(rows[start : start + _BLOCK] @ rows.T, start):
            for other in (cosines >= _SAME_TOPIC).nonzero()[0].tolist():
                if findings[one].document != findings[other].document:
                    yield one, other, float(cosines[other])


def _one_action_item_of_each_document(near: Sequence[Finding]) -> list[Finding]:
    """Two items of one document are two, since its author listed them so."""
    kept: list[Finding] = []
    with_action_item = set()
    for finding in near:
        if finding.kind == "action_item":
            if finding.document in with_action_item:
                continue
            with_action_item.add(finding.document)
        kept.append(finding)
    return kept
