"""Whether fuzzy centres still tell their clusters apart."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

from softmeans.engine.rows import HardPartition

# Slices of one even cloud have silhouettes near 0.5; a cluster that stands alone has more.
_STANDS_ALONE = 0.6


def has_collapsed(centers: np.ndarray, partition: HardPartition, share: float = 0.5) -> bool:
    """Two centres are at most half as far apart as the means of their rows, or another `share`."""
    return bool((pdist(centers) <= share * pdist(partition.means)).any())


def is_resolved(centers: np.ndarray, partition: HardPartition) -> bool:
    return bool(partition.weight.all()) and not has_collapsed(centers, partition)


def stands_alone(partition: HardPartition) -> np.ndarray:
    return partition.silhouette > _STANDS_ALONE * partition.weight


def keeps_clusters(centers: np.ndarray, searched: HardPartition, are_separate: bool = False) -> bool:
    """Every cluster of the search that stands alone still has a centre. All do, if they are known to be separate.

    Fuzzy weights reach far, so a large cluster can drag in a small one's centre and still end resolved.
    """
    alone = stands_alone(searched) | are_separate
    alone[cdist(centers, searched.means).argmin(axis=1)] = False
    return not alone.any()
