"""What every reader returns."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from metaevo.core.errors import BadInput
from metaevo.core.wording import clip
from metaevo.formats.tables import column
from metaevo.formats.text import MEGABYTE
from metaevo.research.intake.readers.whitespace import tidy

MAX_BYTES = 50 * MEGABYTE


@dataclass(frozen=True)
class Content:
    text: str
    title: str = ""
    author: str = ""
    id: str = ""
    cube: str = ""


def with_metadata(text: str, fields: Mapping[Any, Any]) -> Content:
    """Return the text with the title, author, id and cube that its row or front matter gives."""
    given = {column(name): tidy(str(value)) for name, value in fields.items() if value is not None}
    author = given.get("author") or given.get("source") or given.get("url") or ""
    return Content(text, given.get("title", ""), author, given.get("id", ""), given.get("cube", ""))


def cleaned(content: Content, path: Path, line: int | None = None) -> Content:
    text = tidy(content.text)
    if not re.search(r"\w", text):
        raise BadInput("it is empty: there is no text in it.", path, line)
    return replace(content, text=text, title=clip(tidy(content.title), 200), author=tidy(content.author))
