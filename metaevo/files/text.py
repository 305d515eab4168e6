"""Text in and out of files, and the hashes and time stamps that name things."""

import difflib
import hashlib
import json
import re
import uuid
from datetime import UTC, datetime
from pathlib import Path

from pydantic_core import to_json

from metaevo.files.errors import BadInput

MEGABYTE = 1_000_000
_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, refused unread when it is over `limit` bytes."""
    try:
        if (size := path.stat().st_size) > limit:
            raise BadInput(f"{size / MEGABYTE:,.1f} MB is over the limit of {limit // MEGABYTE} MB. Split it.", path)
        return path.read_bytes()
    except FileNotFoundError:
        raise BadInput("no such file.", path) from None
    except OSError as error:
        raise BadInput(f"cannot be read: {error.strerror}.", path) from None


def decode(data: bytes, path: Path | None = None) -> str:
    """Bytes as text with plain line ends, whatever program saved them."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = None
    if text is None or text.count("\0") > len(text) / 4:  # UTF-16 without its mark can pass for UTF-8
        from charset_normalizer import from_bytes

        # Short files fit many code pages equally well, and a guess among them would misread names silently.
        best = from_bytes(data, cp_isolation=["utf_16", "utf_32", "utf_16_le", "utf_16_be", "cp1252"]).best()
        if best is None:
            raise BadInput("this is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.", path)
        text = str(best).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, limit: int = 50 * MEGABYTE) -> str:
    return decode(read_bytes(path, limit), path)


def present(path: Path) -> bool:
    """For a file that may be absent. One whose name is nearly right is an error, lest it be passed over."""
    if path.exists() or path.is_symlink():
        return True
    for other in sorted(path.parent.iterdir()) if path.parent.is_dir() else ():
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


def canonical(value: object) -> str:
    """JSON that is equal whenever the values are."""
    return _CANONICAL.encode(value)


def digest(*parts: object) -> str:
    """A stable 96-bit name for JSON-like values."""
    return hashlib.blake2b(canonical(parts).encode(), digest_size=12).hexdigest()


def now() -> datetime:
    return datetime.now(UTC)


def clip(text: str, width: int = 80) -> str:
    """One line of at most `width` characters."""
    line = " ".join(text[: width * 8].split()).encode(errors="replace").decode()
    return line if len(line) <= width else line[: width - 1].rstrip() + "…"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unified_diff(before: str, after: str, name: str) -> str:
    """A diff of the file `name` that `git apply` takes."""
    lines = difflib.unified_diff(_lines(before), _lines(after), f"a/{name}" if before else "/dev/null", f"b/{name}")
    return "".join(line if line.endswith("\n") else line + "\n\\ No newline at end of file\n" for line in lines)


def _lines(text: str) -> list[str]:
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])
