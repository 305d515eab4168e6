"""The recommendation that a forge leaves for people."""

from pathlib import Path

from metaevo.evolution.forge.session import Session
from metaevo.evolution.workflow.patches import diff
from metaevo.evolution.workflow.schema import Workflow
from metaevo.formats.blocks import Block, Code, Heading, Table, Text, markdown
from metaevo.formats.text import write_json, write_text
from metaevo.formats.yaml_writing import dump_yaml

_FILES = ("recommendation.md", "recommendation.json", "champion.yaml")


def recommend(folder: Path, session: Session, written: Workflow) -> None:
    champion, gates = session.champion, session.gates or []
    change = diff(written, champion.workflow)
    blocks: list[Block] = [
        Heading(f"Recommendation for {session.suite}: {champion.id}"),
        *(Text(entry.summary) for entry in session.active_lineage),
        Table(("gate", "severity", "passed", "evidence"), [(g.id, g.severity, g.passed, g.evidence) for g in gates]),
        *([Code(change, "diff")] if change else [Text("Keep workflow.yaml as it is.")]),
    ]
    summary = session.model_dump(mode="json", include={"suite", "epoch", "lineage", "gates"})
    write_text(folder / _FILES[0], markdown(blocks))
    write_json(
        folder / _FILES[1], {"champion_id": champion.id, "champion": champion.definition, "diff": change} | summary
    )
    write_text(folder / _FILES[2], dump_yaml(champion.definition))


def withdraw(folder: Path) -> None:
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
