"""Validity indices of a fuzzy partition.

Every index is called as `index(X, memberships, centers, *, m=2.0, sample_weight=None)`, whether or not its formula
uses all of those, so it scores any package's fit. X is rows × features, sparse or with NaN for a missing cell;
`memberships` is rows × clusters; `centers` is clusters × features. A weight is a repeat count. Rows without any value,
and rows whose memberships are NaN, are left out.

Every index is also a scikit-learn scorer: `index(estimator, X)` scores the estimator's partition of X at its own m,
and is negated if lower is better. Its distances are Euclidean, between unit vectors under the cosine metric.

Below, u is a membership, d a squared distance from a row to a centre, n the total weight, J = Σ uᵐ·d, and gap the
least squared distance between two centres.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.utils import check_array

from softmeans.engine.array_rows import ArrayRows, array_stats
from softmeans.engine.backends.sparse_rows import SparseRows
from softmeans.engine.threads import run_blocks, thread_count
from softmeans.estimators.inputs import as_csr, as_numbers, check_weights
from softmeans.estimators.validation import check_number
from softmeans.metrics.scorers import also_a_scorer

_BLOCK_CELLS = 2**17
_SUM_TOLERANCE = 0.05  # memberships saved to two decimals still pass


class _Partition:
    """Checked arguments of an index, and weighted sums over their rows."""

    def __init__(self, X: Any, memberships: Any, centers: Any, m: float, sample_weight: Any) -> None:
        self.backend = SparseRows if sparse.issparse(X) else ArrayRows
        self.X = as_csr(X) if sparse.issparse(X) else as_numbers(X)
        self.memberships = check_array(memberships, ensure_all_finite=False, input_name="memberships")
        self.centers = check_array(centers, dtype=np.float64, input_name="centers")
        (n, d), c = self.X.shape, len(self.centers)
        if self.memberships.shape != (n, c) or self.centers.shape[1] != d:
            raise ValueError(
                "X must be rows × features, memberships rows × clusters and centers clusters × features, got "
                f"{self.X.shape}, {self.memberships.shape} and {self.centers.shape}. Transpose any that is the other "
                "way round, as scikit-fuzzy's data and memberships are."
            )
        check_number("m", m, 1, "Pass the fit's own, such as model.m_, or 2 if it has none.", inclusive=True)
        self.weights = np.ones(n) if sample_weight is None else check_weights(sample_weight, n).copy()

    def sum(self, term: Callable[[np.ndarray, slice], np.ndarray]) -> tuple[np.ndarray, float]:
        """Σ weight × `term(u, rows)` over the rows that count, and n. It zeroes the weights of the others."""

        def of_block(start: int) -> np.ndarray:
            rows = slice(start, start + step)
            u, weights = np.asarray(self.memberships[rows], np.float64), self.weights[rows]
            totals = np.einsum("ij->i", u)
            if (totals > 1 + _SUM_TOLERANCE).any() or np.fmin.reduce(u, None) < 0:
                raise ValueError(
                    "Each row of memberships must sum to 1 (or less, beside a noise cluster) and hold no negative "
                    "value, as predict_proba gives them. If yours are clusters × rows, pass memberships.T."
                )
            weights[np.isnan(totals)] = 0
            if self.backend is ArrayRows:
                suspects = np.flatnonzero(np.isnan(self.X[rows, 0]))
                weights[suspects[np.isnan(self.X[rows][suspects]).all(axis=1)]] = 0
            values = np.atleast_2d(term(u, rows))
            return np.einsum("ij,j->i", values if weights.all() else np.where(weights > 0, values, 0), weights)

        step = max(256, _BLOCK_CELLS // len(self.centers))
        sums = run_blocks(of_block, range(0, self.X.shape[0], step), thread_count(None), operator.add)
        if not self.weights.any():
            raise ValueError("No row has values, memberships and a positive weight, so there is nothing to score.")
        return sums, float(self.weights.sum())

    def mean(self, term: Callable[[np.ndarray], np.ndarray]) -> float:
        (total,), n = self.sum(lambda u, _: term(u))
        return float(total / n)

    def distances(self, rows: slice) -> np.ndarray:
        return self.backend.for_centers(self.X[rows], self.centers, n_jobs=1).distances(self.centers)

    def objective(self, m: float, less: np.ndarray | None = None) -> tuple[float, float]:
        """Σ uᵐ·(d − less), with a `less` for each cluster, and n."""

        def term(u: np.ndarray, rows: slice) -> np.ndarray:
            squares = np.square(self.distances(rows), dtype=np.float64)
            return np.einsum("ij,ij->i", u**m, squares if less is None else squares - less)

        (total,), n = self.sum(term)
        return float(total), n

    def with_two_clusters(self, index: str) -> "_Partition":
        if len(self.centers) < 2:
            raise ValueError(f"{index} compares clusters with each other, so it needs at least two.")
        return self

    def over_gap(self, value: float) -> float:
        """Infinite, the worst score, where two centres coincide."""
        gap = float(pdist(self.centers, "sqeuclidean").min())
        return value / gap if gap else np.inf


@also_a_scorer(higher_is_better=True)
def partition_coefficient(
    X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None
) -> float:
    """Σ u² / n (Bezdek 1974), from 1/c to 1. Higher is better."""
    return _Partition(X, memberships, centers, m, sample_weight).mean(_sum_of_squares)


@also_a_scorer(higher_is_better=True)
def modified_partition_coefficient(
    X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None
) -> float:
    """The partition coefficient, stretched to run from 0 to 1 for any number of clusters (Davé 1996)."""
    partition = _Partition(X, memberships, centers, m, sample_weight).with_two_clusters("This coefficient")
    c = len(partition.centers)
    return 1 - c * (1 - partition.mean(_sum_of_squares)) / (c - 1)


@also_a_scorer(higher_is_better=False)
def partition_entropy(X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None) -> float:
    """−Σ u·ln u / n (Bezdek 1974), from 0 to ln c. Lower is better."""
    partition = _Partition(X, memberships, centers, m, sample_weight)
    return partition.mean(lambda u: 0 - np.einsum("ij,ij->i", u, np.log(np.maximum(u, 1e-300))))


@also_a_scorer(higher_is_better=False)
def xie_beni(X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None) -> float:
    """J / (n·gap) (Xie and Beni 1991). Lower is better."""
    partition = _Partition(X, memberships, centers, m, sample_weight).with_two_clusters("The Xie–Beni index")
    objective, n = partition.objective(m)
    return partition.over_gap(objective / n)


@also_a_scorer(higher_is_better=False)
def fukuyama_sugeno(X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None) -> float:
    """J − Σ uᵐ·|v − v̄|², with v̄ the mean of the centres v (Fukuyama and Sugeno 1989). Lower is better."""
    partition = _Partition(X, memberships, centers, m, sample_weight)
    return partition.objective(m, np.square(partition.centers - partition.centers.mean(axis=0)).sum(axis=1))[0]


@also_a_scorer(higher_is_better=False)
def kwon(X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None) -> float:
    """(Σ u²·d + the centres' mean squared distance from the mean of X) / gap (Kwon 1998). Lower is better."""
    partition = _Partition(X, memberships, centers, m, sample_weight).with_two_clusters("The Kwon index")
    objective, _ = partition.objective(2)
    if partition.backend is SparseRows:
        stats = SparseRows.for_fit(partition.X, partition.weights).stats
    else:
        stats = array_stats(partition.X, partition.weights, thread_count(None))
    offsets = (partition.centers - stats.mean)[:, stats.weight > 0]
    return partition.over_gap(objective + float(np.square(offsets).sum()) / len(offsets))


@also_a_scorer(higher_is_better=True)
def fuzzy_silhouette(X: Any, memberships: Any, centers: Any, *, m: float = 2.0, sample_weight: Any = None) -> float:
    """The mean of 1 − (distance to the nearest centre / to the next), from 0 to 1. Higher is better.

    Each row is weighted by the lead of its top membership over its second (Campello and Hruschka 2006). If no row
    has a lead, the score is 0.
    """
    partition = _Partition(X, memberships, centers, m, sample_weight).with_two_clusters("The fuzzy silhouette")

    def term(u: np.ndarray, rows: slice) -> np.ndarray:
        (nearest, following), (top, second) = _two_least(partition.distances(rows)), _two_least(-u)
        ratio = np.divide(nearest, following, out=np.ones(len(u)), where=following > 0)
        return (second - top) * np.array([1 - ratio, np.ones(len(u))])

    (score, lead), _ = partition.sum(term)
    return float(score / lead) if lead else 0.0


def _sum_of_squares(u: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", u, u)


def _two_least(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row. It overwrites `values`, and is several times quicker than partitioning short rows."""
    rows, columns = np.arange(len(values)), values.argmin(axis=1)
    least, values[rows, columns] = values[rows, columns], np.inf
    return least, values[rows, values.argmin(axis=1)]
