"""The work that a meeting's minutes set in the course of their discussion."""

import re
from collections.abc import Sequence

from metaevo.research.intake.extraction.action_labels import remarks_with_labelled_work
from metaevo.research.intake.extraction.commitments import SPEAKER, is_assigned, is_command, sets_work
from metaevo.research.intake.extraction.done import has_a_box, without_box
from metaevo.research.intake.extraction.reports import attendees
from metaevo.research.intake.readers.structure import Paragraph

_DECISION = re.compile(r"(?:conclusion|decision|agreed|outcome): *", re.IGNORECASE)
_SPEAKER = re.compile(rf"{SPEAKER}: ")
_HEADS_NO_WORK = re.compile(r"attend|present|participants|members|staff|introductions|agenda|recording", re.IGNORECASE)
"""Boxes there tick off who came, or what was discussed."""
_PERSON = re.compile(r"[A-Z][\w'’-]+(?: [A-Z][\w'’-]+){1,2}(?: \([^()]+\))?")
_MAX_WORDS_OF_A_TOPIC = 2
_WILL_DO = re.compile(
    r"(?=(?:^Will|(?<![\w'’])(\w+) (?:also )?will) "
    r"(?!(?:not|never|be|have|need|require|miss|join|attend|leave|return|\w+ly)\b)[a-z])"
)


class Minutes:
    def __init__(self, paragraphs: Sequence[Paragraph]) -> None:
        """A name is an attendee's, or a word that is never in lower case, and no plural or adverb."""
        words = {word for each in paragraphs for word in re.findall(r"\w+", each.text)}
        names = {
            word for word in words if word.istitle() and word.lower() not in words and not word.endswith(("s", "ly"))
        }
        self._people = names | {name for name in attendees(paragraphs) if name[0].isupper()}

    def work_in(self, paragraph: Paragraph) -> list[str]:
        text = paragraph.text
        if (decided := _DECISION.match(text)) and is_command(text[decided.end() :]):
            return [text[decided.end() :]]
        if has_a_box(text):
            may_be_no_work = any(map(_HEADS_NO_WORK.search, paragraph.headings[-1:])) or _PERSON.fullmatch(
                without_box(text)
            )
            return [] if may_be_no_work and not self._is_work(without_box(text)) else [text]
        return [work or said for said, work in remarks_with_labelled_work(paragraph) if work or self._assigns(said)]

    def _is_work(self, text: str) -> bool:
        """A topic such as "Release status" only looks like a command."""
        is_a_topic = len(text.split()) <= _MAX_WORDS_OF_A_TOPIC
        return not is_a_topic and (sets_work(text) or sets_work(_SPEAKER.sub("", text, count=1)) or self._assigns(text))

    def _assigns(self, text: str) -> bool:
        """After a person's name, or with the subject left out, any verb will do."""
        subjects = [] if text.endswith("?") else _WILL_DO.findall(text)
        return is_assigned(text) or any(not each or each in self._people for each in subjects)
