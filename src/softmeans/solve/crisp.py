"""Crisp partitions: steps of k-means, and the joining of clusters."""

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import HardPartition

_MOST_STEPS, _FEWEST_STEPS = 15, 3
_COSTLY = 3e7
_FEW_CELLS = 1000  # below it, the overhead of `pdist` costs more than the half that it saves


def pass_work(rows: ArrayRows, n_clusters: int) -> float:
    """About how many multiply-adds one pass takes, with the handling of the centres."""
    return (rows.n_rows * (rows.cells_per_row + 6) + 100 * rows.n_features) * (n_clusters + 4)


def is_costly(sample: ArrayRows, n_clusters: int) -> bool:
    """Whether hundreds of passes over a sample would take longer than a user expects of a fit."""
    return pass_work(sample, n_clusters) > _COSTLY


def gaps_between(centers: np.ndarray) -> np.ndarray:
    """Distances between centres, with infinity on the diagonal."""
    gaps = cdist(centers, centers) if centers.size < _FEW_CELLS else squareform(pdist(centers))
    np.fill_diagonal(gaps, np.inf)
    return gaps


def nearest_lengths(rows: ArrayRows, centers: np.ndarray) -> np.ndarray:
    """Each row's distance to its nearest centre, not squared."""
    return np.sqrt(rows.nearest(centers)[1])


def mean_lengths(rows: ArrayRows, partition: HardPartition) -> np.ndarray:
    """What turns each centre into the mean of its rows. Under the cosine metric, the centre is longer than that."""
    if not rows.units.cosine:
        return np.ones((len(partition.means), 1))
    return 1 - (partition.cost / np.maximum(2 * partition.weight, 1e-300))[:, None]


def merge_costs(squared_gaps: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """What joining each two clusters adds to the sum of squares (Ward 1963). Joining an empty one is nearly free."""
    inverse = 1 / np.maximum(weight, 1e-300)
    return squared_gaps / (inverse + inverse[:, None])


def joined(means: np.ndarray, weight: np.ndarray, a: int, b: int) -> np.ndarray:
    return means[a] + (means[b] - means[a]) * (weight[b] / (weight[a] + weight[b] or 1))


def merged_down(partition: HardPartition, count: int) -> np.ndarray:
    """The means after the cheapest joins that leave `count` clusters."""
    means, weight = partition.means.copy(), np.maximum(partition.weight, 1e-300)
    costs, kept = merge_costs(gaps_between(means) ** 2, weight), np.ones(len(means), bool)
    for _ in range(len(means) - count):
        a, b = divmod(int(costs.argmin()), len(means))
        means[a], weight[a], kept[b] = joined(means, weight, a, b), weight[a] + weight[b], False
        costs[a] = costs[:, a] = np.where(
            kept, ((means - means[a]) ** 2).sum(axis=1) / (1 / weight + 1 / weight[a]), np.inf
        )
        costs[b] = costs[:, b] = costs[a, a] = np.inf
    return means[kept]


def relax(rows: ArrayRows, centers: np.ndarray, tol: float = 1e-3, most_steps: int = _MOST_STEPS) -> HardPartition:
    """A few steps of k-means, fewer where they are costly. The last partition's means are the result."""
    steps = min(max(int(_MOST_STEPS * _COSTLY / pass_work(rows, len(centers))), _FEWEST_STEPS), most_steps)
    settled = tol * (rows.stats.length_scale or 1.0) / len(centers) ** 0.5
    for _ in range(steps - 1):
        partition = rows.partition(centers)
        moves, centers = partition.means - centers, partition.means
        if np.einsum("ij,ij->i", moves, moves).max() ** 0.5 <= settled:
            return partition
    return rows.partition(centers)
