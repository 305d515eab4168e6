"""Plain text."""

from pathlib import Path

from metaevo.formats.text import decode
from metaevo.research.intake.readers.content import Content
from metaevo.research.intake.readers.whitespace import MIN_WRAP_WIDTH, unwrap


def read_plain_text(data: bytes, path: Path) -> Content:
    return Content(unwrap(decode(data, path), MIN_WRAP_WIDTH))
