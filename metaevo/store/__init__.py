"""What happened, kept as JSON text by kind and key. One small protocol; SQLite and Supabase implement it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol


class Store(Protocol):
    def get(self, kind: str, keys: Sequence[str]) -> dict[str, str]:
        """The values of those keys that exist."""

    def put(self, kind: str, values: Mapping[str, str]) -> None:
        """Write or overwrite. Repeating it is harmless."""

    def swap(self, kind: str, key: str, old: str | None, new: str) -> bool:
        """Write only if the value is still `old` (None: absent). Of two racing writers, one gets True."""

    def scan(self, kind: str, prefix: str = "") -> Iterator[tuple[str, str]]:
        """Keys that start with `prefix` and their values, in the order of the keys."""

    def delete(self, kind: str, keys: Sequence[str]) -> None: ...

    def kinds(self) -> list[str]: ...

    def put_blob(self, name: str, data: bytes) -> None:
        """Keep something large, such as a document's original."""

    def get_blob(self, name: str) -> bytes | None: ...

    def blobs(self) -> list[str]: ...
