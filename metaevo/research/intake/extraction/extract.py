"""Draw a document's findings: its open action items, and the best of its advice. It prefers none to a bad one."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from metaevo.core.wording import clip
from metaevo.research.intake.extraction.action_headings import ACTION_HEADING, looks_back, names_actions
from metaevo.research.intake.extraction.action_items import ActionItems
from metaevo.research.intake.extraction.classifier import classify, likeliest_test
from metaevo.research.intake.extraction.done import is_done, without_box
from metaevo.research.intake.extraction.setting import chance_in_setting
from metaevo.research.intake.extraction.statements import statements
from metaevo.research.intake.findings import TESTS, Finding, new_finding
from metaevo.research.intake.mood import denies_a_fault, may_report_a_fault, stance
from metaevo.research.intake.passages import words_of
from metaevo.research.intake.readers.structure import Paragraph
from metaevo.research.intake.vectors import Embed, Matrix
from metaevo.research.planning.task import parse_effort
from metaevo.retrieval.passages import ArchivePassage

NOTE_WORDS = 150
"""Somebody wrote a text this short to make its point. So less is asked of it, and the report of a fault counts."""
MIN_SCORE, MIN_SCORE_IN_A_NOTE, MIN_SCORE_OF_REFERENCE = 0.85, 0.4, 0.35
SHORT_WORDS, MIN_SCORE_IF_SHORT = 600, 0.75
"""A page has few sentences that could pass by chance."""
_FINDINGS_PER_DOCUMENT, _WORDS_PER_FURTHER_FINDING, _MOST_FINDINGS = 3, 1000, 8
_REFERENCE_PER_FINDING = 5
_MIN_WORDS_OF_A_TASK = 9
"""Shorter advice in a long document is a maxim."""
_REPEATED = 0.7
"""The cosine above which a sentence repeats a better one of its document."""
_DOCUMENTS_PER_BATCH = 256
_MAX_SUBJECT_CHARACTERS = 70
_HEADING_MARKUP = re.compile(r"^[\d.]+ |\{.*\}|<.*>")
_PLAIN_HEADING = re.compile(r"\W*(?:\w+|.*\bterm\b.*|(?:best practices|lessons learned|key \w+))\W*", re.IGNORECASE)
"""Such as "Summary" or "Short term"."""
_ABOUT_TIME = re.compile(
    r"\b(?:keep|retain|retention|expir\w+|ttl|time\w*|cach\w+|longer|shorter|every|within|after|before|older|window|"
    r"interval|period|wait|delay|lifetime|rotat\w+|increase|reduce|raise|lower|extend|shorten|limit|deadline)\b",
    re.IGNORECASE,
)
_EFFORT = re.compile(r"[(\[]((?:effort|estimate|est\.?):? |~)?([^()\[\]]{2,20})[)\]]\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Source:
    title: str
    paragraphs: Sequence[Paragraph]
    passages: Sequence[ArchivePassage]
    actions: ActionItems

    @cached_property
    def words(self) -> int:
        return sum(len(passage.text.split()) for passage in self.passages)

    @cached_property
    def action_items(self) -> dict[str, list[str]]:
        """Each with the headings that it is listed under, apart from such as "Action items"."""
        items: dict[str, list[str]] = {}
        for item, paragraph in self.actions.verdict.found:
            known = items.setdefault(item, [])
            known += [each for each in paragraph.headings[-1:] if each not in known and not names_actions(each)]
        return items

    @cached_property
    def candidates(self) -> dict[str, Paragraph]:
        """A statement that neither advises nor complains is not worth embedding."""
        listed, is_note = "\n".join(self.action_items), self.words <= NOTE_WORDS
        headings = self.actions.headings
        others = (each for each in self.paragraphs if not (each.kind == "item" and headings.are_above(each)))
        paragraphs = [each for each in others if not (each.is_struck_out or is_done(each.text))]
        if headings.genre.is_a_report:  # "Review the action items" is a point of its agenda
            paragraphs = [each for each in paragraphs if not ACTION_HEADING.search(each.text)]
        paragraphs = [each for each in paragraphs if not (looks_back(each) and any(map(names_actions, each.headings)))]
        found = dict(statements(paragraphs, is_note))
        new = (each for each in found if each not in listed and not any(item in each for item in self.action_items))
        return {each: found[each] for each in new if (is_note or stance(each) or may_report_a_fault(each))}

    @cached_property
    def _passage_words(self) -> list[str]:
        return [f" {' '.join(words_of(passage.text))} " for passage in self.passages]

    def passage_with(self, words: Sequence[str]) -> ArchivePassage | None:
        wanted = f" {' '.join(words)} "
        return next(
            (each for each, text in zip(self.passages, self._passage_words, strict=True) if wanted in text), None
        )


def extract(sources: Mapping[str, Source], embed: Embed) -> dict[str, list[Finding]]:
    """The findings of each source, the best first."""
    found, keys = {}, list(sources)
    for start in range(0, len(keys), _DOCUMENTS_PER_BATCH):
        batch = {key: sources[key] for key in keys[start : start + _DOCUMENTS_PER_BATCH]}
        texts = list(dict.fromkeys(text for each in batch.values() for text in (*each.action_items, *each.candidates)))
        rows = embed(texts) if texts else None
        judged = {} if rows is None else dict(zip(texts, zip(classify(texts, rows), rows, strict=True), strict=True))
        for key, source in batch.items():
            found[key] = [*_action_items(source, judged), *_advice(source, judged)]
            for finding in found[key] if source.words > NOTE_WORDS else ():
                finding.subject = _subject(source, finding)
    return found


_Judged = Mapping[str, tuple[dict[str, float], Matrix]]
"""Each sentence's chances, and its embedding."""


