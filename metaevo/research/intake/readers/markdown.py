"""Markdown, with its front matter."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metaevo.core.errors import BadInput
from metaevo.formats.text import decode
from metaevo.formats.yaml_reading import load_yaml
from metaevo.research.intake.readers.content import Content, with_metadata
from metaevo.research.intake.readers.structure import inline_text, markdown_parser, paragraphs_of_markdown

if TYPE_CHECKING:
    from markdown_it.token import Token

_FRONT_MATTER = re.compile(
    r"\s*(?:<!--(?:(?!-->).)*-->\s*)*---[ \t]*\n+(?=[\w#\"'])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL
)
_FIELD = re.compile(r"^([A-Za-z][\w-]*):[ \t]+(.+)$", re.MULTILINE)
_MAX_WORDS_BEFORE_TITLE = 60
_SECTION_NAME = re.compile(r"(?:table of )?contents|summary|overview|introduction|abstract|background|context", re.I)


def read_markdown(data: bytes, path: Path) -> Content:
    text = decode(data, path)
    fields: dict[Any, Any] = {}
    if (front := _FRONT_MATTER.match(text)) and (fields := _fields(front[1], path)):
        text = text[front.end() :]
    tokens = markdown_parser().parse(text)
    content = with_metadata("\n".join(map(_text_of, tokens)), fields)
    title = html.unescape(content.title) or _opening_heading(tokens) or name_as_title(path)
    return replace(content, title=title, paragraphs=paragraphs_of_markdown(text))


def name_as_title(path: Path) -> str:
    return re.sub(r"[_\s]+", " ", path.stem if " " in path.stem else path.stem.replace("-", " "))


def _fields(front_matter: str, path: Path) -> dict[Any, Any]:
    try:
        loaded = load_yaml("\n" + front_matter, path, textual=True)
    except BadInput:  # editors write `title: A: b`, which is no YAML
        return {name: value.strip(" \"'") for name, value in _FIELD.findall(front_matter)}
    return loaded if isinstance(loaded, dict) else {}


def _text_of(token: "Token") -> str:
    if token.type == "html_block":
        return html.unescape(re.sub(r"(?is)<!--.*?-->|<(script|style)\b.*?</\1>|<[^<>]*>", " ", token.content))
    return inline_text(token) if token.type == "inline" else token.content


def _opening_heading(tokens: Sequence["Token"]) -> str:
    """The highest heading among those that come before the body has got going."""
    words = 0
    headings: list[tuple[str, str]] = []
    for token, following in zip(tokens, tokens[1:], strict=False):
        if token.type == "heading_open" and (token.tag == "h1" or not headings and words < _MAX_WORDS_BEFORE_TITLE / 3):
            headings.append((token.tag, inline_text(following).strip()))
        elif token.type == "html_block" and (element := re.search(r"(?is)<h1\b.*?</h1>", token.content)):
            headings.append(("h1", html.unescape(re.sub("<[^<>]*>", " ", element[0])).strip()))
        words += len(_text_of(token).split())
        if words > _MAX_WORDS_BEFORE_TITLE:
            break
    titles = [heading for heading in headings if heading[1] and not _SECTION_NAME.fullmatch(heading[1])]
    return min(titles, key=lambda heading: heading[0])[1] if titles else ""
