"""The action items that are known by their form: a heading, a label, a box, or the wording of a promise."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from metaevo.research.intake.extraction.action_headings import ActionHeadings, names_actions
from metaevo.research.intake.extraction.action_labels import ACTION_LABEL, BARE_LABEL, labelled_work_in
from metaevo.research.intake.extraction.action_lists import places_in_lists
from metaevo.research.intake.extraction.action_tables import action_in_row, has_a_status
from metaevo.research.intake.extraction.commitments import (
    is_assigned,
    is_command,
    is_commitment,
    is_obligation,
    is_promise,
    names_work,
    sets_work,
    urges,
)
from metaevo.research.intake.extraction.done import has_a_box, is_done, is_in_the_past, without_box
from metaevo.research.intake.extraction.minutes import Minutes
from metaevo.research.intake.mood import stance
from metaevo.research.intake.passages import sentences
from metaevo.research.intake.readers.structure import Paragraph

_TURN = re.compile(r"(?:^|\s)(?:Human|User|Thought|Observation|Action Input)(?: \d+)?: ")
"""In a dialogue or an agent's trace, "AI:" and "Action:" are turns too."""
_EDITORS_NOTE = re.compile(
    r"^(?:explain|insert)\b|^(?:\w+ ){0,3}(?:example|diagram|figure|screenshot|paragraph)\b|"
    r"\bthis (?:section|page|post|guide|tutorial)\b",
    re.IGNORECASE,
)
"""A guide's TODO is often about the guide."""
_RECORD = re.compile(r"timeline|chronology|appendix|\blogs?\b|transcript", re.IGNORECASE)
"""What was promised during an incident is over."""
_MAY_LIST_WORK = re.compile(r"mitigations|differently|resolutions|be improved", re.IGNORECASE)
"""Such a list may as well say what was done, so only its commands count."""
_LESSONS = re.compile(r"lesson|learn(?:ed|t|ings)|take-?aways?|conclusion", re.IGNORECASE)
_NUMBER = re.compile(r"^\d+[.)](?!\d) *")
_NOTHING = re.compile(
    r"\[[^\]]*\]$|<[^>]*>$|\W*(?:Q:|(?:none|n/?a|tb[ad]|nothing)\b|no action|action item \d|https?://\S+$|see\b|"
    r"in the next \w+, (?:we|I|you)\b(?:['’]ll| will) (?:cover|explore|look|see|learn|discuss))",
    re.IGNORECASE,
)
_MIN_WORDS_OF_A_HEADED_ACTION = 4


def items_by_rule(paragraphs: Sequence[Paragraph], headings: ActionHeadings) -> Iterator[tuple[str, Paragraph]]:
    is_a_report = headings.genre.is_a_report
    minutes = Minutes(paragraphs) if headings.genre.is_minutes else None
    has_turns = any(_TURN.search(each.text) for each in paragraphs)
    ticks_boxes = any(has_a_box(each.text) and is_done(each.text) for each in paragraphs)
    boxes_are_work = not minutes if is_a_report else ticks_boxes and not headings.genre.is_a_guide
    kinds: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for paragraph in paragraphs:
        kinds[paragraph.headings].add(paragraph.kind)
    for paragraph, place in places_in_lists(paragraphs, headings):
        text, beside = paragraph.text, kinds[paragraph.headings]
        is_listed = headings.are_above(paragraph)
        has_box = (paragraph.kind == "item" or is_listed) and has_a_box(text)
        if place == "none" or paragraph.is_struck_out or (paragraph.is_link and not is_a_report):
            found = []
        elif paragraph.kind == "row":
            is_no_work = any(_labels_no_work(cell, has_turns) for _, cell in paragraph.cells)
            found = action_in_row(paragraph, is_listed) if is_a_report or not is_no_work else []
        elif ACTION_LABEL.match(text):
            found = [_after_label(text)] if is_a_report or not _labels_no_work(text, has_turns) else []
        elif place == "action" and "row" in beside and " - " in text[:20]:
            found = []  # the legend of a table
        elif (
            place == "action"
            or (place == "step" and (sets_work(text) or names_work(text)))
            or (has_box and (is_listed or (boxes_are_work and not _is_in_a_checklist(paragraph))))
        ):
            found = [text]
        elif is_listed and beside == {"prose"}:
            found = _in_prose(paragraph)
        elif is_a_report and _is_a_listed_command(paragraph):
            found = [text]
        elif minutes:
            found = minutes.work_in(paragraph)
        elif is_a_report and (labelled := labelled_work_in(paragraph)):
            found = labelled
        elif is_a_report and not (is_listed or paragraph.is_quoted or any(map(_RECORD.search, paragraph.headings))):
            found = _in_report(paragraph)
        else:
            found = []
        yield from ((without_box(item), paragraph) for item in found if is_open_work(item, paragraph))


def is_open_work(item: str, paragraph: Paragraph) -> bool:
    tense_tells = not (has_a_box(paragraph.text) or has_a_status(paragraph) or stance(item))
    is_open = not (is_done(item) or (tense_tells and is_in_the_past(item)))
    is_a_lead_in = item.endswith(":") and paragraph.kind == "prose"
    said = without_box(item)
    return is_open and not is_a_lead_in and len(said.split()) > 1 and not _NOTHING.match(said)


def _after_label(text: str) -> str:
    return _NUMBER.sub("", ACTION_LABEL.sub("", text))


def _labels_no_work(text: str, has_turns: bool) -> bool:
    """Outside a report, a label may start a turn, a question or an editor's note."""
    if not ACTION_LABEL.match(text):
        return False
    said = _after_label(text)
    is_a_turn = BARE_LABEL.match(text) and (has_turns or not sets_work(said))
    return bool(is_a_turn or said.endswith("?") or _EDITORS_NOTE.search(said))


def _is_in_a_checklist(paragraph: Paragraph) -> bool:
    """Its boxes are for each time that it is used, and are never ticked."""
    return any("checklist" in heading.lower() for heading in paragraph.headings)


def _is_a_listed_command(paragraph: Paragraph) -> bool:
    may_list_work = any(map(_MAY_LIST_WORK.search, paragraph.headings[-1:]))
    return paragraph.kind == "item" and may_list_work and urges(paragraph.text)


def _in_prose(paragraph: Paragraph) -> list[str]:
    """Under an action heading. Each action may have a heading of its own, and the prose then explains it."""
    heading = _NUMBER.sub("", paragraph.headings[-1])
    is_numbered = heading != paragraph.headings[-1]
    if (
        not names_actions(heading)
        and len(heading.split()) >= _MIN_WORDS_OF_A_HEADED_ACTION
        and (is_numbered or is_command(heading))
    ):
        return [heading]
    return [each for each in sentences(paragraph.text) if is_commitment(each) or is_command(each) or is_assigned(each)]


def _in_report(paragraph: Paragraph) -> list[str]:
    """Outside its action items. What its authors say they need to do is work in a list, or among their lessons."""
    said = sentences(paragraph.text)
    if paragraph.kind == "item" and any(map(is_obligation, said)):
        return [paragraph.text]
    is_a_lesson = any(map(_LESSONS.search, paragraph.headings))
    return [each for each in said if is_promise(each) or (is_a_lesson and is_obligation(each))]
