"""Find near copies in time that grows with the archive, not with its square (MinHash in bands)."""

import zlib
from collections import Counter, defaultdict, deque

import numpy as np
from numpy.typing import NDArray

from metaevo.research.intake.passages import words_of

ALIKE = 0.7
"""The share of three-word runs that a near copy has in common with its original."""
SHORT = 20
"""In fewer words than this, one changed word can change the meaning, so a copy has to be exact."""
_BANDS, _ROWS, _BUCKET = 32, 4, 16
_FACTORS = np.random.default_rng(0).integers(0, 2**63, _BANDS * _ROWS, dtype=np.uint64) * np.uint64(2) + np.uint64(1)


class Deduplicator:
    def __init__(self) -> None:
        self._exact: dict[str, str] = {}
        self._runs: dict[str, NDArray[np.uint64]] = {}
        self._buckets: dict[bytes, deque[str]] = defaultdict(lambda: deque(maxlen=_BUCKET))

    def add(self, name: str, text: str) -> str | None:
        """The name of an earlier text that this one copies. If there is none, this one is remembered."""
        words = words_of(text)
        key = " ".join(words)
        if key in self._exact:
            return self._exact[key]
        if len(words) >= SHORT:
            runs = _runs(words)
            bands = _bands(runs)
            for other, _ in Counter(other for band in bands for other in self._buckets[band]).most_common(3):
                common = len(np.intersect1d(runs, self._runs[other], assume_unique=True))
                if common >= ALIKE * (len(runs) + len(self._runs[other]) - common):
                    return other
            self._runs[name] = runs
            for band in bands:
                self._buckets[band].append(name)
        self._exact[key] = name
        return None


def _runs(words: list[str]) -> NDArray[np.uint64]:
    codes = np.array([zlib.crc32(word.encode()) for word in words], dtype=np.uint64)
    runs: NDArray[np.uint64] = np.unique(codes[:-2] * _FACTORS[0] + codes[1:-1] * _FACTORS[1] + codes[2:] * _FACTORS[2])
    return runs


def _bands(runs: NDArray[np.uint64]) -> list[bytes]:
    blocks = [(runs[start : start + 4096, None] * _FACTORS).min(axis=0) for start in range(0, len(runs), 4096)]
    return [band.tobytes() for band in np.min(blocks, axis=0).reshape(_BANDS, _ROWS)]
