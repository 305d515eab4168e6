"""Cluster vectors by their similarity."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import cut_tree, fcluster, linkage
from scipy.optimize import linear_sum_assignment

from metaevo.research.intake.vectors import Matrix, unit

Labels = NDArray[np.intp]
_COUNTS_TRIED = 12
"""How many different numbers of groups `partition` compares."""
_MAX_ITERATIONS = 5
_REQUIRED_SLOT_BONUS = 10
"""More than any difference between cosines, so that the required slots are filled first."""
_SINGLE_GROUP_SILHOUETTE = 0.1
"""A split has to score better than this to be worth making."""


def _groups(labels: Labels) -> list[list[int]]:
    return sorted(np.flatnonzero(labels == label).tolist() for label in np.unique(labels))


def cluster_by_cosine(rows: Matrix, cosine: float) -> list[list[int]]:
    """Return groups of row indexes whose members have at least this cosine with each other, on average."""
    return _groups(fcluster(linkage(rows, "average", "cosine").clip(0), 1 - cosine, "distance"))


def partition(rows: Matrix, smallest: int, largest: int) -> list[list[int]]:
    """Put every row in exactly one group of an allowed size, with the number of groups that separates them best."""
    fewest = math.ceil(len(rows) / largest)
    most = len(rows) // smallest
    counts = np.unique(np.linspace(fewest, most, _COUNTS_TRIED).round().astype(int))
    tree = linkage(rows, "ward")
    candidates = [_balanced_kmeans(rows, cut_tree(tree, count).ravel(), smallest, largest) for count in counts]
    return _groups(max(candidates, key=lambda labels: _silhouette(rows, labels)))


def _balanced_kmeans(rows: Matrix, labels: Labels, smallest: int, largest: int) -> Labels:
    """Run k-means in which each group has `largest` slots, and the first `smallest` of them must be filled."""
    count = int(labels.max()) + 1
    required = np.tile(np.arange(largest) < smallest, count)
    bonus = np.where(required, _REQUIRED_SLOT_BONUS, 0)
    for _ in range(_MAX_ITERATIONS):
        centres = unit(np.eye(count, dtype=np.float32)[labels].T @ rows)
        _, slots = linear_sum_assignment(np.repeat(rows @ centres.T, largest, axis=1) + bonus, maximize=True)
        if (slots // largest == labels).all():
            break
        labels = slots // largest
    return labels


def _silhouette(rows: Matrix, labels: Labels) -> float:
    members = np.eye(labels.max() + 1)[labels]
    sizes = members.sum(axis=0)
    sums = sizes - rows @ (rows.T @ members)  # of each row's cosine distances to the members of each group
    inside = (sums * members).sum(axis=1) / (sizes[labels] - 1)
    if len(sizes) == 1:
        return _SINGLE_GROUP_SILHOUETTE
    outside = np.where(members > 0, np.inf, sums / sizes).min(axis=1)
    return float(((outside - inside) / np.maximum(np.maximum(inside, outside), 1e-9)).mean())
