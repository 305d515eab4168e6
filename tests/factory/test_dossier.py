from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_test_of_one_task_is_not_another_task(cli, write, program):
    write("registry/cubes.yaml", (ROOT / "registry/cubes.yaml").read_text(encoding="utf-8"))
    gate = {"id": 0, "exit": [{"id": "cubes", "kind": "file", "path": "registry/cubes.yaml"}]}
    write("registry/waves.yaml", {"waves": [gate, {"id": 1, "activates": "factory"}]})
    cli("ingest", ROOT / "backlog/inbox", "--no-prefect")
    cli("factory", "--cube", 18, "--no-prefect")
    plan = (program.root / "registry/drafts/cube-18/stage3-master-plan.md").read_text(encoding="utf-8")
    [line] = [line for line in plan.splitlines() if "remove the right passage on purpose" in line]
    assert line.startswith("  - Test:")
    assert "Why: “A missed retrieval" in plan  # not the sentence before it, whose "It" would stand for nothing
