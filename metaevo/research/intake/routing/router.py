"""Which cube does a document belong to, and how sure is that?

A cube's prototype is its scope, plus the examples that people filed, plus a bounded share of the other documents that
probably belong to it. A document's score is its cosine with the prototype, by meaning and by words. A softmax with one
more option, "no cube", makes chances of the scores, on a scale that is measured for this registry.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from metaevo.research.intake.archive import Decision
from metaevo.research.intake.passages import sentences
from metaevo.research.intake.routing.terms import term_vectors
from metaevo.research.intake.vectors import Matrix, Vectors, unit
from metaevo.research.planning.registry import Cube

Array = NDArray[Any]
UNKNOWN, NO_CUBE = -1, -2
"""Labels, beside a cube's index: nobody has said, and a person said that none fits."""

SURE = 0.85
"""File at this chance or more."""
WORDS = 0.25
"""What the cosine by words counts, beside the cosine by meaning."""
SCOPE = 2.0
"""A scope counts as this many examples."""
CROWD = 5.0
"""All the unconfirmed documents of a cube together count as at most this many examples."""
SEPARATION = 2.0
"""Until examples say otherwise, the right cube scores this many standard deviations above the wrong ones."""
UNFIT = 0.2
"""The share of documents that is expected to fit no cube."""
# Unrelated subjects: how near these come to the cubes shows what "no nearer than chance" means in a registry.
_ELSEWHERE = (
    "Notes from a meeting about plans for next year.",
    "A recipe for bread, with advice on the oven.",
    "The history of a town and the people who lived there.",
    "A report on a football match and the league table.",
    "How a drug is tested on patients before it is approved.",
    "A program that runs on a computer.",
    "Prices rose, and the bank changed its interest rate.",
    "A review of a novel, a film and a concert.",
    "The court ruled on the new law after an appeal.",
    "Where to stay and what to see on a trip to the mountains.",
    "An experiment and its results, with a proof of the theorem.",
    "Thanks for your message, I will get back to you soon.",
)


@dataclass(frozen=True)
class Routing:
    chances: Array
    """A row for each document, with a column for each cube and a last one for "no cube"."""
    directions: Matrix
    """For each cube, what sets its passages apart from others."""

    def best(self, document: int) -> list[int]:
        order: list[int] = np.argsort(-self.chances[document, :-1], kind="stable")[:3].tolist()
        return order

    def decision(self, document: int) -> Decision:
        *cubes, none = self.chances[document].tolist()
        return "filed" if max(cubes, default=0) >= SURE else "no_fit" if none > 0.5 else "review"


def description(cube: Cube) -> str:
    return " ".join([f"{cube.name}.", cube.scope, cube.question, "; ".join(cube.candidates)]).strip()


def route(cubes: Sequence[Cube], passages: Sequence[Sequence[str]], labels: Sequence[int], vectors: Vectors) -> Routing:
    """Judge every document, given as its passages. None is judged by its own label."""
    if not cubes:
        return Routing(np.ones((len(passages), 1)), vectors.of([]))
    means = vectors.means(passages)
    meanings = unit(means)
    texts = [description(cube) for cube in cubes]
    scopes = unit(np.array([rows.mean(axis=0) for rows in vectors.of_each([[t, *sentences(t)] for t in texts])]))
    elsewhere = vectors.of(_ELSEWHERE)
    known = np.array(labels)
    examples = _one_hot(known, len(cubes))
    terms = term_vectors([*texts, *map(" ".join, passages)])
    scope_terms, terms = terms[: len(cubes)], terms[len(cubes) :]
    plain = unit(SCOPE * scopes + examples.T @ meanings)
    foreign = _foreign(means @ plain.T + WORDS * _cosines(terms, scope_terms, examples)[0], elsewhere @ plain.T)
    common = unit(scopes.sum(axis=0) + elsewhere.mean(axis=0))  # what every cube has says nothing about which one
    scopes, elsewhere, meanings = (rows - np.outer(rows @ common, common) for rows in (scopes, elsewhere, meanings))
    scopes, elsewhere = unit(scopes), unit(elsewhere)

    def judge(centred: Matrix, weights: Array) -> Routing:
        by_meaning, prototypes = _cosines(centred, scopes, weights)
        by_words, _ = _cosines(terms, scope_terms, weights)
        scores = by_meaning + WORDS * by_words
        return Routing(_chances(scores / _spread(scores, scopes, elsewhere, unit(prototypes)), known), unit(prototypes))

    guesses = judge(unit(meanings), examples).chances[:, :-1].argmax(axis=1)
    guessed = _one_hot(np.where((known == UNKNOWN) & (foreign < 0.5), guesses, known), len(cubes))
    centred = unit(meanings - _middle_of(meanings, guessed))
    routing = judge(centred, examples)
    # Unconfirmed documents may move one another between cubes, but not into one: a new subject must stay unfitting.
    none = np.maximum(routing.chances[:, -1], foreign)[:, None]
    for _ in range(3):
        crowd = (1 - none) * _if_it_fits(routing) * (known == UNKNOWN)[:, None]
        routing = judge(centred, (examples + crowd * CROWD / (CROWD + crowd.sum(axis=0))).astype(np.float32))
    return Routing(np.hstack([(1 - none) * _if_it_fits(routing), none]), routing.directions)


