"""Remove keys and passwords from text that is stored or shown."""

import os
import re


def redact(text: str, *variables: str | None) -> str:
    """Remove the values of those environment variables from `text`, and of any whose name suggests a secret."""
    for name, value in os.environ.items():
        secret = name in variables or re.search(r"(KEY|TOKEN|SECRET|PASSWORD)$", name)
        if secret and len(value.strip()) >= 6:  # a shorter one is a placeholder, and would match ordinary words
            text = text.replace(value.strip(), f"[{name}]")
    return text


def without_password(text: str) -> str:
    """Remove the user and password from every URL in `text`."""
    return re.sub(r"//[^/?#\s]*@", "//", text)
