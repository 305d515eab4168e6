"""Text in and out of files."""

import re
import uuid
from pathlib import Path

from pydantic_core import to_json

from metaevo.core.errors import BadInput

MEGABYTE = 1_000_000
_OTHER_ENCODINGS = ["utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]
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
    """Bytes as text with plain line ends, whatever program saved them.

    UTF-8 is tried first because the detector, asked alone, reads some ordinary UTF-8 documents as Windows-1252.
    """
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or text.count("\0") > len(text) / 4:  # UTF-16 without its mark can pass for UTF-8
        from charset_normalizer import from_bytes

        best = from_bytes(data, cp_isolation=_OTHER_ENCODINGS).best()
        if best is None:
            raise BadInput("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.", path)
        text = str(best).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
