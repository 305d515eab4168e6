import subprocess
import sys
from pathlib import Path

import pytest

from metaevo.core.clock import now
from metaevo.evolution.history import Promotion, promotions
from metaevo.operations.backlog import list_backlog
from metaevo.program import Program
from metaevo.research.planning.backlog_views import BacklogOptions, WaveProgress, list_tasks
from metaevo.research.planning.priorities import ordered_cubes
from metaevo.research.planning.registry import load_registry, registry_markdown

TASKS = """id,title,cube,effort,targets,after,state,suite
sell,Sell,10,2h,,price,,
price,Price,10,1 day,./src/a.py,,,
index,Index,2,7h,src/a.py,old,,rag
rank,Rank,2,1h,,index,,
page,Page,ops,,,,,
stuck,Stuck,ops,3 days,,,blocked,
old,Old,2,1h,src/a.py,,done,
"""


@pytest.fixture
def view(program, write):
    write("backlog/tasks.csv", TASKS)
    return lambda name, wave=None: list_tasks(program, name, BacklogOptions(), WaveProgress(wave))


def ids(result):
    return [task.id for task in result.tasks]


def test_views(view, cli):
    assert [(each.name, each.hours) for each in view("cube").groups] == [
        ("Operations", 24), ("2 Search", 8), ("10 Revenue", 10)
    ]  # fmt: skip
    assert [each.tasks for each in view("tier").groups] == [["sell", "price"], ["stuck", "page"], ["rank", "index"]]
    assert ids(view("quick")) == ["rank", "index", "sell"]
    assert view("overlaps").overlaps == {"src/a.py": ["price", "index"]}
    assert "reconcile" in cli("backlog", "--cube", "Search").out


def test_next_respects_waves_and_dependencies(view):
    assert (ids(view("next", 1)), ids(view("next"))) == (["page", "index"], ["page", "index", "price"])
    assert view("next", 1).held == {"blocked": 1, "waiting for another task": 1, "in a later wave": 2}


def test_the_command_asks_which_wave_is_open(view, write, cli):
    gate = [{"id": "file", "kind": "file", "path": "proof.txt"}]
    write("registry/waves.yaml", {"waves": [{"id": 1, "name": "First", "exit": gate}]})
    assert "price" not in cli("backlog", "next").out
    write("proof.txt", "here")
    assert "price" in cli("backlog", "next").out


def test_next_waits_for_an_entry_gate_and_shows_a_waiver(view, write, cli):
    gate = [{"id": "plan", "kind": "file", "path": "plan.txt"}]
    proof = [{"id": "proof", "kind": "file", "path": "proof.txt"}]
    write("registry/waves.yaml", {"waves": [{"id": 1, "entry": gate, "exit": proof}]})
    assert cli("backlog", "next", "--json").json["tasks"] == []
    cli("waive", "plan", "--by", "tester", "--reason", "Later")
    shown = cli("backlog", "next").out
    assert "Index" in shown and "WAIVED on the way: 1/plan" in shown
    assert "open, with a waiver" in cli("waves", "--no-prefect").out


def test_a_folder_overlaps_the_files_in_it(program, write):
    write(
        "backlog/tasks.csv", "id,title,targets\nall,A,src/\none,B,src/x/b.py\nnear,C,src2/b.py\nboth,D,lib; lib/a.py\n"
    )
    assert list_tasks(program, "overlaps", BacklogOptions()).overlaps == {"src/x/b.py": ["one", "all"]}


def test_overlaps_are_shown_whole_however_many_there_are(write, cli):
    write("backlog/tasks.csv", "id,title,targets\n" + "".join(f"T{n}x,A,f{n // 2}.py\n" for n in range(20)))
    shown = cli("backlog", "overlaps", "--limit", 4).out
    assert [n for n in range(20) if f"T{n}x" in shown] == [0, 1, 2, 3]


