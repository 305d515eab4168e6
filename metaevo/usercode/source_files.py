"""The interpreter of a named virtual environment, and the source files behind a `module:symbol`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.usercode.dependencies import module_dependencies
from metaevo.usercode.modules import find_module

_SITES = ("lib/*/site-packages", "Lib/site-packages")


def interpreter(venv: str | None, folders: Sequence[Path]) -> Path:
    if venv is None:
        return Path(sys.executable)
    for folder in folders:
        for inside in ("bin/python", "Scripts/python.exe"):
            if (path := folder / Path(venv).expanduser() / inside).exists():
                return path
    raise BadInput(f'"{venv}" is not a virtual environment, beside the suite or in the program.')


def files_of_symbol(symbol: str, venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Nothing, if its module cannot be found."""
    module = symbol.partition(":")[0]
    file = find_module(module, [*folders, *_installed(venv, folders)])
    return module_dependencies(module, file, folders) if file else []


def _installed(venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Where a named environment keeps its packages, editable ones included."""
    sites = [site for pattern in _SITES for site in interpreter(venv, folders).parents[1].glob(pattern)] if venv else []
    editable = [line for site in sites for file in site.glob("*.pth") for line in file.read_text().splitlines()]
    return sites + [Path(line) for line in editable if Path(line).is_absolute()]
