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
_YES, _NO = ("true", "yes", "y", "1", "1.0", "x", "pinned"), ("false", "no", "n", "0", "0.0", "")


def read_cases(path: Path, fields: Mapping[str, str], *, needs_expected: bool, whole_expected: bool) -> Iterator[Case]:
    """`fields` gives columns with other names. With `whole_expected`, a list is one answer rather than several."""
    names = {name: column(fields.get(name, name)) for name in COLUMNS}
    required = ["input", *(["expected"] if needs_expected else [])]
    needed = [names[name] for name in required]
    lines, copies, shapes, errors = dict[str, int](), Counter[str](), set[tuple[str, ...]](), list[BadInput]()
    for row in table_rows(path, names.values()):
        if tuple(row.cells) not in shapes:
            shapes.add(tuple(row.cells))
            _check_columns(row, names, required, path)
        try:
            case = _case(row, names, required, whole_expected)
            name = case.id or case.key[:10]
            if name in lines and not case.id:
                copies[name] += 1
                name += f"-{copies[name] + 1}"
            if name in lines:
                raise ValueError(f'the id "{name}" is on line {lines[name]} too. Ids must differ.')
        except ValueError as error:
            errors += [] if is_sum(row, needed) else [BadInput(str(error), path, row.line)]
            if len(errors) == _MAX_ERRORS:
                break
        else:
            lines[name] = row.line
            yield case._replace(id=name, line=row.line)
    if errors:
        raise BadInput("\n".join([*map(str, errors), *["There may be more."] * (len(errors) == _MAX_ERRORS)]))


def is_sum(row: Row, needed: Collection[str]) -> bool:
    """A spreadsheet's total, which lacks a cell that a case needs."""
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
    expected = tuple(text for answer in answers if (text := _text(answer)))
    for name, value in (("input", turns), ("expected", expected)):
        if name in required and not value:
            raise ValueError(f'"{names[name]}" is empty. Fill it in, or delete the row.')
    if (pinned := _text(cells["pinned"]).casefold()) not in _YES + _NO:
        raise ValueError(f'pinned is "{clip(pinned)}": write yes or no.')
    stubs = _parsed(cells["stubs"]) or None
    if not isinstance(stubs, dict | None):
        raise ValueError('stubs should map a tool to its reply, as in {"lookup": "shipped"}.')
    documents, tools = passages(_one_or_many(cells["documents"])), _names(cells["expected_tools"])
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
    if value is None or isinstance(value, str) and value.isascii() and "\n" not in value:  # most cells
        return (value or "").strip()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = json.dumps(value) if value == [] else as_text(value)
    return re.sub(r"[ \t\r]+\n", "\n", text).strip().encode(errors="replace").decode()


def _parsed(value: Any) -> Any:
    """A cell holds a list or a mapping as JSON."""
    if isinstance(value, str) and value[:1] in ("[", "{"):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _one_or_many(value: Any) -> list[Any]:
    if value is None or isinstance(value, str) and not value.startswith("["):
        return [value] if value else []
    parsed = _parsed(value)
    listed = isinstance(parsed, list) and (parsed is value or all(isinstance(each, str | dict) for each in parsed))
    return parsed if listed else [value]


def _turns(value: Any) -> list[Any]:
    turns = _one_or_many(value)
    if turns and all(isinstance(turn, dict) and "role" in turn for turn in turns):
        turns = [turn.get("content") for turn in turns if turn["role"] == "user"]
    return [turn for each in turns if (turn := each if isinstance(each, dict) else _text(each))]


def _names(value: Any) -> tuple[str, ...]:
    if value is None:
        return ()
    return tuple(
        name for each in _one_or_many(value) for part in re.split("[,;|]", _text(each)) if (name := part.strip())
    )


def passages(items: Sequence[Any]) -> list[Passage]:
    found = []
    for item in items:
        passage = dict(item) if isinstance(item, dict) else {"text": item}
        if not (text := _text(passage.get("text"))):
            raise ValueError('a passage has no "text".')
        found.append(passage | {"id": _text(passage.get("id")) or digest(text)[:8], "text": text})
    return found


def read_corpus(path: Path) -> list[Passage]:
    """In the order of their ids, so that the order of the rows changes nothing."""
    found, lines = [], dict[str, int]()
    for row in read_table(path, ("id", "text")):
        try:
            [passage] = passages([row.cells])
        except ValueError as error:
            hint = "" if "text" in row.cells else did_you_mean("text", row.cells)
            raise BadInput(f"{error}{hint}", path, row.line) from None
        if row.cells.get("id") and lines.setdefault(passage["id"], row.line) != row.line:
            raise BadInput(f'the id "{passage["id"]}" is on line {lines[passage["id"]]} too.', path, row.line)
        found.append(passage)
    if not found:
        raise BadInput("the corpus is empty.", path)
    return sorted(found, key=lambda passage: (passage["id"], passage["text"], digest(passage)))
