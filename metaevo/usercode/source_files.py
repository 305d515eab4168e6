"""The interpreter of a named virtual environment, and the source files behind a `module:symbol`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.usercode.dependencies import module_dependencies
from metaevo.usercode.modules import find_module

_SITE_PACKAGES = ("lib/*/site-packages", "Lib/site-packages")


def interpreter(venv: str | None, folders: Sequence[Path]) -> Path:
    if venv is None:
        return Path(sys.executable)
    for folder in folders:
        for inside in ("bin/python", "Scripts/python.exe"):
            path = folder / Path(venv).expanduser() / inside
            if path.exists():
                return path
    raise BadInput(f'"{venv}" is not a virtual environment, beside the suite or in the program.')


def files_of_symbol(symbol: str, venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Return the source files that `module:symbol` depends on, or nothing if its module cannot be found."""
    module = symbol.partition(":")[0]
    file = find_module(module, [*folders, *_package_folders(venv, folders)])
    return module_dependencies(module, file, folders) if file else []


def _package_folders(venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Return the folders where a named environment keeps its packages, editable ones included."""
    if not venv:
        return []
    root = interpreter(venv, folders).parents[1]
    sites = [site for pattern in _SITE_PACKAGES for site in root.glob(pattern)]
    editable = []
    for site in sites:
        for file in site.glob("*.pth"):
            editable += [Path(line) for line in file.read_text().splitlines() if Path(line).is_absolute()]
    return sites + editable
