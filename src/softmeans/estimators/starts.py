"""What `n_clusters` and `init` mean together."""

from typing import Any, cast

import numpy as np
from scipy import sparse
from sklearn.base import clone

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import Rows
from softmeans.estimators.spaces import InputSpace
from softmeans.estimators.validation import check_choice, check_whole
from softmeans.solve.count import Counts
from softmeans.solve.problem import Problem
from softmeans.solve.seeding import add_centers, too_few_rows

_NAMED_STARTS = ("search", "k-means++", "random", "peaks")


def gives_centers(init: Any) -> bool:
    return not isinstance(init, str) and not hasattr(init, "fit")


def check_start(n_clusters: Any, init: Any) -> None:
    if isinstance(n_clusters, range):
        if not n_clusters or min(n_clusters[0], n_clusters[-1]) < 1:
            raise ValueError(f"n_clusters={n_clusters!r} must hold counts of at least 1, as range(2, 21) does.")
    elif not (isinstance(n_clusters, str) and n_clusters in ("auto", "catalogue")):
        check_whole("n_clusters", n_clusters, 1, "'auto', 'catalogue' or a range chooses the count.")
    if isinstance(init, str) or init is None or callable(init):
        check_choice("init", init, _NAMED_STARTS, ", a DensityPeaks or an array of centres")


def _given_centers(init: Any, n_features: int) -> np.ndarray:
    try:
        centers = np.array(init, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"init must be a name, a DensityPeaks or an array of numbers ({error}).") from error
    if centers.ndim != 2 or not len(centers) or centers.shape[1] != n_features:
        raise ValueError(f"init has shape {centers.shape}. It needs a row for each cluster, of {n_features} features.")
    if not np.isfinite(centers).all():
        raise ValueError("init contains NaN or infinity. Give a finite value for every feature of every centre.")
    return centers


def wanted_counts(n_clusters: Any, init: Any, rows: Rows, seed: int) -> int | Counts:
    """The count, or how to choose it."""
    counts: Any = n_clusters if isinstance(n_clusters, str | range) else int(n_clusters)
    if gives_centers(init):
        count = len(_given_centers(init, rows.n_features))
        if not isinstance(counts, str) and count not in (counts if isinstance(counts, range) else [counts]):
            raise ValueError(
                f"init has {count} centres, but n_clusters={n_clusters!r}. Make them agree, or drop n_clusters."
            )
        counts = count
    if isinstance(counts, int) and counts > rows.n_rows:
        few = rows.sample(rows.n_rows, seed)
        raise too_few_rows(rows, len(add_centers(few, None, rows.n_rows, np.random.default_rng(seed))), counts)
    return counts


def resolve_start(init: Any, outliers: str, problem: Problem, rows: Rows, space: InputSpace) -> tuple[Any, Any]:
    """The name of a start that the solvers draw themselves, or else its centres in `space`; and any fitted peaks.

    `rows` are the problem's, in the input's space.
    """
    if gives_centers(init):
        return space.into(_given_centers(init, rows.n_features)), None
    if isinstance(init, str) and init != "peaks":
        return init, None
    if not isinstance(rows, ArrayRows) or sparse.issparse(rows.X):
        raise ValueError("Density peaks need the rows in memory: not sparse, in Dask or on a GPU. Use init='search'.")
    from softmeans.estimators.density_peaks import DensityPeaks

    default = DensityPeaks(outliers=outliers, random_state=problem.seed, n_jobs=rows.n_threads)
    peaks = default if isinstance(init, str) else clone(init)
    weights = cast(ArrayRows, problem.rows).given_weights
    peaks.set_params(n_clusters=problem.n_clusters).fit(space.for_peaks(rows.X), sample_weight=weights)
    return space.into(rows.X[peaks.peak_indices_].astype(np.float64)), peaks


def renumber_peaks(peaks: Any, order: np.ndarray) -> None:
    peaks.peak_indices_, peaks.cluster_centers_ = peaks.peak_indices_[order], peaks.cluster_centers_[order]
    peaks.labels_ = np.argsort(order)[peaks.labels_]
