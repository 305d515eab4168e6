"""Fit the ranking of action items to labelled reports. python -m benchmarks.action_ranking FOLDER... [--write]

Each FOLDER is as `benchmarks.findings` takes it, with actions.jsonl. The figures are cross-validated by document, and
--write replaces the product's weights.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.findings import is_drawn
from metaevo.formats.text import write_json
from metaevo.research.intake.extraction.action_items import ActionItems, RankedLine
from metaevo.research.intake.extraction.action_ranking import WEIGHTS, Features
from metaevo.research.intake.extraction.regression import log_odds_weights
from metaevo.research.intake.readers import READERS, read
from metaevo.retrieval.embeddings import embed

FOLDS, PENALTY = 10, 2.0


@dataclass(frozen=True)
class Report:
    drawn: ActionItems
    labelled: list[str]

    def is_right(self, candidate: RankedLine) -> bool:
        return is_drawn(candidate.text, self.labelled)


def reports_in(folder: Path) -> Iterator[Report]:
    items = [json.loads(line) for line in (folder / "actions.jsonl").read_text(encoding="utf-8").splitlines()]
    for file in sorted(each for each in folder.iterdir() if each.suffix in READERS):
        content = read(file.read_bytes(), file.suffix, file)
        drawn = ActionItems(content.title, content.structure(), file.name, embed)
        yield Report(drawn, [item["text"] for item in items if item["file"] == file.name])


def fit(reports: Sequence[Report]) -> Features:
    rows = [(each.features, report.is_right(each)) for report in reports for each in report.drawn.candidates]
    names = list(rows[0][0])
    features = np.array([[row[name] for name in names] for row, _ in rows], dtype=np.float32)
    return dict(zip(names, log_odds_weights(features, [answer for _, answer in rows], PENALTY), strict=True))


def cross_validate(reports: Sequence[Report]) -> None:
    fitted = [fit([each for n, each in enumerate(reports) if n % FOLDS != fold]) for fold in range(FOLDS)]
    items = sum(len(each.labelled) for each in reports)
    for name in ("tasks", "tasks and possible action items"):
        found = right = total = 0
        for number, report in enumerate(reports):
            verdict = report.drawn.verdict_with(fitted[number % FOLDS])
            texts = [text for text, _ in verdict.found] + ([] if name == "tasks" else verdict.possible)
            found += sum(is_drawn(item, texts) for item in report.labelled)
            right += sum(is_drawn(text, report.labelled) for text in texts)
            total += len(texts)
        print(f"{name}: {found} of {items} items are among them, and {right} of the {total} are items")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--write", action="store_true")
    given = parser.parse_args()
    reports = [each for folder in given.folders for each in reports_in(folder)]
    cross_validate(reports)
    if given.write:
        write_json(WEIGHTS, fit(reports))


if __name__ == "__main__":
    main()
