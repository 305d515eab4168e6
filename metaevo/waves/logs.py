"""Criteria over a log: metaevo's own trajectories, or a team's table of runs."""

import functools
import json
import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter, ValidationError

from metaevo.files.tables import MAX_BYTES, column, read_table
from metaevo.files.text import clip, now, plural, read_text
from metaevo.home import Program
from metaevo.synthesis.quality import incoherence
from metaevo.waves.schema import OWN_LOOP, ExportCriterion, LogCriterion, MetricCriterion
from metaevo.waves.verdicts import Judged
from metaevo.windtunnel.evidence import BLANK_ANSWER

Row = Mapping[str, Any]
Read = dict[str, list[Row]]
"""The logs that one wave's criteria have read so far, by source."""
_column = functools.lru_cache(1024)(column)
_NOTHING = {"", "null", "none", "nil", "nan", "n/a", "#n/a", "na", "-", "undefined", "unknown"}
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_MOMENT = TypeAdapter(datetime)


@dataclass(frozen=True)
class _Log:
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
        """A field, which may be nested (`reward.score`) or spread over columns (`reward_score`, `reward_speed`)."""
        name = _column(self.fields.get(field, field))
        found = _nested(row, name)
        if found is None and name not in row:
            found = {key[len(name) + 1 :]: cell for key, cell in row.items() if key.startswith(f"{name}.")}
        return found if self.stored else _typed(found)

    def signals(self, row: Row, field: str) -> int:
        name = _column(self.fields.get(field, field))
        value = self.value(row, field)
        if not isinstance(value, dict | list) or not value:
            value = [_typed(cell) for key, cell in row.items() if key.startswith(f"{name}_")] or [value]
        return sum(_number(each) is not None for each in (value.values() if isinstance(value, dict) else value))


def judge_metric(program: Program, criterion: MetricCriterion, read: Read) -> Judged:
    log = _read(program, criterion, [criterion.field, *criterion.where], read)
    wanted = {field: str(_typed(value)).casefold() for field, value in criterion.where.items()}
    rows = [row for row in log.rows if all(str(_typed(log.value(row, f))).casefold() == wanted[f] for f in wanted)]
    if not rows:
        return Judged(False, f"there are no {log.noun}{' that match' if log.rows else ''}", _feed(program, log))
    if criterion.max_age_days and not (rows := _recent(program, log, rows, criterion)):
        return Judged(False, f"no {log.noun} are from the last {criterion.max_age_days:g} days", _feed(program, log))
    failing = [row for row in rows if not _passes(log, row, criterion)]
    count = len(rows) - len(failing)
    share = criterion.min_share or (0 if criterion.min_count else 1)
    passed = count >= (criterion.min_count or 1) and count / len(rows) >= share
    needs = [f"{share * 100:g}%"] * bool(share) + [f"{criterion.min_count}"] * bool(criterion.min_count)
    what = f"{criterion.min_signals} or more signals in " if criterion.signals else ""
    evidence = f"{count:,} of {len(rows):,} {log.noun} have {what}`{criterion.field}` (needs {' and '.join(needs)})"
    if criterion.mean and count:
        mean = fmean(value for row in rows if (value := _number(log.value(row, criterion.mean))) is not None)
        low, high = criterion.min, criterion.max
        passed = passed and (low is None or mean >= low) and (high is None or mean <= high)
        limits = [f"{word} {limit:g}" for word, limit in (("at least", low), ("at most", high)) if limit is not None]
        evidence += f"; its mean is {mean:.4g} (needs {' and '.join(limits)})"
    return Judged(passed, evidence, "" if passed else _mend(program, log, criterion.field, failing))


def judge_export(program: Program, criterion: ExportCriterion, read: Read) -> Judged:
    names = ("input", "output", "outcome", "correction", "reward")
    log = _read(program, criterion, list(names), read)
    runs = [{name: log.value(row, name) for name in names} for row in log.rows]
    problems = [incoherence(run) for run in runs]
    if log.source == OWN_LOOP:
        from metaevo.synthesis.export import extract

        count = len(extract(program).rows)
    else:
        sound = (run for run, problem in zip(runs, problems, strict=True) if not problem)
        count = len({str(run["input"]) for run in sound if _present(run["input"]) and _present(run["output"])})
    passed = count >= criterion.min_rows
    evidence = f"extraction gives {plural(count, 'SFT row')} (needs {criterion.min_rows})"
    if criterion.max_incoherent is not None:
        found = [problem for problem in problems if problem]
        passed = passed and bool(runs) and len(found) / len(runs) <= criterion.max_incoherent
        evidence += f"; {len(found):,} of {len(runs):,} {log.noun} are incoherent"
        evidence += f", most often: {max(sorted(set(found)), key=found.count)}" if found else ""
    if passed or log.stored or not runs:
        return Judged(passed, evidence, "" if passed else _feed(program, log))
    return Judged(False, evidence, _rename(log, ["input", "output"]) or _feed(program, log))


def _read(program: Program, criterion: LogCriterion, wanted: list[str], read: Read) -> _Log:
    source = criterion.source or OWN_LOOP
    if source not in read:
        read[source] = _rows(program, source, [criterion.fields.get(name, name) for name in wanted])
    return _Log(source, criterion.fields, read[source])


