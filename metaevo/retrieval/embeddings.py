"""Sentence embeddings that run on the CPU, with no key."""

import functools
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from metaevo.core.digests import digest
from metaevo.models.downloads import download
from metaevo.store import Store

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

log = logging.getLogger(__name__)
MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384


@functools.cache
def _encoder() -> Any:
    files = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "onnx/model.onnx"]
    folder = download(MODEL, files)
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    TextEmbedding.add_custom_model(
        MODEL, PoolingType.MEAN, normalization=True, sources=ModelSource(hf=MODEL), dim=DIMENSIONS
    )
    return TextEmbedding(MODEL, specific_model_path=str(folder))


def embed(texts: Sequence[str]) -> "NDArray[np.float32]":
    """One unit-length row for each text. The model reads about the first hundred words."""
    import numpy as np

    vectors = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
    if texts:
        by_length = sorted(range(len(texts)), key=lambda index: len(texts[index]))  # less padding in a batch
        vectors[by_length] = list(_encoder().embed([texts[index] for index in by_length], batch_size=32))
    return vectors


def embed_corpus(store: Store, texts: Sequence[str]) -> "NDArray[np.float32]":
    """The same, kept in the store as one file for the next run on these texts."""
    import numpy as np

    name = f"vectors-{digest(MODEL, texts)}"
    if stored := store.get_blob(name):
        return np.frombuffer(stored, dtype=np.float32).reshape(-1, DIMENSIONS)
    vectors = embed(texts)
    if texts:
        store.put_blob(name, vectors.tobytes())
    return vectors
