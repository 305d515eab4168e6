"""From files, folders, URLs and pasted text to the texts that they hold."""

import hashlib
import mimetypes
import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput, NoEvidence, did_you_mean, display_path
from metaevo.core.secrets import without_password
from metaevo.formats.text import read_bytes
from metaevo.program import Program
from metaevo.research.intake.readers import READERS, ROWS, read
from metaevo.research.intake.readers.content import MAX_BYTES, Content
from metaevo.research.intake.readers.json_lines import read_rows
from metaevo.research.intake.urls import Download
from metaevo.research.planning.registry import CubeId, Registry

Fetch = Callable[[str, bool], Download]
PASTED = "pasted"


class SkippedSource(Record):
    source: str
    cause: str


@dataclass(frozen=True)
class IncomingDocument:
    name: str
    """The file or URL."""
    original: str
    content: Content | None = None
    """None when the archive already has these bytes under this name."""
    line: int | None = None
    cube: CubeId | None = None

    @property
    def source(self) -> str:
        return f"{self.name}, line {self.line}" if self.line else self.name


@dataclass
class SourceReader:
    program: Program
    registry: Registry
    known: Container[tuple[str, str]]
    """The source and original of each archived document."""
    arrivals: list[IncomingDocument] = field(default_factory=list)
    skipped: list[SkippedSource] = field(default_factory=list)
    originals: dict[str, bytes | Path] = field(default_factory=dict)

    def add_paths(self, paths: Sequence[str], fetch: Fetch) -> None:
        for place in dict.fromkeys(place for path in paths for place in _places(path)):
            name = self._name(place) if isinstance(place, Path) else without_password(place)
            try:
                if isinstance(place, Path):
                    suffix = _readable(place.suffix.lower())
                    self._add(name, read_bytes(place, MAX_BYTES), suffix, place)
                else:
                    page = fetch(place, self.program.settings.allow_private_urls)
                    self._add(name, page.data, _readable(_suffix_of(place, page)))
            except (BadInput, NoEvidence) as error:
                self._skip(name, error, place if isinstance(place, Path) else Path(name))

    def add_text(self, text: str, title: str | None) -> None:
        data = text.encode(errors="replace")
        if len(data) > MAX_BYTES:
            raise BadInput("the pasted text is over the limit of 50 MB. Split it.")
        content = read(data, ".txt", Path("--text"))
        self.originals[_blob_name(data)] = data
        self.arrivals.append(IncomingDocument(PASTED, _blob_name(data), Content(content.text, title or "")))

    def _name(self, path: Path) -> str:
        name = path.relative_to(self.program.root) if path.is_relative_to(self.program.root) else path
        return name.as_posix().encode(errors="replace").decode()

    def _add(self, name: str, data: bytes, suffix: str, file: Path | None = None) -> None:
        original, path = _blob_name(data), file or Path(name)
        if (name, original) in self.known:
            self.arrivals.append(IncomingDocument(name, original))
            return
        self.originals[original] = file or data  # a folder of PDFs need not fit in memory
        for line, content in read_rows(data, path) if suffix in ROWS else [(None, read(data, suffix, path))]:
            try:
                if isinstance(content, BadInput):
                    raise content
                cube = self.registry.find(content.cube).id if content.cube else None
                self.arrivals.append(IncomingDocument(name, original, content, line, cube))
            except BadInput as error:
                self._skip(f"{name}, line {line}" if line else name, error, path)

    def _skip(self, source: str, error: Exception, path: Path) -> None:
        place = re.escape(display_path(path)) + (r"(, line \d+)?: " if ", line " in source else "[:,] ")
        self.skipped.append(SkippedSource(source=source, cause=re.sub(f"^{place}", "", str(error))))

    def keep(self, original: str) -> None:
        """Put an original in the store."""
        held = self.originals[original]
        data = read_bytes(held, MAX_BYTES) if isinstance(held, Path) else held
        if isinstance(held, Path) and _blob_name(data) != original:
            raise BadInput("it changed while it was being ingested. Run the command again.", held)
        self.program.store.put_blob(original, data)


def is_url(path: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", path))


def _blob_name(data: bytes) -> str:
    return "original-" + hashlib.sha256(data).hexdigest()[:32]


def _places(given: str) -> Iterator[Path | str]:
    if is_url(given):
        yield given
        return
    path = Path(given).expanduser()
    try:
        if not path.exists():
            near = [each.name for each in path.parent.glob("*")]
            raise BadInput(f"no such file or folder.{did_you_mean(path.name, near)}", path)
    except OSError as error:
        raise BadInput(f"{given[:80]}: {error.strerror}. Pasted text goes after --text.") from None
    path = path.resolve()
    if not path.is_dir():
        yield path
    for each in sorted(path.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in each.relative_to(path).parts)
        if not hidden and (each.is_file() or not each.exists()):
            yield each


def _suffix_of(url: str, page: Download) -> str:
    named = Path(re.split("[?#]", url)[0]).suffix.lower()
    if page.content_type in ("text/html", "application/xhtml+xml"):
        return ".html"
    if named in READERS or named in ROWS:
        return named
    declared = {"text/markdown": ".md", "text/vtt": ".vtt"}.get(page.content_type)
    return declared or mimetypes.guess_extension(page.content_type) or page.content_type


def _readable(suffix: str) -> str:
    if suffix not in READERS and suffix not in ROWS:
        kind = f"{suffix} is not a format" if suffix else "it has no suffix, so it is not in a format"
        raise BadInput(f"{kind} that metaevo reads. Use one of {' '.join([*READERS, *ROWS])}.")
    return suffix
