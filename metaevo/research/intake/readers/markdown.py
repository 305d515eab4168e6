"""Markdown, with its front matter."""

import re
from dataclasses import replace
from pathlib import Path

from metaevo.formats.text import decode
from metaevo.formats.yaml_reading import load_yaml
from metaevo.research.intake.readers.content import Content, with_metadata


def read_markdown(data: bytes, path: Path) -> Content:
    from markdown_it import MarkdownIt

    text = decode(data, path)
    fields = {}
    if front := re.match(r"\s*---[ \t]*\n(?=[\w#\"'])(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", text, re.DOTALL):
        loaded = load_yaml("\n" + front[1], path, textual=True)
        if isinstance(loaded, dict):
            text = text[front.end() :]
            fields = loaded
    lines = []
    heading = ""
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "inline":
            parts = (child for child in token.children or [] if child.type not in ("image", "html_inline"))
            lines.append("".join(" " if part.type.endswith("break") else part.content for part in parts))
            if not heading and before and before.tag == "h1":
                heading = lines[-1]
        elif token.type == "html_block":
            lines.append(re.sub(r"(?is)<!--.*?-->|<(script|style)\b.*?</\1>|<[^<>]*>", " ", token.content))
        else:
            lines.append(token.content)
    content = with_metadata("\n".join(lines), fields)
    return replace(content, title=content.title or heading)
