"""A report is a list of blocks: plain text and plots. Each medium escapes them in its own way; Markdown's is here."""

import base64
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "good", "bad", "quiet"] = "plain"


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


@dataclass(frozen=True)
class Code:
    text: str
    language: str = ""


@dataclass(frozen=True)
class Image:
    alt: str
    """What the picture says, for those who cannot see it."""
    svg: str

    @property
    def uri(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg.encode()).decode()}"


Block = Heading | Text | Table | Code | Image


def escape(value: object) -> str:
    """Escape a value so that Markdown shows it as it is: no link, image, tag, emphasis or new cell."""
    text = re.sub(r"[\\`*\[\]|~!]|(?<![^\W_])_|_(?![^\W_])|^[#>=+-]", r"\\\g<0>", " ".join(str(value).split()))
    return text.replace("&", "&amp;").replace("<", "&lt;")


def markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_markdown, blocks)) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case Heading(text):
            return f"## {escape(text)}"
        case Text(text):
            return escape(text)
        case Table(header, rows):
            head, *body = (f"| {' | '.join(map(escape, row))} |" for row in [header, *rows])
            return "\n".join([head, "|" + "---|" * len(header), *body])
        case Code(text, language):
            longest_run = max(map(len, re.findall("`+", text)), default=0)
            fence = "`" * max(3, longest_run + 1)
            return "\n".join([fence + language, text.removesuffix("\n"), fence])
        case Image(alt):
            return f"![{escape(alt)}]({block.uri})"
