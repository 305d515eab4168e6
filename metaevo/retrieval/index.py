"""Search over passages: by keywords, by meaning, or both."""

import functools
import threading
from collections.abc import Sequence
from typing import Any

from metaevo.core.digests import digest
from metaevo.retrieval.embeddings import DIMENSIONS, MODEL, embed
from metaevo.retrieval.passages import Passage
from metaevo.retrieval.words import keywords
from metaevo.store import Store

_RANK_FUSION = 60


class Index:
    def __init__(self, passages: Sequence[Passage], store: Store | None = None) -> None:
        """With a store, the passages' embeddings are kept for later runs."""
        self.passages = passages
        self._store = store
        self._lock = threading.Lock()
        self._ranked = functools.lru_cache(50_000)(self._rank)

    def prepare(self, method: str) -> None:
        """Build what the method needs, so that no case is charged for the time."""
        with self._lock:
            for part in {"bm25": ["_bm25"], "dense": ["_vectors"], "hybrid": ["_bm25", "_vectors"]}[method]:
                getattr(self, part)

    def search(self, query: str, method: str, top_k: int) -> list[Passage]:
        found = self._ranked(query, method, max(top_k, 20))[:top_k] if self.passages else []
        return [{**self.passages[index], "score": score} for index, score in found]

    def _rank(self, query: str, method: str, depth: int) -> list[tuple[int, float]]:
        import numpy as np

        if method == "hybrid":
            scores = np.zeros(len(self.passages))
            for part in ("bm25", "dense"):
                for rank, (index, _) in enumerate(self._ranked(query, part, depth)):
                    scores[index] += 1 / (_RANK_FUSION + rank)
        elif method == "dense":
            scores = self._vectors @ embed([query])[0]
        else:
            scores = self._bm25.get_scores(keywords(query) or ["\0"])
        best = np.argsort(-scores, kind="stable")[:depth]
        return [(int(index), round(float(scores[index]), 5)) for index in best if scores[index] > 0]

    def _texts(self) -> list[str]:
        return [f"{passage.get('title') or ''} {passage['text']}".strip() for passage in self.passages]

    @functools.cached_property
    def _bm25(self) -> Any:
        import bm25s

        index = bm25s.BM25()
        index.index([keywords(text) or ["_"] for text in self._texts()] or [["_"]], show_progress=False)
        return index

    @functools.cached_property
    def _vectors(self) -> Any:
        import numpy as np

        texts = self._texts()
        name = f"vectors-{digest(MODEL, texts)}"
        if self._store and (kept := self._store.get_blob(name)):
            return np.frombuffer(kept, dtype=np.float32).reshape(-1, DIMENSIONS)
        vectors = embed(texts)
        if self._store and texts:
            self._store.put_blob(name, vectors.tobytes())
        return vectors
