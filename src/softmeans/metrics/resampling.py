"""Cluster-wise stability: how well each cluster comes back when the rows are resampled (Hennig 2007)."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from softmeans.estimators import inputs, validation
from softmeans.estimators.starts import gives_centers
from softmeans.metrics.scorers import last_step
from softmeans.solve.seeding import sample_rows

_DRAWS = 2000  # in one resample, unless there are fewer rows or very many clusters
_DRAWS_PER_CLUSTER = 30
_PROBE_ROWS = 64
_TOL = 1e-4  # labels settle long before the centres' last digits


def stability(
    estimator: Any, X: Any, *, sample_weight: Any = None, n_resamples: int = 6, random_state: Any = 0
) -> np.ndarray:
    """How repeatable each cluster of a fitted estimator is on X, from 0 to 1.

    The estimator is fitted again, from a fresh start, on each of `n_resamples` bootstrap samples of X, with its count,
    softness and shape held. A cluster's score is the mean of its best Jaccard match among the new clusters. Hennig
    calls a cluster stable from 0.75, and highly stable from 0.85; under 0.6 it should not be trusted.

    A stable cluster need not be a real one: the halves of an oval cloud come back every time. A bootstrap sample has
    about 2,000 rows at most, so for a larger X the scores err on the low side. Outliers are left out, and a weight
    is a repeat count.
    """
    validation.check_whole("n_resamples", n_resamples, 1)
    rng = np.random.default_rng(validation.as_seed(random_state))
    estimator, X = last_step(estimator, X)
    if hasattr(estimator, "n_clusters"):
        check_is_fitted(estimator)
    if not (hasattr(estimator, "n_clusters") and hasattr(estimator, "cluster_centers_")):
        raise TypeError(
            "stability takes a fitted estimator that has n_clusters and cluster_centers_, such as SoftMeans or KMeans, "
            f"and then X. It got {type(estimator).__name__}."
        )
    X, weights = _in_memory(estimator, X, sample_weight, rng)
    n_clusters = len(estimator.cluster_centers_)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # a refit that goes badly shows in the scores
        labels = _labels(estimator, X)
        members = [np.flatnonzero((labels == cluster) & (weights > 0)) for cluster in range(n_clusters)]
        if not any(map(len, members)):
            raise ValueError("No row has values, a cluster and a positive weight, so there is nothing to resample.")
        if n_clusters == 1:
            return np.ones(1)
        bootstrap, total = _Bootstrap(members, weights), np.zeros(n_clusters)
        for _ in range(n_resamples):
            rows, repeats = bootstrap.draw(rng)
            refit = _replica(estimator, int(rng.integers(2**31)), len(bootstrap.members))
            found = refit.fit(X[rows], sample_weight=repeats).labels_
            total += _best_jaccard(labels[rows], found, repeats, n_clusters)
    return total / n_resamples


def _in_memory(estimator: Any, X: Any, sample_weight: Any, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """The checked rows and their weights; from Dask or a GPU, a weighted sample of them."""
    if not inputs.is_in_memory(X):
        rows = inputs.rows_to_fit(clone(estimator), X, sample_weight)
        sample = sample_rows(rows, len(estimator.cluster_centers_), rng)
        X, sample_weight = sample.X, sample.weights
    X = inputs.as_csr(X) if sparse.issparse(X) else inputs.check_data(estimator, X, reset=False)
    weights = inputs.check_weights(sample_weight, X.shape[0])
    return X, np.ones(X.shape[0]) if weights is None else weights


def _labels(estimator: Any, X: Any) -> np.ndarray:
    """Each row's cluster, or -1 for an outlier. The fit's own labels serve if X is what it was fitted to."""
    labels: Any = getattr(estimator, "labels_", None)
    outliers: Any = getattr(estimator, "outliers_", False)
    is_as_long = isinstance(labels, np.ndarray) and len(labels) == X.shape[0]
    if hasattr(estimator, "assign"):
        probe = np.linspace(0, X.shape[0] - 1, _PROBE_ROWS).astype(int)
        if not (is_as_long and np.array_equal(estimator.predict(X[probe]), labels[probe])):
            labels, _, _, outliers = estimator.assign(X)
    elif not is_as_long:
        raise ValueError(f"{type(estimator).__name__} cannot assign new rows. Pass the X that it was fitted to.")
    return np.where(outliers, -1, labels)


class _Bootstrap:
    """Resamples cluster by cluster, so that no sample misses a rare one.

    A cluster with more rows than its share of the draws is drawn with replacement. Any other keeps its rows, under
    random weights (Rubin 1981): leaving a third of them out would tear thin shapes apart.
    """

    def __init__(self, members: list[np.ndarray], weights: np.ndarray) -> None:
        self.members, self.weights = [rows for rows in members if len(rows)], weights
        self.cumulative = [weights[rows].cumsum() for rows in self.members]
        totals = np.array([cumulative[-1] for cumulative in self.cumulative])
        n_rows = sum(map(len, self.members))
        # Scaled so that a sample's weights add up to its number of draws, or to the number of rows that they stand for.
        self.scale = (_DRAWS if n_rows > _DRAWS else max(n_rows, totals.sum())) / totals.sum()
        self.sizes = np.maximum(np.ceil(totals * self.scale), _DRAWS_PER_CLUSTER)
        self.is_whole = [
            n_rows <= _DRAWS or len(rows) <= size for rows, size in zip(self.members, self.sizes, strict=True)
        ]

    def _of_cluster(self, i: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        rows, cumulative = self.members[i], self.cumulative[i]
        if self.is_whole[i]:
            repeats = np.maximum(self.weights[rows], 1)
            return rows, self.weights[rows] * rng.gamma(repeats) / repeats
        size = int(self.sizes[i])
        drawn, repeats = np.unique(cumulative.searchsorted((1 - rng.random(size)) * cumulative[-1]), return_counts=True)
        return rows[drawn], repeats * (cumulative[-1] / size)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Distinct rows, and weights that give each cluster its share of X."""
        parts = [self._of_cluster(i, rng) for i in range(len(self.members))]
        rows, weights = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(rows)  # the order must not give the clusters away
        return rows[order], weights[order] * self.scale


def _replica(estimator: Any, seed: int, n_clusters: int) -> Any:
    """An unfitted, silent copy that keeps what the estimator chose, and finds its own start.

    The count leaves out clusters without rows, for which a sample may have too few distinct rows.
    """
    replica = estimator.replica() if hasattr(estimator, "replica") else clone(estimator)
    given = replica.get_params(deep=False)
    changes = {"n_clusters": n_clusters, "random_state": seed, "outliers": "keep", "verbose": False, "callback": None}
    if gives_centers(given.get("init", "search")):
        changes["init"] = "search"
    changes["tol"] = max(given.get("tol", 0), _TOL)
    return replica.set_params(**{name: value for name, value in changes.items() if name in given})


def _best_jaccard(labels: np.ndarray, found: np.ndarray, weights: np.ndarray, n_clusters: int) -> np.ndarray:
    """For each cluster in `labels`, the most that it shares with one in `found`, as a share of their union."""
    shared = np.zeros((n_clusters, n_clusters + 1))  # the last column is for rows left without a cluster
    np.add.at(shared, (labels, found), weights)
    union = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
    return np.divide(shared, union, out=np.zeros_like(shared), where=union > 0)[:, :-1].max(axis=1)
