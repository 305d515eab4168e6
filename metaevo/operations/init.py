"""`init`: a new program."""

from pathlib import Path

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.formats.text import read_text, write_text

_PACKAGE = Path(__file__).parents[1]
STARTER = _PACKAGE / "starter" if (_PACKAGE / "starter").is_dir() else _PACKAGE.parent
"""In a wheel it is inside the package. In a checkout it is the repository's root."""
_ALWAYS = ("deployments/*.yaml", "registry/cross-synthesis-template.md")
_WITH_STARTER = (
    "registry/*.yaml",
    "registry/mega-cube-registry.md",
    "backlog/starter.yaml",
    "backlog/inbox/*.md",
    "suites/rag_windtunnel_v1/*.*",
)


class InitResult(Record):
    folder: str
    empty: bool
    files: list[str]


def init(folder: Path, empty: bool = False) -> InitResult:
    """No file is overwritten, so the folder may be a project that exists already."""
    patterns = _ALWAYS if empty else _ALWAYS + _WITH_STARTER
    files: dict[str, Path | str] = {
        path.relative_to(STARTER).as_posix(): path for pattern in patterns for path in sorted(STARTER.glob(pattern))
    }
    files["priority_override.json"] = '{"overrides": []}\n'
    if empty:
        files |= {
            "registry/cubes.yaml": "# Add cubes here, or with: metaevo registry collapse\ncubes: []\n",
            "registry/waves.yaml": _PACKAGE / "waves" / "generic.yaml",
            "backlog/inbox/.gitkeep": "",
        }
    if existing := [name for name in files if (folder / name).exists()]:
        raise BadInput("it exists already, so nothing was written. Choose another folder.", folder / existing[0])
    for name, content in files.items():
        write_text(folder / name, read_text(content) if isinstance(content, Path) else content)
    ignore = folder / ".gitignore"
    ignored = read_text(ignore).splitlines() if ignore.exists() else []
    ignored += [line for line in (".metaevo/", "__pycache__/") if line not in ignored]
    write_text(ignore, "\n".join(ignored) + "\n")
    return InitResult(folder=str(folder), empty=empty, files=sorted(files))
