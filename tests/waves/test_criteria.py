import json
import os
import shlex
import sys
from datetime import timedelta
from pathlib import Path

import polars
import pytest

from metaevo.core.clock import now
from metaevo.waves import attestations

ROOT = Path(__file__).parents[2]
SHIPPED = [ROOT / "registry/waves.yaml", ROOT / "metaevo/waves/generic.yaml"]


@pytest.fixture
def judged(cli, write):
    def judged(**criterion):
        write("registry/waves.yaml", {"waves": [{"id": 1, "exit": [{"id": "it", **criterion}]}]})
        return cli("waves", "--no-prefect", "--json").json["waves"][0]["criteria"][0]

    return judged


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("shipped", SHIPPED)
def test_a_blind_log_fails_wave_one_with_each_bug_named(cli, write, shipped):
    own = "source: runs.jsonl\n    fields: {skills: skill_labels}"
    write("registry/waves.yaml", shipped.read_text().replace("source: store:trajectories", own))

    def unmet(**fields):
        rows = [{"input": f"q{n}", "output": "a", "reward": {"score": 1, "speed": 0.5}, **fields} for n in range(20)]
        write("runs.jsonl", lines(rows))
        criteria = cli("waves", "--no-prefect", "--json").json["waves"][1]["criteria"]
        return [
            each["evidence"].split(":")[0] for each in criteria if not each["passed"] and each["id"] != "evaluation"
        ]

    blind = unmet(outcome={"success": None}, skill_labels=[], correction=False)
    assert blind == ["Null outcome signals", "Missing skill labels", "Zero corrections"]
    sound = {"outcome": "success", "skill_labels": ["search"], "correction": "b"}
    assert unmet(**sound) == []
    assert unmet(**sound, reward=0.7) == ["Narrow reward"]
    assert unmet(**sound, reward={"score": 0, "speed": 1}) == [
        "extraction gives 0 SFT rows (needs 10); 20 of 20 rows of runs.jsonl are incoherent, most often"
    ]


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.csv", "runs.parquet"])
def test_a_metric_reads_every_format_alike(judged, program, name):
    frame = polars.DataFrame(
        {
            "Team": ["a", "a", "a", "b"],
            "outcome": [True, False, None, None],
            "reward_score": [1.0, 0.0, 0.5, 0.5],
            "reward_speed": [0.1, 0.2, 0.3, None],
        }
    )
    getattr(frame, "write_" + name.split(".")[1].replace("jsonl", "ndjson"))(program.root / name)
    metric = {"kind": "metric", "source": name}
    assert judged(**metric, present="outcome", min_share=0.5)["passed"]
    assert not judged(**metric, present="outcome", min_share=0.51)["passed"]
    assert judged(**metric, truthy="outcome")["evidence"].startswith("1 of 4")
    assert judged(**metric, present="outcome", where={"team": "a"})["evidence"].startswith("2 of 3")
    assert judged(**metric, signals="reward")["evidence"].startswith("3 of 4")
    assert judged(**metric, mean="reward_score", min=0.5)["passed"]
    assert not judged(**metric, mean="reward_score", max=0.4)["passed"]
    assert not judged(**metric, mean="reward_speed", min=0)["passed"]
    assert not judged(**metric, present="outcome", where={"team": "c"})["passed"]


@pytest.mark.parametrize("nothing", [None, "", " ", "null", "NaN", "N/A", [], {}, [None], "[]", float("nan")])
def test_what_loggers_write_for_nothing_is_nothing(judged, write, nothing):
    write("runs.jsonl", lines([{"outcome": nothing}]))
    assert judged(kind="metric", source="runs.jsonl", present="outcome")["evidence"].startswith("0 of 1")


def test_a_spreadsheets_commas_and_total_row_are_read_as_meant(judged, write):
    write("runs.csv", "run;score\na;0,25\nb;0,75\nTotal;1\n")
    assert "its mean is 0.5 " in judged(kind="metric", source="runs.csv", mean="score", min=0.6)["evidence"]


def test_old_evidence_is_stale(judged, write):
    path = write("runs.jsonl", lines([{"ok": 1, "at": "2020-01-01"}, {"ok": None, "at": now().isoformat()}]))
    metric = {"kind": "metric", "source": "runs.jsonl", "present": "ok", "min_count": 1, "max_age_days": 7}
    assert judged(**metric)["passed"]
    assert not judged(**metric, time="at")["passed"]
    os.utime(path, (0, 0))
    assert not judged(**metric)["passed"]
    assert "stale" in judged(kind="file", path="runs.jsonl", max_age_days=7)["evidence"]


def test_a_file_must_read_as_what_it_is(judged, write):
    write("registry/cubes.yaml", "cubes:\n  - {id: 1, nmae: Search}\n")
    assert "line 2" in judged(kind="file", path="registry/cubes.yaml")["evidence"]
    write("plan.md", "# Plan\n")
    assert judged(kind="file", path="plan.md", contains=["# Plan"])["passed"]
    assert not judged(kind="file", path="plan.md", contains=["Rollback"])["passed"]


def test_the_next_step_for_a_missing_template_meets_it(judged, cli):
    template = {"kind": "file", "path": "registry/cross-synthesis-template.md"}
    cli(*judged(**template)["next_step"].split()[1:])
    assert judged(**template)["passed"]


def test_a_log_with_names_of_its_own_is_pointed_to_fields(judged, write):
    write("runs.jsonl", lines([{"prompt": "a", "response": "b", "result": "ok", "skills": None}]))
    step = judged(kind="export", source="runs.jsonl")["next_step"]
    assert "fields: {input: COLUMN, output: COLUMN}" in step and "prompt, response" in step
    assert "fields: {outcome: COLUMN}" in judged(kind="metric", source="runs.jsonl", present="outcome")["next_step"]
    assert judged(kind="metric", source="runs.jsonl", present="skills")["next_step"].startswith("Fix `skills`")


