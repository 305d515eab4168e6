"""Find passages in the archive, by their words and by their meaning."""

from collections.abc import Sequence

from metaevo.core.base_models import Record
from metaevo.core.errors import BadInput
from metaevo.program import Program
from metaevo.research.intake.archive import documents, passages_of, texts_of
from metaevo.research.planning.registry import CubeId, load_registry
from metaevo.retrieval.passages import ArchivePassage

RELATED = 0.25
"""Below this cosine, a passage that shares no word with the query is not about it."""


class Hit(ArchivePassage):
    score: float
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
    scores = _scores(program, query, passages) if passages else []
    best = sorted(zip(scores, passages, strict=True), key=lambda pair: -pair[0])[:limit]
    hits = [Hit(**dict(each), score=round(score, 4), cube=chosen[each.document].cube) for score, each in best if score]
    return SearchResult(query=query, passages=hits)


def _scores(program: Program, query: str, passages: Sequence[ArchivePassage]) -> list[float]:
    """The mean of the cosines by meaning and by words, or 0 for a passage that has neither."""
    from metaevo.research.intake.routing.terms import term_vectors
    from metaevo.research.intake.vectors import Vectors

    texts = [passage.text for passage in passages]
    dense = Vectors(program, keep=False).of([query, *texts])
    sparse = term_vectors([query, *texts])
    meaning, words = dense[1:] @ dense[0], (sparse[1:] @ sparse[[0]].T).toarray().ravel()
    scores: list[float] = ((meaning.clip(0) + words) / 2 * ((words > 0) | (meaning >= RELATED))).tolist()
    return scores
