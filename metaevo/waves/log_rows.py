"""Read the rows of a log, and parse their text cells into values."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from metaevo.formats.tables import JSON_LINES_SUFFIXES, MAX_BYTES, column, read_table
from metaevo.formats.text import read_text
from metaevo.program import Program
from metaevo.waves.schema import OWN_TRAJECTORIES, LogCriterion

Row = Mapping[str, Any]
LogCache = dict[str, list[Row]]
"""The logs that one wave's criteria have read so far, by source."""
_NULL_WORDS = {"", "null", "none", "nil", "nan", "n/a", "#n/a", "na", "-", "undefined", "unknown"}
_BOOLEAN_WORDS = {"true": True, "yes": True, "false": False, "no": False}


@dataclass(frozen=True)
class Log:
    source: str
    fields: dict[str, str]
    rows: list[Row]

    @property
    def stored(self) -> bool:
        return self.source.startswith("store:")

    @property
    def noun(self) -> str:
        return f"stored {self.source.removeprefix('store:')}" if self.stored else f"rows of {self.source}"

    def value(self, row: Row, field: str) -> Any:
        """Return a row's field, which may be nested (`reward.score`) or spread over columns (`reward.speed`, ...)."""
        name = column(self.fields.get(field, field))
        found = _nested(row, name)
        if found is None and name not in row:
            found = {key[len(name) + 1 :]: cell for key, cell in row.items() if key.startswith(f"{name}.")}
        return found if self.stored else parse_cell(found)

    def signals(self, row: Row, field: str) -> int:
        """Count the numbers in a field, or else in the columns that are named FIELD_*."""
        name = column(self.fields.get(field, field))
        value = self.value(row, field)
        if not isinstance(value, dict | list) or not value:
            value = [parse_cell(cell) for key, cell in row.items() if key.startswith(f"{name}_")] or [value]
        return sum(as_number(each) is not None for each in (value.values() if isinstance(value, dict) else value))


def read_log(program: Program, criterion: LogCriterion, wanted: list[str], logs: LogCache) -> Log:
    source = criterion.source or OWN_TRAJECTORIES
    if source not in logs:
        logs[source] = _read_rows(program, source, [criterion.fields.get(name, name) for name in wanted])
    return Log(source, criterion.fields, logs[source])


def _read_rows(program: Program, source: str, columns: list[str]) -> list[Row]:
    if source.startswith("store:"):
        return [json.loads(text) for _, text in program.store.scan(source.removeprefix("store:"))]
    path = program.root / source
    table = read_table(path, columns)
    rows: list[Row] = [row.cells for row in table]
    if path.suffix.lower() in JSON_LINES_SUFFIXES:
        # The reader skips empty rows, but here each is a run that recorded nothing.
        lines = sum(1 for line in read_text(path, MAX_BYTES).split("\n") if line.strip())
        rows += [{} for _ in range(lines - len(rows))]
    elif table and table[-1].is_total:
        rows.pop()  # a spreadsheet's sum is not a run
    return rows


def _nested(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    head, _, rest = name.partition(".")
    inner = parse_cell(value.get(head)) if rest else None
    return _nested({column(key): each for key, each in inner.items()}, rest) if isinstance(inner, dict) else None


def parse_cell(value: Any) -> Any:
    """Return the value that a logger or spreadsheet meant by a cell: "null" is None, and "[]" is an empty list."""
    if isinstance(value, dict):
        return {key: parse_cell(each) for key, each in value.items()}
    if isinstance(value, list):
        return [parse_cell(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str):
        return value
    word = value.strip().casefold()
    if word in _NULL_WORDS:
        return None
    if word in _BOOLEAN_WORDS:
        return _BOOLEAN_WORDS[word]
    if re.fullmatch(r"-?(?:0,\d+|\d+,\d\d?)", word):  # a decimal comma; 1,000 could be either, and stays text
        return parse_cell(float(word.replace(",", ".")))
    if re.match(r"[-\d\[{]", word):
        try:
            return parse_cell(json.loads(value))
        except ValueError:
            pass
    return value


def has_value(value: Any, *, truthy: bool = False) -> bool:
    if isinstance(value, dict | list):
        return any(has_value(each, truthy=truthy) for each in (value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, float) and not math.isfinite(value):
        return False
    return bool(value) if truthy else value is not None


def as_number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None
