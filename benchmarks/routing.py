"""How well does `ingest` route? Five folds, on three registries: python -m benchmarks.routing

Each fold's rows are routed in a new program that has seen only the scopes, and then also a few filed examples a cube
from the other folds. They are routed as one batch, and again each alone in a dry run.
"""

import csv
import json
import os
import random
import tempfile
from pathlib import Path

import numpy as np

from metaevo.program import Program
from metaevo.research.intake.ingest import IngestOptions, ingest
from metaevo.retrieval.embeddings import embed

FOLDS = 5
EMBEDDED = {}


def self_hosted(data):
    """One-line descriptions of software, under the tags that people gave them."""
    rows = [json.loads(line) for line in (data / "routing/dev.jsonl").read_text(encoding="utf-8").splitlines()]
    cubes = json.loads((data / "routing/cubes.json").read_text(encoding="utf-8"))
    return cubes, [(row["text"], row["cubes"]) for row in rows], 5


def banking(data):
    """Customers' questions. 25 intents are cubes, with a name and no scope; five more fit nothing."""
    with (data / "banking77/test.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    intents = random.Random(0).sample(sorted({row["category"] for row in table}), 30)
    asked = {intent: [row["text"] for row in table if row["category"] == intent][:14] for intent in intents}
    return _named(asked), _shuffled(asked), 5


def wikipedia(data):
    """Paragraphs. 25 articles are cubes, with a title and no scope; five more fit nothing."""
    articles = json.loads((data / "xquad/xquad.en.json").read_text(encoding="utf-8"))["data"][:30]
    paragraphs = {each["title"]: [paragraph["context"] for paragraph in each["paragraphs"]] for each in articles}
    return _named(paragraphs), _shuffled(paragraphs), 2


def _named(texts):
    return [{"id": name, "name": name.replace("_", " ")} for name in list(texts)[:25]]


def _shuffled(texts):
    rows = [(text, [name] if number < 25 else []) for number, name in enumerate(texts) for text in texts[name]]
    return random.Random(0).sample(rows, len(rows))


def embed_once(texts):
    """Every fold has a new store, and would embed the same texts again."""
    new = [text for text in texts if text not in EMBEDDED]
    EMBEDDED.update(zip(new, embed(new), strict=True))
    return np.array([EMBEDDED[text] for text in texts])


def route(program, rows, *, dry_run):
    path = program.root / "rows.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return ingest(program, IngestOptions(paths=[str(path)], dry_run=dry_run), embed=embed_once).documents


def measure(cubes, rows, examples):
    """For each way of arriving, every row's right cubes with the document that it became."""
    outcomes = {"batch": [], "alone": []}
    for fold in range(FOLDS):
        tested, others = rows[fold::FOLDS], [row for number, row in enumerate(rows) if number % FOLDS != fold]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "registry").mkdir()
            Path(folder, "registry/cubes.yaml").write_text(json.dumps({"cubes": cubes}), encoding="utf-8")
            program = Program(folder)
            of_cube = {cube["id"]: [text for text, right in others if right[:1] == [cube["id"]]] for cube in cubes}
            filed = [{"text": text, "cube": cube} for cube, texts in of_cube.items() for text in texts[:examples]]
            if filed:
                route(program, filed, dry_run=False)
            alone = [route(program, [{"text": text}], dry_run=True)[0] for text, _ in tested]
            batch = route(program, [{"text": text} for text, _ in tested], dry_run=False)
            for way, documents in (("batch", batch), ("alone", alone)):
                outcomes[way] += zip((right for _, right in tested), documents, strict=True)
    return outcomes


def share(hits):
    return f"{sum(hits) / len(hits):.1%}" if hits else "-"


def figures(outcomes):
    fitting = [(right, [match.id for match in document.cubes]) for right, document in outcomes if right]
    return [
        share([best[0] in right for right, best in fitting]),
        share([bool(set(best) & set(right)) for right, best in fitting]),
        share([document.decision == "filed" for _, document in outcomes]),
        share([document.cube in right for right, document in outcomes if document.decision == "filed"]),
        share([document.decision == "no_fit" for right, document in outcomes if not right]),
        share([document.decision == "no_fit" for right, document in outcomes if right]),
    ]


def main():
    print("| registry | examples | arriving | top-1 | top-3 | filed | rightly | no_fit, of unfit | no_fit, of fit |")
    print("|---" * 9 + "|")
    for load in (self_hosted, banking, wikipedia):
        cubes, rows, most = load(Path(os.environ["METAEVO_DATA"]))
        for examples in (0, most):
            for way, outcomes in measure(cubes, rows, examples).items():
                print("|", " | ".join([load.__name__, str(examples), way, *figures(outcomes)]), "|", flush=True)


if __name__ == "__main__":
    main()
