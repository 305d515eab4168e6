"""The open action item in a row of a table."""

import re

from metaevo.research.intake.extraction.action_headings import ACTION_HEADING
from metaevo.research.intake.extraction.action_labels import ACTION_LABEL
from metaevo.research.intake.extraction.done import is_done
from metaevo.research.intake.readers.structure import Paragraph

_ACTION_COLUMN = re.compile(
    r"\W*(?:action(?: items?)?|item|task|description|what|summary|title|fix|change|measure|recommendation)s?\W*",
    re.IGNORECASE,
)
_STATUS_COLUMN = re.compile(r"\W*(?:status|state|outcome|progress)\W*", re.IGNORECASE)
_REMARKS_COLUMN = re.compile(r"\W*(?:notes?|comments?|why|reason|rationale|owners?|\w+ by)\W*", re.IGNORECASE)
_DONE_WORD = re.compile(
    r"\W*(?:done|completed?|fixed|closed|resolved|shipped|merged|duplicate|cancell?ed|won['’]?t (?:do|fix))\b",
    re.IGNORECASE,
)
_DAY_OF_COMPLETION = re.compile(r"(?:date )?(?:done|completed|closed|resolved)(?: on| at)?", re.IGNORECASE)
_MAX_STATUS_CHARACTERS = 50


def action_in_row(row: Paragraph, is_listed: bool) -> list[str]:
    """`is_listed` says that the table is under an action heading. Otherwise a column's name or a label must."""
    labelled = [text[label.end() :] for _, text in row.cells if (label := ACTION_LABEL.match(text))]
    if not (labelled or is_listed or any(ACTION_HEADING.search(column) for column, _ in row.cells)):
        return []
    named = labelled or [text for column, text in row.cells if _ACTION_COLUMN.fullmatch(column)]
    possible = [text for column, text in row.cells if not _is_about_the_action(column)]
    action = max(named or possible, key=len, default="")
    return [] if any(_closes(column, text) for column, text in row.cells if text != action) else [action]


def has_a_status(row: Paragraph) -> bool:
    return any(text and _STATUS_COLUMN.fullmatch(column) for column, text in row.cells)


def _is_about_the_action(column: str) -> bool:
    return bool(_STATUS_COLUMN.fullmatch(column) or _REMARKS_COLUMN.fullmatch(column))


def _closes(column: str, text: str) -> bool:
    is_ticked = _DONE_WORD.match(column) and text.lower() in ("yes", "y", "x", "true")
    is_dated = _DAY_OF_COMPLETION.fullmatch(column) and any(map(str.isdigit, text))
    is_a_status = _STATUS_COLUMN.fullmatch(column) or len(text) <= _MAX_STATUS_CHARACTERS
    return bool(is_ticked or is_dated or is_done(text) or (is_a_status and _DONE_WORD.match(text)))
