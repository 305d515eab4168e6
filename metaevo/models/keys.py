"""Keys come from the environment, and are taken out of whatever text is kept or shown."""

import os
import re

from metaevo.files.errors import Halt
from metaevo.files.settings import ModelEntry

USUAL = {"openai": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY", "gemini": "GEMINI_API_KEY"}


def key_variable(name: str, entry: ModelEntry) -> str | None:
    """The variable that holds a model's key, if it takes one. A provider's usual key goes to no other server."""
    variable = entry.api_key_env or (None if entry.base_url else USUAL.get(entry.provider))
    if variable and not re.fullmatch(r"[!-~]+", os.environ.get(variable, "").strip()):
        problem = "holds characters that no key has" if os.environ.get(variable, "").strip() else "is not set"
        raise Halt(f'The model "{name}" takes its key from the environment variable {variable}, which {problem}.')
    return variable


def redact(text: str, *variables: str | None) -> str:
    """`text` without the values of those variables, or of any whose name says that it holds a secret."""
    for name, value in os.environ.items():
        secret = name in variables or re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name)
        if secret and len(value.strip()) >= 6:  # a shorter one is a placeholder, and would match ordinary words
            text = text.replace(value.strip(), f"[{name}]")
    return text
