"""The two kinds of passage: a row of a suite's corpus, and a part of an archived document."""

from typing import Any

from metaevo.core.base_models import Record


class ArchivePassage(Record):
    id: str
    """DOCUMENT#N, counted from 1."""
    document: str
    title: str
    text: str


Passage = dict[str, Any]
"""id, text and any other fields; a search adds score."""


def is_passages(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) and "text" in item for item in value)
