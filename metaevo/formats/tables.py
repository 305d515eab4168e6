"""Tables as people save them: CSV, TSV, xlsx, JSON, JSON Lines, YAML and Parquet."""

import collections
import csv
import functools
import io
import itertools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from metaevo.core.errors import BadInput
from metaevo.formats.text import MEGABYTE, read_bytes, read_text, write_text
from metaevo.formats.xlsx import sheets
from metaevo.formats.yaml_reading import item_lines, load_json, load_yaml

MAX_ROWS = 1_000_000
MAX_BYTES = 500 * MEGABYTE
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".jsonl", ".ndjson", ".yaml", ".yml", ".parquet")
_HEADER_WITHIN = 30
_Grid = Iterable[tuple[int, list[str]]]


class Row(NamedTuple):
    line: int
    cells: dict[str, Any]
    """By column name, as `column` spells it. Cells of CSV, spreadsheets and YAML are text; an empty one is ""."""

    @property
    def is_total(self) -> bool:
        """The sum that a spreadsheet has under its rows."""
        first = next((cell for cell in self.cells.values() if cell), "")
        return isinstance(first, str) and first.casefold().rstrip(":") in ("total", "totals", "subtotal", "grand total")


@functools.lru_cache(4096, typed=True)
def column(name: object) -> str:
    """One spelling for "Expected Answer", "expected-answer" and " EXPECTED_ANSWER "."""
    return re.sub(r"[\s_-]+", "_", str(name).replace("\ufeff", "").strip().casefold())


def read_table(path: Path, known: Collection[str] = ()) -> list[Row]:
    """The rows that are not blank. `known` column names help to find the header, the separator and the sheet."""
    return list(table_rows(path, known))


