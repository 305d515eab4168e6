"""How much a heading sounds like that of open work, and a line like such work, by its embedding and its words.

Both are fitted to the model-written examples in examples/work/. After a change, run `make weights`.
"""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy import sparse

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.formats.text import read_text, write_text
from metaevo.research.intake.extraction.regression import log_odds_weights
from metaevo.research.intake.vectors import Embed, Matrix
from metaevo.retrieval.embeddings import MODEL, embed

_FOLDER = Path(__file__).parent
_TERM_WEIGHT, _MIN_EXAMPLES_OF_A_TERM, _PENALTY = 0.3, 4, 0.3
_STEM, _ENDING = 5, 3


class Wording(Record):
    terms: list[str]
    weights: list[float]
    """Of the embedding, the terms, and a constant."""

    def log_odds(self, texts: Sequence[str], embeddings: Matrix) -> dict[str, float]:
        scores = _features(texts, embeddings, self.terms) @ np.array(self.weights)
        return dict(zip(texts, scores.tolist(), strict=True))


class WorkWording(Record):
    examples: str
    """A digest of what they were fitted to."""
    headings: Wording
    lines: Wording


@functools.cache
def load_wording() -> WorkWording:
    return WorkWording.model_validate_json(read_text(_FOLDER / "work_wording.json"))


def _terms(text: str) -> set[str]:
    """Its words, their stems and their pairs, and the first word's ending, which shows its tense."""
    words = re.findall(r"[a-z]+|[:?@]", re.sub(r"https?://\S+", "url", text.lower()))
    pairs = map(" ".join, pairwise(["^", *words, "$"]))
    stems = (f"{word[:_STEM]}-" for word in words if len(word) > _STEM)
    return {*words, *pairs, *stems, *(f"-{first[-_ENDING:]}" for first in words[:1])}


def _features(texts: Sequence[str], embeddings: Matrix, terms: Sequence[str]) -> sparse.csr_array:
    columns = {term: column for column, term in enumerate(terms)}
    present = sparse.lil_array((len(texts), len(terms)))
    for row, text in enumerate(texts):
        present[row, [columns[term] for term in _terms(text) if term in columns]] = _TERM_WEIGHT
    return sparse.hstack([sparse.csr_array(embeddings), present, np.ones((len(texts), 1))], format="csr")


def examples() -> dict[str, list[str]]:
    return {file.stem: read_text(file).splitlines() for file in sorted(_FOLDER.glob("examples/work/*.txt"))}


def examples_digest() -> str:
    return digest(MODEL, examples())


def fit(work: Sequence[str], other: Sequence[str], embed: Embed = embed) -> Wording:
    texts = [*work, *other]
    counts = Counter(term for text in texts for term in _terms(text))
    terms = sorted(term for term, count in counts.items() if count >= _MIN_EXAMPLES_OF_A_TERM)
    answers = [True] * len(work) + [False] * len(other)
    return Wording(terms=terms, weights=log_odds_weights(_features(texts, embed(texts), terms), answers, _PENALTY))


def main() -> None:
    given = examples()
    headings, lines = (fit(given[name], given[f"other_{name}"]) for name in ("headings", "lines"))
    fitted = WorkWording(examples=examples_digest(), headings=headings, lines=lines)
    write_text(_FOLDER / "work_wording.json", fitted.model_dump_json() + "\n")


if __name__ == "__main__":
    main()
