import json
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metaevo.core.clock import now
from metaevo.core.errors import BadInput
from metaevo.factory.run import FactoryOptions, run_factory
from metaevo.program import Program
from metaevo.research.planning.overrides import Override, load_overrides
from metaevo.research.planning.priorities import propose_overrides
from metaevo.research.synthesis.decisions import ConsumeOptions, DecideOptions, consume, decide
from metaevo.waves import attestations, signoff_and_waive
from metaevo.waves.judge import WavesOptions, current_wave, judge_waves, last_waves_result

FACTORY = {"id": 9, "activates": "factory"}


def needs(name):
    return {"id": name, "kind": "file", "path": name}


def states(cli):
    return [wave["state"] for wave in cli("waves", "--no-prefect", "--json").json["waves"]]


@pytest.fixture
def two_waves(write):
    write("registry/waves.yaml", {"waves": [FACTORY, {"id": 1, "exit": [needs("b")]}, {"id": 0, "exit": [needs("a")]}]})


def test_waves_pass_in_order_and_reopen(cli, write, program, two_waves):
    write("b", "done")
    assert states(cli) == ["open", "waiting", "waiting"]
    assert current_wave(program).wave == 0
    cli("waves", "--no-prefect", "--check", code=1)
    write("a", "done")
    assert states(cli) == ["passed", "passed", "open"]
    cli("waves", "--no-prefect", "--check")
    assert cli("factory", "--no-prefect", "--json").json["state"] == "completed"
    (program.root / "a").unlink()
    assert last_waves_result(program).gate.open
    blocked = cli("factory", "--no-prefect", "--json").json
    assert (blocked["state"], [each["id"] for each in blocked["unmet"]]) == ("blocked", ["a"])


def test_an_opening_is_announced_once(write, program, two_waves):
    def announced():
        return judge_waves(program, WavesOptions()).just_opened

    write("a", "done")
    assert not announced()
    write("b", "done")
    run_factory(program, FactoryOptions())
    assert [announced(), announced()] == [True, False]


def test_an_entry_gate_holds_its_wave_and_the_factory(cli, write):
    waves = [{"id": 0, "entry": [needs("a")], "exit": [needs("b")]}, FACTORY | {"entry": [needs("c")]}]
    write("registry/waves.yaml", {"waves": waves})
    write("b", "done")
    assert states(cli) == ["waiting", "waiting"]
    write("a", "done")
    assert states(cli) == ["passed", "waiting"]
    assert cli("factory", "--no-prefect", "--json").json["state"] == "blocked"


@pytest.mark.parametrize(
    "waves",
    [
        None,
        [],
        [FACTORY],
        [{"id": 0}, FACTORY],
        [{"id": 0, "entry": [needs("a")]}, FACTORY],
        [{"id": 0, "exit": [needs("a")]}],
    ],
)
def test_asking_for_no_evidence_does_not_open_the_factory(cli, write, waves):
    write("a", "done")
    if waves is not None:
        write("registry/waves.yaml", {"waves": waves})
    result = cli("factory", "--no-prefect", "--json").json
    assert result["state"] == "blocked" and result["unmet"][0]["next_step"]


def test_a_waiver_is_shown_expires_and_fits_one_criterion(cli, write, program, monkeypatch, two_waves):
    write("a", "done")
    assert "--reason" in cli("waive", "b", "--by", "tester", code=2).err
    cli("waive", "b", "--by", "tester", "--reason", "disk on order", "--days", 365, code=2)
    cli("waive", "b", "--by", "tester", "--reason", "disk on order", "--days", 2)
    assert last_waves_result(program).gate.waived[0].waiver.grounds == "disk on order"
    for command in (["waves"], ["factory"], ["export", "--scheduled"], ["synthesis", "--scheduled"]):
        shown = cli(*command, "--no-prefect").out
        assert "WAIVED by tester" in shown and "Blocked" not in shown
    with monkeypatch.context() as later:
        later.setattr(attestations, "now", lambda: now() + timedelta(days=3))
        assert states(cli)[1] == "open"
    cli("waive", "1/b", "--by", "tester", "--revoke")
    assert states(cli)[1] == "open"
    cli("waive", "b", "--by", "tester", "--reason", "again")
    write("registry/waves.yaml", {"waves": [{"id": 1, "exit": [needs("b") | {"path": "other"}]}]})
    assert states(cli) == ["open"]


def test_the_gate_holds_scheduled_work_but_not_work_by_hand(cli, write, program, two_waves):
    write("registry/cubes.yaml", {"cubes": [{"id": 1, "name": "Search"}]})
    propose_overrides(program, [Override(cube=1, reason="three sources agree")])
    for command, folder in (("export", "exports"), ("synthesis", "registry/reviews")):
        assert cli(command, "--scheduled", "--no-prefect", "--json").json["state"] == "blocked"
        assert not (program.root / folder).exists()
        assert cli(command, "--no-prefect", "--json").json["state"] == "completed"
        assert (program.root / folder).exists()
    cli("waves", "--no-prefect")
    cli("factory", "--no-prefect")
    write("a", "done")
    write("b", "done")
    cli("waves", "--no-prefect", "--check")
    assert load_overrides(program) == []
    cli("waves", "--no-prefect")
    assert [each.cube for each in load_overrides(program)] == [1]


