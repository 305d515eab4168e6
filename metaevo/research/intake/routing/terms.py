"""Texts as TF-IDF rows. Exact words catch the names and jargon that a small embedding model does not know."""

import functools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from bm25s.stopwords import STOPWORDS_EN_PLUS
from scipy import sparse

from metaevo.research.intake.passages import words_of

STOPWORDS = frozenset(STOPWORDS_EN_PLUS)
_FILLERS = STOPWORDS | {"one", "two", "also", "every", "may", "use", "used", "using", "would", "could", "like", "many"}


@functools.lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """One form for "query" and "queries", "cache", "cached" and "caching"."""
    return re.sub(r"(?<=\w{3})(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$", "", word)


def term_vectors(texts: Sequence[str]) -> Any:
    """A sparse matrix with a unit row for each text."""
    columns: dict[str, int] = {}
    counts = [
        Counter(columns.setdefault(stem(word), len(columns)) for word in words_of(text) if word not in STOPWORDS)
        for text in texts
    ]
    indices = np.array([index for row in counts for index in row], dtype=np.int64)
    rarity = np.log((len(texts) + 1) / (np.bincount(indices, minlength=1) + 0.5))
    weights = (1 + np.log([count for row in counts for count in row.values()])) * rarity[indices]
    starts = np.cumsum([0, *map(len, counts)])
    return unit_rows(sparse.csr_array((weights, indices, starts), shape=(len(texts), len(rarity))))


def unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix)


def keywords(groups: Sequence[Sequence[str]], count: int = 8) -> list[list[str]]:
    """For each group of texts, the words that its members share and other groups lack."""
    spellings: dict[str, Counter[str]] = {}
    weights: list[Counter[str]] = []
    for group in groups:
        weights.append(Counter())
        for text in group:
            words = [word for word in words_of(text) if word not in _FILLERS and len(word) > 2 and word.isalpha()]
            for word in words:
                spellings.setdefault(stem(word), Counter())[word] += 1
            weights[-1].update({term: 1 + min(n - 1, 4) for term, n in Counter(map(stem, words)).items()})
    spread = Counter(term for weight in weights for term in weight)
    ranked = (sorted((-n / spread[term] ** 0.5, term) for term, n in weight.items())[:count] for weight in weights)
    return [[spellings[term].most_common(1)[0][0] for _, term in terms] for terms in ranked]
