"""Clustering by density peaks."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin

from softmeans.engine.array_rows import array_stats
from softmeans.engine.threads import thread_count
from softmeans.engine.units import result_dtype
from softmeans.estimators import inputs, validation
from softmeans.peaks.clustering import find_peaks
from softmeans.peaks.density import SETTINGS, Density

_KAPPA = 1.5


class DensityPeaks(ClusterMixin, BaseEstimator):
    """Density peak clustering (Rodriguez and Laio 2014), in linear memory.

    A row's separation is its distance to the nearest denser row. The rows of largest density × separation are
    the peaks, and every other row joins the cluster of its nearest denser row. Pass an instance as `init` to
    start a c-means estimator from the peaks.

    Parameters
    ----------
    n_clusters : int, default=2
        The number of peaks.
    density : {"adaptive", "adaptive-radius", "knn", "cutoff", "gaussian"}, default="adaptive"
        The first two are the mean of `exp(-distance)` over adaptive neighbours (Zhang et al.), and "knn" is its
        sum over the nearest (Xie et al. 2016). "cutoff" counts the rows within `cutoff`, and "gaussian" sums
        `exp(-(distance / cutoff)²)`: those two take quadratic time, and at most 200,000 distinct rows.
    cutoff : float, optional
        For "cutoff" and "gaussian", in the units of X. By default the 2% quantile of all distances.
    n_neighbors : int, optional
        For "knn", the number of neighbours: by default 2% of the rows, at most 256. For "adaptive", the least
        number: by default ⌈ln n⌉.
    kappa : float, default=1.5
        For the adaptive densities, scales the gap (or radius) at which a neighbourhood ends.
    outliers : {"auto", "keep"}, default="auto"
        With "auto", scattered far rows are no peaks, and a small or sparse group yields to a real cluster, but not
        to a slice of one. "keep" ranks all rows alike, as the papers do.
    random_state : int, generator or None, default=0
        Picks the rows from which the default cutoff and the gap are estimated, past 5,000 distinct rows.
    n_jobs : int, optional
        The number of threads; by default all usable cores. The result does not depend on it.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The peaks, sorted by their first feature, then the next.
    peak_indices_ : ndarray of shape (n_clusters,)
        Their rows in X.
    labels_, density_, separation_ : ndarray of shape (n_samples,)
        Each row's cluster, its density, and its separation in the units of X.
    outliers_ : ndarray of shape (n_samples,)
        True for the rows that were passed over as peaks.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        density: str = "adaptive",
        cutoff: float | None = None,
        n_neighbors: int | None = None,
        kappa: float = _KAPPA,
        outliers: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.density = density
        self.cutoff = cutoff
        self.n_neighbors = n_neighbors
        self.kappa = kappa
        self.outliers = outliers
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the peaks of complete rows held in memory. A weight is a repeat count, and `y` is ignored."""
        validation.check_whole("n_clusters", self.n_clusters, 1, "Density peaks do not choose the count.")
        validation.check_choice("outliers", self.outliers, ("auto", "keep"))
        density, n_threads = self._density(), thread_count(self.n_jobs)
        offset = np.random.default_rng(validation.as_seed(self.random_state)).random()
        X = inputs.check_complete(self, X, reset=True)
        weights = inputs.check_weights(sample_weight, len(X))
        array_stats(X, weights, n_threads).check()
        peaks = find_peaks(X, weights, int(self.n_clusters), density, self.outliers == "auto", offset, n_threads)
        self.peak_indices_, self.labels_, self.density_, self.separation_, self.outliers_ = peaks
        self.cluster_centers_ = np.array(X[peaks.indices], result_dtype(X.dtype))
        return self

    def _density(self) -> Density:
        validation.check_choice("density", self.density, SETTINGS)
        validation.check_number("kappa", self.kappa, 0, "The paper suggests 1.5 to 3.")
        if self.cutoff is not None:
            validation.check_number("cutoff", self.cutoff, 0, "It is a distance in the units of X.")
        if self.n_neighbors is not None:
            validation.check_whole("n_neighbors", self.n_neighbors, 1)
        for name, default in (("cutoff", None), ("n_neighbors", None), ("kappa", _KAPPA)):
            if getattr(self, name) != default and name not in SETTINGS[self.density]:
                users = " or ".join(repr(density) for density in SETTINGS if name in SETTINGS[density])
                raise ValueError(f"density={self.density!r} does not use {name}. Leave it out, or use density={users}.")
        return Density(self.density, self.cutoff, self.n_neighbors, self.kappa)
