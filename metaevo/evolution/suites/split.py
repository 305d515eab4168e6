"""The split of cases into the search side and the holdout."""

import itertools
import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from metaevo.evolution.as_text import input_key
from metaevo.evolution.case import Case


def falls_in_holdout(group: str, share: float) -> bool:
    return int(group[:12], 16) / 16**12 < share


class Cases(Sequence[Case]):
    """A suite's cases with their groups and sides, in an order that does not depend on the order of the rows.

    Each is kept packed, in a quarter of the memory that its objects would take.
    """

    def __init__(self, given: Iterable[Case], added: Sequence[Case], share: float) -> None:
        """`added` cases replace those with the same input, and keep their groups off the holdout."""
        groups, packed = _Groups(), []
        for case in itertools.chain(given, added):
            groups.join(case)
            packed.append(pickle.dumps(tuple(case)))
        replaced = {input_key(case.text) for case in added}
        exposed = {groups.of(key) for key in replaced}
        for number, case in enumerate(map(_unpacked, packed)):
            group = groups.of(key := input_key(case.text))
            case = case._replace(group=group, held_out=group not in exposed and falls_in_holdout(group, share))
            packed[number] = b"" if key in replaced and number < len(packed) - len(added) else pickle.dumps(tuple(case))
        self._packed = sorted(filter(None, packed), key=lambda each: "".join(pickle.loads(each)[:3]))

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, number: Any) -> Any:
        found = self._packed[number]
        return list(map(_unpacked, found)) if isinstance(number, slice) else _unpacked(found)

    def __iter__(self) -> Iterator[Case]:
        return map(_unpacked, self._packed)


def _unpacked(packed: bytes) -> Case:
    return tuple.__new__(Case, pickle.loads(packed))


class _Groups:
    """A named group takes in every case with the input of one of its own, and so may merge with another."""

    def __init__(self) -> None:
        self._named: dict[str, str] = {}
        self._parent: dict[str, str] = {}

    def join(self, case: Case) -> None:
        if case.group:
            one, other = self._root(self._named.setdefault(input_key(case.text), case.group)), self._root(case.group)
            if one != other:
                self._parent[max(one, other)] = min(one, other)

    def of(self, key: str) -> str:
        """The group of the cases with that `input_key`."""
        return self._root(self._named.get(key, key))

    def _root(self, group: str) -> str:
        while group in self._parent:
            group = self._parent[group]
        return group
