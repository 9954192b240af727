"""Quick counts of the groups in a sample of pixels."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist

from softmeans.engine.array_rows import ArrayRows
from softmeans.solve.crisp import merged_down, relax
from softmeans.solve.seeding import add_centers
from softmeans.solve.valleys import clouds

_TOL = 0.05
_SMALL = 0.1  # of the points
_APART = 4.0  # deviations of the wider group; the halves of a uniform spread are 3.5 apart


def separate_groups(points: np.ndarray, blur: np.ndarray, most: int) -> np.ndarray:
    """The centres of the groups that have valleys between them, once each channel is dithered by so much."""
    rng = np.random.default_rng(0)
    rows = ArrayRows.for_fit(points + rng.normal(0, blur, points.shape), n_jobs=1)
    return clouds(rows, relax(rows, add_centers(rows, None, most, rng), _TOL, most_steps=4))


def distinct_groups(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """The centres that remain when each small group is joined to any other that is not well apart from it.

    Windows within one cell repeat each other, so chance gaps between a few cells would pass for valleys.
    """
    labels = cdist(points, centers).argmin(axis=1)
    groups = [points[labels == k] for k in np.unique(labels)]

    def apartness(pair: tuple[int, int]) -> float:
        first, second = (groups[k] for k in pair)
        if min(len(first), len(second)) > _SMALL * len(points):
            return np.inf
        step = first.mean(axis=0) - second.mean(axis=0)
        return float(step @ step / max((first @ step).std(), (second @ step).std(), 1e-300))

    while len(groups) > 1 and apartness(pair := min(combinations(range(len(groups)), 2), key=apartness)) < _APART:
        groups[pair[0]] = np.concatenate([groups[pair[0]], groups.pop(pair[1])])
    return np.array([each.mean(axis=0) for each in groups])


def count_slices(points: np.ndarray, allowed: float, most: int) -> int:
    """The fewest centres that keep the mean squared distance to them within `allowed`, but no more than `most`."""
    rows = ArrayRows.for_fit(points, n_jobs=1)
    partition = relax(rows, add_centers(rows, None, most, np.random.default_rng(0)), _TOL)
    while len(partition.means) > 1:
        coarser = relax(rows, merged_down(partition, len(partition.means) - 1))
        if coarser.cost.sum() > allowed * len(points):
            break
        partition = coarser
    return len(partition.means)