def test_efforts_are_shown_as_people_say_them(write, cli):
    write("backlog/tasks.csv", "title,effort\nA,10m\nB,1.5h\nC,2h\n")
    shown = cli("backlog", "quick").out
    assert all(text in shown for text in ("3 tasks, 3.7 h", "10 min", "1.5 h", " 2 h"))


def test_the_backlog_commands_load_nothing_of_intake():
    code = "import sys, metaevo.cli.planning; sys.exit(any('metaevo.research.intake' in name for name in sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_an_override_lifts_what_its_task_waits_for(view, cli):
    cli("priority", "set", "sell", "--task", "--reason", "Due")
    assert (ids(view("next", 1)), view("next", 1).first) == (["price", "page", "index"], {"price": "Due"})
    cli("priority", "clear", "sell")
    assert ids(view("next", 1)) == ["page", "index"]


def test_cubes_go_by_override_then_wave_and_tier(program, write):
    assert [cube.id for cube in ordered_cubes(program)] == ["ops", 2, 10]
    entries = [
        {"cube": "ops", "reason": "Over", "expires": "2020-01-01"},
        {"cube": "2", "reason": "Then", "rank": 2},
        {"cube": "Revenue", "reason": "Today", "expires": str(now().date())},
    ]
    write("priority_override.json", {"overrides": entries})
    assert [cube.id for cube in ordered_cubes(program)] == [10, 2, "ops"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"cube": 99}, 'line 4: the registry has no cube "99"'),
        ({"cube": 2, "expires": "01/02/2030"}, "YYYY-MM-DD"),
        ({"cube": 2, "expires": 46023}, "YYYY-MM-DD"),
        ({"cube": 2, "expiry": "2030-01-01"}, 'Did you mean "expires"'),
        ({"cube": True}, "cube"),
        ({}, "a cube or a task"),
    ],
)
def test_a_broken_priority_file_is_never_overwritten(write, cli, entry, message):
    path = write("priority_override.json", {"overrides": [{**entry, "reason": "Why"}]})
    before = path.read_text()
    assert message in cli("priority", "set", 10, "--reason", "Due", code=2).err
    assert path.read_text() == before


def test_an_override_for_a_task_that_is_gone_is_pointed_out(view, write, cli):
    write("priority_override.json", {"overrides": [{"task": "sel", "reason": "Why"}]})
    assert 'Did you mean "sell"' in cli("backlog", "quick").err


def test_a_promotion_is_evidence_until_it_is_rolled_back(program, view):
    def evidence():
        return list_backlog(program, "cube", BacklogOptions()).evidence

    won = Promotion(suite="rag", session="s", generation="g4", workflow_id="w", summary="retry", created=now())
    promotions(program).put("rag/s/w", won)
    assert evidence() == {"index": "rag g4: retry"}
    promotions(program).put("rag/s/w", won.model_copy(update={"rolled_back": True}))
    assert evidence() == {}


def test_adding_a_cube_keeps_comments_and_renders_text_as_text(program, cubes, cli):
    cli("registry", "add", "A|B", "--scope", "<script>x</script>")
    assert "# keep" in cubes.read_text() and load_registry(program).find("cube 11").name == "A|B"
    assert "<script>" not in (program.root / "registry/mega-cube-registry.md").read_text()
    assert "taken" in cli("registry", "add", "search", "--scope", "x", code=2).err


def test_two_cubes_cannot_share_an_id(write, cli):
    write("registry/cubes.yaml", "cubes:\n  - {id: 1, name: A}\n  - {id: '1', name: B}\n")
    assert "line 3" in cli("registry", code=2).err


def test_the_starter_registry_is_complete_and_rendered():
    root = Path(__file__).parents[3]
    registry = load_registry(Program(root))
    assert [cube.id for cube in registry.cubes] == list(range(1, 26))
    assert all(cube.scope and cube.question and cube.tier and cube.wave for cube in registry.cubes)
    assert (root / "registry/mega-cube-registry.md").read_text(encoding="utf-8") == registry_markdown(registry)
