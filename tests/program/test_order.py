from pathlib import Path

import pytest

from metaevo.files.text import now
from metaevo.home import Program
from metaevo.program.agenda import AgendaOptions, agenda
from metaevo.program.priorities import ordered_cubes
from metaevo.program.registry import load_registry, registry_markdown
from metaevo.windtunnel.evidence import Promotion, promotions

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
    return lambda name, wave=None: agenda(program, name, AgendaOptions(), wave)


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
    won = Promotion(suite="rag", session="s", generation="g4", workflow_id="w", summary="retry", created=now())
    promotions(program).put("rag/s/w", won)
    assert view("cube").evidence == {"index": "rag g4: retry"}
    promotions(program).put("rag/s/w", won.model_copy(update={"rolled_back": True}))
    assert view("cube").evidence == {}


def test_adding_a_cube_keeps_comments_and_renders_text_as_text(program, cubes, cli):
    cli("registry", "add", "A|B", "--scope", "<script>x</script>")
    assert "# keep" in cubes.read_text() and load_registry(program).find("cube 11").name == "A|B"
    assert "<script>" not in (program.root / "registry/mega-cube-registry.md").read_text()
    assert "taken" in cli("registry", "add", "search", "--scope", "x", code=2).err


def test_two_cubes_cannot_share_an_id(write, cli):
    write("registry/cubes.yaml", "cubes:\n  - {id: 1, name: A}\n  - {id: '1', name: B}\n")
    assert "line 3" in cli("registry", code=2).err


def test_the_starter_registry_is_complete_and_rendered():
    root = Path(__file__).parents[2]
    registry = load_registry(Program(root))
    assert [cube.id for cube in registry.cubes] == list(range(1, 26))
    assert all(cube.scope and cube.question and cube.tier and cube.wave for cube in registry.cubes)
    assert (root / "registry/mega-cube-registry.md").read_text(encoding="utf-8") == registry_markdown(registry)
