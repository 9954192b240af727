"""Sums over all pairs of rows, computed as they are needed and never stored."""

from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.compiling import kernel
from softmeans.engine.elementary import LOG2_E, exp2
from softmeans.engine.lanes import load, minimum, store, total, where, width
from softmeans.peaks.tree import LEAF, Tree, in_leaves
from softmeans.peaks.walk import compare, in_blocks, least

SAMPLED_FROM = 5000  # with more rows, only a sample is compared with them all, so the pairs stay near 5000²
_LEAST_SAMPLE = 128


class Around(NamedTuple):
    """For each query, over the rows that differ from it, split at a squared distance."""

    weight: np.ndarray  # of the rows below it
    inner: np.ndarray  # their largest squared distance; minus infinity if there are none
    outer: np.ndarray  # the least squared distance of the others


@kernel
def _scan(tree: Tree, queries: Any, pivot: float, gaussian: bool, start: int, stop: int, out: Any) -> None:
    """Write `out`, which is `Around`'s three × groups × LEAF. With `gaussian`, sum `exp(-square / pivot)` instead."""
    leaves, weights = tree.leaves, tree.weights
    picks, found, sums = np.arange(LEAF).astype(np.uint8), np.empty((LEAF, LEAF)), np.empty((3, LEAF, LEAF))
    for group in range(start, stop):
        rows = queries[group]
        sums[0], sums[1:] = 0, np.inf
        for leaf in range(len(leaves)):
            compare(leaves, leaf, rows, picks, LEAF, found)
            for q in range(LEAF):
                weight, inner, outer = load(sums, (0, q, 0)), load(sums, (1, q, 0)), load(sums, (2, q, 0))
                for k in range(0, LEAF, width(found)):
                    squares = where(load(found, (q, k)) > 0.0, load(found, (q, k)), np.inf)
                    if gaussian:
                        weight += load(weights, (leaf, k)) * exp2(squares * (-LOG2_E / pivot))
                    else:
                        weight += where(squares < pivot, load(weights, (leaf, k)), 0.0)
                        inner = minimum(inner, where(squares < pivot, 0.0 - squares, np.inf))
                        outer = minimum(outer, where(squares < pivot, np.inf, squares))
                store(sums, (0, q, 0), weight)
                store(sums, (1, q, 0), inner)
                store(sums, (2, q, 0), outer)
        for q in range(LEAF):
            out[0, group, q] = total(load(sums, (0, q, 0)))
            out[1, group, q], out[2, group, q] = least(load(sums, (1, q, 0))), least(load(sums, (2, q, 0)))


def as_leaves(rows: np.ndarray) -> np.ndarray:
    """Rows stored as a tree's leaves are."""
    return np.ascontiguousarray(rows[in_leaves(np.arange(len(rows)), len(rows) - 1)].transpose(0, 2, 1), np.float64)


def around(tree: Tree, queries: np.ndarray, count: int, pivot: float, n_threads: int, gaussian: bool = False) -> Around:
    """Compare the first `count` queries, stored as leaves, with every row."""
    out = np.empty((3, len(queries), LEAF))
    cost = LEAF * len(tree.order) * (queries.shape[1] + 8)
    in_blocks(lambda *groups: _scan(tree, queries, float(pivot), gaussian, *groups, out), len(queries), cost, n_threads)
    weight, inner, outer = out.reshape(3, -1)[:, :count]
    return Around(weight, -inner, outer)


class Sample:
    """The rows from which statistics of all distances are taken: every row, or an even sample if there are many."""

    def __init__(self, tree: Tree, offset: float, n_threads: int) -> None:
        """`offset`, between 0 and 1, is the one random choice."""
        weights = tree.row_weights
        positions, self._shares = np.arange(len(weights)), weights
        if len(weights) > SAMPLED_FROM:
            # Rows near in the tree's order are near in space, so even steps cover the data evenly.
            size = max(_LEAST_SAMPLE, SAMPLED_FROM**2 // len(weights))
            steps = (np.arange(size) + offset) / size
            positions = np.searchsorted(np.cumsum(weights)[:-1], steps * weights.sum())
            self._shares = np.full(size, weights.sum() / size)
        self._tree, self._queries, self._n_threads = tree, as_leaves(tree.rows(positions)), n_threads
        self._copies = np.maximum(weights[positions] - 1, 0)

    def _around(self, pivot: float) -> Around:
        return around(self._tree, self._queries, len(self._shares), pivot, self._n_threads)

    def mean_range(self) -> float:
        """The mean over the rows of the farthest distance less the nearest."""
        nearest = np.where(self._copies > 0, 0, self._around(0).outer)
        return float(np.average(np.sqrt(self._around(np.inf).inner) - np.sqrt(nearest), weights=self._shares))

    def _split(self, pivot: float) -> tuple[float, float, float]:
        """The number of pairs of differing rows below a squared distance, and the squares on either side of it."""
        weight, inner, outer = self._around(pivot)
        return float((self._shares * weight).sum()) / 2, inner.max(), outer.min()

    def quantile(self, share: float) -> float:
        """Of the distances between rows, as NumPy interpolates it. If that is 0, of those between differing rows."""
        pairs, high, _ = self._split(np.inf)
        equal = float((self._shares * self._copies).sum()) / 2
        position = share * (pairs + equal - 1) - equal
        if position <= -1:
            position = share * (pairs - 1)
        index, fraction = divmod(min(position, pairs - 1), 1)
        # Close in on the pair at that index. Each pass also snaps a bound to a distance that occurs.
        low, below, up_to, streak = 0.0, 0.0, pairs, 0
        while index >= 0 and low < high:
            # As in the Illinois method, a bound that has not moved is halved in weight, which speeds convergence.
            short, over = (index + 0.5 - below) / 2.0 ** max(-streak, 0), (up_to - index - 0.5) / 2.0 ** max(streak, 0)
            pivot = (low**0.5 + (high**0.5 - low**0.5) * short / (short + over)) ** 2
            count, inner, outer = self._split(pivot if low < pivot < high else high)
            if count < index + 0.5:
                low, below, streak = outer, count, max(streak, 0) + 1
            else:
                high, up_to, streak = inner, count, min(streak, 0) - 1
        if index < 0:
            high, up_to = 0.0, 0.0
        following = high if up_to > index + 1.5 or not fraction else self._split(np.nextafter(high, np.inf))[2]
        return float(high**0.5 + fraction * (following**0.5 - high**0.5)) if following < np.inf else float(high**0.5)
