"""Text in and out of files."""

import functools
import logging
import re
import uuid
from pathlib import Path

from pydantic_core import to_json

from metaevo.core.errors import BadInput, display_path

log = logging.getLogger(__name__)
MEGABYTE = 1_000_000
_NOT_TEXT = "this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
"""One code page only: a short file fits many equally well, and a guess among them would misread names."""


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, refused unread when it is over `limit` bytes."""
    try:
        size = path.stat().st_size
        if size > limit:
            raise BadInput(f"{size / MEGABYTE:,.1f} MB is over the limit of {limit // MEGABYTE} MB. Split it.", path)
        return path.read_bytes()
    except FileNotFoundError:
        raise BadInput("no such file.", path) from None
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}.", path) from None


def decode(data: bytes, path: Path | None = None) -> str:
    """Bytes as text with plain line ends, whatever program saved them."""
    import chardet

    # chardet names no encoding for text that is rich in control codes, such as a log with colours.
    encoding = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        raise BadInput(_NOT_TEXT, path) from None
    if encoding == "Windows-1252":
        _check_code_page(text, path)
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _check_code_page(text: str, path: Path | None) -> None:
    """Nearly any bytes are valid Windows-1252, so Russian or Chinese would come out as a string of accents."""
    accented = len(text) - len(text.encode("ascii", errors="ignore"))
    if accented > len(text) / 3:
        raise BadInput(_NOT_TEXT, path)
    if accented:
        _warn_of_guess(path)


@functools.cache
def _warn_of_guess(path: Path | None) -> None:
    name = display_path(path) if path else "The text"
    log.warning("%s is not Unicode, so it is read as Windows-1252. If letters look wrong, save it as UTF-8", name)


def read_text(path: Path, limit: int = 50 * MEGABYTE) -> str:
    return decode(read_bytes(path, limit), path)


def optional_file_exists(path: Path) -> bool:
    """A file whose name is nearly right is an error, so that it is not ignored in silence."""
    if path.exists() or path.is_symlink():
        return True
    if not path.parent.is_dir():
        return False
    for other in sorted(path.parent.iterdir()):
        if _spelling(other.name) == _spelling(path.name):
            raise BadInput(f"this file would not be read. Name it {path.name}.", other)
    return False


def _spelling(name: str) -> str:
    return re.sub(r"[-_ ]|s(?=\.)|\.txt$", "", name.casefold()).replace(".yml", ".yaml")


def write_text(path: Path, text: str) -> None:
    """Write whole or not at all."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text, encoding="utf-8", errors="replace", newline="")
        draft.replace(path)
    except OSError as error:
        raise BadInput(f"cannot be written: {error.strerror}.", path) from None


def write_json(path: Path, value: object) -> None:
    """Plain values or a model."""
    write_text(path, to_json(value, indent=2).decode() + "\n")
