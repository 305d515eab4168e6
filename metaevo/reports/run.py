"""The one screen that `run` ends with."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from metaevo.core.wording import clip
from metaevo.evolution.forge.result import ForgeResult
from metaevo.formats.blocks import Block, Heading, Table, Text
from metaevo.operations.run import RunResult
from metaevo.reports.factory import factory_view
from metaevo.reports.forge import forge_summary
from metaevo.reports.research import ingest_summary
from metaevo.reports.waves import waves_board
from metaevo.research.intake.ingest import IngestResult

_MAX_CUBES = 8
_UNFILED = {"review": "waits for review", "no_fit": "fits no cube"}
_STANDARD_NEXT_STEPS = [
    ["metaevo report", "write all this as one HTML page"],
    ["metaevo serve", "see this run in the Prefect UI, and start the schedules"],
]


def run_view(result: RunResult, plots: Callable[[ForgeResult], Iterable[Block]] = lambda _: ()) -> Iterator[Block]:
    yield Heading("Research")
    yield Text(ingest_summary(result.ingest))
    yield from _documents_by_cube(result.ingest)
    for forged in result.forge:
        yield from forge_summary(forged)
        yield from plots(forged)
    yield from waves_board(result.waves)
    yield from factory_view(result.factory)
    steps = [
        [f"metaevo apply {each.suite}", "write the champion to workflow.yaml"] for each in result.forge if each.diff
    ]
    if any(document.decision == "review" for document in result.ingest.documents):
        steps.append(["metaevo confirm", "file the research that waits for you"])
    yield Heading("Next")
    yield Table(["command", "to"], [*steps, *_STANDARD_NEXT_STEPS])


def _documents_by_cube(result: IngestResult) -> Iterator[Block]:
    filed = defaultdict(list)
    for document in result.documents:
        if document.decision == "filed":
            name = next((match.name for match in document.cubes if match.id == document.cube), "")
            filed[f"{document.cube} {name}"].append(document.title)
        elif document.decision != "duplicate":
            filed[_UNFILED[document.decision]].append(document.title)
    # The cubes with the most documents come first, and the unfiled documents last.
    cubes = sorted(filed, key=lambda cube: (cube in _UNFILED.values(), -len(filed[cube])))
    rows = [[cube, clip("; ".join(filed[cube]), 76)] for cube in cubes]
    if rows:
        yield Table(["cube", "documents"], rows[:_MAX_CUBES])
    yield from (Text(f"Skipped {each.source}: {each.cause}", "bad") for each in result.skipped[:3])
