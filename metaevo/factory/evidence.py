"""What the archive holds for one cube, arranged in six themes. Every stage is written from this."""

import itertools
import re
from typing import TYPE_CHECKING

from metaevo.core.base_models import Record
from metaevo.core.wording import plural
from metaevo.program import Program
from metaevo.research.intake.agreement import SAME_FINDING
from metaevo.research.intake.archive import Document, passages_of, texts_of
from metaevo.research.intake.findings import Finding, applicability, findings
from metaevo.research.intake.passages import sentences, words_of
from metaevo.research.intake.search import search
from metaevo.research.planning.registry import Cube
from metaevo.research.synthesis.drafts import PATHS
from metaevo.research.synthesis.proposals import SAME_SUBJECT, stance
from metaevo.research.synthesis.substrates import Ownership, Substrate, load_substrates, owners
from metaevo.retrieval.passages import ArchivePassage

if TYPE_CHECKING:
    from metaevo.research.intake.vectors import Matrix

MIN_DOCUMENTS = 2
MIN_STATEMENTS = 2 * len(PATHS)
MAX_PASSAGES = 120
RELATED = 0.4
"""The cosine above which one sentence bears on another."""
REPEATED = 0.85
_LEANS_BACK = re.compile(
    r"(?:it|its|this|that|these|those|they|but|so|and|then|also|both|neither|such|the same|\w+ \w+ \w+ therefore)\b",
    re.IGNORECASE,
)
_PRONOUN = re.compile(r"(?:it|they)\b", re.IGNORECASE)
_TESTING = re.compile(r"\b(?:test|measure|compare|report|count|check|benchmark|audit|look for)\b", re.IGNORECASE)


class TooLittleResearch(Exception):
    """The cube has too little research for a draft that is not filler."""


class Statement(Record):
    """A sentence of the archive."""

    text: str
    before: str
    """The sentence before it, when it leans on that, and that can stand first."""
    paragraph: str
    passage: str
    document: str
    title: str
    origin: str
    tests: list[str]
    finding: bool

    @property
    def advises(self) -> bool:
        return stance(self.text) != 0

    @property
    def is_trial(self) -> bool:
        """It says how to find out whether something works."""
        return self.advises and bool(_TESTING.search(self.text))

    @property
    def is_problem(self) -> bool:
        return bool(self.tests) and not self.advises


class Theme(Record):
    lead: Statement
    problem: Statement | None = None
    """What goes wrong without it."""
    trial: Statement | None = None
    agreeing: list[Statement] = []
    """The same point, made by independent sources."""
    related: list[Statement] = []
    against: list[Statement] = []

    @property
    def grounds(self) -> list[Statement]:
        return [self.lead, *([self.problem] if self.problem else []), *self.agreeing]

    @property
    def tests(self) -> list[str]:
        return applicability("\n".join(each.paragraph for each in self.grounds))


class Evidence(Record):
    cube: Cube
    sources: list[Document]
    passages: list[ArchivePassage]
    """Those of the themes come first."""
    elsewhere: list[ArchivePassage]
    """Passages of other cubes' research that bear on the key question."""
    statements: list[Statement]
    themes: list[Theme]
    substrates: dict[str, Substrate]
    owners: dict[str, Ownership]


def gather(program: Program, cube: Cube, sources: list[Document]) -> Evidence:
    if len(sources) < MIN_DOCUMENTS:
        raise TooLittleResearch(f"{plural(len(sources), 'document')} filed, and a draft needs {MIN_DOCUMENTS}")
    from metaevo.research.intake.vectors import Vectors

    drawn, question = findings(program, cube.id), f"{cube.name}. {cube.question or cube.scope}"
    passages = _passages(program, cube, question, sources, drawn)
    statements = _statements(passages, sources, drawn)
    vectors = Vectors(program, keep=False)
    rows = vectors.of([question, *(each.text for each in statements)])
    likeness = rows[1:] @ rows[1:].T
    distinct = int(((likeness >= REPEATED).argmax(axis=1) == range(len(statements))).sum()) if statements else 0
    if distinct < MIN_STATEMENTS:
        raise TooLittleResearch(f"{plural(distinct, 'distinct statement')}, and six paths need {MIN_STATEMENTS}")
    leads = _leads(statements, likeness, (rows[1:] @ rows[0]).tolist())
    if len(leads) < len(PATHS):
        raise TooLittleResearch(f"it makes {plural(len(leads), 'distinct point')}, and there are six paths to write")
    themes = [_theme(lead, leads, statements, likeness) for lead in leads]
    first = {each.passage for theme in themes for each in theme.grounds + theme.against}
    own = {source.id for source in sources}
    hits = [hit for hit in search(program, question, limit=30).passages if hit.document not in own]
    cosines = vectors.of([hit.text for hit in hits]) @ rows[0]
    return Evidence(
        cube=cube,
        sources=sources,
        passages=sorted(passages, key=lambda passage: passage.id not in first),
        elsewhere=[hit for hit, cosine in zip(hits, cosines, strict=True) if cosine >= SAME_SUBJECT][:3],
        statements=statements,
        themes=themes,
        substrates=load_substrates(program),
        owners=owners(program),
    )


