"""Chooses the peaks: as the papers do, or so that strays yield to real clusters."""

import numpy as np

from softmeans.peaks.chains import follow_parents
from softmeans.peaks.credit import credits
from softmeans.peaks.tree import Tree

# Rows are counted in windows along the line between two clusters, whose length is 1.
_WINDOWS, _HALF_WIDTH = np.linspace(0, 1, 5), 0.2
_SURE = 3.0  # standard errors


def most_prominent(scores: np.ndarray, separations: np.ndarray, ranks: np.ndarray, count: int) -> np.ndarray:
    """The densest row, and those of largest score. Ties go to the larger separation, then to the denser row."""
    scores = np.where(ranks == 0, np.inf, scores)
    leading = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
    return leading[np.lexsort([ranks[leading], -separations[leading], -scores[leading]])[:count]]


def without_strays(
    tree: Tree, densities: np.ndarray, separations: np.ndarray, parents: np.ndarray, ranks: np.ndarray, count: int
) -> np.ndarray:
    """Scattered rows yield to any peak with credit. Other rows yield only to a real cluster, not to a cloud's slice."""
    credit, is_scattered = credits(separations, parents, tree.row_weights, count)
    capped = np.minimum(densities, densities.max() * credit)
    scores = np.where(is_scattered, capped, densities) * separations
    plain, credited = (most_prominent(each, separations, ranks, count) for each in (scores, capped * separations))
    if not len(rivals := np.setdiff1d(credited, plain)):
        return plain
    labels = follow_parents(parents.copy(), credited)
    slices = [row for row in rivals if not _has_valley(tree, labels == labels[row], labels == labels[parents[row]])]
    scores[np.setdiff1d(credited, slices)] = np.inf
    return most_prominent(scores, separations, ranks, count)


def _has_valley(tree: Tree, in_one: np.ndarray, in_other: np.ndarray) -> bool:
    """Whether two clusters' rows, seen along the line between their medians, surely thin out on the way."""
    members = np.flatnonzero(in_one | in_other)
    rows, weights = tree.rows(members), tree.row_weights[members]
    rows = rows - np.median(rows[in_one[members]], axis=0)
    line = np.median(rows[in_other[members]], axis=0)
    along, length = (rows * line).sum(axis=1), (line * line).sum()
    counts = [weights[abs(along - at * length) < _HALF_WIDTH * length].sum() for at in _WINDOWS] / np.median(weights)
    peak, valley = counts[[0, -1]].min(), counts[1:-1].min()
    return bool(peak - valley > _SURE * np.sqrt(peak + valley))
