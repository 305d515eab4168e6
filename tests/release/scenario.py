"""A small program's life, as commands. All that it holds is model-written.

`STEPS` make the program, and `VIEWS` read it without changing it. Each is a command line without its `metaevo`.
"""

import contextlib
import io
import json
import shlex
import shutil
from pathlib import Path

AGENT = """\
def answer(number, level=0, ctx=None):
    ctx.model("Which parity has " + number + "?", system="Be brief.", model="agent:model")
    ctx.search("parity", top_k=1, method="bm25")
    try:
        ctx.tool("lookup", number=number)
    except ctx.CallFailed:
        pass
    assert (ctx.seed, ctx.replication) in [(42, 0), (42, 1), (0, 0)]
    digit = int(number) % 10
    return "yes" if digit < 3 + 4 * min(level, 1) or (level == 2 and int(number) % 11 == 0) else "no"


def model(prompt):
    return "unknown"
"""
WORKFLOW = """\
name: ladder
cube: 18
tools:
  lookup: {reply: found}
nodes:
  - id: agent  # the comment must survive `apply`
    kind: python
    call: agent:answer
    params: {level: %d}
    tune: {level: [0, 1, 2]}
"""
WAVES = """\
substrates:
  retrieval-memory: {cube: 18, terms: [retrieval, search index]}
  transport: {cube: 6, terms: [envelope, message bus]}
waves:
  - id: 0
    name: Control plane
    exit:
      - {id: registry, kind: file, path: registry/cubes.yaml}
      - {id: champion, kind: champion, suite: ladder}
      - {id: corrections, kind: metric, present: correction, min_count: 1}
      - {id: owners, kind: owner}
      - {id: products, kind: consumes, cubes: ["2"]}
      - {id: drill, kind: signoff, max_age_days: 36500}
  - {id: 1, name: Factory, activates: factory}
"""
FILES = {
    "agent.py": AGENT,
    "suites/ladder/suite.yaml": "cases: cases.csv\ncorpus: corpus.csv\n",
    "suites/ladder/workflow.yaml": WORKFLOW % 0,
    "suites/ladder/better.yaml": WORKFLOW % 1,
    "suites/ladder/gate_rules.yaml": "quality: {min_score: 0.5}\n",
    "suites/ladder/cases.csv": "input,expected,tags\n" + "".join(f"{n},yes,t{n % 2}\n" for n in range(160)),
    "suites/ladder/corpus.csv": "id,text\np1,Parity tells odd numbers from even ones.\n",
    "registry/waves.yaml": WAVES,
    "outside/plan.md": "## Cube 18\n- [ ] R1: Cache embeddings in `index.py` (2h)\n- [ ] R2: Rerank in `index.py` (after R1)\n",
    "outside/pager.md": "The dashboard should page someone when a worker hangs.\n",
    "outside/questions.csv": "question,answer\n1,yes\n2,yes\n",
    "outside/candidates.md": "- Passage cache: keeps passages\n- Passage ranker: ranks passages\n- Passage index: finds them\n",
}
STEPS = [
    "validate",
    "schemas",
    "ingest --no-prefect",
    "ingest outside/pager.md --no-prefect",
    "confirm {document} --cube 18 --priority --expires 2999-12-31",
    "backlog import outside/plan.md",
    "backlog set done R1",
    "backlog set dropped {task}",
    "priority set 14 --reason 'The export is late' --expires 2999-12-31",
    "priority set 6 --reason Briefly",
    "priority clear 6",
    "registry add Gardening --scope 'Soil, seeds and watering.'",
    "registry render",
    "audit ladder",
    "windtunnel ladder --check --no-prefect",
    "replay {bundle} --check",
    "generate ladder",
    "compare ladder workflow.yaml better.yaml --no-prefect",
    "forge ladder --population 1 --no-prefect",
    "try ladder --input 9",
    "correct {run} --answer yes",
    "forge ladder --grid --no-prefect",
    "health ladder",
    "advise ladder --runs all --test",
    "synthesis template",
    "synthesis --no-prefect",
    "synthesis decide retrieval-memory --owner 18 --primitive 'One index behind one search call.' --by lead",
    "synthesis decide transport --owner 6 --primitive 'One envelope on one bus.' --by lead",
    "synthesis consume 2 --uses transport --by lead",
    "factory --no-prefect",
    "waive drill --by lead --reason 'No drill yet'",
    "waive drill --by lead --revoke",
    "signoff drill --by lead --evidence outside/plan.md",
    "waves --check --no-prefect",
    "factory --cube 18 --no-prefect",
    "approve 18 --by lead",
    "export --no-prefect",
]
VIEWS = [
    "validate",
    "status",
    "archive",
    "archive {document}",
    "confirm",
    "backlog --all",
    "backlog next",
    "registry",
    "priority",
    "diff ladder",
    "inspect",
    "inspect {run}",
    "draft check",
    "waves --check --no-prefect",
    "health ladder",
]
LAST_STEPS = [
    "search retry a missed search",
    "report",
    "backlog export outside/tasks.csv",
    "priority adopt",
    "registry collapse outside/candidates.md",
    "draft import registry/drafts/cube-18 --cube 14",
    "apply ladder",
    "rollback ladder",
    "run --rounds 1 --no-prefect",
    "suite import outside/questions.csv --call agent:answer",
    "author 'Route support messages to the right team' --name triage",
    "store setup",
    "store copy --to shared",
    "forge mistyped --no-prefect",
]
"""The other commands, errors among them. They run after the program has been packed."""


def start(root):
    """Make the program's files, with the starter's cubes and notes and a suite that needs no model."""
    made = run(root.parent, f"init {root.name}")
    shutil.rmtree(root / "suites")
    (root / "registry/cross-synthesis-template.md").unlink()
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return made


def run(root, line):
    """A command's exit status and its JSON."""
    from metaevo.cli import main

    out = io.StringIO()
    with contextlib.chdir(root), contextlib.redirect_stdout(out):
        status = main([*shlex.split(line), "--json"])
    return {"status": status, "json": json.loads(out.getvalue())}


def play(root: Path, lines, names):
    """Run the lines in order. `names` fills their blanks, and gains the ids that earlier commands print."""
    results = {}
    for line in lines:
        result = results[line] = run(root, line.format(**names))
        printed = result["json"]
        if line == "ingest outside/pager.md --no-prefect":
            names |= {"document": printed["documents"][0]["id"], "task": printed["tasks"][0]["id"]}
        elif line.startswith("windtunnel"):
            names["bundle"] = printed["bundle"]
        elif line.startswith("try"):
            names["run"] = printed["id"]
    return results
