"""Write YAML as people do, and edit theirs without losing its comments."""

import io
import json
import re
from collections.abc import Callable
from typing import Any

_INLINE = 80


def edit_yaml(text: str, change: Callable[[Any], object]) -> str:
    """The text after `change` has altered its data in place. Comments, quotes and list indentation stay."""
    editor = _editor(indented=not re.search(r"^- ", text, re.MULTILINE))
    data = editor.load(text)
    data = {} if data is None else data
    change(data)
    return _dump(editor, data)


def dump_yaml(data: object) -> str:
    return _dump(_editor(indented=True), styled(data, inline=False))


def styled(value: Any, *, inline: bool = True) -> Any:
    """A copy laid out as people write: text of several lines as a | block, and what is short on one line."""
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import LiteralScalarString

    if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable() and not value[0].isspace():
        return LiteralScalarString(value)
    if not isinstance(value, dict | list | tuple):
        return value
    copy: Any = (
        CommentedMap({key: styled(each) for key, each in value.items()})
        if isinstance(value, dict)
        else CommentedSeq([styled(each, inline=not isinstance(each, dict)) for each in value])
    )
    flat = json.dumps(value, default=str)
    if inline and len(flat) <= _INLINE and "\\n" not in flat and "[{" not in flat:
        copy.fa.set_flow_style()
    return copy


def _editor(*, indented: bool) -> Any:
    from ruamel.yaml import YAML

    editor = YAML()
    editor.width, editor.preserve_quotes = 4096, True
    editor.indent(mapping=2, sequence=4 if indented else 2, offset=2 if indented else 0)
    return editor


def _dump(editor: Any, data: object) -> str:
    out = io.StringIO()
    editor.dump(data, out)
    return out.getvalue()
