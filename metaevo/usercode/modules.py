"""Find the user's modules without importing them."""

import importlib
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import BadInput, did_you_mean, display_path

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
    return next((file.resolve() for folder in folders if (file := module_file(name, folder))), None)


def locate(path: str, folders: Sequence[Path]) -> Path:
    """The file that `module:symbol` is in."""
    if not re.fullmatch(r"[\w.-]+:[\w.]+", path):
        raise BadInput(f'"{path}" should be module:symbol, such as my_agent:run for run() in my_agent.py.')
    name = path.partition(":")[0]
    if found := find_module(name, folders):
        return found
    hint = did_you_mean(name, [file.stem for folder in folders for file in folder.glob("*.py")])
    places = ", ".join(map(display_path, folders))
    raise BadInput(f'"{path}": there is no module "{name}" in {places or "the program"} or on the Python path.{hint}')


def missing_symbol_problem(path: str, folders: Sequence[Path]) -> str:
    """A complaint, when the module is the user's own and its text cannot define the symbol."""
    module, _, symbol = path.partition(":")
    file, name = module_in(module, folders), symbol.partition(".")[0]
    source = file.read_bytes().decode(errors="replace") if file else name
    if re.search(rf"\b{re.escape(name)}\b|import\s*\*|__getattr__|globals\(", source):
        return ""
    functions = re.findall(r"(?m)^(?:async )?def ([^\W_]\w*)", source)
    return f'the module {module} has no "{name}".{did_you_mean(name, functions)}'.rstrip(".")


def module_file(module: str, base: Path) -> Path | None:
    stem = module.replace(".", "/")
    return next((path for path in (base / stem / "__init__.py", base / f"{stem}.py") if path.is_file()), None)
