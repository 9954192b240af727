"""Counts clusters that share one stretched shape, such as the parallel needles of body measurements.

Round slices run across such clusters. In the metric of the covariance within clusters they are round, and valleys show.
"""

import math

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.threads import serial_blas
from softmeans.solve.crisp import merged_down, relax
from softmeans.solve.seeding import add_centers
from softmeans.solve.ties import FEW_LEVELS
from softmeans.solve.valleys import clouds

_STRETCHED = 2  # the longest axis over the shortest
_ROWS_PER_FEATURE = 10  # with fewer, some direction parts any two groups
_ROWS_PER_PIECE, _MOST_PIECES = 25, 24
_STEPS, _TOL = 3, 0.05
_THINNEST = 1e-6  # as a variance, where all rows have 1


def _whitened(X: np.ndarray, shares: np.ndarray) -> np.ndarray | None:
    """The rows with mean 0 and covariance 1; None if that hardly changes their shape."""
    X = X - shares @ X
    X /= np.abs(X).max()
    variances, axes = np.linalg.eigh((X.T * shares) @ X)
    kept = variances > 1e-10 * variances[-1]
    if variances[-1] < _STRETCHED**2 * variances[kept][0]:
        return None
    return X @ (axes[:, kept] / np.sqrt(variances[kept]))


def _to_own_metric(means: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The matrix under which the covariance within clusters of whitened rows is 1."""
    variances, axes = np.linalg.eigh(np.eye(means.shape[1]) - (means.T * shares) @ means)
    return axes / np.sqrt(np.maximum(variances, _THINNEST))


def needle_labels(X: np.ndarray, weights: np.ndarray, rng: np.random.Generator, n_threads: int) -> np.ndarray:
    """Each distinct, complete row's cluster, in the finest partition that valleys part in the clusters' own metric.

    It cuts the whitened rows into pieces, and lets the pieces and the metric refine each other as it joins them.
    """
    best, count = np.zeros(len(X), np.intp), min(len(X) // _ROWS_PER_PIECE, math.isqrt(len(X)), _MOST_PIECES)
    if count < 2 or len(X) < _ROWS_PER_FEATURE * X.shape[1]:
        return best
    # Whitening would turn the levels of any coded column into clusters.
    X = X[:, np.count_nonzero(np.diff(np.sort(X, axis=0), axis=0), axis=0) >= FEW_LEVELS]
    if X.shape[1] < 2:
        return best
    with serial_blas(X.shape[1]):
        if (Z := _whitened(X, weights / weights.sum())) is None:
            return best
        rows, matrix = ArrayRows.for_fit(Z, weights, n_threads), np.eye(Z.shape[1])
        centers = add_centers(rows, None, count, rng)
        while True:
            for _ in range(_STEPS):
                pieces = relax(rows, centers, _TOL, _STEPS)
                means = pieces.means @ np.linalg.inv(matrix)
                matrix = _to_own_metric(means, pieces.weight / weights.sum())
                rows, centers = ArrayRows.for_fit(Z @ matrix, weights, n_threads), means @ matrix
            pieces = relax(rows, centers, _TOL, _STEPS)
            parted = clouds(rows, pieces)
            if len(parted) > best.max():
                best = np.unique(rows.labels(parted), return_inverse=True)[1]
            count = max(len(parted), len(centers) // 2)
            if not 1 < count < len(centers):
                return best
            centers = parted if len(parted) == count else merged_down(pieces, count)
