"""Two quick counts of the groups in a sample of pixels."""

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.solve.crisp import merged_down, relax
from softmeans.solve.seeding import add_centers
from softmeans.solve.valleys import clouds

_TOL = 0.05


def separate_groups(points: np.ndarray, blur: np.ndarray, most: int) -> np.ndarray:
    """The centres of the groups that have valleys between them, once each channel is dithered by so much."""
    rng = np.random.default_rng(0)
    rows = ArrayRows.for_fit(points + rng.normal(0, blur, points.shape), n_jobs=1)
    return clouds(rows, relax(rows, add_centers(rows, None, most, rng), _TOL, most_steps=4))


def fewest_centers(points: np.ndarray, allowed: float, most: int) -> np.ndarray:
    """As few centres as keep the mean squared distance to them within `allowed`, but no more than `most`."""
    rows = ArrayRows.for_fit(points, n_jobs=1)
    partition = relax(rows, add_centers(rows, None, most, np.random.default_rng(0)), _TOL)
    while len(partition.means) > 1:
        coarser = relax(rows, merged_down(partition, len(partition.means) - 1))
        if coarser.cost.sum() > allowed * len(points):
            break
        partition = coarser
    return partition.means
