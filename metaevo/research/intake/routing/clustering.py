"""Group vectors by likeness."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
from scipy.optimize import linear_sum_assignment

from metaevo.research.intake.vectors import Matrix, unit

Labels = NDArray[np.intp]


def _groups(labels: Labels) -> list[list[int]]:
    return sorted(np.flatnonzero(labels == label).tolist() for label in np.unique(labels))


def alike(rows: Matrix, cosine: float) -> list[list[int]]:
    """Groups whose members have at least this cosine with each other, on average."""
    return _groups(fcluster(linkage(rows, "average", "cosine").clip(0), 1 - cosine, "distance"))


def partition(rows: Matrix, smallest: int, largest: int) -> list[list[int]]:
    """Every row in exactly one group of an allowed size. The number of groups is the one that separates them best."""
    counts = np.unique(np.linspace(math.ceil(len(rows) / largest), len(rows) // smallest, 12).round().astype(int))
    tree = linkage(rows, "ward")
    tries = [_balanced(rows, cut_tree(tree, count).ravel(), smallest, largest) for count in counts]
    return _groups(max(tries, key=lambda labels: _silhouette(rows, labels)))


def _balanced(rows: Matrix, labels: Labels, smallest: int, largest: int) -> Labels:
    """k-means in which each group has `largest` seats, and the first `smallest` of them must be taken."""
    count = int(labels.max()) + 1
    must = np.tile(np.arange(largest) < smallest, count)
    for _ in range(5):
        centres = unit(np.eye(count, dtype=np.float32)[labels].T @ rows)
        _, seats = linear_sum_assignment(np.repeat(rows @ centres.T, largest, axis=1) + 10 * must, maximize=True)
        if (seats // largest == labels).all():
            break
        labels = seats // largest
    return labels


def _silhouette(rows: Matrix, labels: Labels) -> float:
    members = np.eye(labels.max() + 1)[labels]
    sums, sizes = members.sum(axis=0) - rows @ (rows.T @ members), members.sum(axis=0)
    inside = (sums * members).sum(axis=1) / (sizes[labels] - 1)
    if len(sizes) == 1:
        return 0.1  # a split has to be clearer than this to be worth making
    outside = np.where(members > 0, np.inf, sums / sizes).min(axis=1)
    return float(((outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9)).mean())
