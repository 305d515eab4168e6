"""Findings: what a document claims, in its own words, and whether that is work to do or only reference."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.program import Program
from metaevo.research.intake.archive import Document, documents
from metaevo.research.intake.passages import sentences
from metaevo.research.planning.registry import CubeId, load_registry
from metaevo.retrieval.passages import ArchivePassage
from metaevo.store.records import Records

Test = Literal["shared_substrate", "repairs_loop", "removes_duplication", "unblocks_product"]
TESTS: dict[str, str] = {
    "shared_substrate": "improves a substrate that several systems share",
    "repairs_loop": "repairs a broken feedback loop, data path or evaluation path",
    "removes_duplication": "collapses duplicated architecture into one primitive",
    "unblocks_product": "unblocks a product surface that faces revenue or the fleet",
}

_SYSTEMS = r"(?:services?|systems?|apps?|agents?|teams?|products?|pipelines?|workflows?|clients?|assistants?)"
_MEND = r"should|must|needs?|ought|fix\w*|repair\w*|restor\w+"
_BROKEN = (
    r"br[eo]ak\w*|broken?|blind\w*|miss(?:ing|ed|es)|null|empty|never|dead|stale|silent\w*|los[te]s?|drop\w*|"
    r"discard\w*|fail\w*|bugs?|corrupt\w*|leak\w*|wrong\w*|cannot|lack\w*|no (?:outcome|label|feedback|correction)s?"
)
# A sentence passes a test when it names the thing (the first pattern) and a fault in it or a change to it (the second).
_CUES: dict[Test, tuple[str, str]] = {
    "shared_substrate": (
        rf"shared|substrate|fleet-wide|common (?:\w+ )?(?:layer|library|schema|runtime|platform|service|index|store)|"
        rf"(?:every|all|multiple|several|many|across)(?: \w+){{0,2}} {_SYSTEMS}",
        rf"{_MEND}|improv\w+|reduc\w+|speeds? up|faster|cuts?|benefits?|protects?|harden\w*|mov(?:e|ing)|add(?:ing)?",
    ),
    "repairs_loop": (
        r"feedback|loops?|evaluat\w+|evals?|data (?:path|flow)s?|pipelines?|signals?|labels?|outcomes?|corrections?|"
        r"rewards?|telemetry|metrics?|trajector\w+|retriev\w+|export\w*|training data|ingest\w*",
        rf"{_BROKEN}|fix\w*|repair\w*|restor\w+",
    ),
    "removes_duplication": (
        r"duplicat\w+|redundant|overlapping|copies|(?:its|their) own|reimplement\w*|"
        r"(?:two|three|four|five|six|several|multiple|\d+) (?:separate|different|parallel|competing)",
        r"merg\w+|collaps\w+|consolidat\w+|unif\w+|replac\w+|remov\w+|into (?:one|a single)|one primitive",
    ),
    "unblocks_product": (
        r"revenue|customers?|sales|checkout|billing|payments?|subscriptions?|launch\w*|releases?|fleet|onboarding|"
        r"sign-?ups?|invoic\w+|app store",
        r"unblock\w*|block(?:s|ed|ing|er)|unlock\w*|stall\w*|holds? (?:up|back)|held (?:up|back)|cannot ship",
    ),
}
_PATTERNS = {test: [re.compile(rf"\b(?:{cue})\b", re.I) for cue in cues] for test, cues in _CUES.items()}
_CLAIM = re.compile(
    rf"\b(?:{_MEND}|f[io]u?nd(?:ings?)?|show(?:s|ed)?|conclu\w+|recommend\w*|suggests?|turns? out|lesson|because)\b",
    re.I,
)
_DENIED = re.compile(
    r"\b(?:(?:no longer|not|never|nothing(?: \w+){0,4}) (?:broken|blocked|missing|fail\w*)|no need|nothing to fix)\b",
    re.I,
)


class Finding(Record):
    id: str
    document: str
    passage: str
    """The id of the passage that holds the quotation."""
    cube: CubeId | None = None
    """Where its document is filed now."""
    quotation: str
    tests: list[str]
    """The tests of applicability that it passes. With none, it is reference."""
    extractive: bool = True
    """Chosen and judged by its wording, with no model."""
    action: str = ""
    """What to do about it, when a model drew it."""


def applicability(text: str) -> list[str]:
    """Which of the four tests some sentence of the text passes, by its wording."""
    claims = [each for each in sentences(text) if not each.endswith("?") and not _DENIED.search(each)]
    return [test for test, cues in _PATTERNS.items() if any(all(cue.search(s) for cue in cues) for s in claims)]


def new_finding(passage: ArchivePassage, quotation: str, tests: Sequence[str], action: str | None = None) -> Finding:
    return Finding(
        id=digest(passage.document, quotation)[:8],
        document=passage.document,
        passage=passage.id,
        quotation=quotation,
        tests=list(tests),
        extractive=action is None,
        action=action or "",
    )


def extract(passages: Sequence[ArchivePassage]) -> list[Finding]:
    """The sentences that claim most: three for a note, and one more for every ten passages."""
    scored: dict[str, tuple[int, Finding]] = {}
    for passage in passages:
        for sentence in sentences(passage.text):
            if len(sentence.split()) < 6 or sentence.endswith("?") or sentence == passage.title != passage.text:
                continue
            tests, claims = applicability(sentence), bool(_CLAIM.search(sentence))
            if tests or claims:
                weight = 10 * bool(tests) + 2 * len(tests) + 3 * claims
                scored.setdefault(sentence, (weight, new_finding(passage, sentence, tests)))
    best = sorted(scored.values(), key=lambda pair: -pair[0])[: 3 + len(passages) // 10]
    return [finding for _, finding in best]


class DocumentFindings(Record):
    findings: list[Finding]


def finding_records(program: Program) -> Records[DocumentFindings]:
    """Keyed by document."""
    return program.records("findings", DocumentFindings)


def findings(program: Program, cube: CubeId | None = None) -> list[Finding]:
    """Of every document, oldest first, or of those filed under `cube`."""
    wanted = None if cube is None else str(load_registry(program).find(cube).id)
    return findings_of(program, [each for each in documents(program) if wanted in (None, str(each.cube))])


def findings_of(
    program: Program, chosen: Sequence[Document], unsaved: Mapping[str, list[Finding]] | None = None
) -> list[Finding]:
    """Each under the cube that its document is filed under now."""
    stored = finding_records(program).get_many([each.id for each in chosen])
    found = {key: each.findings for key, each in stored.items()} | dict(unsaved or {})
    return [finding.model_copy(update={"cube": each.cube}) for each in chosen for finding in found.get(each.id, [])]
