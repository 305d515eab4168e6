"""JSON Lines, with one document a row."""

from collections.abc import Iterator
from pathlib import Path

from metaevo.core.errors import BadInput
from metaevo.formats.tables import column
from metaevo.formats.text import decode
from metaevo.formats.yaml_reading import load_json
from metaevo.research.intake.readers.content import Content, cleaned, with_metadata
from metaevo.research.intake.readers.whitespace import unwrap


def read_rows(data: bytes, path: Path) -> Iterator[tuple[int, Content | BadInput]]:
    """Yield each row's line number with its content, or with its error. A bad row does not stop the others."""
    lines = [(number, line) for number, line in enumerate(decode(data, path).split("\n"), 1) if line.strip()]
    if not lines:
        raise BadInput("it is empty.", path)
    for number, line in lines:
        try:
            row = load_json(line, path, number)
            fields = row if isinstance(row, dict) else {}
            text = {column(name): value for name, value in fields.items()}.get("text")
            if not isinstance(text, str):
                raise BadInput('a row should be an object with a "text".', path, number)
            yield number, cleaned(with_metadata(unwrap(text), row), path, number)
        except BadInput as error:
            yield number, error
