"""Criteria over a log: metaevo's own trajectories, or a team's table of runs."""

import shlex
from datetime import UTC, datetime, timedelta
from statistics import fmean

from pydantic import TypeAdapter, ValidationError

from metaevo.core.clock import now
from metaevo.core.wording import clip, plural
from metaevo.evolution.history import BLANK_ANSWER
from metaevo.export.coherence import incoherence
from metaevo.formats.tables import column
from metaevo.program import Program
from metaevo.waves.log_rows import Log, LogCache, Row, as_number, has_value, read_log, typed
from metaevo.waves.schema import OWN_LOOP, ExportCriterion, MetricCriterion
from metaevo.waves.verdicts import CriterionResult

_MOMENT = TypeAdapter(datetime)


def judge_metric(program: Program, criterion: MetricCriterion, read: LogCache) -> CriterionResult:
    log = read_log(program, criterion, [criterion.field, *criterion.where], read)
    wanted = {field: str(typed(value)).casefold() for field, value in criterion.where.items()}
    rows = [row for row in log.rows if all(str(typed(log.value(row, f))).casefold() == wanted[f] for f in wanted)]
    if not rows:
        return CriterionResult(
            False, f"there are no {log.noun}{' that match' if log.rows else ''}", _feed(program, log)
        )
    if criterion.max_age_days and not (rows := _recent(program, log, rows, criterion)):
        return CriterionResult(
            False, f"no {log.noun} are from the last {criterion.max_age_days:g} days", _feed(program, log)
        )
    failing = [row for row in rows if not _passes(log, row, criterion)]
    count = len(rows) - len(failing)
    share = criterion.min_share or (0 if criterion.min_count else 1)
    passed = count >= (criterion.min_count or 1) and count / len(rows) >= share
    needs = [f"{share * 100:g}%"] * bool(share) + [f"{criterion.min_count}"] * bool(criterion.min_count)
    what = f"{criterion.min_signals} or more signals in " if criterion.signals else ""
    evidence = f"{count:,} of {len(rows):,} {log.noun} have {what}`{criterion.field}` (needs {' and '.join(needs)})"
    if criterion.mean and count:
        mean = fmean(value for row in rows if (value := as_number(log.value(row, criterion.mean))) is not None)
        low, high = criterion.min, criterion.max
        passed = passed and (low is None or mean >= low) and (high is None or mean <= high)
        limits = [f"{word} {limit:g}" for word, limit in (("at least", low), ("at most", high)) if limit is not None]
        evidence += f"; its mean is {mean:.4g} (needs {' and '.join(limits)})"
    return CriterionResult(passed, evidence, "" if passed else _mend(program, log, criterion.field, failing))


def judge_export(program: Program, criterion: ExportCriterion, read: LogCache) -> CriterionResult:
    names = ("input", "output", "outcome", "correction", "reward")
    log = read_log(program, criterion, list(names), read)
    runs = [{name: log.value(row, name) for name in names} for row in log.rows]
    problems = [incoherence(run) for run in runs]
    if log.source == OWN_LOOP:
        from metaevo.export.sft import extract

        count = len(extract(program).rows)
    else:
        sound = (run for run, problem in zip(runs, problems, strict=True) if not problem)
        count = len({str(run["input"]) for run in sound if has_value(run["input"]) and has_value(run["output"])})
    passed = count >= criterion.min_rows
    evidence = f"extraction gives {plural(count, 'SFT row')} (needs {criterion.min_rows})"
    if criterion.max_incoherent is not None:
        found = [problem for problem in problems if problem]
        passed = passed and bool(runs) and len(found) / len(runs) <= criterion.max_incoherent
        evidence += f"; {len(found):,} of {len(runs):,} {log.noun} are incoherent"
        evidence += f", most often: {max(sorted(set(found)), key=found.count)}" if found else ""
    if passed or log.stored or not runs:
        return CriterionResult(passed, evidence, "" if passed else _feed(program, log))
    return CriterionResult(False, evidence, _rename(log, ["input", "output"]) or _feed(program, log))


def _passes(log: Log, row: Row, criterion: MetricCriterion) -> bool:
    if criterion.signals:
        return log.signals(row, criterion.signals) >= criterion.min_signals
    value = log.value(row, criterion.field)
    return as_number(value) is not None if criterion.mean else has_value(value, truthy=bool(criterion.truthy))


def _recent(program: Program, log: Log, rows: list[Row], criterion: MetricCriterion) -> list[Row]:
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
    from metaevo.evolution.suites.suite import suite_names

    names = suite_names(program)
    return f"metaevo forge {shlex.quote(names[0])}" if names else "metaevo suite import CASES.csv"


def _feed(program: Program, log: Log) -> str:
    if log.source == OWN_LOOP:
        return forge_step(program)
    return f"Have your loop write its runs to {log.source}, then: metaevo waves"


def _rename(log: Log, fields: list[str]) -> str:
    """A field that no row has at all may be there under another name."""
    columns = list(dict.fromkeys(key for row in log.rows for key in row))
    names = {field: column(log.fields.get(field, field)).partition(".")[0] for field in fields}
    absent = [field for field, name in names.items() if not any(key.startswith(name) for key in columns)]
    if not absent or not columns:
        return ""
    mapping = ", ".join(f"{field}: COLUMN" for field in absent)
    return (
        f"Log {' and '.join(f'`{field}`' for field in absent)}, or give the wave `fields: {{{mapping}}}` in "
        f"registry/waves.yaml. {log.source} has: {clip(', '.join(columns), 120)}"
    )


def _mend(program: Program, log: Log, field: str, failing: list[Row]) -> str:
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
