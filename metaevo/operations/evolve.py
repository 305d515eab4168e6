"""`forge`, `generate` and `advise`, with the research archive handed to their proposers."""

from metaevo.evolution.advisor.advice import give_advice
from metaevo.evolution.advisor.options import AdviseOptions
from metaevo.evolution.advisor.proposals import Advice
from metaevo.evolution.forge.audit_and_generate import Candidates, next_candidates
from metaevo.evolution.forge.machine import RoundRunner, run_forge, run_round_directly
from metaevo.evolution.forge.options import ForgeOptions, GenerateOptions
from metaevo.evolution.forge.result import ForgeResult
from metaevo.evolution.windtunnel.executor import Dispatch, in_threads
from metaevo.program import Program
from metaevo.research.intake.search import search
from metaevo.research.planning.registry import load_registry
from metaevo.retrieval.passages import ArchivePassage

_PASSAGES = 6


def forge(
    program: Program,
    options: ForgeOptions,
    dispatch: Dispatch = in_threads,
    play: RoundRunner = run_round_directly,
) -> ForgeResult:
    """Evolve a suite's workflow. A flow passes a `dispatch` and a `play` that make sub-flows of the work."""
    return run_forge(program, options, _search_cube, dispatch, play)


def generate(program: Program, options: GenerateOptions) -> Candidates:
    """What the proposers would put forward next. No case is run."""
    return next_candidates(program, options, _search_cube)


def advise(program: Program, options: AdviseOptions) -> Advice:
    """At most five additive proposals, from real runs. Nothing is applied."""
    return give_advice(program, options, _search_cube)


def _search_cube(program: Program, cube: int | str, query: str) -> list[ArchivePassage]:
    if str(cube) not in {str(each.id) for each in load_registry(program).cubes}:
        return []
    return list(search(program, query, cube=cube, limit=_PASSAGES).passages)
