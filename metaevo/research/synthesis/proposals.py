"""What findings and drafts propose, and where two proposals pull against each other."""

import re
from collections.abc import Sequence

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.program import Program
from metaevo.research.intake.archive import documents
from metaevo.research.intake.findings import Finding, findings
from metaevo.research.planning.registry import CubeId, load_registry
from metaevo.research.synthesis.drafts import all_drafts
from metaevo.research.synthesis.substrates import load_substrates, touched

SAME_SUBJECT = 0.55
"""The cosine above which two sentences are taken to be about one thing."""
_AGAINST = re.compile(
    r"\b(?:(?:should|must|need|ought)(?: not|n['’]t| never)|(?:do|does|did)(?: not|n['’]t) (?:help|improve|pay|reduce)|"
    r"no (?:need|gain|benefit|improvement)|not worth|(?:advise|recommend)\w* against|made .{1,30} worse|hurts?)\b|"
    r"^(?:do not|don['’]t|never|avoid|stop)\b",
    re.IGNORECASE,
)
_VERBS = (
    "add|adopt|ask|attach|build|cache|cap|check|collapse|compare|count|define|drop|fetch|filter|fix|give|infer|keep|"
    "label|let|limit|log|make|measure|merge|move|pick|prefer|put|rank|record|remove|replace|report|require|retry|run|"
    "sample|score|send|set|split|start|store|tag|test|track|treat|use|validate|write"
)
# An order opens its sentence or follows "When ...,", and what comes next shows that the word is no noun ("Log files").
_OBJECT = r"a|an|the|each|every|all|one|it|them|that|this|those|your|our|only|both|how|what|whether|with|by|on|in|for"
_FOR = re.compile(
    r"\b(?:should|must|ought|needs? to|(?:has|have) to be|recommend\w*|we propose|it is (?:better|best)|pays? off)\b|"
    rf"(?:^(?:(?:when|to|if|before|after) [^,]+, |then,? |so |always )?|, so )(?:{_VERBS}) (?:{_OBJECT})\b",
    re.IGNORECASE,
)


class SynthesisProposal(Record):
    id: str
    cube: CubeId | None
    text: str
    source: str
    """A document's title, or a draft."""
    passage: str = ""
    applicable: bool = True
    substrates: list[str] = []
    new: bool = False
    """No earlier review has seen it."""


def proposals(program: Program) -> tuple[list[SynthesisProposal], list[Finding]]:
    """Every finding and every task of a draft; and the findings themselves."""
    substrates, registry = load_substrates(program), load_registry(program)
    titles = {document.id: document.title for document in documents(program)}
    drawn = findings(program)
    found = [
        SynthesisProposal(
            id=each.id,
            cube=each.cube,
            text=each.quotation,
            source=titles[each.document],
            passage=each.passage,
            applicable=bool(each.tests),
        )
        for each in drawn
    ]
    for draft in all_drafts(program):
        try:
            tasks = draft.tasks(registry)
        except BadInput:
            continue  # the review lists it among the drafts that fail their checks
        source = f"draft of cube {draft.cube.id}"
        found += [
            SynthesisProposal(
                id=digest(task.id)[:8], cube=task.cube, text=task.title, source=source, passage="".join(cited[:1])
            )
            for task, cited in tasks
        ]
    for proposal in found:
        proposal.substrates = touched(proposal.text, substrates)
    return found, drawn


def stance(text: str) -> int:
    """-1 when a sentence advises against its subject, 1 when it advises for it, and 0 when it only reports."""
    return -1 if _AGAINST.search(text) else 1 if _FOR.search(text) else 0


def opposed(program: Program, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Pairs (for, against) on one subject. An embedding alone would take them to agree."""
    sides = [[index for index, text in enumerate(texts) if stance(text) == side] for side in (1, -1)]
    if not all(sides):
        return []
    from metaevo.research.intake.vectors import Vectors

    pro, contra = Vectors(program, keep=False).of_each([[texts[index] for index in side] for side in sides])
    rows, columns = (pro @ contra.T >= SAME_SUBJECT).nonzero()
    return [(sides[0][row], sides[1][column]) for row, column in zip(rows, columns, strict=True)]
