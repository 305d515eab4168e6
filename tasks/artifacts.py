"""Reports in the Prefect UI."""

import re
from collections.abc import Iterable

from prefect.artifacts import create_markdown_artifact

from metaevo.files.blocks import Block, markdown


def publish(key: str, blocks: Iterable[Block]) -> None:
    """Attach a report to the current run. Reports with one key form a history."""
    create_markdown_artifact(markdown(blocks), key=re.sub("[^a-z0-9]+", "-", key.lower()).strip("-"))
