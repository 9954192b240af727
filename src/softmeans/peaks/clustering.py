"""From rows to their densities, separations, peaks and labels."""

from typing import NamedTuple

import numpy as np

from softmeans.peaks.chains import follow_parents
from softmeans.peaks.choice import most_prominent, without_strays
from softmeans.peaks.denser import nearest_denser
from softmeans.peaks.density import Density
from softmeans.peaks.distinct import first_appearances
from softmeans.peaks.pairs import around, as_leaves
from softmeans.peaks.tree import Tree, build
from softmeans.peaks.walk import rows_compared
from softmeans.peaks.wide import Lists

# Lighter rows would make a neighbourhood of a given weight arbitrarily long.
_LEAST_WEIGHT = 1 / 64
_MOST_MEAN_WEIGHT = 1e100  # so that a count of pairs is finite
_RECHECKED = 2048


class Peaks(NamedTuple):
    """Peaks are sorted by their first feature, then the next; a label is a position among them."""

    indices: np.ndarray
    labels: np.ndarray
    density: np.ndarray
    separation: np.ndarray
    outliers: np.ndarray


def find_peaks(
    X: np.ndarray,
    weights: np.ndarray | None,
    n_clusters: int,
    density: Density,
    discounts_strays: bool,
    offset: float,
    n_threads: int,
) -> Peaks:
    """Cluster finite rows. `offset`, between 0 and 1, places the sample that stands in for many rows.

    With `discounts_strays`, strays yield to real clusters, and the rows that lose a peak by it are the outliers.
    """
    counts = np.ones(len(X)) if weights is None else weights
    used = np.flatnonzero(counts)
    firsts, copy_of = first_appearances(X if len(used) == len(X) else X[used])
    firsts = used[firsts]
    if n_clusters > len(firsts):
        raise ValueError(
            f"n_clusters={n_clusters} is more than the {len(firsts)} distinct rows of X that have weight "
            f"(n_samples={len(X)}). Ask for fewer clusters."
        )
    density.check_size(len(firsts), X.shape[1])
    counts = counts[used]
    if not 1 <= (mean := counts.mean()) <= _MOST_MEAN_WEIGHT:
        # Rounded, so that equal shares give exactly 1.
        counts = np.round(counts / mean, 12) * np.clip(mean, 1, _MOST_MEAN_WEIGHT)
    counts = np.maximum(counts, _LEAST_WEIGHT)
    tree = build(X if len(firsts) == len(X) else X[firsts], np.bincount(copy_of, counts), n_threads)

    # From here on, distinct rows are numbered by their position in the tree.
    lists = Lists.if_wide(tree, n_threads)
    densities, by_density = density.of(tree, lists, offset, n_threads)
    ranks = _inverse(by_density)
    separations, parent_ranks = _separate(tree, lists, ranks, densities, n_clusters, n_threads)
    parents, scores = by_density[parent_ranks], densities * separations
    if discounts_strays:
        peaks = without_strays(tree, densities, separations, parents, ranks, n_clusters)
    else:
        peaks = most_prominent(scores, separations, ranks, n_clusters)
    passed_over = scores > scores[peaks].min()
    passed_over[peaks] = False
    peaks = peaks[np.lexsort(tree.rows(peaks).T[::-1])]
    labels = follow_parents(parents, peaks)

    rows, positions = firsts[tree.order], _inverse(tree.order)[copy_of]
    result = Peaks(rows[peaks], np.empty(len(X), np.int32), np.zeros(len(X)), np.zeros(len(X)), np.zeros(len(X), bool))
    result.outliers[used] = passed_over[positions]
    result.labels[used], result.density[used], result.separation[rows] = (
        labels[positions],
        densities[positions],
        separations,
    )
    if len(used) < len(X):
        # Rows without weight are the least dense of all: each joins the nearest row that has some.
        unused = np.flatnonzero(weights == 0)
        others = build(X[unused], np.ones(len(unused)), n_threads)
        last = np.full(len(unused), len(ranks))
        distances, nearest = nearest_denser(tree, ranks, others.leaves, last, rows_compared(tree), n_threads)
        unused = unused[others.order]
        result.labels[unused], result.separation[unused] = labels[by_density[nearest]], distances
    return result


def _inverse(permutation: np.ndarray) -> np.ndarray:
    inverse = np.empty_like(permutation)
    inverse[permutation] = np.arange(len(permutation))
    return inverse


def _separate(
    tree: Tree, lists: Lists | None, ranks: np.ndarray, densities: np.ndarray, n_clusters: int, n_threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's separation, and the rank of the row that it joins."""
    compared = rows_compared(tree)
    if lists:
        separations, parents = lists.nearest_denser(ranks)
    else:
        separations, parents = nearest_denser(tree, ranks, tree.leaves, ranks, compared, n_threads)
    if lists or compared < np.inf:
        # A search that was cut short can only overstate a separation, so the largest are searched again in full.
        unfound = separations == np.inf
        scores = np.where(unfound, 1, densities) * separations
        again = np.sort(np.argsort(-scores)[: unfound.sum() + (0 if lists else 8 * n_clusters + _RECHECKED)])
        queries = as_leaves(tree.rows(again))
        separations[again], parents[again] = nearest_denser(tree, ranks, queries, ranks[again], np.inf, n_threads)
    densest = np.flatnonzero(ranks == 0)
    separations[densest] = np.sqrt(around(tree, as_leaves(tree.rows(densest)), 1, np.inf, 1).inner.clip(0))
    return separations, parents