def _rows(program: Program, source: str, columns: list[str]) -> list[Row]:
    if source.startswith("store:"):
        return [json.loads(text) for _, text in program.store.scan(source.removeprefix("store:"))]
    path = program.root / source
    rows: list[Row] = [row.cells for row in read_table(path, columns)]
    if path.suffix.lower() in (".jsonl", ".ndjson"):  # the reader skips empty rows; here each is a run that is blind
        rows += [{}] * (sum(bool(line.strip()) for line in read_text(path, MAX_BYTES).split("\n")) - len(rows))
    elif rows and _column(str(next(iter(rows[-1].values()), ""))).rstrip(":") in ("total", "totals", "grand_total"):
        rows.pop()  # a spreadsheet's sum is not a run
    return rows


def _nested(value: Any, name: str) -> Any:
    if not isinstance(value, dict):
        return None
    if name in value:
        return value[name]
    head, _, rest = name.partition(".")
    inner = _typed(value.get(head)) if rest else None
    return _nested({_column(key): each for key, each in inner.items()}, rest) if isinstance(inner, dict) else None


def _typed(value: Any) -> Any:
    """What a logger or a spreadsheet meant by a cell: "null" is nothing, and "[]" is an empty list."""
    if isinstance(value, dict):
        return {key: _typed(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_typed(each) for each in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str):
        return value
    word = value.strip().casefold()
    if word in _NOTHING or word in _TRUTH:
        return _TRUTH.get(word)
    if re.fullmatch(r"-?(?:0,\d+|\d+,\d\d?)", word):  # a decimal comma; 1,000 could be either, and stays text
        return _typed(float(word.replace(",", ".")))
    if re.match(r"[-\d\[{]", word):
        try:
            return _typed(json.loads(value))
        except ValueError:
            pass
    return value


def _present(value: Any, *, truthy: bool = False) -> bool:
    if isinstance(value, dict | list):
        return any(_present(each, truthy=truthy) for each in (value.values() if isinstance(value, dict) else value))
    if isinstance(value, str):
        return bool(value.strip())
    if isinstance(value, float) and not math.isfinite(value):
        return False
    return bool(value) if truthy else value is not None


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) and math.isfinite(value) else None


def _passes(log: _Log, row: Row, criterion: MetricCriterion) -> bool:
    if criterion.signals:
        return log.signals(row, criterion.signals) >= criterion.min_signals
    value = log.value(row, criterion.field)
    return _number(value) is not None if criterion.mean else _present(value, truthy=bool(criterion.truthy))


def _recent(program: Program, log: _Log, rows: list[Row], criterion: MetricCriterion) -> list[Row]:
    since = now() - timedelta(days=criterion.max_age_days or 0)
    if not criterion.time and not log.stored:
        return rows if (program.root / log.source).stat().st_mtime >= since.timestamp() else []

    def recent(row: Row) -> bool:
        try:
            moment = _MOMENT.validate_python(log.value(row, criterion.time or "created"))
        except ValidationError:
            return False
        return since <= moment.replace(tzinfo=moment.tzinfo or UTC) <= now() + timedelta(days=1)

    return [row for row in rows if recent(row)]


def forge_step(program: Program) -> str:
    """The command that gives a program a champion, and with it trajectories."""
    from metaevo.windtunnel.suite import suite_names

    names = suite_names(program)
    return f"metaevo forge {shlex.quote(names[0])}" if names else "metaevo suite import CASES.csv"


def _feed(program: Program, log: _Log) -> str:
    if log.source == OWN_LOOP:
        return forge_step(program)
    return f"Have your loop write its runs to {log.source}, then: metaevo waves"


def _rename(log: _Log, fields: list[str]) -> str:
    """A field that no row has at all may be there under another name."""
    columns = list(dict.fromkeys(key for row in log.rows for key in row))
    names = {field: _column(log.fields.get(field, field)).partition(".")[0] for field in fields}
    absent = [field for field, name in names.items() if not any(key.startswith(name) for key in columns)]
    if not absent or not columns:
        return ""
    mapping = ", ".join(f"{field}: COLUMN" for field in absent)
    return (
        f"Log {' and '.join(f'`{field}`' for field in absent)}, or give the wave `fields: {{{mapping}}}` in "
        f"registry/waves.yaml. {log.source} has: {clip(', '.join(columns), 120)}"
    )


def _mend(program: Program, log: _Log, field: str, failing: list[Row]) -> str:
    if log.source != OWN_LOOP:
        mend = f"Mend `{log.fields.get(field, field)}` in what writes {log.source}, then: metaevo waves"
        return mend if log.stored else _rename(log, [field]) or mend
    if field not in ("outcome", "correction") or not failing:
        return _feed(program, log)
    row = min(failing, key=lambda row: (row["source"] != "try", row["outcome"] == "success", len(row["input"])))
    if row["source"] == "try":
        return f"metaevo correct {shlex.quote(row['id'])} --answer '{BLANK_ANSWER}'"
    return (
        f"metaevo try {shlex.quote(row['suite'])} --input {shlex.quote(clip(row['input'], 200))}\n"
        f"metaevo correct RUN --answer '{BLANK_ANSWER}'  # RUN is the id that try prints"
    )
