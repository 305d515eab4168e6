"""Import the user's `module:symbol` into this process: a model or a proposer. Agents and scorers run in workers."""

import importlib
import importlib.machinery
import importlib.util
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.core.secrets import redact
from metaevo.usercode.modules import find_module, locate, module_in, user_path


class _Source(NamedTuple):
    """What a module was loaded from."""

    file: Path
    content: bytes
    in_user_folder: bool


_import_lock = threading.RLock()
_sources: dict[str, _Source] = {}


def load_symbol(path: str, folders: Sequence[Path]) -> Any:
    """Import `module:symbol`. The module is reloaded if it was edited, or if another suite's has the same name."""
    file = locate(path, folders)
    name, _, symbol = path.partition(":")
    try:
        with _import_lock:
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
    """Return the line of `file` that is deepest in the error's traceback, or else that of a syntax error."""
    line = error.lineno if isinstance(error, SyntaxError) else None
    trace = error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == str(file):
            line = trace.tb_lineno
        trace = trace.tb_next
    return line


def _import(name: str, file: Path, folders: list[Path]) -> ModuleType:
    _unload_stale(folders)
    others = [each for each in sys.path if each not in user_path]
    user_path[:] = [str(folder) for folder in folders if str(folder) not in others]
    sys.path[:] = [*map(str, folders), *others]
    # Python's bytecode cache misses an edit made within the same second.
    previous_setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(name) if _name_is_available(name, file) else _import_under_alias(name, file)
        if not name.startswith("metaevo.") and module.__name__ == name:
            _sources.setdefault(name, _Source(file, file.read_bytes(), module_in(name, folders) == file))
        return module
    finally:
        sys.dont_write_bytecode = previous_setting
        for folder in folders:
            sys.path.remove(str(folder))
        sys.path.extend(user_path)
        _record_sources()


def _unload_stale(folders: list[Path]) -> None:
    """When one module is out of date, unload all the user's modules, since any of them may refer to it."""
    _record_sources()
    stale = {
        name
        for name, source in _sources.items()
        if find_module(name, folders) != source.file or source.file.read_bytes() != source.content
    }
    for name, source in list(_sources.items()):
        if name in stale or (stale and source.in_user_folder):
            sys.modules.pop(name, None)
            del _sources[name]


def _name_is_available(name: str, file: Path) -> bool:
    loaded = sys.modules.get(name)
    return loaded is None or Path(getattr(loaded, "__file__", None) or "").resolve() == file


def _import_under_alias(name: str, file: Path) -> ModuleType:
    """Import a file such as email.py or queue.py, whose name belongs to a module that others are using."""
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


def _record_sources() -> None:
    """Record the source of every loaded module that is in the user's folders."""
    folders = [Path(each) for each in user_path]
    for name, module in list(sys.modules.items()):
        if name not in _sources and name.partition(".")[0] not in ("metaevo", "__main__"):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(tuple(user_path)) and module_in(name, folders) == Path(file):
                _sources[name] = _Source(Path(file), Path(file).read_bytes(), in_user_folder=True)
