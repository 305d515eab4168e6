"""Plain text and reStructuredText."""

from pathlib import Path

from metaevo.formats.text import decode
from metaevo.research.intake.readers.cleaning import unwrap
from metaevo.research.intake.readers.content import Content


def read_plain_text(data: bytes, path: Path) -> Content:
    return Content(unwrap(decode(data, path)))
