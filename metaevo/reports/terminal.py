"""Print blocks on a terminal, without the images. Nothing in their text is read as markup or as a control code."""

import re
import sys
from collections.abc import Iterable
from typing import TextIO

from metaevo.formats.blocks import Block, Code, Heading, Image, Table, Text

_TONES = {"plain": "", "good": "green", "bad": "red", "quiet": "dim"}
_DIFF = {"+": "green", "-": "red", "@": "cyan"}


def printable(value: object) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "\ufffd", str(value))


def render(blocks: Iterable[Block], file: TextIO | None = None) -> None:
    import rich.console
    import rich.table

    file = file or sys.stdout
    console = rich.console.Console(
        file=file, markup=False, highlight=False, emoji=False, width=None if file.isatty() else 120
    )
    for index, block in enumerate(each for each in blocks if not isinstance(each, Image)):
        match block:
            case Heading(text):
                gap = "\n" if index > 0 else ""
                console.print(gap + printable(text), style="bold")
            case Text(text, tone):
                console.print(printable(text), style=_TONES[tone], soft_wrap=True)
            case Code(text, language):
                for line in printable(text).splitlines():
                    console.print(line, style=_DIFF.get(line[:1]) if language == "diff" else None, soft_wrap=True)
            case Table(header, rows):
                table = rich.table.Table(box=None, pad_edge=False, header_style="dim", show_header=any(header))
                for name in header:
                    table.add_column(name, overflow="fold")
                for row in rows:
                    table.add_row(*map(printable, row))
                console.print(table)
