"""How any input or output reads as text."""

import json
from collections.abc import Iterable
from typing import Any

from metaevo.core.digests import digest
from metaevo.retrieval.passages import is_passages

_JSON = json.JSONEncoder(ensure_ascii=False, default=str)


def as_text(value: Any) -> str:
    """How any output reads in a prompt or to a scorer. Passages read as their texts."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if is_passages(value):
        return "\n".join(str(passage["text"]) for passage in value)
    return _JSON.encode(value)


def turns_text(turns: Iterable[Any]) -> str:
    return "\n".join(map(as_text, turns))


def input_key(text: str) -> str:
    """Equal for inputs that differ only in letter case and spacing."""
    return digest(" ".join(text.casefold().split()))[:16]
