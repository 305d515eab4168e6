"""The files that workers were seen to read. A change in one invalidates the results of the code that read it."""

import hashlib
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.formats.text import MEGABYTE
from metaevo.program import Program

_MAX_HASHED_BYTES = 50 * MEGABYTE
"""A larger file is identified by its size and modification time."""


class OpenedFilesRecord(Record):
    files: dict[str, str] = {}
    """A hash for each, by its path from the program's folder."""
    written: list[str] = []
    """Logs and other state of the code's own, which would change with every run."""
    version: str = ""
    """Changes when a known file changes, but not when another file becomes known."""


class OpenedFiles:
    """Tracks the files of all of a suite's code together, since its functions share their workers and their imports."""

    def __init__(self, program: Program, suite: str) -> None:
        self._program, self._suite = program, suite

    @cached_property
    def seen(self) -> OpenedFilesRecord:
        seen = self._program.records("reads", OpenedFilesRecord).get(self._suite) or OpenedFilesRecord()
        hashes = {name: _hash(self._program.root / name) for name in seen.files}
        if hashes != seen.files:
            seen.files = hashes
            seen.version = digest(hashes)
        return seen

    def record(self, read: Iterable[str], written: Iterable[str]) -> None:
        root = self._program.root
        seen = self.seen
        seen.written = sorted({*seen.written, *(os.path.relpath(path, root) for path in written)})
        for name in {os.path.relpath(path, root) for path in read} - set(seen.files):
            seen.files[name] = _hash(root / name)
        seen.files = {name: value for name, value in seen.files.items() if name not in seen.written}
        self._program.records("reads", OpenedFilesRecord).put(self._suite, seen)


def _hash(path: Path) -> str:
    try:
        stat = path.stat()
        if stat.st_size > _MAX_HASHED_BYTES or not path.is_file():
            return f"{stat.st_size} {stat.st_mtime_ns}"
        return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:24]
    except OSError:
        return "absent"