def test_each_cube_that_is_lacking_gets_its_step(judged, write):
    write("registry/cubes.yaml", "cubes: [{id: 1, name: Shop, wave: 1}, {id: 2, name: Till, wave: 1}]")
    assert [line.split()[3] for line in judged(kind="consumes")["next_step"].splitlines()] == ["1", "2"]


def test_tasks_of_the_wave(judged, cli, write):
    assert not judged(kind="tasks")["passed"]
    write("backlog/tasks.csv", "id,title,wave,state\nA,One,1,done\nB,Two,1,todo\nC,Three,2,todo\nD,Four,1,dropped\n")
    verdict = judged(kind="tasks")
    assert verdict["evidence"].startswith("1 of 2")
    cli(*verdict["next_step"].split()[1:])
    assert judged(kind="tasks")["passed"]


def test_commands_that_fail_hang_or_do_not_exist(judged):
    assert judged(kind="command", run=[True])["passed"]
    failed = judged(kind="command", run=[sys.executable, "-c", "raise SystemExit('3 tests failed')"])
    assert not failed["passed"] and failed["evidence"].endswith("exited with 1: 3 tests failed")
    assert "did not finish" in judged(kind="command", run="sleep 60", timeout_seconds=0.2)["evidence"]
    assert "cannot be started" in judged(kind="command", run=["no-such-program"])["evidence"]


def test_a_command_that_judges_the_waves_ends(judged):
    assert not judged(kind="command", run=[sys.executable, "-m", "metaevo", "waves", "--check", "--no-prefect"])[
        "passed"
    ]


def test_a_champion_counts_once_forged_and_only_in_its_epoch(judged, cli, write):
    assert not judged(kind="champion")["passed"]
    assert not judged(kind="champion", suite="gone")["passed"]
    write("suites/triage/suite.yaml", "cases: cases.csv")
    write("suites/triage/cases.csv", "input,expected\n" + "".join(f"q{n},b\n" for n in range(20)))
    write("suites/triage/workflow.yaml", {"name": "t", "nodes": [{"id": "a", "kind": "python", "call": "mine:run"}]})
    write("suites/triage/mine.py", "def run(input):\n    return 'b'\n")
    verdict = judged(kind="champion")
    assert not verdict["passed"] and verdict["next_step"].startswith("metaevo forge triage")
    cli("forge", "triage", "--no-prefect")
    assert judged(kind="champion", suite="triage")["passed"]
    corrections = {"kind": "metric", "truthy": "correction", "min_count": 1}
    try_, correct = (shlex.split(line, comments=True)[1:] for line in judged(**corrections)["next_step"].splitlines())
    blanks = {"RUN": cli(*try_, "--json").json["id"], "THE RIGHT ANSWER": "c"}
    cli(*(blanks.get(word, word) for word in correct))
    assert judged(**corrections)["passed"]
    write("suites/triage/cases.csv", "input,expected\n" + "".join(f"q{n},c\n" for n in range(20)))
    assert "has changed since epoch" in judged(kind="champion", suite="triage")["evidence"]


def test_a_signoff_needs_its_person_and_its_evidence_and_expires(judged, cli, write, monkeypatch):
    criterion = {"kind": "signoff", "by": "release-lead", "max_age_days": 30}
    assert not judged(**criterion)["passed"]
    write("drill.md", "The restore worked.")
    cli("signoff", "it", "--by", "someone-else", "--evidence", "drill.md", code=2)
    cli("signoff", "it", "--by", "release-lead", code=2)
    cli("signoff", "it", "--by", "release-lead", "--evidence", "drill.md", "--days", 31, code=2)
    cli("signoff", "it", "--by", "release-lead", "--evidence", "drill.md")
    assert judged(**criterion)["passed"]
    with monkeypatch.context() as later:
        later.setattr(attestations, "now", lambda: now() + timedelta(days=31))
        assert "expired" in judged(**criterion)["evidence"]
    write("drill.md", "The restore failed.")
    assert "has changed" in judged(**criterion)["evidence"]
    judged(kind="file", path="absent")
    assert "only its evidence" in cli("signoff", "it", "--by", "release-lead", "--evidence", "trust", code=2).err


def test_an_output_of_no_cube_breaks_the_mapping(judged, write):
    write("registry/cubes.yaml", {"cubes": [{"id": 1, "name": "Search"}]})
    assert not judged(kind="mapping")["passed"]
    write("suites/triage/workflow.yaml", {"cube": 1})
    assert judged(kind="mapping")["passed"]
    write("registry/drafts/cube-7/stage0-research.md", "Text")
    assert "cube-7" in judged(kind="mapping")["evidence"]


@pytest.mark.parametrize(
    ("criterion", "message"),
    [
        ("{id: a, kind: metric, present: x, min_shar: 1}", 'Did you mean "min_share"'),
        ("{id: a, kind: metric}", "exactly one of"),
        ("{id: a, kind: metric, present: x, min_share: 0}", "greater than 0"),
        ("{id: a, kind: comand}", 'Did you mean "command"'),
        ("{id: a, path: x}", "needs a kind"),
        ("{id: a, kind: command, run: 'true && false'}", "no shell"),
        ("{id: a, kind: owner, substrate: bus}", "not under substrates"),
    ],
)
def test_a_mistake_in_the_file_is_named_with_its_line(cli, write, criterion, message):
    write("registry/waves.yaml", f"waves:\n  - id: 0\n    exit:\n      - {criterion}\n")
    error = cli("factory", "--no-prefect", code=2).err
    assert "waves.yaml, line 4" in error and message in error
