"""Read YAML and JSON files into models, with the line of any error."""

import json
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from metaevo.core.base_models import FieldPath, M, explain_error
from metaevo.core.errors import BadInput
from metaevo.formats.text import read_text

MAX_DEPTH = 40
MAX_ALIASED_VALUES = 100_000
_Parser: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
# YAML 1.1 would turn NO into false, 007 into 7 and 1:30 into 90. These patterns leave them as text.
_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "merge": r"<<",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",
    "float": r"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,2})?",
}


def _loader(*tags: str) -> Any:
    resolvers = [(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{_SCALARS[tag]})$")) for tag in tags]
    return type("Loader", (_Parser,), {"yaml_implicit_resolvers": {None: resolvers}})


_TYPED, _TEXTUAL = _loader(*_SCALARS), _loader("null", "merge")


def read_yaml(path: Path, model: type[M]) -> M:
    """A YAML or JSON file, checked against `model`."""
    return parse_yaml(read_text(path), model, path)


def parse_yaml(text: str, model: type[M], path: Path) -> M:
    data = load_json(text, path) if path.suffix.lower() == ".json" else load_yaml(text, path)
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        place, message = explain_error(error, model)
        raise BadInput(message, path, line_of(text, place)) from None


def load_yaml(text: str, path: Path, *, textual: bool = False) -> Any:
    """Plain values. With `textual`, numbers and booleans stay as they were typed."""
    try:
        _check_shape(text, path)
        return yaml.load(text, _TEXTUAL if textual else _TYPED)
    except yaml.MarkedYAMLError as error:
        unclosed = error.context_mark and re.search("flow|quoted", error.context or "")
        mark = error.context_mark if unclosed else error.problem_mark
        hint = " Indent with spaces, not tabs." if re.search(r"^ *\t", text, re.MULTILINE) else ""
        raise BadInput(f"not valid YAML: {error.problem}.{hint}", path, mark.line + 1 if mark else None) from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"not valid YAML: {error}", path) from None


def load_json(text: str, path: Path, first_line: int = 1) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            keys = [key for key, _ in pairs]
            raise ValueError(f'the key "{max(keys, key=keys.count)}" is given twice')
        return found

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        raise BadInput(f"not valid JSON: {error.msg}.", path, first_line + error.lineno - 1) from None
    except (RecursionError, ValueError) as error:
        raise BadInput(f"not valid JSON: {error}.", path, first_line) from None


def _check_shape(text: str, path: Path) -> None:
    """Refuse repeated keys, deep nesting and alias bombs from the event stream, before anything is built."""
    sizes: dict[str | None, int] = {}
    stack: list[tuple[Any, int, list[object], set[str]]] = []
    values = aliased = 0
    event: Any
    for event in yaml.parse(text, _Parser):
        line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionEndEvent):
            start, before, _, _ = stack.pop()
            sizes[start.anchor] = values - before
        elif isinstance(event, yaml.NodeEvent):
            if stack and isinstance(stack[-1][0], yaml.MappingStartEvent):
                _, _, children, keys = stack[-1]
                if len(children) % 2 == 0 and isinstance(event, yaml.ScalarEvent):
                    if event.value in keys:
                        raise BadInput(f'the key "{event.value}" is given twice. Keep one.', path, line)
                    keys.add(event.value)
                children.append(None)
            size = sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 0
            if size and any(start.anchor == event.anchor for start, *_ in stack):
                raise BadInput(f'the alias "{event.anchor}" contains itself.', path, line)
            values, aliased = values + (size or 1), aliased + size
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append((event, values - 1, [], set()))
        if len(stack) > MAX_DEPTH:
            raise BadInput(f"nested more than {MAX_DEPTH} levels deep.", path, line)
        if aliased > MAX_ALIASED_VALUES:
            raise BadInput(f"aliases expand to more than {MAX_ALIASED_VALUES:,} values.", path, line)


def line_of(text: str, place: FieldPath) -> int | None:
    """The line of the deepest part of `place` that the text has."""
    try:
        node = yaml.compose(text, _Parser)
    except yaml.YAMLError:
        return None
    line = node.start_mark.line + 1 if node else 1
    for step in place:
        if isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if key.value == str(step):
                    node, line = value, key.start_mark.line + 1
                    break
        elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line + 1
    return line


def item_lines(text: str) -> list[int]:
    """The line of each item of the text's list, which may stand under a key."""
    node: Any = yaml.compose(text, _Parser)
    if isinstance(node, yaml.MappingNode):
        node = next(value for _, value in node.value if isinstance(value, yaml.SequenceNode))
    return [item.start_mark.line + 1 for item in node.value]


def error_at(path: Path, place: FieldPath, message: str) -> BadInput:
    """An error about a value that was read from `path` earlier."""
    return BadInput(message, path, line_of(read_text(path), place) if path.is_file() else None)
