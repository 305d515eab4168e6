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
from metaevo.waves.log_rows import Log, LogCache, Row, as_number, has_value, parse_cell, read_log
from metaevo.waves.schema import OWN_TRAJECTORIES, ExportCriterion, MetricCriterion
from metaevo.waves.verdicts import CriterionResult

_DATETIME = TypeAdapter(datetime)


def judge_metric(program: Program, criterion: MetricCriterion, logs: LogCache) -> CriterionResult:
    log = read_log(program, criterion, [criterion.field, *criterion.where], logs)
    rows = _matching_rows(log, criterion)
    if not rows:
        evidence = f"there are no {log.noun} that match" if log.rows else f"there are no {log.noun}"
        return CriterionResult(False, evidence, _add_runs_step(program, log))
    if criterion.max_age_days:
        rows = _recent_rows(program, log, rows, criterion)
        if not rows:
            evidence = f"no {log.noun} are from the last {criterion.max_age_days:g} days"
            return CriterionResult(False, evidence, _add_runs_step(program, log))
    failing = [row for row in rows if not _passes(log, row, criterion)]
    count = len(rows) - len(failing)
    share = criterion.min_share or (0 if criterion.min_count else 1)
    passed = count >= (criterion.min_count or 1) and count / len(rows) >= share
    needs = []
    if share:
        needs.append(f"{share * 100:g}%")
    if criterion.min_count:
        needs.append(str(criterion.min_count))
    what = f"{criterion.min_signals} or more signals in " if criterion.signals else ""
    evidence = f"{count:,} of {len(rows):,} {log.noun} have {what}`{criterion.field}` (needs {' and '.join(needs)})"
    if criterion.mean and count:
        mean = _judge_mean(log, rows, criterion)
        passed = passed and mean.passed
        evidence += f"; {mean.evidence}"
    return CriterionResult(passed, evidence, "" if passed else _fix_field_step(program, log, criterion.field, failing))


def _matching_rows(log: Log, criterion: MetricCriterion) -> list[Row]:
    """Return the rows that have the values in the criterion's `where`, ignoring case."""

    def as_text(value: object) -> str:
        return str(parse_cell(value)).casefold()

    wanted = {field: as_text(value) for field, value in criterion.where.items()}
    return [row for row in log.rows if all(as_text(log.value(row, field)) == text for field, text in wanted.items())]


def _judge_mean(log: Log, rows: list[Row], criterion: MetricCriterion) -> CriterionResult:
    """Judge whether the mean of the field, over the rows in which it is a number, is within the bounds."""
    numbers = [as_number(log.value(row, criterion.field)) for row in rows]
    mean = fmean(number for number in numbers if number is not None)
    passed = True
    bounds = []
    if criterion.min is not None:
        passed = mean >= criterion.min
        bounds.append(f"at least {criterion.min:g}")
    if criterion.max is not None:
        passed = passed and mean <= criterion.max
        bounds.append(f"at most {criterion.max:g}")
    return CriterionResult(passed, f"its mean is {mean:.4g} (needs {' and '.join(bounds)})")


def judge_export(program: Program, criterion: ExportCriterion, logs: LogCache) -> CriterionResult:
    names = ("input", "output", "outcome", "correction", "reward")
    log = read_log(program, criterion, list(names), logs)
    runs = [{name: log.value(row, name) for name in names} for row in log.rows]
    problems = [incoherence(run) for run in runs]
    if log.source == OWN_TRAJECTORIES:
        from metaevo.export.sft import extract

        count = len(extract(program).rows)
    else:
        coherent = (run for run, problem in zip(runs, problems, strict=True) if not problem)
        count = len({str(run["input"]) for run in coherent if has_value(run["input"]) and has_value(run["output"])})
    passed = count >= criterion.min_rows
    evidence = f"extraction gives {plural(count, 'SFT row')} (needs {criterion.min_rows})"
    if criterion.max_incoherent is not None:
        found = [problem for problem in problems if problem]
        passed = passed and bool(runs) and len(found) / len(runs) <= criterion.max_incoherent
        evidence += f"; {len(found):,} of {len(runs):,} {log.noun} are incoherent"
        if found:
            evidence += f", most often: {max(sorted(set(found)), key=found.count)}"
    if passed:
        return CriterionResult(True, evidence)
    if log.stored or not runs:
        return CriterionResult(False, evidence, _add_runs_step(program, log))
    return CriterionResult(False, evidence, _map_fields_step(log, ["input", "output"]) or _add_runs_step(program, log))


def _passes(log: Log, row: Row, criterion: MetricCriterion) -> bool:
    if criterion.signals:
        return log.signals(row, criterion.signals) >= criterion.min_signals
    value = log.value(row, criterion.field)
    return as_number(value) is not None if criterion.mean else has_value(value, truthy=bool(criterion.truthy))


def _recent_rows(program: Program, log: Log, rows: list[Row], criterion: MetricCriterion) -> list[Row]:
    since = now() - timedelta(days=criterion.max_age_days or 0)
    if not criterion.time and not log.stored:
        return rows if (program.root / log.source).stat().st_mtime >= since.timestamp() else []

    def recent(row: Row) -> bool:
        try:
            moment = _DATETIME.validate_python(log.value(row, criterion.time or "created"))
        except ValidationError:
            return False
        return since <= moment.replace(tzinfo=moment.tzinfo or UTC) <= now() + timedelta(days=1)

    return [row for row in rows if recent(row)]


def forge_step(program: Program) -> str:
    """Return the command that gives a program a champion, and with it trajectories."""
    from metaevo.evolution.suites.suite import suite_names

    names = suite_names(program)
    return f"metaevo forge {shlex.quote(names[0])}" if names else "metaevo suite import CASES.csv"


def _add_runs_step(program: Program, log: Log) -> str:
    """Return the next step for a log that has too few runs."""
    if log.source == OWN_TRAJECTORIES:
        return forge_step(program)
    return f"Have your loop write its runs to {log.source}, then: metaevo waves"


def _map_fields_step(log: Log, fields: list[str]) -> str:
    """Return advice to map the fields that no row has to the log's own columns, or "" if none is absent."""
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


def _fix_field_step(program: Program, log: Log, field: str, failing: list[Row]) -> str:
    """Return the next step for a field that too few rows have."""
    if log.source != OWN_TRAJECTORIES:
        step = f"Fix `{log.fields.get(field, field)}` in what writes {log.source}, then: metaevo waves"
        if log.stored:
            return step
        return _map_fields_step(log, [field]) or step
    if field not in ("outcome", "correction") or not failing:
        return _add_runs_step(program, log)
    # The run that is easiest to correct: one from `metaevo try`, then one that did not succeed, then the shortest.
    row = min(failing, key=lambda row: (row["source"] != "try", row["outcome"] == "success", len(row["input"])))
    if row["source"] == "try":
        return f"metaevo correct {shlex.quote(row['id'])} --answer '{BLANK_ANSWER}'"
    return (
        f"metaevo try {shlex.quote(row['suite'])} --input {shlex.quote(clip(row['input'], 200))}\n"
        f"metaevo correct RUN --answer '{BLANK_ANSWER}'  # RUN is the id that try prints"
    )
