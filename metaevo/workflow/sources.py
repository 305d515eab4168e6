"""Which files a node's code consists of, so that editing one invalidates its cached results."""

import ast
import functools
import hashlib
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.files.errors import BadInput
from metaevo.files.text import digest
from metaevo.workflow.schema import Node


def interpreter(venv: str | None, folders: Sequence[Path]) -> Path:
    if venv is None:
        return Path(sys.executable)
    for folder in folders:
        for inside in ("bin/python", "Scripts/python.exe"):
            if (path := folder / Path(venv).expanduser() / inside).exists():
                return path
    raise BadInput(f'"{venv}" is not a virtual environment, beside the suite or in the program.')


def files_of(node: Node, folders: Sequence[Path]) -> list[Path]:
    """The module or script, the user's modules that it imports, and the files under `watch`."""
    files = [path for folder in folders for pattern in node.watch for path in folder.glob(pattern) if path.is_file()]
    if node.call:
        module = node.call.partition(":")[0]
        for base in [*folders, *_installed(node.venv, folders)]:
            if found := _module_files(module, base):
                # Among installed packages, follow only the one that is named.
                only = module.split(".")[0] if base.name == "site-packages" else ""
                return files + _with_imports(found, [base, *folders], only)
    for word in node.run or []:
        if len(word) < 200 and (script := folders[0] / word).is_file():
            files += _with_imports([script], [script.parent], "") if script.suffix == ".py" else [script]
    if node.run and "-m" in node.run[:-1]:
        files += _with_imports(_module_files(node.run[node.run.index("-m") + 1], folders[0]), folders, "")
    return files


def fingerprint(files: Iterable[Path]) -> str:
    """Blind to where the files are and to their line ends."""
    return digest(sorted({hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest() for path in files}))


def _installed(venv: str | None, folders: Sequence[Path]) -> list[Path]:
    if venv is None:
        return [Path(entry) for entry in sys.path if entry]
    sites = list(interpreter(venv, folders).parents[1].glob("[Ll]ib/**/site-packages"))[:1]
    editable = [line for site in sites for file in site.glob("*.pth") for line in file.read_text().splitlines()]
    return sites + [Path(line) for line in editable if Path(line).is_absolute()]


def _module_files(module: str, base: Path) -> list[Path]:
    """The module's file, after those of the packages above it; nothing if `base` does not hold it."""
    parts = module.split(".")
    packages = [base.joinpath(*parts[: n + 1], "__init__.py") for n in range(len(parts))]
    own = base.joinpath(*parts[:-1], parts[-1] + ".py")
    return [path for path in [*packages, own] if path.is_file()] if own.is_file() or packages[-1].is_file() else []


def _with_imports(start: list[Path], bases: Sequence[Path], only: str) -> list[Path]:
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
