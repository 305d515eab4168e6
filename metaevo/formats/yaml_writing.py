"""Write readable YAML, and edit a user's YAML without losing its comments."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

_MAX_INLINE_WIDTH = 80


def edit_yaml(text: str, change: Callable[[Any], object]) -> str:
    """Return the text after `change` has edited its data in place. Comments, quotes and list indentation are kept."""
    editor = _editor(indented=not re.search(r"^- ", text, re.MULTILINE))
    data = editor.load(text)
    if data is None:
        data = {}
    change(data)
    return _dump(editor, data)


def dump_yaml(data: object) -> str:
    return _dump(_editor(indented=True), with_layout(data, inline=False))


def with_layout(value: Any, *, inline: bool = True) -> Any:
    """Return a copy with a readable layout: multi-line text as a | block, and short collections on one line."""
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import LiteralScalarString

    if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable() and not value[0].isspace():
        return LiteralScalarString(value)
    if not isinstance(value, dict | list | tuple):
        return value
    copy: Any
    if isinstance(value, dict):
        copy = CommentedMap({key: with_layout(each) for key, each in value.items()})
    else:
        copy = CommentedSeq([with_layout(each, inline=not isinstance(each, dict)) for each in value])
    flat = json.dumps(value, default=str)
    if inline and len(flat) <= _MAX_INLINE_WIDTH and "\\n" not in flat and "[{" not in flat:
        copy.fa.set_flow_style()
    return copy


def _editor(*, indented: bool) -> Any:
    from ruamel.yaml import YAML

    editor = YAML()
    editor.width = 4096
    editor.preserve_quotes = True
    editor.indent(mapping=2, sequence=4 if indented else 2, offset=2 if indented else 0)
    return editor


def _dump(editor: Any, data: object) -> str:
    out = io.StringIO()
    editor.dump(data, out)
    return out.getvalue()
