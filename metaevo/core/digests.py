"""Stable hashes of values: the keys of units, calls and documents."""

import hashlib
import json

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=str)


def canonical(value: object) -> str:
    """Return JSON text that is the same for equal values."""
    return _CANONICAL.encode(value)


def digest(*parts: object) -> str:
    """Return a stable 96-bit hash of JSON-like values, in hexadecimal."""
    return hashlib.blake2b(canonical(parts).encode(), digest_size=12).hexdigest()
