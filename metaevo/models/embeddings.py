"""Sentence embeddings that run on the CPU, with no key."""

import functools
import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metaevo.files.errors import Halt
from metaevo.files.text import clip

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

log = logging.getLogger(__name__)
MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384


def download(name: str, files: Sequence[str]) -> Path:
    """The folder that holds a hub model's `files`, fetched once. `name` may itself be a folder."""
    if Path(name).is_dir():
        return Path(name)
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    paths = [try_to_load_from_cache(name, file) for file in files]
    if not all(isinstance(path, str) for path in paths):
        log.info("Downloading %s (once)", name)
        try:
            paths = [hf_hub_download(name, file) for file in files]
        except Exception as error:  # the hub's client raises many kinds, and the way out is the same
            raise Halt(
                f"The model {name} could not be downloaded ({clip(str(error), 120)}). Check the connection to "
                "huggingface.co and run the command again; or set HF_ENDPOINT to a mirror; or copy "
                "~/.cache/huggingface from a machine that has run metaevo."
            ) from None
    return Path(str(paths[0])).parents[files[0].count("/")]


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
