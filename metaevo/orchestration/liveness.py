"""Track which processes on this machine are alive. Each holds a file lock, which the system frees when it ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class Liveness:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Count as alive under that name. Afterwards the name is listed as dead, until `forget` removes it."""
        lock = self._lock(name)
        with self._folder_lock():
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def check_all(self) -> dict[str, bool]:
        """Return each name, and whether its holder is still alive."""
        with self._folder_lock():
            return {path.name: self._is_held(path.name) for path in sorted(self._folder.glob("[!.]*"))}

    def alive(self) -> list[str]:
        """Return the names whose holders are alive, and forget the others."""
        names = self.check_all()
        self.forget(*(name for name, is_alive in names.items() if not is_alive))
        return [name for name, is_alive in names.items() if is_alive]

    def forget(self, *names: str) -> None:
        with self._folder_lock():
            for name in names:
                if not self._is_held(name):
                    (self._folder / name).unlink(missing_ok=True)

    def _is_held(self, name: str) -> bool:
        try:
            with self._lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _folder_lock(self) -> FileLock:
        """Checking a name takes its lock for a moment. This lock keeps others from mistaking that for a live holder."""
        return self._lock(".roll")

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / name, thread_local=False)
