"""Who is alive on this machine. Each holds a file's lock, which the system frees however its holder ends."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout


class Liveness:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def holding(self, name: str) -> Iterator[None]:
        """Be present under that name. The name stays on the roll afterwards, until it is forgotten."""
        lock = self._lock(name)
        with self._lock(".roll"):
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def roll(self) -> dict[str, bool]:
        """Each name, and whether its holder is still there."""
        with self._lock(".roll"):  # asking takes a free lock for a moment, which nobody else may see
            return {path.name: self._is_held(path.name) for path in sorted(self._folder.glob("[!.]*"))}

    def alive(self) -> list[str]:
        """The names that are held. The others are forgotten."""
        roll = self.roll()
        self.forget(*(name for name, held in roll.items() if not held))
        return [name for name, held in roll.items() if held]

    def forget(self, *names: str) -> None:
        with self._lock(".roll"):
            for name in names:
                if not self._is_held(name):
                    (self._folder / name).unlink(missing_ok=True)

    def _is_held(self, name: str) -> bool:
        try:
            with self._lock(name).acquire(timeout=0):
                return False
        except Timeout:
            return True

    def _lock(self, name: str) -> FileLock:
        return FileLock(self._folder / name, thread_local=False)
