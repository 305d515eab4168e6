"""Fetch a model's files from the Hugging Face hub, once."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

from metaevo.core.errors import Halt
from metaevo.core.wording import clip

log = logging.getLogger(__name__)


def download(name: str, files: Sequence[str]) -> Path:
    """Return the folder that holds a hub model's `files`, downloading them once. `name` may itself be a folder."""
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