def _one_hot(labels: Array, cubes: int) -> Matrix:
    return np.asarray(labels[:, None] == np.arange(cubes), dtype=np.float32)


def _foreign(scores: Array, unrelated: Array) -> Array:
    """The chance that a document is from another field: its passages are no nearer than unrelated subjects come."""
    low, high = np.quantile(unrelated.max(axis=1), [0.25, 0.75])
    return np.asarray(special.expit(4 * (high - scores.max(axis=1)) / max(high - low, 0.02)))


def _if_it_fits(routing: Routing) -> Array:
    chances = routing.chances[:, :-1]
    return np.asarray(chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300))


def _middle_of(meanings: Matrix, shares: Array) -> Matrix:
    """What the documents share whatever their subject. Cubes count alike, so a batch on one subject stays on it."""
    offsets = shares.T @ meanings / (shares.sum(axis=0)[:, None] + 0.25)
    return np.asarray(offsets.sum(axis=0) / (len(offsets) + 1), dtype=np.float32)


def _cosines(rows: Any, scopes: Any, weights: Array) -> tuple[Array, Any]:
    """Each unit row with each prototype, leaving the row's own part in it out; and the prototypes."""
    prototypes = np.asarray(SCOPE * scopes + (rows.T @ weights).T)
    dots, own = rows @ prototypes.T, weights * (rows * rows).sum(axis=1)[:, None]
    lengths = (prototypes**2).sum(axis=1) - 2 * weights * dots + weights * own
    return (dots - own) / np.sqrt(np.maximum(lengths, 1e-9)), prototypes


def _spread(scores: Array, scopes: Matrix, elsewhere: Matrix, prototypes: Matrix) -> float:
    """The standard deviation of a wrong cube's score: of cubes with each other, other subjects, and runners-up."""
    others = (scopes @ prototypes.T)[~np.eye(len(scopes), dtype=bool)]
    samples = [others, (elsewhere @ prototypes.T).ravel(), np.sort(scores, axis=1)[:, :-1].ravel()]
    squares = sum(float(((sample - sample.mean()) ** 2).sum()) for sample in samples if len(sample))
    return max(float(np.sqrt(squares / sum(map(len, samples)))), 0.02)


def _chances(scores: Array, labels: Array) -> Array:
    slope, bar = _calibrate(scores, labels)
    return np.asarray(special.softmax(_logits(scores, slope, bar), axis=1))


def _logits(scores: Array, slope: float, bar: float) -> Array:
    return np.asarray(slope * np.column_stack([scores, np.full(len(scores), bar)]))


def _calibrate(scores: Array, labels: Array) -> tuple[float, float]:
    """The softmax's slope, and the score that "no cube" has.

    They start where Bayes' rule puts them for normal scores. Each example then pulls on them twice: as itself, and with
    its cube hidden, when it shows what a document that fits nothing looks like in this registry.
    """
    cubes = scores.shape[1]
    start = np.array([np.log(SEPARATION), SEPARATION / 2 + np.log(max(cubes * UNFIT / (1 - UNFIT), 1)) / SEPARATION])
    filed, unfit = np.flatnonzero(labels >= 0), np.flatnonzero(labels == NO_CUBE)
    hidden = np.where(labels[filed, None] == np.arange(cubes), -1e3, scores[filed])
    rows = np.vstack([scores[filed], hidden, scores[unfit]])
    answers = np.concatenate([labels[filed], np.full(len(filed) + len(unfit), cubes)])
    counts = np.repeat([1 - UNFIT, UNFIT, 1], [len(filed), len(filed), len(unfit)])

    def loss(point: Array) -> float:
        logs = special.log_softmax(_logits(rows, np.exp(point[0]), point[1]), axis=1)
        return float(-counts @ logs[np.arange(len(rows)), answers] + (((point - start) / [0.2, 0.5]) ** 2).sum() / 2)

    best = optimize.minimize(loss, start, method="Nelder-Mead").x if len(rows) else start
    return float(np.exp(best[0])), float(best[1])
