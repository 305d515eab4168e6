"""registry/cross-synthesis-template.md: a team's own text, with placeholders for the parts of a review."""

import re
from collections.abc import Mapping
from pathlib import Path

from metaevo.core.errors import BadInput, did_you_mean
from metaevo.formats.text import read_text, write_text
from metaevo.program import Program

TEMPLATE = Path("registry/cross-synthesis-template.md")
REQUIRED = ("converges", "conflicts", "merges")
PARTS = ("date", "new", *REQUIRED, "drafts", "decisions")
_PLACEHOLDER = re.compile(r"\{\{\s*(.*?)\s*\}\}")
_DEFAULT_TEMPLATE = "# Cross-synthesis review, {{ date }}\n" + "".join(
    f"\n## {part.capitalize()}\n\n{{{{ {part} }}}}\n" for part in PARTS[1:]
)


def load_template(program: Program) -> str:
    """Return the program's template after checking its placeholders, or the default if it has none."""
    path = program.root / TEMPLATE
    if not path.exists():
        return _DEFAULT_TEMPLATE
    text = read_text(path)
    for match in _PLACEHOLDER.finditer(text):
        if match[1] not in PARTS:
            line = text.count("\n", 0, match.start()) + 1
            raise BadInput(f'a review has no part "{match[1]}".{did_you_mean(match[1], PARTS)}', path, line)
    if missing := [part for part in REQUIRED if part not in _PLACEHOLDER.findall(text)]:
        raise BadInput(f"the template needs {{{{ {missing[0]} }}}}, or the review would leave that out.", path)
    return text


def write_template(program: Program) -> Path:
    """Write the default template into a program that has none."""
    path = program.root / TEMPLATE
    if path.exists() and read_text(path).strip():
        raise BadInput("exists already. Edit it, or delete it first.", path)
    write_text(path, _DEFAULT_TEMPLATE)
    return path


def fill(template: str, parts: Mapping[str, str]) -> str:
    """Replace the placeholders in one pass, so that braces in quoted research are not expanded."""
    return _PLACEHOLDER.sub(lambda match: parts[match[1]].strip(), template)
