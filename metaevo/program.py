"""A program: the folder that a team keeps in git, with its settings and its store."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout

from metaevo.core.base_models import M
from metaevo.core.digests import digest
from metaevo.core.errors import BadInput
from metaevo.core.settings import Settings
from metaevo.formats.text import optional_file_exists
from metaevo.formats.yaml_reading import read_yaml
from metaevo.store import Store
from metaevo.store.records import Records
from metaevo.store.sqlite import FILE, SqliteStore
from metaevo.store.supabase import SupabaseStore

log = logging.getLogger(__name__)


class Program:
    """The first argument of every operation."""

    def __init__(self, root: Path | str = ".") -> None:
        self.root = Path(root).resolve()
        if not self.root.is_dir():
            raise BadInput(f"no such folder. Make a program there with: metaevo init {root}", Path(root))
        self.state = self.root / ".metaevo"
        path = self.root / "metaevo.yaml"
        self.settings = read_yaml(path, Settings) if optional_file_exists(path) else Settings()

    @cached_property
    def store(self) -> Store:
        if self.settings.store:
            return SupabaseStore(self.settings.store, self.state)
        return SqliteStore(self.state / FILE)

    def require_files(self) -> None:
        """Raise BadInput if the folder has none of a program's files, so that it is not taken for an empty one."""
        markers = ("registry", "suites", "backlog", "metaevo.yaml", ".metaevo")
        if not any((self.root / marker).exists() for marker in markers):
            raise BadInput(f"{self.root} is not a program. Pass --program DIR, or make one with: metaevo init DIR")

    def records(self, kind: str, model: type[M]) -> Records[M]:
        return Records(self.store, kind, model)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        """Hold a lock that is shared by the runs on this machine. The system frees it when its holder dies."""
        lock = FileLock(self.state / "locks" / digest(name), thread_local=False)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            log.info("Waiting for another run to finish with %s", name)
            lock.acquire()
        try:
            yield
        finally:
            lock.release()
