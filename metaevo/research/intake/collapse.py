"""Collapse loose candidates, or the archive's unfiled documents, into proposed mega-cubes."""

import re
from pathlib import Path
from typing import NamedTuple

from metaevo.core.base_models import Options, Record
from metaevo.core.errors import BadInput
from metaevo.core.wording import plural
from metaevo.formats.tables import Row, read_table
from metaevo.formats.text import read_text
from metaevo.program import Program
from metaevo.research.intake.filing import Filing
from metaevo.research.intake.new_cubes import ProposedCube, describe
from metaevo.research.intake.passages import split
from metaevo.research.intake.suggestions import update_suggestions
from metaevo.research.planning.registry import Cube, add_cubes

SMALLEST, LARGEST = 3, 8
MAX_CANDIDATES = 1000
_NAMES, _TEXTS = ("name", "title", "candidate"), ("description", "text", "scope", "summary")


class CollapseOptions(Options):
    candidates: Path | None = None
    """A table with a name and a description for each, or a list. The default is the archive's unfiled documents."""
    write: bool = False
    """Add the proposed cubes to registry/cubes.yaml, and file their documents under them."""


class CollapseResult(Record):
    candidates: int
    cubes: list[ProposedCube]
    written: bool


class _Candidate(NamedTuple):
    id: str
    title: str
    parts: list[str]


def collapse(program: Program, options: CollapseOptions) -> CollapseResult:
    from metaevo.research.intake.routing.clustering import partition
    from metaevo.research.intake.vectors import unit

    with program.lock("archive"):
        filing = Filing(program)
        candidates = _listed(options.candidates, filing) if options.candidates else _unfiled(filing)
        if not SMALLEST <= len(candidates) <= MAX_CANDIDATES:
            what = "candidate" if options.candidates else "unfiled document"
            problem = f"{plural(len(candidates), what)} that no cube has absorbed"
            raise BadInput(f"{problem}. A collapse takes {SMALLEST} to {MAX_CANDIDATES:,}.", options.candidates)
        rows = unit(filing.vectors.means([each.parts for each in candidates]))
        # Half the mean: all of it would push the members of a single theme apart.
        groups = [[candidates[i] for i in g] for g in partition(unit(rows - rows.mean(axis=0) / 2), SMALLEST, LARGEST)]
        proposed = describe([[(each.id, each.title, " ".join(each.parts)) for each in group] for group in groups])
        if options.write:
            _write(filing, proposed, from_archive=not options.candidates)
    return CollapseResult(candidates=len(candidates), cubes=proposed, written=options.write)


def _unfiled(filing: Filing) -> list[_Candidate]:
    absorbed = {title for cube in filing.registry.cubes for title in cube.candidates}
    unfiled = (each for each in filing.originals if each.cube is None and each.title not in absorbed)
    return [_Candidate(each.id, each.title, filing.parts(each)) for each in unfiled]


def _listed(path: Path, filing: Filing) -> list[_Candidate]:
    absorbed = {title for cube in filing.registry.cubes for title in cube.candidates}
    found: dict[str, _Candidate] = {}
    for line, cells in _rows(path):
        name, text = (next((str(cells[key]) for key in keys if cells.get(key)), "") for keys in (_NAMES, _TEXTS))
        if not (name + text).strip():
            raise BadInput('a candidate needs a "name" or a "description".', path, line)
        key = str(cells.get("id") or name or text)
        if key in found:
            raise BadInput(f'the candidate "{key}" is there twice. Keep one.', path, line)
        found[key] = _Candidate(key, name or key, split(". ".join(filter(None, (name, text)))))
    return [each for each in found.values() if each.title not in absorbed]


def _rows(path: Path) -> list[Row]:
    """A list has one candidate a line, as `name: description`. If it has bullets, only those lines count."""
    if path.suffix.lower() not in (".md", ".markdown", ".txt"):
        return read_table(path, ("id", *_NAMES, *_TEXTS))
    lines = [(n, line.replace("**", "").strip()) for n, line in enumerate(read_text(path).split("\n"), 1)]
    bullets = [(n, item[1]) for n, line in lines if (item := re.fullmatch(r"(?:[-*+•]|\d+[.)])\s+(.+)", line))]
    items = bullets or [(n, line) for n, line in lines if line and not line.startswith("#")]
    return [
        Row(n, dict(zip(("name", "text"), re.split(": | [-–—] ", item, maxsplit=1), strict=False))) for n, item in items
    ]


def _write(filing: Filing, proposed: list[ProposedCube], *, from_archive: bool) -> None:
    cubes: list[Cube] = []
    for number, each in enumerate(proposed, filing.registry.next_id()):
        if filing.registry.get(each.name) or any(cube.name == each.name for cube in cubes):
            each.name = f"{each.name} ({number})"
        cubes.append(Cube(id=number, name=each.name, scope=each.scope, candidates=each.titles))
    filing.registry = add_cubes(filing.program, cubes)
    if from_archive:
        for cube, each in zip(cubes, proposed, strict=True):
            for member in each.members:
                filing.file(filing.documents[member], cube.id).routed_with = ""
        filing.route()
        filing.save()
        update_suggestions(filing)
