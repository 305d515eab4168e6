"""`store copy`: copy a program's records into or out of its shared store."""

import itertools
import logging
from collections.abc import Iterator
from typing import Literal

from metaevo.core.base_models import Options, Record
from metaevo.core.errors import BadInput, Halt, display_path
from metaevo.core.wording import clip, plural
from metaevo.program import Program
from metaevo.store import Store
from metaevo.store.sqlite import FILE, SqliteStore

log = logging.getLogger(__name__)
Conflicts = Literal["stop", "keep", "overwrite"]
BLOBS = "(files)"
"""Stands for the blobs in a list of kinds."""


class CopyOptions(Options):
    to: Literal["shared", "local"]
    """shared: from the SQLite file to Supabase. local: the other way."""
    conflicts: Conflicts = "stop"
    """Where the target has another value: stop before anything is copied, keep the target's, or overwrite it."""


class CopyCount(Record):
    kind: str
    copied: int = 0
    same: int = 0
    kept: int = 0


class CopyResult(Record):
    source: str
    target: str
    kinds: list[CopyCount]


def copy_store(program: Program, options: CopyOptions) -> CopyResult:
    """Copy every record and blob, and read each back. Nothing is deleted, and running it again is harmless."""
    path = program.state / FILE
    if not program.settings.store:
        problem = (
            "it names no shared store. Add `store: {url: https://NAME.supabase.co}`, then run: metaevo store setup"
        )
        raise BadInput(problem, program.root / "metaevo.yaml")
    if options.to == "shared" and not path.exists():
        raise BadInput("there is no local store to copy.", path)
    shared = program.store
    local = SqliteStore(path)
    url = program.settings.store.url
    if options.to == "local":
        return CopyResult(source=url, target=display_path(path), kinds=copy(shared, local, options.conflicts))
    return CopyResult(source=display_path(path), target=url, kinds=copy(local, shared, options.conflicts))


def copy(source: Store, target: Store, conflicts: Conflicts) -> list[CopyCount]:
    if conflicts == "stop":
        _require_no_conflicts(source, target)
    overwrite = conflicts == "overwrite"
    counts = [_copy_kind(source, target, kind, overwrite) for kind in source.kinds()]
    if source.blobs():
        counts.append(_copy_blobs(source, target, overwrite))
    return counts


def _require_no_conflicts(source: Store, target: Store) -> None:
    if differing := list(_differences(source, target)):
        examples = "; ".join(f'{kind} "{clip(key, 40)}"' for kind, key in differing[:3])
        raise BadInput(
            f"The two stores differ in {plural(len(differing), 'record')}, such as {examples}. Nothing was copied. "
            "Pass --conflicts keep to leave the target's, or --conflicts overwrite to replace them."
        )


def _pages(store: Store, kind: str) -> Iterator[dict[str, str]]:
    rows = store.scan(kind)
    while page := dict(itertools.islice(rows, 500)):
        yield page


def _differences(source: Store, target: Store) -> Iterator[tuple[str, str]]:
    for kind in sorted(set(source.kinds()) & set(target.kinds())):
        for page in _pages(source, kind):
            yield from ((kind, key) for key, value in target.get(kind, list(page)).items() if value != page[key])
    both = sorted(set(source.blobs()) & set(target.blobs()))
    yield from ((BLOBS, name) for name in both if source.get_blob(name) != target.get_blob(name))


def _copy_kind(source: Store, target: Store, kind: str, overwrite: bool) -> CopyCount:
    log.info("Copying %s", kind)
    count = CopyCount(kind=kind)
    for page in _pages(source, kind):
        existing = target.get(kind, list(page))
        differing = {key: value for key, value in page.items() if existing.get(key) != value}
        to_write = {key: value for key, value in differing.items() if overwrite or key not in existing}
        target.put(kind, to_write)
        _verify(target.get(kind, list(to_write)) == to_write, kind)
        count.copied += len(to_write)
        count.kept += len(differing) - len(to_write)
        count.same += len(page) - len(differing)
    return count


def _copy_blobs(source: Store, target: Store, overwrite: bool) -> CopyCount:
    log.info("Copying files")
    count = CopyCount(kind=BLOBS)
    for name in source.blobs():
        data = source.get_blob(name) or b""
        existing = target.get_blob(name)
        if existing == data:
            count.same += 1
        elif existing is None or overwrite:
            target.put_blob(name, data)
            _verify(target.get_blob(name) == data, BLOBS)
            count.copied += 1
        else:
            count.kept += 1
    return count


def _verify(equal: bool, kind: str) -> None:
    if not equal:
        raise Halt(f"The copy of {kind} does not read back as it was written. Stop other runs, and try again.")
