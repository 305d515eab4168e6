"""Find the user's modules without importing them, and the files behind each: an edit there invalidates its results."""

import ast
import functools
import hashlib
import importlib
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from metaevo.files.digests import digest
from metaevo.files.errors import BadInput, did_you_mean, shown

user_path: list[str] = []
"""The folders of the last load. They stay at the end of sys.path, for imports inside the user's functions."""


def find_module(name: str, folders: Sequence[Path]) -> Path | None:
    """The file of a module, in `folders` or else on sys.path. Nothing is imported."""
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        return None
    if found := module_in(name, folders) or module_in(name, [Path(each) for each in sys.path if each not in user_path]):
        return found
    top = name.partition(".")[0]
    finders = (finder for finder in sys.meta_path if finder is not importlib.machinery.PathFinder)
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)  # editable installs
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return module_in(name, [Path(spec.origin).parents[bool(spec.submodule_search_locations)]])


def module_in(name: str, folders: Sequence[Path]) -> Path | None:
    return next((file.resolve() for folder in folders if (file := _file_of(name, folder))), None)


def locate(path: str, folders: Sequence[Path]) -> Path:
    """The file that `module:symbol` is in."""
    if not re.fullmatch(r"[\w.-]+:[\w.]+", path):
        raise BadInput(f'"{path}" should be module:symbol, such as my_agent:run for run() in my_agent.py.')
    name = path.partition(":")[0]
    if found := find_module(name, folders):
        return found
    hint = did_you_mean(name, [file.stem for folder in folders for file in folder.glob("*.py")])
    places = ", ".join(map(shown, folders))
    raise BadInput(f'"{path}": there is no module "{name}" in {places or "the program"} or on the Python path.{hint}')


def lacks_symbol(path: str, folders: Sequence[Path]) -> str:
    """A complaint, when the module is the user's own and its text cannot define the symbol."""
    module, _, symbol = path.partition(":")
    file, name = module_in(module, folders), symbol.partition(".")[0]
    source = file.read_bytes().decode(errors="replace") if file else name
    if re.search(rf"\b{re.escape(name)}\b|import\s*\*|__getattr__|globals\(", source):
        return ""
    functions = re.findall(r"(?m)^(?:async )?def ([^\W_]\w*)", source)
    return f'the module {module} has no "{name}".{did_you_mean(name, functions)}'.rstrip(".")


def files_behind(module: str, file: Path, folders: Sequence[Path]) -> list[Path]:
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
    files = [_file_of(".".join(parts[: depth + 1]), base) for depth in range(len(parts))]
    return [file for file in files if file] if files[-1] else []


def _file_of(module: str, base: Path) -> Path | None:
    stem = module.replace(".", "/")
    return next((path for path in (base / stem / "__init__.py", base / f"{stem}.py") if path.is_file()), None)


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
