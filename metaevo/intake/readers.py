"""One reader for each format. It turns bytes into texts, or says why it cannot."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from metaevo.files.errors import BadInput, MetaevoError
from metaevo.files.tables import column
from metaevo.files.text import MEGABYTE, decode
from metaevo.files.wording import clip
from metaevo.files.yamls import load_json, load_yaml
from metaevo.intake.cleaning import join_cues, join_pages, tidy, unwrap

MAX_BYTES = 50 * MEGABYTE
ROWS = (".jsonl", ".ndjson")


@dataclass(frozen=True)
class Content:
    text: str
    title: str = ""
    author: str = ""
    id: str = ""
    cube: str = ""


def _described(text: str, fields: Mapping[Any, Any]) -> Content:
    """A text with what its row or front matter says about it."""
    given = {column(name): tidy(str(value)) for name, value in fields.items() if value is not None}
    author = next(filter(None, map(given.get, ("author", "source", "url"))), "")
    return Content(text, given.get("title", ""), author, given.get("id", ""), given.get("cube", ""))


def _plain(data: bytes, path: Path) -> Content:
    return Content(unwrap(decode(data, path)))


def _markdown(data: bytes, path: Path) -> Content:
    from markdown_it import MarkdownIt

    text, fields = decode(data, path), {}
    if front := re.match(r"\s*---[ \t]*\n(?=[\w#\"'])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", text, re.DOTALL):
        loaded = load_yaml("\n" + front[1], path, textual=True)
        if isinstance(loaded, dict):
            text, fields = text[front.end() :], loaded
    lines, heading = [], ""
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "inline":
            parts = (child for child in token.children or [] if child.type not in ("image", "html_inline"))
            lines.append("".join(" " if part.type.endswith("break") else part.content for part in parts))
            heading = heading or (lines[-1] if before and before.tag == "h1" else "")
        elif token.type == "html_block":
            lines.append(re.sub(r"(?is)<!--.*?-->|<(script|style)\b.*?</\1>|<[^<>]*>", " ", token.content))
        else:
            lines.append(token.content)
    content = _described("\n".join(lines), fields)
    return replace(content, title=content.title or heading)


def _html(data: bytes, path: Path) -> Content:
    with warnings.catch_warnings(action="ignore"):  # about a proxy package that its downloader, unused here, could use
        import trafilatura

    page = data if re.search(b"<html|\0", data, re.IGNORECASE) else b"<html><body>" + data  # it refuses a fragment
    text = trafilatura.extract(page, include_comments=False, prune_xpath=["//nav", "//footer"])
    about = trafilatura.extract_metadata(page)
    return Content(text or "", about.title or "", about.author or "")


def _pdf(data: bytes, path: Path) -> Content:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise BadInput("the PDF is encrypted. Save a copy without the password.", path)
    text = join_pages([page.extract_text() for page in reader.pages])
    if not re.search(r"[^\W\d]", text):
        raise BadInput("the PDF has no text: it is probably scanned. Run OCR on it first.", path)
    return Content(text, str(reader.metadata and reader.metadata.title or ""))


def _docx(data: bytes, path: Path) -> Content:
    import docx
    from docx.oxml.ns import qn

    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput("the file is encrypted, or in Word's old format. Save it as .docx with no password.", path)
    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > 4 * MAX_BYTES:
        raise BadInput(f"it unpacks to more than the limit of {4 * MAX_BYTES // MEGABYTE} MB. Split it.", path)
    document = docx.Document(io.BytesIO(data))
    paragraphs = document.element.body.iter(qn("w:p"))
    return Content("\n".join(paragraph.text for paragraph in paragraphs), document.core_properties.title)


def _captions(data: bytes, path: Path) -> Content:
    """SRT and WebVTT. A cue's text runs from its timing line to a blank line or the next cue."""
    text = decode(data, path)
    _, *blocks = re.split(r"(?m)^(?:\d+ *\n)?[ \d:.,]+-->.*", text)
    if text.strip() and not blocks:
        raise BadInput("it has no captions: no line has times such as 00:01.000 --> 00:02.000.", path)
    return Content(join_cues(block.split("\n\n")[0] for block in blocks))


def _json(data: bytes, path: Path) -> Content:
    """YouTube's json3, the output of Whisper or whisper.cpp, or one object with a `text`."""
    match load_json(decode(data, path), path):
        case {"events": list(events)}:
            return Content(join_cues("".join(seg.get("utf8", "") for seg in each.get("segs", [])) for each in events))
        case {"segments": [_, *_] as segments} | {"transcription": [_, *_] as segments}:
            return Content(join_cues(segment["text"] for segment in segments))
        case {"text": str(text)} as fields:
            return _described(unwrap(text), fields)
    raise BadInput('this JSON is not a transcript: it has no "events", "segments" or "text".', path)


READERS: dict[str, Callable[[bytes, Path], Content]] = {
    **dict.fromkeys((".md", ".markdown"), _markdown),
    **dict.fromkeys((".txt", ".text", ".rst"), _plain),
    **dict.fromkeys((".html", ".htm"), _html),
    ".pdf": _pdf,
    ".docx": _docx,
    **dict.fromkeys((".srt", ".vtt"), _captions),
    **dict.fromkeys((".json", ".json3"), _json),
}


def read(data: bytes, suffix: str, path: Path) -> Content:
    """The cleaned text of a file. `path` is for errors."""
    try:
        return _finished(READERS[suffix](data, path) if data.strip() else Content(""), path)
    except MetaevoError:
        raise
    except Exception as error:  # the parsers raise many kinds for a damaged file, and the way out is the same
        raise BadInput(f"it is damaged, or is not {suffix} ({clip(repr(error))}). Save it again.", path) from None


def read_rows(data: bytes, path: Path) -> Iterator[tuple[int, Content | BadInput]]:
    """Each row of JSON Lines with its line. A bad row does not stop the others."""
    lines = [(number, line) for number, line in enumerate(decode(data, path).split("\n"), 1) if line.strip()]
    if not lines:
        raise BadInput("it is empty.", path)
    for number, line in lines:
        try:
            row = load_json(line, path, number)
            text = {column(name): value for name, value in row.items()}.get("text") if isinstance(row, dict) else None
            if not isinstance(text, str):
                raise BadInput('a row should be an object with a "text".', path, number)
            yield number, _finished(_described(unwrap(text), row), path, number)
        except BadInput as error:
            yield number, error


def _finished(content: Content, path: Path, line: int | None = None) -> Content:
    text = tidy(content.text)
    if not re.search(r"\w", text):
        raise BadInput("it is empty: there is no text in it.", path, line)
    return replace(content, text=text, title=clip(tidy(content.title), 200), author=tidy(content.author))
