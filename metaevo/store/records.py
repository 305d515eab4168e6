"""One kind of record in a store, as typed models."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic

from metaevo.core.base_models import M
from metaevo.store import Store


@dataclass(frozen=True)
class Records(Generic[M]):
    store: Store
    kind: str
    model: type[M]

    def get(self, key: str) -> M | None:
        return self.get_many([key]).get(key)

    def get_many(self, keys: Sequence[str]) -> dict[str, M]:
        return {key: self.model.model_validate_json(text) for key, text in self.store.get(self.kind, keys).items()}

    def all(self, prefix: str = "") -> list[M]:
        return [self.model.model_validate_json(text) for _, text in self.store.scan(self.kind, prefix)]

    def put(self, key: str, record: M) -> None:
        self.put_many({key: record})

    def put_many(self, records: Mapping[str, M]) -> None:
        self.store.put(self.kind, {key: record.model_dump_json() for key, record in records.items()})

    def delete(self, *keys: str) -> None:
        self.store.delete(self.kind, keys)

    def update(self, key: str, change: Callable[[M | None], M]) -> M:
        """Replace a record with `change(record)`. If another writer got there first, `change` runs again on theirs."""
        while True:
            old = self.store.get(self.kind, [key]).get(key)
            new = change(None if old is None else self.model.model_validate_json(old))
            if self.store.swap(self.kind, key, old, new.model_dump_json()):
                return new
