"""Cases and passages from the tables that people keep."""

import difflib
import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from metaevo.core.digests import digest
from metaevo.core.errors import BadInput, did_you_mean
from metaevo.core.wording import clip
from metaevo.evolution.as_text import as_text
from metaevo.evolution.case import Case
from metaevo.formats.tables import Row, column, read_table, table_rows
from metaevo.retrieval.passages import Passage

COLUMNS = ("input", "expected", "id", "group", "tags", "pinned", "documents", "stubs", "expected_tools")
_MAX_ERRORS = 20
_YES = ("true", "yes", "y", "1", "1.0", "x", "pinned")
_NO = ("false", "no", "n", "0", "0.0", "")


def read_cases(path: Path, fields: Mapping[str, str], *, needs_expected: bool, whole_expected: bool) -> Iterator[Case]:
    """`fields` gives columns with other names. With `whole_expected`, a list is one answer rather than several."""
    names = {name: column(fields.get(name, name)) for name in COLUMNS}
    required = ["input", "expected"] if needs_expected else ["input"]
    needed = [names[name] for name in required]
    line_by_id: dict[str, int] = {}
    copies: Counter[str] = Counter()
    checked_headers: set[tuple[str, ...]] = set()
    errors: list[BadInput] = []
    for row in table_rows(path, names.values()):
        if tuple(row.cells) not in checked_headers:
            checked_headers.add(tuple(row.cells))
            _check_columns(row, names, required, path)
        try:
            case = _case(row, names, required, whole_expected)
            name = case.id or case.key[:10]
            if name in line_by_id and not case.id:
                copies[name] += 1
                name += f"-{copies[name] + 1}"
            if name in line_by_id:
                raise ValueError(f'the id "{name}" is on line {line_by_id[name]} too. Ids must differ.')
        except ValueError as error:
            if not is_total_row(row, needed):
                errors.append(BadInput(str(error), path, row.line))
            if len(errors) == _MAX_ERRORS:
                break
        else:
            line_by_id[name] = row.line
            yield case._replace(id=name, line=row.line)
    if errors:
        messages = [str(error) for error in errors]
        if len(errors) == _MAX_ERRORS:
            messages.append("There may be more.")
        raise BadInput("\n".join(messages))


def is_total_row(row: Row, needed: Collection[str]) -> bool:
    """Whether the row is a spreadsheet's total and lacks a cell that a case needs."""
    return row.is_total and not all(map(row.cells.get, needed))


def _check_columns(row: Row, names: Mapping[str, str], required: Collection[str], path: Path) -> None:
    others = [name for name in row.cells if name not in names.values()]
    for name, source in names.items():
        if source in row.cells:
            continue
        if name in required:
            advice = f"Rename a column, or name it in suite.yaml as fields: {{{name}: COLUMN}}."
            raise BadInput(f'there is no "{source}".{did_you_mean(source, others)} {advice}', path, row.line)
        if close := difflib.get_close_matches(source, others, n=1, cutoff=0.75):
            raise BadInput(
                f'unknown column "{close[0]}". Did you mean "{source}"? If not, name it otherwise.', path, row.line
            )


def _case(row: Row, names: Mapping[str, str], required: Collection[str], whole_expected: bool) -> Case:
    cells = {name: row.cells.get(source) for name, source in names.items()}
    turns = tuple(_turns(cells["input"]))
    answers = [cells["expected"]] if whole_expected else _one_or_many(cells["expected"])
    expected = tuple(filter(None, map(_text, answers)))
    for name, value in (("input", turns), ("expected", expected)):
        if name in required and not value:
            raise ValueError(f'"{names[name]}" is empty. Fill it in, or delete the row.')
    pinned = _text(cells["pinned"]).casefold()
    if pinned not in _YES + _NO:
        raise ValueError(f'pinned is "{clip(pinned)}": write yes or no.')
    stubs = _parse_json(cells["stubs"]) or None
    if not isinstance(stubs, dict | None):
        raise ValueError('stubs should map a tool to its reply, as in {"lookup": "shipped"}.')
    documents = passages(_one_or_many(cells["documents"]))
    tools = _names(cells["expected_tools"])
    group = _text(cells["group"])
    return Case(
        id=_text(cells["id"]),
        turns=turns,
        expected=expected,
        key=digest(turns, expected, documents, stubs, tools)[:16],
        group=digest("group", group.casefold())[:16] if group else "",
        tags=_names(cells["tags"]),
        pinned=pinned in _YES,
        documents=documents or (),
        stubs=stubs,
        expected_tools=tools,
    )


def _text(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str) and value.isascii() and "\n" not in value:  # most cells
        return value.strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = json.dumps(value) if value == [] else as_text(value)
    return re.sub(r"[ \t\r]+\n", "\n", text).strip().encode(errors="replace").decode()


def _parse_json(value: Any) -> Any:
    """The list or mapping that a cell holds as JSON; any other value as it is."""
    if isinstance(value, str) and value[:1] in ("[", "{"):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _one_or_many(value: Any) -> list[Any]:
    """The items of a cell that holds a list; otherwise its one value, or none if it is empty."""
    if value is None or (isinstance(value, str) and not value.startswith("[")):
        return [value] if value else []
    parsed = _parse_json(value)
    is_list = isinstance(parsed, list) and (parsed is value or all(isinstance(each, str | dict) for each in parsed))
    return parsed if is_list else [value]


def _turns(value: Any) -> list[Any]:
    turns = _one_or_many(value)
    if turns and all(isinstance(turn, dict) and "role" in turn for turn in turns):
        turns = [turn.get("content") for turn in turns if turn["role"] == "user"]
    cleaned = [turn if isinstance(turn, dict) else _text(turn) for turn in turns]
    return list(filter(None, cleaned))


def _names(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    names = [part.strip() for each in _one_or_many(value) for part in re.split("[,;|]", _text(each))]
    return tuple(filter(None, names))


def passages(items: Sequence[Any]) -> list[Passage]:
    found = []
    for item in items:
        passage = dict(item) if isinstance(item, dict) else {"text": item}
        text = _text(passage.get("text"))
        if not text:
            raise ValueError('a passage has no "text".')
        found.append(passage | {"id": _text(passage.get("id")) or digest(text)[:8], "text": text})
    return found


def read_corpus(path: Path) -> list[Passage]:
    """The passages, sorted by id so that the order of the rows changes nothing."""
    found = []
    line_by_id: dict[str, int] = {}
    for row in read_table(path, ("id", "text")):
        try:
            [passage] = passages([row.cells])
        except ValueError as error:
            hint = "" if "text" in row.cells else did_you_mean("text", row.cells)
            raise BadInput(f"{error}{hint}", path, row.line) from None
        if row.cells.get("id") and line_by_id.setdefault(passage["id"], row.line) != row.line:
            raise BadInput(f'the id "{passage["id"]}" is on line {line_by_id[passage["id"]]} too.', path, row.line)
        found.append(passage)
    if not found:
        raise BadInput("the corpus is empty.", path)
    return sorted(found, key=lambda passage: (passage["id"], passage["text"], digest(passage)))
