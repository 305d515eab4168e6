"""A document as lines, each of which knows its place in it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from metaevo.research.intake.passages import sentences
from metaevo.research.intake.readers.structure import Paragraph


@dataclass(frozen=True, eq=False)
class Line:
    """A heading, a row, or a sentence of a paragraph or of a list's item."""

    text: str
    kind: Literal["heading", "row", "first", "later"]
    """A sentence is the first of its paragraph, or a later one."""
    paragraph: Paragraph
    """Of a heading: the first one under it."""
    above: tuple["Line", ...]
    """The headings that it is under, the sentence that leads in to it, and the items that it is part of."""

    @property
    def is_an_item(self) -> bool:
        return self.kind == "first" and self.paragraph.kind == "item"


def lines_of(paragraphs: Sequence[Paragraph]) -> Iterator[Line]:
    headings: list[Line] = []
    lead_in: list[Line] = []
    items: list[Line] = []
    for paragraph in paragraphs:
        if paragraph.headings != tuple(each.text for each in headings):
            lead_in, items = [], []
        for level, heading in enumerate(paragraph.headings):
            if level >= len(headings) or headings[level].text != heading:
                headings[level:] = [Line(heading, "heading", paragraph, tuple(headings[:level]))]
                yield headings[-1]
        del headings[len(paragraph.headings) :]
        items = [each for each in items if _holds(each.paragraph, paragraph)]
        if paragraph.kind == "row":
            yield Line(paragraph.text, "row", paragraph, (*headings, *lead_in))
            continue
        for index, text in enumerate(sentences(paragraph.text)):
            is_prose = not paragraph.depth
            if is_prose and lead_in and (text.endswith(":") or not lead_in[0].text.endswith(":")):
                lead_in = []
            line = Line(text, "later" if index else "first", paragraph, (*headings, *lead_in, *items))
            yield line
            if line.is_an_item:
                items.append(line)
            elif is_prose and not lead_in:
                lead_in = [line]


def _holds(item: Paragraph, other: Paragraph) -> bool:
    """Bullets under a numbered item are often not indented."""
    if item.depth == other.depth:
        return other.kind == "prose" or (item.is_numbered and not other.is_numbered)
    return item.depth < other.depth
