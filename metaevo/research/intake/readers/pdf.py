"""PDF, without page numbers and running headers."""

import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.research.intake.readers.content import Content
from metaevo.research.intake.readers.whitespace import tidy, unwrap

_PAGE_NUMBERS = {"0", "page 0", "- 0 -", "page 0 of 0", "0 / 0"}
_HEADER_LENGTH_LIMIT = 100


def read_pdf(data: bytes, path: Path) -> Content:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise BadInput("the PDF is encrypted. Save a copy without the password.", path)
    text = join_pages([page.extract_text() for page in reader.pages])
    if not re.search(r"[^\W\d]", text):
        raise BadInput("the PDF has no text: it is probably scanned. Run OCR on it first.", path)
    title = reader.metadata.title if reader.metadata else None
    return Content(text, str(title or ""))


def join_pages(pages: Sequence[str]) -> str:
    """Join the pages' text, without page numbers or the headers and footers that most pages repeat."""
    page_lines = [tidy(page.replace("\u00ad\n", "")).split("\n") for page in pages]
    edges: Counter[str] = Counter()
    for lines in page_lines:
        edges.update({_pattern(lines[0]), _pattern(lines[-1])})
    repeated = {edge for edge, count in edges.items() if count > max(2, len(pages) / 2)}
    headers = _PAGE_NUMBERS | {edge for edge in repeated if len(edge) < _HEADER_LENGTH_LIMIT}
    kept = []
    for lines in page_lines:
        for index, line in enumerate(lines):
            at_edge = len(lines) > 1 and index in (0, len(lines) - 1)
            if not (at_edge and _pattern(line) in headers):
                kept.append(line)
    return unwrap("\n".join(kept))


def _pattern(line: str) -> str:
    """Return the line with each number as 0, so that "Page 3" and "Page 4" are equal."""
    return re.sub(r"\d+", "0", line.casefold())
