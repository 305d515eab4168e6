"""Import the user's `module:symbol` into this process: a model or a proposer. Agents and scorers run in workers."""

import importlib
import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.core.secrets import redact
from metaevo.usercode.modules import find_module, locate, module_in, user_path

_importing = threading.RLock()
_sources: dict[str, tuple[Path, bytes, bool]] = {}
"""The file and content from which each module was loaded, and whether it lay in the user's folders."""


def load_symbol(path: str, folders: Sequence[Path]) -> Any:
    """What `module:symbol` names. A module that was edited, or is another suite's namesake, is loaded afresh."""
    file, (name, _, symbol) = locate(path, folders), path.partition(":")
    try:
        with _importing:
            found: Any = _import(name, file, [folder.resolve() for folder in folders])
    except (Exception, SystemExit) as error:
        problem = redact(f"importing it raised {type(error).__name__}: {error}")
        raise BadInput(problem, file, _line_in(file, error)) from None
    for step in symbol.split("."):
        if not hasattr(found, step):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise BadInput(f'there is no "{symbol}" in it.{did_you_mean(step, public)}', file)
        found = getattr(found, step)
    return found


def _line_in(file: Path, error: BaseException) -> int | None:
    line, trace = (error.lineno if isinstance(error, SyntaxError) else None), error.__traceback__
    while trace:
        line, trace = trace.tb_lineno if trace.tb_frame.f_code.co_filename == str(file) else line, trace.tb_next
    return line


def _import(name: str, file: Path, folders: list[Path]) -> ModuleType:
    _forget_stale(folders)
    others = [each for each in sys.path if each not in user_path]
    user_path[:] = [str(folder) for folder in folders if str(folder) not in others]
    sys.path[:] = [*map(str, folders), *others]
    # Python's bytecode cache misses an edit made within the same second.
    bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(name) if _is_free(name, file) else _import_aside(name, file)
        if not name.startswith("metaevo.") and module.__name__ == name:
            _sources.setdefault(name, (file, file.read_bytes(), module_in(name, folders) == file))
        return module
    finally:
        sys.dont_write_bytecode = bytecode
        for folder in folders:
            sys.path.remove(str(folder))
        sys.path.extend(user_path)
        _note_sources()


def _forget_stale(folders: list[Path]) -> None:
    """When one module is out of date, all the user's go, since any of them may hold on to it."""
    _note_sources()
    stale = {
        name
        for name, (file, content, _) in _sources.items()
        if find_module(name, folders) != file or file.read_bytes() != content
    }
    for name, (_, _, own) in list(_sources.items()):
        if name in stale or (stale and own):
            sys.modules.pop(name, None)
            del _sources[name]


def _is_free(name: str, file: Path) -> bool:
    loaded = sys.modules.get(name)
    return loaded is None or Path(getattr(loaded, "__file__", None) or "").resolve() == file


def _import_aside(name: str, file: Path) -> ModuleType:
    """A file such as email.py or queue.py, whose name belongs to a module that others are using."""
    alias = f"{name}_{digest(file, file.read_bytes())}"
    if alias not in sys.modules:
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec and spec.loader
        sys.modules[alias] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[alias])
        except BaseException:
            del sys.modules[alias]
            raise
    return sys.modules[alias]


def _note_sources() -> None:
    folders = [Path(each) for each in user_path]
    for name, module in list(sys.modules.items()):
        if name not in _sources and name.partition(".")[0] not in ("metaevo", "__main__"):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(tuple(user_path)) and module_in(name, folders) == Path(file):
                _sources[name] = Path(file), Path(file).read_bytes(), True
