"""The five densities."""

import math
from dataclasses import dataclass

import numpy as np

from softmeans.peaks.neighbors import Rule, shortfalls
from softmeans.peaks.pairs import Sample, around
from softmeans.peaks.tree import Tree
from softmeans.peaks.wide import Lists

MOST_NEIGHBORS = 256
# The settings that each density uses.
SETTINGS = {
    "adaptive": ("n_neighbors", "kappa"),
    "adaptive-radius": ("kappa",),
    "cutoff": ("cutoff",),
    "gaussian": ("cutoff",),
    "knn": ("n_neighbors",),
}
_NEIGHBOR_SHARE = 0.02  # of the rows, for the default cutoff and number of neighbours
_FEW_COPIES = 16
_MOST_PAIRED_ROWS, _PAIRED_FEATURES = 200_000, 16
# Numbers this close, relatively, differ through rounding alone.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Density:
    """A density by name, with its settings. None asks for a setting's default."""

    name: str
    cutoff: float | None
    n_neighbors: int | None
    kappa: float

    def check_size(self, n_rows: int, n_features: int) -> None:
        """Refuse more distinct rows than the limit of a quadratic density."""
        limit = int(_MOST_PAIRED_ROWS * min(1, _PAIRED_FEATURES / n_features) ** 0.5)
        if "cutoff" in SETTINGS[self.name] and n_rows > limit:
            raise ValueError(
                f"The {self.name} density compares every pair of rows, so with {n_features} features it takes at most "
                f"{limit:,} distinct rows, but X has {n_rows:,}. Use density='adaptive' or density='knn' "
                "(--method kdpc-fcm), whose time grows linearly."
            )

    def of(self, tree: Tree, lists: Lists | None, offset: float, n_threads: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's density, in the tree's order, and the rows from the densest down. See `Sample` for `offset`."""
        weights = tree.row_weights
        if len(weights) == 1 and weights[0] <= 1:
            return np.zeros(1), np.zeros(1, np.intp)
        if "cutoff" in SETTINGS[self.name]:
            sparseness, order = _ranked(-self._within_cutoff(tree, offset, n_threads), tree.order)
            return -sparseness, order
        rule = self._rule(tree, lists, offset, n_threads)
        unit = float(np.ptp(tree.boxes[0], axis=0).max()) or 1.0
        shortfall = lists.shortfalls(rule, unit) if lists else shortfalls(tree, rule, unit, n_threads)
        if weights.max() > _FEW_COPIES:
            # Rows whose neighbours are all their own copies tie. Across whole modes, row order would pick the peaks.
            shortfall = np.where(shortfall == 0, -weights, shortfall)
        shortfall, order = _ranked(shortfall, tree.order)
        return (1 - np.maximum(shortfall, 0)) * (rule.most if self.name == "knn" else 1), order

    def _within_cutoff(self, tree: Tree, offset: float, n_threads: int) -> np.ndarray:
        copies = np.maximum(tree.row_weights - 1, 0)
        if len(copies) == 1:
            return copies
        cutoff = self.cutoff or Sample(tree, offset, n_threads).quantile(_NEIGHBOR_SHARE)
        gaussian = self.name == "gaussian"
        pivot = cutoff * cutoff * (1 if gaussian else 1 - _ROUNDING)
        return around(tree, tree.leaves, len(copies), pivot, n_threads, gaussian).weight + copies

    def _rule(self, tree: Tree, lists: Lists | None, offset: float, n_threads: int) -> Rule:
        n = float(tree.row_weights.sum())
        if self.name == "knn":
            count = min(self.n_neighbors or min(math.ceil(_NEIGHBOR_SHARE * n - 1e-9), MOST_NEIGHBORS), n - 1)
            return Rule(count, count)
        mean_range = (lists or Sample(tree, offset, n_threads)).mean_range() if len(tree.order) > 1 else 0.0
        gap = self.kappa * mean_range / max(n - 2, 1) * (1 + _ROUNDING)
        if self.name == "adaptive-radius":
            return Rule(min(MOST_NEIGHBORS, n - 1), min(MOST_NEIGHBORS, n - 1), radius=gap)
        fewest = min(self.n_neighbors or math.ceil(math.log(n)), n - 1)
        return Rule(fewest, max(fewest, min(MOST_NEIGHBORS, n - 1)), gap)


def _ranked(keys: np.ndarray, row_numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The keys, made equal where only rounding parts them, and their positions by key, then by row number."""
    order = np.argsort(keys)
    ordered = keys[order]
    is_new = np.append(True, np.diff(ordered) > _ROUNDING * np.abs(ordered[1:]))
    tie = np.cumsum(is_new) - 1
    keys[order] = ordered[is_new][tie]
    # Timsort is linear where there are few ties.
    return keys, order[np.argsort(tie * len(keys) + row_numbers[order], kind="stable")]
