"""The store keeps records as JSON text, by kind and key. SQLite and Supabase implement this one protocol."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol


class Store(Protocol):
    def get(self, kind: str, keys: Sequence[str]) -> dict[str, str]:
        """Return the values of those keys that exist."""

    def put(self, kind: str, values: Mapping[str, str]) -> None:
        """Write or overwrite. Repeating it is harmless."""

    def swap(self, kind: str, key: str, old: str | None, new: str) -> bool:
        """Write only if the value is still `old` (None: absent). Of two racing writers, one gets True."""

    def scan(self, kind: str, prefix: str = "") -> Iterator[tuple[str, str]]:
        """Yield the keys that start with `prefix`, with their values, in the order of the keys."""

    def delete(self, kind: str, keys: Sequence[str]) -> None: ...

    def kinds(self) -> list[str]: ...

    def put_blob(self, name: str, data: bytes) -> None:
        """Store large binary data, such as a document's original."""

    def get_blob(self, name: str) -> bytes | None: ...

    def blobs(self) -> list[str]: ...
