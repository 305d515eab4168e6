"""Texts as TF-IDF rows. Exact words catch the names and jargon that a small embedding model does not know."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from metaevo.retrieval.words import keywords


def term_vectors(texts: Sequence[str]) -> Any:
    """A sparse matrix with a unit row for each text."""
    columns: dict[str, int] = {}
    counts = [Counter(columns.setdefault(word, len(columns)) for word in keywords(text)) for text in texts]
    indices = np.array([index for row in counts for index in row], dtype=np.int64)
    rarity = np.log((len(texts) + 1) / (np.bincount(indices, minlength=1) + 0.5))
    weights = (1 + np.log([count for row in counts for count in row.values()])) * rarity[indices]
    starts = np.cumsum([0, *map(len, counts)])
    return unit_rows(sparse.csr_array((weights, indices, starts), shape=(len(texts), len(rarity))))


def unit_rows(matrix: Any) -> Any:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ matrix)
