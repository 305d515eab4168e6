"""The Markdown of a draft. Research and model output go through `escape`, so they stay text."""

import json
import re
from collections.abc import Iterable

from metaevo.formats.blocks import escape
from metaevo.research.synthesis.drafts import cite

LETTERS = "ABCDEF"


def page(title: str, label: str, parts: Iterable[str]) -> str:
    return "\n\n".join([f"# {escape(title)}", f"*{escape(label)}*", *parts]) + "\n"


def front_matter(provides: list[str], consumes: list[str]) -> str:
    return f"---\nprovides: {json.dumps(provides)}\nconsumes: {json.dumps(consumes)}\n---\n"


def cited(text: str, passages: Iterable[str]) -> str:
    """Return the escaped text, followed by a citation of each passage."""
    return " ".join([escape(text), *map(cite, dict.fromkeys(passages))])


def task_line(title: str, passages: Iterable[str], hours: float | None = None) -> str:
    """Return a checklist item. Brackets and dashes in the title become commas, or they would be read as notes."""
    title = re.sub(r" ?[(\[]| [-–—|] ", ", ", title).translate({ord(")"): None, ord("]"): None}).strip(" ,.")
    return f"- [ ] {cited(title, passages)}" + (f" ({round(hours, 2):g}h)" if hours else "")
