"""What findings and drafts propose, and which proposals contradict each other."""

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
from metaevo.research.synthesis.substrates import load_substrates, substrates_mentioned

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
# An imperative starts its sentence or follows "When ...,". The next word shows that it is not a noun ("Log files").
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
    """Return a proposal for every finding and every task of a draft, and also the findings themselves."""
    substrates = load_substrates(program)
    registry = load_registry(program)
    titles = {document.id: document.title for document in documents(program)}
    all_findings = findings(program)
    found = [
        SynthesisProposal(
            id=each.id,
            cube=each.cube,
            text=each.quotation,
            source=titles[each.document],
            passage=each.passage,
            applicable=bool(each.tests),
        )
        for each in all_findings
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
        proposal.substrates = substrates_mentioned(proposal.text, substrates)
    return found, all_findings


def stance(text: str) -> int:
    """Return -1 when a sentence advises against its subject, 1 when it advises for it, and 0 when it only reports."""
    if _AGAINST.search(text):
        return -1
    return 1 if _FOR.search(text) else 0


def opposing_pairs(program: Program, texts: Sequence[str]) -> list[tuple[int, int]]:
    """Return the indexes (for, against) of texts on one subject. By their embeddings alone they would seem to agree."""
    stances = [stance(text) for text in texts]
    in_favour = [index for index, each in enumerate(stances) if each == 1]
    against = [index for index, each in enumerate(stances) if each == -1]
    if not in_favour or not against:
        return []
    from metaevo.research.intake.vectors import Vectors

    sides = [[texts[index] for index in in_favour], [texts[index] for index in against]]
    for_vectors, against_vectors = Vectors(program, keep=False).of_each(sides)
    rows, columns = (for_vectors @ against_vectors.T >= SAME_SUBJECT).nonzero()
    return [(in_favour[row], against[column]) for row, column in zip(rows, columns, strict=True)]
