"""Embeddings of passages and findings, kept by their text so that nothing is embedded twice."""

import base64
import logging
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from metaevo.core.digests import digest
from metaevo.program import Program
from metaevo.retrieval.embeddings import DIMENSIONS, MODEL, embed

log = logging.getLogger(__name__)
Matrix = NDArray[np.float32]
Embed = Callable[[Sequence[str]], Matrix]
_KIND = "research_vectors"
_BATCH = 1024


class Vectors:
    def __init__(self, program: Program, *, keep: bool = True, embed: Embed = embed) -> None:
        self._store, self._keep, self._embed = program.store, keep, embed
        self._known: dict[str, bytes] = {}

    def of(self, texts: Sequence[str]) -> Matrix:
        """A row for each text. The model is loaded only if one of them is new."""
        keys = {digest(MODEL, text): text for text in texts if text not in self._known}
        for key, value in self._store.get(_KIND, list(keys)).items() if keys else ():
            self._known[keys.pop(key)] = base64.b64decode(value)
        missing = sorted(keys, key=lambda key: len(keys[key]))
        for start in range(0, len(missing), _BATCH):
            if len(missing) > _BATCH:
                log.info("Embedding passages: %s of %s", f"{start:,}", f"{len(missing):,}")
            batch = missing[start : start + _BATCH]
            rows = [row.tobytes() for row in self._embed([keys[key] for key in batch]).astype("<f2")]
            self._known.update(zip((keys[key] for key in batch), rows, strict=True))
            if self._keep:
                self._store.put(_KIND, {k: base64.b64encode(row).decode() for k, row in zip(batch, rows, strict=True)})
        packed = b"".join(self._known[text] for text in texts)
        return np.frombuffer(packed, "<f2").reshape(len(texts), DIMENSIONS).astype(np.float32)

    def of_each(self, groups: Sequence[Sequence[str]]) -> list[Matrix]:
        """A matrix for each group of texts."""
        rows = self.of([text for group in groups for text in group])
        return np.split(rows, np.cumsum([len(group) for group in groups]))[:-1] if groups else []

    def means(self, groups: Sequence[Sequence[str]]) -> Matrix:
        """A row for each group: the mean of its texts, weighted by their words, so that code counts little."""
        rows = np.zeros((len(groups), DIMENSIONS), dtype=np.float32)
        for index, (group, matrix) in enumerate(zip(groups, self.of_each(groups), strict=True)):
            rows[index] = np.average(matrix, axis=0, weights=[_prose(text) for text in group])
        return rows


def _prose(text: str) -> int:
    return 1 + sum(len(word) for word in text.split() if word.rstrip(".,;:!?").isalpha())


def unit(rows: Matrix) -> Matrix:
    scaled: Matrix = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-9)
    return scaled
