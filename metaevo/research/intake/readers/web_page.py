"""HTML, without its navigation and footers."""

import re
import warnings
from pathlib import Path

from metaevo.research.intake.readers.content import Content


def read_web_page(data: bytes, path: Path) -> Content:
    with warnings.catch_warnings(action="ignore"):  # about a proxy package that its downloader, unused here, could use
        import trafilatura

    page = data if re.search(b"<html|\0", data, re.IGNORECASE) else b"<html><body>" + data  # it refuses a fragment
    text = trafilatura.extract(page, include_comments=False, prune_xpath=["//nav", "//footer"])
    metadata = trafilatura.extract_metadata(page)
    return Content(text or "", metadata.title or "", metadata.author or "")
