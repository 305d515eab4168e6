"""The user's own Python: finding `module:symbol`, and calling a function as a model."""

import asyncio
import importlib
import importlib.machinery
import importlib.util
import inspect
import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from metaevo.files.errors import BadInput, NoEvidence, did_you_mean, shown
from metaevo.files.text import canonical, clip, digest
from metaevo.models.chat import Failure, Reply, Request, estimate_tokens, flatten, text_of, tool_calls_of
from metaevo.models.keys import redact
from metaevo.models.loop import in_thread

_importing = threading.RLock()
_on_path: list[str] = []
"""The folders of the last load. They stay at the end of sys.path, for imports inside the user's functions."""
_sources: dict[str, tuple[Path, bytes, bool]] = {}
"""The file and content from which each module was loaded, and whether it lay in the user's folders."""


def find_module(name: str, folders: Sequence[Path]) -> Path | None:
    """The file of a module, in `folders` or else on sys.path. Nothing is imported."""
    if not all(part.isidentifier() for part in name.replace("-", "_").split(".")):
        return None
    if found := _within(name, folders) or _within(name, [Path(each) for each in sys.path if each not in _on_path]):
        return found
    top = name.partition(".")[0]
    finders = (finder for finder in sys.meta_path if finder is not importlib.machinery.PathFinder)
    spec = next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)  # editable installs
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    return _within(name, [Path(spec.origin).parents[bool(spec.submodule_search_locations)]])


def _within(name: str, folders: Sequence[Path]) -> Path | None:
    stem = name.replace(".", "/")
    paths = (folder / file for folder in folders for file in (f"{stem}/__init__.py", f"{stem}.py"))
    return next((path.resolve() for path in paths if path.is_file()), None)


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
    others = [each for each in sys.path if each not in _on_path]
    _on_path[:] = [str(folder) for folder in folders if str(folder) not in others]
    sys.path[:] = [*map(str, folders), *others]
    # Python's bytecode cache misses an edit made within the same second.
    bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        importlib.invalidate_caches()
        module = importlib.import_module(name) if _is_free(name, file) else _import_aside(name, file)
        if not name.startswith("metaevo.") and module.__name__ == name:
            _sources.setdefault(name, (file, file.read_bytes(), _within(name, folders) == file))
        return module
    finally:
        sys.dont_write_bytecode = bytecode
        for folder in folders:
            sys.path.remove(str(folder))
        sys.path.extend(_on_path)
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
    folders = [Path(each) for each in _on_path]
    for name, module in list(sys.modules.items()):
        if name not in _sources and name.partition(".")[0] not in ("metaevo", "__main__"):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(tuple(_on_path)) and _within(name, folders) == Path(file):
                _sources[name] = Path(file), Path(file).read_bytes(), True


class CallableModel:
    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise BadInput(f'the model "{name}" is not a function: it should take a prompt and return text.')
        self.name, self.function = name, function
        self._parameters = list(inspect.signature(function).parameters)

    async def send(self, request: Request, seed: int, timeout: float) -> Reply:
        started = time.perf_counter()
        async with asyncio.timeout(timeout):
            answer = await self._answer(request, seed)
        try:
            message = {"content": answer} if isinstance(answer, str) else dict(_plain(answer))
            if not {"content", "tool_calls"} & set(message):
                raise KeyError("content")
            text, calls = text_of(message), tool_calls_of(message)
        except (TypeError, ValueError, KeyError, AttributeError):
            problem = f"returned {clip(redact(repr(answer)))}. It should return text or an assistant message."
            raise NoEvidence(f'The model "{self.name}" {problem}') from None
        return Reply(
            text=text,
            tool_calls=calls,
            input_tokens=estimate_tokens(flatten(request.messages)),
            output_tokens=estimate_tokens(text + "".join(call.name + canonical(call.arguments) for call in calls)),
            seconds=time.perf_counter() - started,
        )

    async def _answer(self, request: Request, seed: int) -> Any:
        first, named = self._arguments(request.model_copy(deep=True), seed)
        try:
            answer = await in_thread(lambda: self.function(first, **named))
            return await answer if inspect.isawaitable(answer) else answer
        except (Failure, NoEvidence):
            raise
        except (Exception, SystemExit) as error:
            problem = clip(redact(f"{type(error).__name__}: {error}"), 300)
            raise NoEvidence(f'The model "{self.name}" raised {problem}') from None

    def _arguments(self, request: Request, seed: int) -> tuple[Any, dict[str, Any]]:
        first, *rest = self._parameters or ["prompt"]
        system = [message for message in request.messages if message["role"] in ("system", "developer")]
        spoken = [message for message in request.messages if message not in system]
        offered = {
            "tools": [{"type": "function", "function": tool.model_dump()} for tool in request.tools],
            "seed": seed,
            "system": flatten(system),
            "model": self.name,
        }
        named = {name: value for name, value in offered.items() if name in rest}
        if first in ("system", "system_prompt") and rest:
            return flatten(system), named | {rest[0]: flatten(spoken)}
        messages = spoken if "system" in rest else request.messages
        return (messages if first == "messages" else flatten(messages)), named


def _plain(message: Any) -> Any:
    return message.model_dump() if hasattr(message, "model_dump") else message
