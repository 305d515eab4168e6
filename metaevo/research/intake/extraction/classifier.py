"""What kind of sentence this is: logistic regression on its embedding, its common words and its shapes.

It is fitted to the model-written sentences in examples/, a file for each kind. After a change, run `make weights`.
"""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy import special

from metaevo.core.base_models import Record
from metaevo.core.digests import digest
from metaevo.formats.text import read_text, write_text
from metaevo.research.intake.extraction.regression import regression
from metaevo.research.intake.findings import TESTS
from metaevo.research.intake.vectors import Embed, Matrix
from metaevo.retrieval.embeddings import MODEL, embed

JUNK = ("boilerplate", "chat", "narrative", "off_topic")
"""The kinds that are never work."""
_FOLDER = Path(__file__).parent
_WORD_WEIGHT = 0.25
_MIN_EXAMPLES_OF_A_WORD = 8
_PENALTY = 0.1
_SHAPES = {
    "<identifier>": re.compile(r"\w_\w|[a-z][A-Z]|`| --?\w|\w\.\w{2}|\w/\w+/"),
    "<name>": re.compile(r"[a-z,] [A-Z][a-z]"),
    "<capitals>": re.compile(r"\b(?:MUST|SHOULD|MAY)\b"),
    "<the, often>": re.compile(r"(?:\bthe\b.*){3}", re.IGNORECASE),
}


class Weights(Record):
    examples: str
    """A digest of what they were fitted to."""
    kinds: list[str]
    words: list[str]
    columns: list[list[float]]
    """One for each kind."""
    test_columns: list[list[float]]
    """One for each of the four tests, on the embedding alone, so that a sentence's mood does not count."""


@functools.cache
def load_weights() -> Weights:
    return Weights.model_validate_json(read_text(_FOLDER / "weights.json"))


def classify(sentences: Sequence[str], embeddings: Matrix) -> list[dict[str, float]]:
    """Return each sentence's chance of being of each kind."""
    weights = load_weights()
    chances = special.softmax(_features(sentences, embeddings, weights.words) @ np.array(weights.columns).T, axis=1)
    return [dict(zip(weights.kinds, row, strict=True)) for row in chances.tolist()]


def likeliest_test(embedding: Matrix) -> str:
    return list(TESTS)[int((np.array(load_weights().test_columns) @ embedding).argmax())]


def junk_chances(sentences: Sequence[str], embeddings: Matrix) -> Matrix:
    return np.array([sum(each[kind] for kind in JUNK) for each in classify(sentences, embeddings)], dtype=np.float32)


def _words(sentence: str) -> set[str]:
    words = re.findall(r"[a-z]+(?:'[a-z]+)?|[:,]", sentence.lower().replace("’", "'"))
    shapes = (name for name, pattern in _SHAPES.items() if pattern.search(sentence))
    return {*words, *(f"^{first}" for first in words[:1]), *shapes}


def _features(sentences: Sequence[str], embeddings: Matrix, vocabulary: Sequence[str]) -> Matrix:
    columns = {word: column for column, word in enumerate(vocabulary)}
    present = np.zeros((len(sentences), len(vocabulary)), dtype=np.float32)
    for row, sentence in enumerate(sentences):
        present[row, [columns[word] for word in _words(sentence) if word in columns]] = _WORD_WEIGHT
    return np.hstack([embeddings, present, np.ones((len(sentences), 1), dtype=np.float32)])


def examples() -> dict[str, list[str]]:
    return {file.stem: read_text(file).splitlines() for file in sorted(_FOLDER.glob("examples/*.txt"))}


def examples_digest() -> str:
    return digest(MODEL, examples(), [each.pattern for each in _SHAPES.values()])


def fit(embed: Embed = embed) -> Weights:
    by_kind = examples()
    sentences = [sentence for each in by_kind.values() for sentence in each]
    labels = np.repeat(np.eye(len(by_kind), dtype=np.float32), [len(each) for each in by_kind.values()], axis=0)
    counts = Counter(word for sentence in sentences for word in _words(sentence))
    vocabulary = sorted(word for word, count in counts.items() if count >= _MIN_EXAMPLES_OF_A_WORD)
    embeddings = embed(sentences)
    tests = labels[:, [list(by_kind).index(test) for test in TESTS]]
    return Weights(
        examples=examples_digest(),
        kinds=list(by_kind),
        words=vocabulary,
        columns=_regression(_features(sentences, embeddings, vocabulary), labels),
        test_columns=_regression(embeddings[tests.any(axis=1)], tests[tests.any(axis=1)]),
    )


def _regression(features: Matrix, labels: Matrix) -> list[list[float]]:
    columns: list[list[float]] = regression(features, labels, _PENALTY).round(2).tolist()
    return columns


if __name__ == "__main__":
    write_text(_FOLDER / "weights.json", fit().model_dump_json() + "\n")