GOOD = {
    "notes.json": '{"ok": 1}',
    "runs.jsonl": '{"outcome": "success"}\n' * 5,
    "check.py": "print('fine')",
    "backlog/tasks.csv": "id,title,state\nT1,Mend the loop,done\n",
    "drill.md": "The restore worked.",
    "registry/cubes.yaml": "cubes: [{id: 1, name: Search, anchors: [drill.md]}, {id: 2, name: Shop}]",
}
BAD = {
    "notes.json": ["{}", '{"ok": '],
    "runs.jsonl": ['{"outcome": null}\n', GOOD["runs.jsonl"] + "{}\n", GOOD["runs.jsonl"] + '{"outc', "[1]"],
    "check.py": ["raise SystemExit(1)", "import os; os.abort()"],
    "backlog/tasks.csv": ["id,title,state\nT1,Mend the loop,dropped\n", "id,title,state\n"],
    "drill.md": ["The restore failed."],
    "registry/cubes.yaml": ["cubes: []", "cubes: [{id: 2, name: Shop}]", "cubes: [{id: 1, name: Search}]"],
}
CRITERIA = [
    needs("notes.json"),
    {"id": "outcomes", "kind": "metric", "source": "runs.jsonl", "present": "outcome", "min_share": 0.95},
    {"id": "checks", "kind": "command", "run": [sys.executable, "-S", "check.py"]},
    {"id": "tasks", "kind": "tasks", "ids": ["T1"]},
    {"id": "drill", "kind": "signoff"},
    {"id": "owner", "kind": "owner"},
    {"id": "products", "kind": "consumes", "cubes": [2]},
    {"id": "mapping", "kind": "mapping"},
]
DAMAGE = st.fixed_dictionaries(
    {},
    optional={
        # An empty script exits with 0, which is all that a command is asked.
        name: st.sampled_from([None, "folder", "\0\1\2 ]{", *bad, *["", " \n"] * (name != "check.py")])
        for name, bad in BAD.items()
    },
)
ONE_FILE = st.one_of([st.fixed_dictionaries({name: st.sampled_from([None, *bad])}) for name, bad in BAD.items()])


@settings(max_examples=60)
@example(damage={}, omitted=set(), places=[0] * 8)
@given(
    damage=DAMAGE | ONE_FILE | st.just({}),
    omitted=st.just(set()) | st.sets(st.sampled_from(["signoff", "decide", "consume"])),
    places=st.lists(st.integers(0, 2), min_size=8, max_size=8),
)
def test_the_factory_opens_only_when_all_evidence_is_whole(damage, omitted, places):
    with tempfile.TemporaryDirectory() as folder:
        waves = [
            {"id": wave, "exit": [each for each, place in zip(CRITERIA, places, strict=True) if place == wave]}
            for wave in set(places)
        ]
        layout = {"substrates": {"index": {"terms": ["index"]}}, "waves": [*waves, FACTORY]}
        for name, text in (GOOD | {"registry/waves.yaml": json.dumps(layout)}).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_text(text)
        program = Program(folder)
        if "signoff" not in omitted:
            signoff_and_waive.signoff(
                program, signoff_and_waive.SignoffOptions(criterion="drill", by="tester", evidence="drill.md")
            )
        if "decide" not in omitted:
            decide(program, DecideOptions(substrate="index", owner="1", primitive="One index.", by="tester"))
            if "consume" not in omitted:
                consume(program, ConsumeOptions(cube="2", uses=["index"], by="tester"))
        if not omitted:  # having been open must count for nothing
            assert judge_waves(program, WavesOptions()).gate.open
        for name, text in damage.items():
            Path(folder, name).unlink()
            if text == "folder":
                Path(folder, name).mkdir()
            elif text is not None:
                Path(folder, name).write_text(text)
        assert (run_factory(program, FactoryOptions()).state == "completed") == (not damage and not omitted)


@given(cut=st.integers(0, 10_000), length=st.integers(1, 400))
def test_no_cut_in_the_shipped_waves_opens_an_empty_program(cut, length):
    text = (Path(__file__).parents[2] / "registry/waves.yaml").read_text()
    folder = Path(tempfile.mkdtemp())
    (folder / "registry").mkdir()
    (folder / "registry/waves.yaml").write_text(text[: cut % len(text)] + text[cut % len(text) + length :])
    try:
        assert run_factory(Program(folder), FactoryOptions()).state == "blocked"
    except BadInput as error:
        assert "waves.yaml" in str(error)
    finally:
        shutil.rmtree(folder)
