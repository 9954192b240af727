"""The estimator that chooses the clusters' shape, and delegates to the estimator for it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from softmeans.estimators import inputs, validation
from softmeans.estimators.elliptical import EllipticalCMeans
from softmeans.estimators.findings import CollapseWarning
from softmeans.estimators.free import FreeShapes
from softmeans.estimators.fuzzy import FuzzyCMeans
from softmeans.estimators.interface import Assignment, Clusterer, Partition
from softmeans.estimators.progress import progress_bar
from softmeans.estimators.starts import wanted_counts
from softmeans.graph.choice import SHAPES, Choice, after_losing_ellipses, choose_shape
from softmeans.solve.iterate import Loop
from softmeans.solve.monitor import Monitor, State

_ELLIPSE_TOL = 500  # their `tol` is a share of each cluster's own spread, not of the data's
_ESTIMATORS: dict[str, Any] = {"round": FuzzyCMeans, "elliptical": EllipticalCMeans, "free": FreeShapes}


def _has_lost_ellipses(choice: Choice, estimator: Any) -> bool:
    return choice.chosen.shape == "elliptical" and any(each.category is CollapseWarning for each in estimator.findings_)


class SoftMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """Soft clusters of any shape. It chooses the shape, the count and the softness.

    The parameters and attributes not listed here are those of `FuzzyCMeans`. The attributes of `estimator_`, such as
    `m_` or `covariances_`, are also this estimator's.

    Parameters
    ----------
    n_clusters : int, range or "auto"
        The cluster count, or the counts to choose it from. "auto" gives data without clusters one cluster.
    shape : "auto", "round", "elliptical" or "free"
        Fuzzy c-means, a Gaussian mixture, or whatever shapes the graph of near neighbours shows. "auto" compares them
        on a sample, and keeps the simpler one when in doubt. Only "round" runs on a GPU.
    metric : "euclidean" or "cosine"
        "cosine" compares directions. The shape is then round or free.

    Attributes
    ----------
    shape_ : str
    shape_reason_ : str
        Why that shape, as a clause.
    shape_scores_ : pandas.DataFrame
        For each shape compared: its count; its `leak`, which is low if few links between neighbours cross its
        boundaries; and its `fit`, the log-likelihood of the mean row less BIC's penalty.
    estimator_ : the fitted estimator for the shape
    cluster_centers_ : array of shape (n_clusters, n_features)
        For a free shape, a typical row of each cluster.
    reference_ : dict
        Only for a free shape: up to 10,000 `"rows"` of the input and their `"memberships"`, from which it predicts.
    """

    estimator_: Any

    def __init__(
        self,
        n_clusters: int | range | str = "auto",
        *,
        shape: str = "auto",
        metric: str = "euclidean",
        outliers: str = "auto",
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        callback: Callable[[State], object] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.shape = shape
        self.metric = metric
        self.outliers = outliers
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callback = callback

    def _estimator_for(self, shape: str) -> Any:
        estimator, mine = _ESTIMATORS[shape](), self.get_params(deep=False)
        return estimator.set_params(**{name: mine[name] for name in estimator.get_params(deep=False) if name in mine})

    def _fit(self, X: Any, sample_weight: Any) -> None:
        validation.check_choice("shape", self.shape, ("auto", *SHAPES))
        self._estimator_for("round")._check_parameters()
        if self.shape == "elliptical" and self.metric == "cosine":
            raise ValueError("Ellipses cannot be fitted with metric='cosine'. Use another shape, or drop metric.")
        if self.shape != "round":
            inputs.check_off_gpu(X, f"SoftMeans(shape={self.shape!r}), unlike shape='round',")
        seed, rows = validation.as_seed(self.random_state), inputs.rows_to_fit(self, X, sample_weight)
        counts = wanted_counts(self.n_clusters, "search", rows, seed)
        with progress_bar(self.verbose) as show:
            loop = Loop(self.max_iter, self.tol, True, Monitor([show, self.callback]))
            choice = choose_shape(rows, self.shape, counts, seed, loop, self.outliers == "auto")
            estimator = self._fitted(choice)
            while self.shape == "auto" and _has_lost_ellipses(choice, estimator):
                fewer = after_losing_ellipses(choice, estimator.predict)
                if fewer.chosen.shape == "elliptical" and fewer.problem.n_clusters == choice.problem.n_clusters:
                    break
                choice, estimator = fewer, self._fitted(fewer)
            self._adopt(choice.chosen.shape, estimator)
        self._describe_choice(choice)

    def _fitted(self, choice: Choice) -> Any:
        problem, chosen = choice.problem, choice.chosen
        estimator = self._estimator_for(chosen.shape)
        if chosen.shape == "free":
            return estimator.fit_partition(problem, choice.sample, chosen.labels)
        if chosen.shape == "elliptical":
            problem = problem.changed(loop=replace(problem.loop, tol=_ELLIPSE_TOL * self.tol))
        if chosen.fit:
            estimator.set_params(covariance=chosen.fit.covariance)
            problem = problem.changed(init=chosen.fit.ellipses)
        return estimator.fit_problem(problem)

    def _describe_choice(self, choice: Choice) -> None:
        import pandas as pd

        self.shape_reason_ = choice.reason
        scores = [(candidate.n_clusters, candidate.leak, candidate.score) for candidate in choice.compared]
        shapes = pd.Index([candidate.shape for candidate in choice.compared], name="shape")
        self.shape_scores_ = pd.DataFrame(scores, shapes, ["n_clusters", "leak", "fit"])

    def _adopt(self, shape: str, estimator: Any) -> None:
        """Take on the fitted attributes of the estimator for the shape."""
        self.shape_, self.estimator_ = shape, estimator
        self.__dict__.update({name: value for name, value in vars(estimator).items() if name.endswith("_")})
        if shape == "elliptical":
            self.covariances_, self.weights_ = estimator.covariances_, estimator.weights_

    def _permute(self, order: np.ndarray) -> None:
        labels = self.labels_
        self.estimator_.renumber(order)
        self._adopt(self.shape_, self.estimator_)
        self.labels_ = labels

    def replica(self) -> Clusterer:
        return super().replica() if self.shape_ == "free" else self.estimator_.replica()

    def fitted_state(self) -> dict[str, Any]:
        return {"shape_": self.shape_} | self.estimator_.fitted_state()

    def restore(self, state: dict[str, Any]) -> Self:
        self._adopt(state["shape_"], self._estimator_for(state["shape_"]).restore(state))
        return self

    @property
    def _delegate(self) -> Any:
        """The fitted estimator, which checks the columns against ours and uses our threads."""
        self._require_fit()
        self.estimator_.n_jobs = self.n_jobs
        if hasattr(self, "feature_names_in_"):
            self.estimator_.feature_names_in_ = self.feature_names_in_
        return self.estimator_

    def predict(self, X: Any) -> Any:
        """Each row's cluster of highest membership, counted from 0; -1 for a row without values."""
        return self._delegate.predict(X)

    def predict_proba(self, X: Any) -> Any:
        """The memberships, rows × clusters. Each row sums to 1, or is NaN if it has no values."""
        return self._delegate.predict_proba(X)

    def transform(self, X: Any) -> Any:
        """The distances to the centres, rows × clusters, not squared. For ellipses they are Mahalanobis distances."""
        inputs.check_output(self, X)
        return self._delegate.transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres, whatever the shape, so that fits compare."""
        self._require_fit()
        return -float(inputs.rows_to_measure(self, X, sample_weight).partition(self.cluster_centers_).cost.sum())

    def assign(self, X: Any) -> Assignment:
        return self._delegate.assign(X)

    def flag_outliers(self, X: Any) -> np.ndarray:
        return self._delegate.flag_outliers(X)

    def scanned_partitions(self, X: np.ndarray) -> Iterator[Partition]:
        return self._delegate.scanned_partitions(X)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
