"""The right answer to a real run, and the cases that come of it."""

from collections.abc import Sequence
from typing import Any

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.core.wording import clip
from metaevo.evolution.advisor.real_runs import RealRun, inspect_run, real_runs
from metaevo.evolution.as_text import input_key, turns_text
from metaevo.evolution.history import BLANK_ANSWER, trajectories
from metaevo.evolution.suites.scaffold import json_lines
from metaevo.evolution.suites.suite import ADDED_CASES, Suite, load_suite
from metaevo.formats.text import read_text, write_text
from metaevo.formats.yaml_reading import load_json
from metaevo.program import Program


def correct(program: Program, run_id: str, answer: str, add_case: bool = False) -> RealRun:
    """Record the right answer to a run. With `add_case`, it also joins the suite's search side."""
    run = inspect_run(program, run_id)
    answer = answer.strip()
    if answer in ("", BLANK_ANSWER):
        raise BadInput(f"Give the right answer to: {clip(run.text)}")
    suite = load_suite(program, run.suite)
    score = suite.scorers().against_correction(run.unit.output, answer)
    run.correction = answer
    run.unit.score = score
    if add_case:
        write_text(suite.folder / ADDED_CASES, with_case(suite, added_cases(suite), run.input, answer))
        run.added_as_case = True
    real_runs(program).put(run.id, run)
    key = f"{run.suite}/{run.id}"
    if trajectory := trajectories(program).get(key):
        trajectory.correction = answer
        trajectory.reward["score"] = score
        trajectory.outcome = "success" if score >= suite.file.pass_mark else "failure"
        trajectories(program).put(key, trajectory)
    return run


def added_cases(suite: Suite) -> str:
    path = suite.folder / ADDED_CASES
    return read_text(path) if path.exists() else ""


def with_case(suite: Suite, text: str, turns: Sequence[Any], answer: str) -> str:
    """The text of the added cases, with this one in place of any that has its input."""
    key = input_key(turns_text(turns))
    path = suite.folder / ADDED_CASES
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        given = load_json(line, path, number).get("input") if line.strip() else None
        if not given:
            continue
        given_turns = given if isinstance(given, list) else [given]
        if input_key(turns_text(given_turns)) != key:
            lines.append(line + "\n")
    row = {"input": turns[0] if len(turns) == 1 else list(turns), "expected": answer, "tags": "correction"}
    return "".join(lines) + json_lines([row])


class NewCase(Record):
    input: list[object]
    expected: str


def with_cases(suite: Suite, cases: Sequence[NewCase]) -> str:
    text = added_cases(suite)
    for case in cases:
        text = with_case(suite, text, case.input, case.expected)
    return text
