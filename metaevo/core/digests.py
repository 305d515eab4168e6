"""Stable names for values: the keys of units, calls and documents."""

import hashlib
import json

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def canonical(value: object) -> str:
    """JSON that is equal whenever the values are."""
    return _CANONICAL.encode(value)


def digest(*parts: object) -> str:
    """A stable 96-bit name for JSON-like values."""
    return hashlib.blake2b(canonical(parts).encode(), digest_size=12).hexdigest()
