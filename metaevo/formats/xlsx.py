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


def sheets(data: bytes, path: Path, most_rows: int) -> dict[str, Sheet]:
    """The visible ones, by name, each as its numbered rows. A formula gives its last saved value."""
    from openpyxl import load_workbook

    found = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs state them wrongly
                    rows = zip(range(1, most_rows + 1), sheet.iter_rows(), strict=False)
                    found[sheet.title] = [(line, [_shown(cell) for cell in row]) for line, row in rows]
    except Exception as error:  # a damaged file may fail in the zip, the XML or the reader
        raise BadInput(f"cannot be opened as a spreadsheet: {clip(str(error))}.", path) from None
    return found


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if not isinstance(value, int | float):
        return "" if value is None else str(value)
    form = re.sub(r'"[^"]*"|\[[^]]*]|\\.', "", cell.number_format).partition(";")[0]
    whole, _, decimals = f"{value * 100 if '%' in form else value:.15g}".partition(".")
    if digits := re.search(r"(0*)(?:\.(0*))?(?=[^0#,]*$)", form) if "e" not in whole + decimals else None:
        whole, decimals = whole.zfill(len(digits[1])), decimals.ljust(len(digits[2] or ""), "0")  # pad, never round
    return whole + (f".{decimals}" if decimals else "") + "%" * ("%" in form)
