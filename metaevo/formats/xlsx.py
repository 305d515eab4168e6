"""The sheets of an xlsx file, with each cell as the text that its author sees."""

import datetime
import io
import re
import warnings
from pathlib import Path
from typing import Any

from metaevo.core.errors import BadInput
from metaevo.core.wording import clip

Sheet = list[tuple[int, list[str]]]


def sheets(data: bytes, path: Path, max_rows: int) -> dict[str, Sheet]:
    """Return the visible sheets by name, each as its numbered rows. A formula gives its last saved value."""
    from openpyxl import load_workbook

    found = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    rows = zip(range(1, max_rows + 1), sheet.iter_rows(), strict=False)
                    found[sheet.title] = [(line, [_cell_text(cell) for cell in row]) for line, row in rows]
    except Exception as error:  # a damaged file may fail in the zip, the XML or the reader
        raise BadInput(f"cannot be opened as a spreadsheet: {clip(str(error))}.", path) from None
    return found


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    return _format_number(value, cell.number_format)


def _format_number(value: float, number_format: str) -> str:
    """Apply the percent sign and the zero padding of an Excel number format. The value is never rounded to it."""
    # Quoted text, [colours] and escaped characters are dropped, and only the first section counts.
    pattern = re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", number_format).partition(";")[0]
    is_percent = "%" in pattern
    if is_percent:
        value *= 100
    text = f"{value:.15g}"
    zeros = re.search(r"(0*)(?:\.(0*))?(?=[^0#,]*$)", pattern)
    if zeros and "e" not in text:
        whole, _, decimals = text.partition(".")
        whole = whole.zfill(len(zeros[1]))
        decimals = decimals.ljust(len(zeros[2] or ""), "0")
        text = f"{whole}.{decimals}" if decimals else whole
    return f"{text}%" if is_percent else text
