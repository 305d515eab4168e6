"""Find passages in the archive, by their words and by their meaning."""

from collections.abc import Sequence

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.program import Program
from metaevo.research.intake.archive import documents, passages_of, texts_of
from metaevo.research.planning.registry import CubeId, load_registry
from metaevo.retrieval.index import BEST_HYBRID_SCORE, Index
from metaevo.retrieval.passages import ArchivePassage

RELATED = 0.25
"""Below this cosine, a passage that shares no word with the query is not about it."""


class Hit(ArchivePassage):
    score: float
    """From its ranks: 1 if it comes first both by words and by meaning, and 0.5 if it is first by one alone."""
    cube: CubeId | None = None


class SearchResult(Record):
    query: str
    passages: list[Hit]


def search(program: Program, query: str, *, cube: CubeId | None = None, limit: int = 10) -> SearchResult:
    """The best passages first. With `cube`, only from the documents filed under it."""
    if not query.strip():
        raise BadInput("the query is empty. Give a few words to look for.")
    if limit < 1:
        raise BadInput(f"the limit is {limit}. It should be 1 or more.")
    wanted = None if cube is None else str(load_registry(program).find(cube).id)
    chosen = {
        each.id: each
        for each in documents(program)
        if each.decision != "duplicate" and wanted in (None, str(each.cube))
    }
    texts = texts_of(program, list(chosen))
    passages = [passage for key, document in chosen.items() for passage in passages_of(document, texts[key])]
    hits = [
        Hit(**dict(passage), score=score, cube=chosen[passage.document].cube)
        for passage, score in _best_passages(program, query, passages, limit)
    ]
    return SearchResult(query=query, passages=hits)


def _best_passages(
    program: Program, query: str, passages: Sequence[ArchivePassage], limit: int
) -> list[tuple[ArchivePassage, float]]:
    from metaevo.research.intake.vectors import Vectors

    rows = [{"id": number, "text": passage.text} for number, passage in enumerate(passages)]
    index = Index(rows, Vectors(program, keep=False).of, min_cosine=RELATED)
    found = index.search(query, "hybrid", limit)
    return [(passages[row["id"]], round(row["score"] / BEST_HYBRID_SCORE, 3)) for row in found]