def table_rows(path: Path, known: Collection[str] = ()) -> Iterator[Row]:
    """The same, one at a time."""
    names, suffix = {column(name) for name in known}, path.suffix.lower()
    if suffix not in SUFFIXES:
        raise BadInput(f"not a kind of table that metaevo reads. Use one of {' '.join(SUFFIXES)}.", path)
    if suffix in (".csv", ".tsv", ".txt"):
        rows = _under_header(_delimited(path, names), names, path)
    elif suffix == ".xlsx":
        rows = _under_header(_sheet(path, names), names, path)
    else:
        rows = (_row(line, item, path) for line, item in _items(path) if item)
    yield from itertools.islice(rows, MAX_ROWS)
    if next(rows, None):
        raise _too_long(path)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A file that a spreadsheet opens with every cell as a value, never as a formula."""
    out = io.StringIO()
    csv.writer(out).writerows([_inert(cell) for cell in row] for row in itertools.chain([header], rows))
    write_text(path, "\ufeff" + out.getvalue())


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and re.match(r"'*(\s*[-=+@]|[\t\r])", cell) else cell


def _too_long(path: Path) -> BadInput:
    return BadInput(f"more than {MAX_ROWS:,} rows. Split it, or take a sample.", path)


def _header(grid: _Grid, names: set[str]) -> tuple[tuple[int, int], int]:
    """How well the likeliest header fits (known names, then width), and its line."""
    fits = [
        ((len(names & {column(cell) for cell in cells}), sum(bool(cell.strip()) for cell in cells)), -line)
        for line, cells in itertools.islice(grid, _HEADER_WITHIN)
    ]
    fit, line = max(fits, default=((0, 0), 0))
    if not fit[0]:  # nothing known: a title has one cell, and the header is the first row with more
        fit, line = next((each for each in fits if each[0][1] > 1), (fit, line))
    return fit, -line


def _delimited(path: Path, names: set[str]) -> _Grid:
    text = read_text(path, MAX_BYTES)
    csv.field_size_limit(MAX_BYTES)

    def split(part: str, separator: str, **how: Any) -> Iterator[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(part), delimiter=separator, skipinitialspace=True, **how)
        line = 1
        try:
            for cells in reader:
                yield line, [cell[1:] if cell[:1] == "'" and _inert(cell[1:]) == cell else cell for cell in cells]
                line = reader.line_num + 1
        except csv.Error as error:
            raise BadInput(f'a quote is out of place ({error}). Write "" for a quote in a cell.', path, line) from None

    text = re.sub(r'\A"?sep=."?\n', "\n", text)
    separator = max(",\t;|", key=lambda each: _header(split(text[:100_000], each), names)[0])
    if text.count("\n") > MAX_ROWS:  # count before building anything
        rows = filter(any, csv.reader(io.StringIO(text), delimiter=separator))
        if next(itertools.islice(rows, MAX_ROWS + 1, None), None):
            raise _too_long(path)
    if separator == "\t":
        try:
            collections.deque(split(text, separator, strict=True), 0)
        except BadInput:  # not a spreadsheet's TSV, but the plain kind, in which a quote is only a character
            return split(text, separator, quoting=csv.QUOTE_NONE)
    return split(text, separator, strict=True)


def _sheet(path: Path, names: set[str]) -> _Grid:
    grids = sheets(read_bytes(path, MAX_BYTES), path, MAX_ROWS + _HEADER_WITHIN + 1)
    fits = {title: _header(grid, names)[0] for title, grid in grids.items()}
    best = [title for title, fit in fits.items() if fit[0] == max(fits.values())[0]]
    if len(best) > 1 and fits[best[0]][0]:
        raise BadInput(f'the sheets "{best[0]}" and "{best[1]}" both have these columns. Join them, or hide one.', path)
    return grids[max(fits, key=fits.__getitem__)] if fits else []


def _under_header(grid: _Grid, names: set[str], path: Path) -> Iterator[Row]:
    rest = ((line, cells) for line, cells in grid if "".join(cells).strip())
    top = list(itertools.islice(rest, _HEADER_WITHIN))
    start = _header(top, names)[1]
    header: list[str] = []
    for line, cells in itertools.chain(top, rest):
        if line == start:
            header, titles = [column(cell) for cell in cells], cells
            _row(line, dict.fromkeys(cells), path)
            if twice := [name for name in header if name and header.count(name) > 1]:
                raise BadInput(f'the column "{twice[0]}" is there twice. Rename one.', path, line)
        elif line > start and cells != titles:
            if "".join(cells[len(header) :]).strip():
                problem = f"{len(cells)} cells under a header of {len(header)}"
                raise BadInput(f"{problem}. Put quotes round a cell that holds the separator.", path, line)
            pairs = itertools.zip_longest(header, cells, fillvalue="")
            yield Row(line, {name: cell.strip() for name, cell in pairs if name})


def _items(path: Path) -> Iterable[tuple[int, Any]]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        import polars

        try:
            frame = polars.read_parquet(read_bytes(path, MAX_BYTES), n_rows=MAX_ROWS + 1)
        except polars.exceptions.PolarsError as error:
            raise BadInput(f"cannot be opened as Parquet: {error}.", path) from None
        if len(frame) > MAX_ROWS:
            raise _too_long(path)
        return enumerate(frame.iter_rows(named=True), 1)
    text = read_text(path, MAX_BYTES)
    if suffix in (".jsonl", ".ndjson"):
        if len(re.findall(r"\n(?=.)", text)) >= MAX_ROWS:
            raise _too_long(path)
        return ((n, load_json(line, path, n)) for n, line in enumerate(text.split("\n"), 1) if line.strip())
    data = load_json(text.strip() and text or "[]", path) if suffix == ".json" else load_yaml(text, path, textual=True)
    lists = [value for value in data.values() if isinstance(value, list)] if isinstance(data, dict) else [data or []]
    if len(lists) != 1 or not isinstance(lists[0], list):
        raise BadInput("should hold one list, with a mapping for each row.", path)
    if suffix == ".json" or not lists[0]:
        return _json_lines(text, lists[0])
    return zip(item_lines(text), lists[0], strict=True)


def _json_lines(text: str, items: list[Any]) -> Iterator[tuple[int, Any]]:
    """Each item with its line, found by following the brackets outside strings."""
    depth, line, seen, lines = 0, 1, 0, []
    inside = 1 if text.lstrip().startswith("[") else 2
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[][{}]', text):
        if token[0] == "{" and depth == inside:
            line, seen = line + text.count("\n", seen, token.start()), token.start()
            lines.append(line)
        depth += {"{": 1, "[": 1, "}": -1, "]": -1}.get(token[0], 0)
    return zip(itertools.chain(lines, itertools.repeat(line)), items, strict=False)


def _row(line: int, item: object, path: Path) -> Row:
    if not isinstance(item, dict):
        raise BadInput(f"a row should be a mapping of column names to values, not {repr(item)[:60]}.", path, line)
    cells = {column(name): value for name, value in item.items() if column(name)}
    if len(cells) < sum(bool(column(name)) for name in item):
        raise BadInput(f"two of the columns {', '.join(map(str, item))} have the same name. Rename one.", path, line)
    return Row(line, cells)
