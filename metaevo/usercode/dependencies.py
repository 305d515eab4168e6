"""The files that a module depends on. An edit of any of them invalidates its cached results."""

import ast
import functools
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.core.digests import digest
from metaevo.usercode.modules import module_file


def module_dependencies(module: str, file: Path, folders: Sequence[Path]) -> list[Path]:
    """For the module that was found at `file`. Among installed packages, only its own is followed."""
    base = file.parents[module.count(".") + (file.name == "__init__.py")]
    only = module.partition(".")[0] if base.name in ("site-packages", "dist-packages") else ""
    return with_imports(_module_files(module, base) or [file], [base, *folders], only)


def fingerprint(files: Iterable[Path]) -> str:
    """Blind to where the files are and to their line ends."""
    return digest(sorted({hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for path in files}))


def _module_files(module: str, base: Path) -> list[Path]:
    """The module's file, after those of the packages above it; nothing if `base` does not hold it."""
    parts = module.split(".")
    files = [module_file(".".join(parts[: depth + 1]), base) for depth in range(len(parts))]
    return [file for file in files if file] if files[-1] else []


def with_imports(start: list[Path], bases: Sequence[Path], only: str = "") -> list[Path]:
    """The files, and those under `bases` that they import, among modules whose names begin with `only`."""
    seen, queue = set[Path](), list(start)
    while queue:
        if (path := queue.pop()) not in seen:
            seen.add(path)
            for level, module in _imports(path.read_bytes()):
                if level or module.startswith(only) and module.split(".")[0] != "metaevo":
                    places = [path.parents[level - 1]] if level else [*bases, path.parent]
                    queue += next((files for base in places if (files := _module_files(module, base))), [])
    return sorted(seen)


@functools.lru_cache(4096)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Each module that the source imports, with its number of leading dots."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return []  # the worker reports it, with its line
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [(0, alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            inside = [".".join(filter(None, (node.module, alias.name))) for alias in node.names]
            found += [(node.level, name) for name in [node.module, *inside] if name]
    return found
