"""The words that name a proposed cube."""

from collections import Counter
from collections.abc import Sequence

from bm25s.stopwords import STOPWORDS_EN_PLUS

from metaevo.research.intake.passages import words_of
from metaevo.retrieval.words import stem

_VAGUE_WORDS = {
    *STOPWORDS_EN_PLUS,
    "one",
    "two",
    "also",
    "every",
    "may",
    "use",
    "used",
    "using",
    "would",
    "could",
    "like",
    "many",
}
"""A search may need these, but none of them makes a name."""
_MAX_COUNT_IN_ONE_TEXT = 5


def distinctive_words(groups: Sequence[Sequence[str]], count: int = 8) -> list[list[str]]:
    """For each group of texts, the words that its members share and other groups lack."""
    spellings: dict[str, Counter[str]] = {}
    weights: list[Counter[str]] = []
    for group in groups:
        weights.append(Counter())
        for text in group:
            words = [word for word in words_of(text) if word not in _VAGUE_WORDS and len(word) > 2 and word.isalpha()]
            for word in words:
                spellings.setdefault(stem(word), Counter())[word] += 1
            for term, occurrences in Counter(map(stem, words)).items():
                weights[-1][term] += min(occurrences, _MAX_COUNT_IN_ONE_TEXT)
    groups_with = Counter(term for weight in weights for term in weight)
    names = []
    for weight in weights:
        ranked = sorted((-total / groups_with[term] ** 0.5, term) for term, total in weight.items())
        names.append([spellings[term].most_common(1)[0][0] for _, term in ranked[:count]])
    return names
