"""Where a node's code is, and which interpreter runs it."""

import sys
from collections.abc import Sequence
from pathlib import Path

from metaevo.files.errors import BadInput
from metaevo.files.imports import files_behind, find_module, with_imports
from metaevo.workflow.schema import Node

_SITES = ("lib/*/site-packages", "Lib/site-packages")


def interpreter(venv: str | None, folders: Sequence[Path]) -> Path:
    if venv is None:
        return Path(sys.executable)
    for folder in folders:
        for inside in ("bin/python", "Scripts/python.exe"):
            if (path := folder / Path(venv).expanduser() / inside).exists():
                return path
    raise BadInput(f'"{venv}" is not a virtual environment, beside the suite or in the program.')


def files_of(node: Node, folders: Sequence[Path], workdir: Path) -> list[Path]:
    """The module or script, the user's modules that it imports, and the files under `watch`."""
    files = [path for folder in folders for pattern in node.watch for path in folder.glob(pattern) if path.is_file()]
    run = node.run or []
    for word in run:
        if len(word) < 200 and (script := workdir / word).is_file():
            files += with_imports([script], [script.parent]) if script.suffix == ".py" else [script]
    symbol = run[run.index("-m") + 1] if "-m" in run[:-1] else node.call
    return files + (files_of_symbol(symbol, node.venv, [workdir, *folders] if run else folders) if symbol else [])


def files_of_symbol(symbol: str, venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Nothing, if its module cannot be found."""
    module = symbol.partition(":")[0]
    file = find_module(module, [*folders, *_installed(venv, folders)])
    return files_behind(module, file, folders) if file else []


def _installed(venv: str | None, folders: Sequence[Path]) -> list[Path]:
    """Where a named environment keeps its packages, editable ones included."""
    sites = [site for pattern in _SITES for site in interpreter(venv, folders).parents[1].glob(pattern)] if venv else []
    editable = [line for site in sites for file in site.glob("*.pth") for line in file.read_text().splitlines()]
    return sites + [Path(line) for line in editable if Path(line).is_absolute()]
