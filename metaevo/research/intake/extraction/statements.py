"""The sentences of a document that can be read alone."""

import re
from collections.abc import Iterator, Sequence

from metaevo.research.intake.extraction.done import without_box
from metaevo.research.intake.mood import stance
from metaevo.research.intake.passages import sentences
from metaevo.research.intake.readers.structure import Paragraph

MIN_WORDS, _MIN_WORDS_IN_A_NOTE, MAX_WORDS = 6, 4, 50
_IDEAS = r"(?:ideas?|options?|alternatives?|approach(?:es)?|proposals?|designs?|solutions?|things|what)"
_TURNED_DOWN = (
    rf"(?:{_IDEAS} (?:that )?)?(?:we |were |was )?(?:rejected|discarded|abandoned|declined|ruled out|decided against|"
    rf"decided not to(?: do)?|won['’]t do|will not do)(?: {_IDEAS})?|"
    rf"(?:other )?{_IDEAS} considered|considered {_IDEAS}|out of scope"
)
_APPARATUS = re.compile(
    r"\W*(?:[\d.]+ )?(?:references?|bibliography|works cited|citations?|footnotes|further reading|see also|"
    r"(?:related|additional|other|more) (?:articles|links|reading|resources|posts)|resources|links|acknowledge?ments?|"
    r"install(?:ation|ing)?\b.*|set ?up|quick ?start.*|getting started|prerequisites|requirements|usage|uninstall.*|"
    r"contribut(?:ing|e|ors|ions?)|licen[sc]e|(?:table of )?contents|change ?log|timeline.*|"
    r"(?:already |recently )?(?:done|completed|finished|shipped)(?: work| items| tasks| actions)?|"
    r"learning objectives|(?:exercises?|homework|quiz|lab)(?: \d.*|:.*)?|.*\binterview questions|"
    rf"decision drivers|.*problem statement|non-goals|about the authors?|{_TURNED_DOWN})\W*",
    re.IGNORECASE,
)
"""Headings of sections that hold no findings."""
_LEANS_ON_CONTEXT = re.compile(
    r"^(?:it(?!(?: is|['’]s)(?: \w+){1,3} (?:to|that)\b)|its|they|their|them|he|she|that|both|neither|either|one|"
    r"others?|but|and|or|so|then|otherwise|again|because|yes|yeah|okay|for (?:example|instance)|e\.g|in other words|"
    r"next|now|step|note|first|second|third|accordingly|instead|thus|hence|as such|in particular|back then)\b|"
    r"^[^,;:–—-]*\binstead\W*$|\bthe same (?:principles?|approach|rules?|logic)\b(?! as)|"
    r"\b(?:this|these|those|above|below|aforementioned|the following|as follows|the (?:former|latter)|here|"
    r"such an?|(?:for|of|to|in|with|from|on) that \w+|"
    r"that (?:case|way|point)|do(?:ing)? (?:so|that|it))\b|^(?:\S+ ){1,2}(?:it|them|they)\b",
    re.IGNORECASE,
)
_EXPOSITION = re.compile(
    r"\b(?:(?:our|my|the|an) example|(?:previous|next|earlier|later|last) (?:post|section|chapter|step|article)|"
    r"(?:explained|described|shown|discussed) in|should be (?:possible|able)|should (?:now )?(?:see|look|get)|"
    r"[Aa]ssume|[Ss]uppose|[Ii]magine|[Ll]et['’]s|^Consider an? |we(?:['’]ve| have)? (?:just )?built|"
    r"to (?:remember|note|understand|keep in mind)|MUST)\b"
)
"""A worked example, a pointer, an expectation or a protocol's rule, which only looks like advice."""
_NOT_PROSE = re.compile(r"[{}<>|\\]|==|://|\bet al\b|\barXiv\b|\bdoi\b|^\W*[a-z]|^(?:#|//|/\*)|\[\d\d:\d\d|\.\.\.|…")
_HEADS_MISTAKES = re.compile(
    r"\W*(?:[\d.]+ )?(?:(?:do not|don['’]?t['’]?s?|never|avoid)(?: do)?(?: this| these| the following)?|"
    r"(?:bad|wrong|poor|incorrect)(?: (?:practice|example|idea|habit|approach)e?s?)?|how (?:not to|to fail)\b.*|"
    r".*\b(?:not to do|to avoid|(?:did not|didn['’]t) work)|(?:[\w-]+ ){0,2}(?:anti-?patterns?|mistakes|pitfalls))\W*",
    re.IGNORECASE,
)
_LEADS_TO_MISTAKES = re.compile(
    r"(?:\b(?:not|never|avoid|cannot)|n['’]t)(?: do)?(?: any of)?(?: this| these| the following)?"
    rf"(?: \w+s)?[*_]*:[*_]*$|(?:\bforced to(?: either)?|(?:^\W*|[.:] )(?:{_TURNED_DOWN}))[*_]*:[*_]*$",
    re.IGNORECASE,
)


def statements(paragraphs: Sequence[Paragraph], is_note: bool) -> Iterator[tuple[str, Paragraph]]:
    for paragraph, is_listed_as_mistake in zip(paragraphs, _are_listed_as_mistakes(paragraphs), strict=True):
        label, colon, _ = paragraph.text.partition(": ")
        is_mistake = is_listed_as_mistake or bool(colon and _LEADS_TO_MISTAKES.search(f"{label}:"))
        is_apparatus = any(map(_APPARATUS.fullmatch, paragraph.headings))
        if not (paragraph.kind == "row" or paragraph.is_link or paragraph.is_quoted or is_apparatus):
            for sentence in sentences(without_box(paragraph.text)):
                if stands_alone(sentence, is_note) and not (is_mistake and stance(sentence) > 0):
                    yield sentence, paragraph


def _are_listed_as_mistakes(paragraphs: Sequence[Paragraph]) -> Iterator[bool]:
    """In a list under "Don't", or after "An agent must never:", a command means its opposite."""
    above: list[Paragraph] = []
    for paragraph in paragraphs:
        above = [each for each in above if each.depth < paragraph.depth and each.headings == paragraph.headings]
        lead_ins = [*paragraph.headings[-1:], *(each.text for each in above)] if paragraph.depth else []
        yield any(_HEADS_MISTAKES.fullmatch(each) or _LEADS_TO_MISTAKES.search(each) for each in lead_ins)
        above.append(paragraph)


def stands_alone(sentence: str, is_note: bool = False) -> bool:
    """People write a note in haste, with fewer words and capitals."""
    if is_note:
        sentence = sentence[:1].upper() + sentence[1:]
    is_whole = not sentence.endswith(("?", ":", ",", ";")) and sentence.count("(") == sentence.count(")")
    is_whole = is_whole and sentence.count('"') % 2 == 0 and sentence.count("“") == sentence.count("”")
    has_length = (_MIN_WORDS_IN_A_NOTE if is_note else MIN_WORDS) <= len(sentence.split()) <= MAX_WORDS
    is_excluded = any(pattern.search(sentence) for pattern in (_NOT_PROSE, _LEANS_ON_CONTEXT, _EXPOSITION))
    return is_whole and has_length and not is_excluded
