"""PDF, without page numbers and running headers."""

import io
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.research.intake.readers.cleaning import tidy, unwrap
from metaevo.research.intake.readers.content import Content


def read_pdf(data: bytes, path: Path) -> Content:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise BadInput("the PDF is encrypted. Save a copy without the password.", path)
    text = join_pages([page.extract_text() for page in reader.pages])
    if not re.search(r"[^\W\d]", text):
        raise BadInput("the PDF has no text: it is probably scanned. Run OCR on it first.", path)
    return Content(text, str(reader.metadata and reader.metadata.title or ""))


def join_pages(pages: Sequence[str]) -> str:
    """Without page numbers, or the headers and footers that most pages repeat."""

    def shape(line: str) -> str:
        return re.sub(r"\d+", "0", line.casefold())

    split = [tidy(page.replace("\u00ad\n", "")).split("\n") for page in pages]
    edges = Counter(edge for lines in split for edge in {shape(line) for line in lines[:1] + lines[-1:]})
    running = {edge for edge, count in edges.items() if count > max(2, len(pages) / 2) and len(edge) < 100}
    running |= {"0", "page 0", "- 0 -", "page 0 of 0", "0 / 0"}
    kept = (
        line
        for lines in split
        for index, line in enumerate(lines)
        if len(lines) == 1 or 0 < index < len(lines) - 1 or shape(line) not in running
    )
    return unwrap("\n".join(kept))
