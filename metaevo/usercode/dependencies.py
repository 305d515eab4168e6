"""The files that a module depends on. An edit of any of them invalidates its cached results."""

import ast
import functools
import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.core.digests import digest
from metaevo.usercode.modules import module_file


def module_dependencies(module: str, file: Path, folders: Sequence[Path]) -> list[Path]:
    """Return the files that the module at `file` depends on. Among installed packages, only its own is followed."""
    depth = module.count(".")
    if file.name == "__init__.py":
        depth += 1
    base = file.parents[depth]
    only = module.partition(".")[0] if base.name in ("site-packages", "dist-packages") else ""
    return with_imports(_module_files(module, base) or [file], [base, *folders], only)


def fingerprint(files: Iterable[Path]) -> str:
    """Hash the files' contents. Their paths and their line endings make no difference."""
    return digest(sorted({hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for path in files}))


def _module_files(module: str, base: Path) -> list[Path]:
    """Return the files of the module's parent packages and then its own, or nothing if `base` does not hold it."""
    parts = module.split(".")
    files = [module_file(".".join(parts[: depth + 1]), base) for depth in range(len(parts))]
    return [file for file in files if file] if files[-1] else []


def with_imports(start: list[Path], bases: Sequence[Path], only: str = "") -> list[Path]:
    """Return the files and all that they import from `bases`, among modules whose names begin with `only`."""
    seen: set[Path] = set()
    queue = list(start)
    while queue:
        path = queue.pop()
        if path in seen:
            continue
        seen.add(path)
        for level, module in _imports(path.read_bytes()):
            if level:
                queue += _module_files(module, path.parents[level - 1])
            elif module.startswith(only) and module.split(".")[0] != "metaevo":
                queue += _first_module_files(module, [*bases, path.parent])
    return sorted(seen)


def _first_module_files(module: str, bases: Sequence[Path]) -> list[Path]:
    """Return the module's files from the first of `bases` that holds it."""
    for base in bases:
        if files := _module_files(module, base):
            return files
    return []


@functools.lru_cache(4096)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """Return each module that the source imports, with its number of leading dots."""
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