def _passages(
    program: Program, cube: Cube, question: str, sources: list[Document], drawn: list[Finding]
) -> list[ArchivePassage]:
    texts = texts_of(program, [source.id for source in sources])
    passages = [passage for source in sources for passage in passages_of(source, texts[source.id])]
    if len(passages) <= MAX_PASSAGES:
        return passages
    hits = search(program, question, cube=cube.id, limit=len(passages)).passages
    rank, claiming = {hit.id: index for index, hit in enumerate(hits)}, {each.passage for each in drawn if each.tests}
    return sorted(passages, key=lambda each: (each.id not in claiming, rank.get(each.id, len(rank))))[:MAX_PASSAGES]


def _statements(passages: list[ArchivePassage], sources: list[Document], drawn: list[Finding]) -> list[Statement]:
    origins = {source.id: source.origin or source.id for source in sources}
    quoted = {(finding.passage, finding.quotation): finding.tests for finding in drawn}
    return [
        Statement(
            text=text,
            before=before if _LEANS_BACK.match(text) and not _PRONOUN.match(before) else "",
            paragraph=paragraph,
            passage=passage.id,
            document=passage.document,
            title=passage.title,
            origin=origins[passage.document],
            tests=quoted.get((passage.id, text)) or applicability(text),
            finding=(passage.id, text) in quoted,
        )
        for passage in passages
        for paragraph in passage.text.split("\n")
        for before, text in itertools.pairwise(["", *sentences(paragraph.removeprefix("- "))])
        if len(words_of(text)) >= 6 and not text.endswith(("?", ":")) and text != passage.title
    ]


def _leads(statements: list[Statement], likeness: "Matrix", relevance: list[float]) -> list[int]:
    """The weightiest statements that differ from each other, spread over paragraphs and sources."""

    def weight(index: int) -> float:
        each = statements[index]
        origins = {statements[other].origin for other in (likeness[index] >= SAME_FINDING).nonzero()[0]}
        claim = 4 * each.advises - 2 * each.is_trial + 1.5 * bool(each.tests) + 0.5 * each.finding
        return claim + min(len(origins) - 1, 2) + 3 * relevance[index] - 4 * bool(_LEANS_BACK.match(each.text))

    def overlap(index: int, lead: int) -> float:
        one, other = statements[index], statements[lead]
        answered = one.is_problem and other.advises  # it will be that path's problem
        return 6 * (one.paragraph == other.paragraph) + (0.5 + answered) * (one.document == other.document)

    weights = {index: weight(index) for index in range(len(statements))}
    leads: list[int] = []
    while weights and len(leads) < len(PATHS):
        lead = max(weights, key=lambda index: weights[index])
        leads.append(lead)
        weights = {i: w - overlap(i, lead) for i, w in weights.items() if likeness[i, lead] < SAME_FINDING}
    return leads


def _theme(index: int, leads: list[int], statements: list[Statement], likeness: "Matrix") -> Theme:
    lead = statements[index]
    theme, shown = Theme(lead=lead), {statements[each].paragraph for each in leads}
    # Within one document, sentences bear on each other more than their words show.
    nearness = likeness[index] + [0.15 * (each.document == lead.document) for each in statements]
    for other in (-nearness).argsort(kind="stable").tolist():
        each, cosine = statements[other], likeness[index, other]
        beside = each.document == lead.document
        if nearness[other] < RELATED or each.paragraph == lead.paragraph:
            continue
        if stance(each.text) * stance(lead.text) < 0:
            theme.against += [each] * bool(cosine >= SAME_SUBJECT and len(theme.against) < 3)
        elif cosine >= SAME_FINDING and all(each.origin != one.origin for one in (lead, *theme.agreeing)):
            theme.agreeing.append(each)
        elif lead.advises and each.is_problem and not theme.problem and beside:
            theme.problem = each
        elif each.is_trial and not theme.trial and not lead.is_trial and beside:
            theme.trial = each
        elif cosine >= SAME_SUBJECT and each.paragraph not in shown and len(theme.related) < 2:
            theme.related.append(each)
        else:
            continue
        shown.add(each.paragraph)
    return theme
