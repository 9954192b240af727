"""All that the workflows may ask of an estimator."""

import warnings
from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.exceptions import NotFittedError

from softmeans.engine.rows import Fence, Rows
from softmeans.estimators.findings import Finding, Terms, of_count
from softmeans.estimators.inputs import is_dask
from softmeans.solve.count import CountScan
from softmeans.solve.problem import Problem


class Assignment(NamedTuple):
    """What a fit says of each row. A row without values has label -1, and NaN."""

    labels: np.ndarray  # from 0
    memberships: np.ndarray  # rows × clusters; with a noise cluster they sum to less than 1
    distances: np.ndarray  # to the row's own cluster, in the estimator's metric
    outliers: np.ndarray  # true for a gross row


class Partition(NamedTuple):
    """A fuzzy partition, in the order in which the validity indices take it."""

    X: np.ndarray
    memberships: np.ndarray
    centers: np.ndarray


class Clusterer(ClusterMixin, BaseEstimator, metaclass=ABCMeta):
    """A subclass lists its parameters, and supplies `_fit`, `assign` and `predict_proba`."""

    # All that prediction reads, and so all that a saved model needs.
    _prediction_attributes: ClassVar[tuple[str, ...]] = (
        "cluster_centers_",
        "n_clusters_",
        "n_features_in_",
        "metric_",
        "fence_",
    )

    cluster_centers_: np.ndarray
    n_clusters_: int
    labels_: Any
    findings_: list[Finding]
    outliers_: Any
    fence_: dict[str, Any] | None = None  # a row farther than "radius" from all "anchors" is gross
    scan_: CountScan | None = None
    peaks_: Any = None  # the fitted density peaks that started the fit, numbered as its clusters

    @abstractmethod
    def _fit(self, X: Any, sample_weight: Any) -> None:
        """Check the parameters and the data, set the fitted attributes, and add to `findings_`."""

    @abstractmethod
    def assign(self, X: Any) -> Assignment:
        """The labels, memberships, distances and outlier flags of rows in main memory."""

    def flag_outliers(self, X: Any) -> np.ndarray:
        """The outlier flags of `assign` alone, which a subclass may find more quickly."""
        return self.assign(X).outliers

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. NaN is a missing value, and a weight is a repeat count. `y` is ignored."""
        before = self.__dict__
        self.__dict__ = {name: value for name, value in before.items() if not name.endswith("_")} | {"findings_": []}
        try:
            self._fit(X, sample_weight)
        except BaseException:
            self.__dict__ = before  # a failed refit leaves the last fit whole
            raise
        for finding in self.findings_:
            if finding.category:
                warnings.warn(finding.worded(Terms(getattr(self, "feature_names_in_", None))), finding.category, 2)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def _describe_problem(self, problem: Problem, to_input_units: Callable[[Any], Any] = np.asarray) -> None:
        """Set the attributes that tell of the rows and the count. `labels_` must be set."""
        rows, fence, scan = problem.rows, problem.fence, problem.scan
        self.n_features_in_, self.fence_ = rows.n_features, fence._asdict() if fence else None
        self.metric_ = "cosine" if rows.units.cosine else "euclidean"
        # The comparison gives false for every row, in the input's kind of array and without a pass.
        self.outliers_ = rows.beyond(fence) if fence and problem.sets_aside else self.labels_ < -1
        self.n_passes_, self.findings_ = rows.counter.passes, getattr(self, "findings_", []) + of_count(scan)
        if scan:
            import pandas as pd

            centers = {count: at if at is None else to_input_units(at) for count, at in scan.centers.items()}
            self.scan_ = replace(scan, centers=centers)
            self.structure_ = scan.structure
            self.count_scores_ = pd.DataFrame(scan.scores, index=pd.Index(list(scan.centers), name="n_clusters"))

    def _beyond_fence(self, rows: Rows) -> np.ndarray:
        return np.asarray(rows.beyond(Fence(**self.fence_))) if self.fence_ else np.zeros(rows.n_rows, bool)

    def renumber(self, order: np.ndarray) -> None:
        """Renumber the clusters of a fit in main memory: new cluster i is old cluster `order[i]`."""
        self._permute(order)
        self.labels_ = np.append(np.argsort(order), -1).astype(np.int32)[self.labels_]

    def _permute(self, order: np.ndarray) -> None:
        """Put every attribute that has an axis of clusters, but `labels_`, in a new order."""
        self.cluster_centers_ = self.cluster_centers_[order]

    def fitted_state(self) -> dict[str, Any]:
        """All that prediction reads: numbers, strings, None, arrays, and dictionaries of those."""
        return {name: getattr(self, name) for name in self._prediction_attributes}

    def restore(self, state: dict[str, Any]) -> Self:
        """Become ready to predict, from a `fitted_state`."""
        self.__dict__.update({name: state[name] for name in self._prediction_attributes})
        return self

    def scanned_partitions(self, X: np.ndarray) -> Iterator[Partition]:
        """The rows X under each count above 1 that the fit compared; nothing if the count was given."""
        return iter(())

    def replica(self) -> "Clusterer":
        """An unfitted estimator that holds what this fit chose, such as the count and the softness."""
        chosen = {name: vars(self).get(f"{name}_") for name in self.get_params(deep=False)}
        return clone(self).set_params(**{name: value for name, value in chosen.items() if np.isscalar(value)})

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def __getstate__(self) -> dict[str, Any]:
        # Lazy results refer to the input, which must not travel with the model.
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")
