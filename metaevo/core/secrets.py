"""Take keys and passwords out of whatever text is kept or shown."""

import os
import re


def redact(text: str, *variables: str | None) -> str:
    """`text` without the values of those variables, or of any whose name says that it holds a secret."""
    for name, value in os.environ.items():
        secret = name in variables or re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name)
        if secret and len(value.strip()) >= 6:  # a shorter one is a placeholder, and would match ordinary words
            text = text.replace(value.strip(), f"[{name}]")
    return text


def without_password(text: str) -> str:
    """`text` without the user and password of any URL in it."""
    return re.sub(r"//[^/?#\s]*@", "//", text)