def _subject(source: Source, finding: Finding) -> str:
    """The document's title, and the heading or the item above the finding if that names a subject."""
    paragraph = next((each for each in source.paragraphs if finding.quotation in each.text), None)
    headings = paragraph.headings if paragraph and not finding.action else ()
    if paragraph and not paragraph.depth:  # a line that introduces a list says nothing of the prose after it
        headings = tuple(each for each in headings if not each.endswith(":"))
    elif paragraph and paragraph.depth > 1 and not finding.action:
        headings += (_item_above(paragraph, source.paragraphs),)
    cleaned = (_HEADING_MARKUP.sub("", each).strip("#*: ") for each in headings)
    named = [each for each in cleaned if each and not (names_actions(each) or _PLAIN_HEADING.fullmatch(each))]
    return ": ".join(dict.fromkeys(clip(each, _MAX_SUBJECT_CHARACTERS) for each in [source.title, *named[-1:]]))


def _item_above(paragraph: Paragraph, paragraphs: Sequence[Paragraph]) -> str:
    before = takewhile(lambda each: each is not paragraph, paragraphs)
    outer = [each.text for each in before if each.kind == "item" and each.depth < paragraph.depth]
    return without_box(outer[-1]) if outer else ""


def _action_items(source: Source, judged: _Judged) -> Iterator[Finding]:
    for text, headings in source.action_items.items():
        words = words_of(text)
        passages = (source.passage_with(words[:count]) for count in (len(words), 8, 3))
        passage = next(filter(None, passages), source.passages[0])
        tests = [likeliest_test(judged[text][1])]
        for action in [f"{heading.strip('*: ')}: {text}" for heading in headings] if len(headings) > 1 else [""]:
            yield new_finding(passage, text, tests, kind="action_item", action=action, effort_hours=_effort(text))


def _effort(text: str) -> float | None:
    """What the author gave in brackets at its end, such as (2h), unless that may be how long something should last."""
    note = _EFFORT.search(text)
    with suppress(ValueError):
        return parse_effort(note[2], unit="") if note and (note[1] or not _ABOUT_TIME.search(text)) else None
    return None


def _advice(source: Source, judged: _Judged) -> Iterator[Finding]:
    is_note = source.words <= NOTE_WORDS
    most = min(_FINDINGS_PER_DOCUMENT + source.words // _WORDS_PER_FURTHER_FINDING, _MOST_FINDINGS)
    scores = {text: _score(text, judged[text][0], is_note) for text in source.candidates}
    if not is_note:
        scores = {text: chance_in_setting(score, source.candidates[text]) for text, score in scores.items()}
    least = MIN_SCORE_IF_SHORT if source.words <= SHORT_WORDS else MIN_SCORE
    kept: list[str] = []
    applicable = 0
    for text in sorted(scores, key=lambda text: -scores[text]):
        row = judged[text][1]
        if scores[text] < (MIN_SCORE_IN_A_NOTE if is_note else MIN_SCORE_OF_REFERENCE):
            break
        passage = source.passage_with(words_of(text))
        if passage is None or any(row @ judged[other][1] > _REPEATED for other in kept):
            continue
        is_strong = bool(stance(text)) and scores[text] >= least and len(text.split()) >= _MIN_WORDS_OF_A_TASK
        applies = applicable < most and (is_note or is_strong)
        applicable += applies
        finding = new_finding(passage, text, [likeliest_test(row)], score=round(scores[text], 3))
        yield finding.model_copy(
            update={"kind": "advice" if stance(text) else "fault"} | ({} if applies else {"tests": []})
        )
        kept.append(text)
        if len(kept) == most * (1 + _REFERENCE_PER_FINDING):
            break


def _score(text: str, chances: Mapping[str, float], is_note: bool) -> float:
    """In a note, naming a file or a command does not make a sentence a step of a manual."""
    as_advice = sum(chances[test] for test in TESTS)
    if denies_a_fault(text):
        return 0
    if is_note and stance(text):
        return 1 - chances["off_topic"] - chances["chat"] - chances["vague"] - chances["boilerplate"] / 2
    if is_note and may_report_a_fault(text):
        return as_advice + chances["fault"] + chances["how_to"]
    return as_advice if stance(text) else chances["fault"] + as_advice * is_note / 2
