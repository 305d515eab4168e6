"""Cubes to propose, for documents that fit none and agree with each other."""

from collections.abc import Sequence

from metaevo.core.base_models import Record
from metaevo.research.intake.filing import Filing

AGREEING = 3
"""How many independent, unfitting documents it takes to propose a cube."""
SAME_SUBJECT = 0.4
"""The cosine above which two documents are about one thing."""
_LATEST = 2000


class ProposedCube(Record):
    name: str
    scope: str
    members: list[str]
    """The ids of the documents or candidates that it would hold."""
    titles: list[str]


def new_cubes(filing: Filing) -> list[ProposedCube]:
    unfit = [each for each in filing.originals if each.decision == "no_fit"][-_LATEST:]
    if len(unfit) < AGREEING:
        return []
    from metaevo.research.intake.routing.clustering import alike

    parts = [filing.parts(each) for each in unfit]
    groups = alike(filing.vectors.means(parts), SAME_SUBJECT)
    groups = sorted((g for g in groups if len({unfit[i].origin for i in g}) >= AGREEING), key=lambda g: -len(g))
    return describe([[(unfit[i].id, unfit[i].title, " ".join(parts[i])) for i in group] for group in groups])


def describe(groups: Sequence[Sequence[tuple[str, str, str]]]) -> list[ProposedCube]:
    """A name and a scope for each group of (id, title, text), from the words that set it apart."""
    from metaevo.research.intake.routing.terms import keywords

    return [
        ProposedCube(
            name=" + ".join(word.capitalize() for word in words[:3]) or group[0][1],
            scope=f"Work on {', '.join(words) or group[0][1]}.",
            members=[member for member, _, _ in group],
            titles=[title for _, title, _ in group],
        )
        for group, words in zip(groups, keywords([[text for _, _, text in group] for group in groups]), strict=True)
    ]
