"""The tools that metaevo is measured beside, in a virtual environment of their own: python -m benchmarks.peers"""

import os
import subprocess
import sys
import venv
from pathlib import Path

from filelock import FileLock

PINS = {"gepa": "0.1.4", "inspect-ai": "0.3.298"}
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "metaevo-benchmarks"
_VENV = CACHE / "peers"


def _receipt(peer: str) -> Path:
    """Written last, so that an install that was cut short is done again."""
    return _VENV / f"{peer}-{PINS[peer]}.installed"


def installed(peer: str) -> bool:
    return _receipt(peer).exists() and (_VENV / "bin/python").exists()


def python_with(peer: str) -> Path:
    """The interpreter that has the peer, which is installed first if need be."""
    python = _VENV / "bin/python"
    with FileLock(CACHE / "peers.lock"):
        if not installed(peer):
            print(f"Installing {peer} {PINS[peer]} in {_VENV}", file=sys.stderr)
            venv.create(_VENV, with_pip=True, clear=not python.exists(), symlinks=True)
            subprocess.run([python, "-m", "pip", "install", "-q", f"{peer}=={PINS[peer]}"], check=True)
            _receipt(peer).touch()
    return python


if __name__ == "__main__":
    for name in PINS:
        print(name, PINS[name], python_with(name))
