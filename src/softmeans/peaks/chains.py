"""Labels and sums from chains in which each item points at its parent."""

import numpy as np


def follow_parents(parents: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Each item's label: the position in `heads` of the first head on its chain. Overwrites `parents`."""
    parents[heads] = heads
    # Each step doubles the length that is covered.
    while not np.array_equal(further := parents[parents], parents):
        parents = further
    labels = np.full(len(parents), -1, np.int32)
    labels[heads] = np.arange(len(heads))
    return labels[parents]


def led_sums(parents: np.ndarray, values: list[np.ndarray]) -> np.ndarray:
    """For each array of values, each item's sum over itself and all whose chains pass it. A root is its own parent."""
    end = len(parents)  # an extra item, at which every chain ends
    above = np.append(np.where(parents == np.arange(end), end, parents), end)
    sums = np.pad(values, [(0, 0), (0, 1)])
    while len(going := np.flatnonzero(above < end)):
        for line in sums:
            line += np.bincount(above[going], line[going], end + 1)
        above = above[above]
    return sums[:, :end]
