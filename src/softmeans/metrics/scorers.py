"""Lets a validity index be called as scikit-learn calls a scorer."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from scipy import sparse
from sklearn.base import BaseEstimator

from softmeans.engine.units import unit_length
from softmeans.estimators.inputs import as_numbers

Index = Callable[..., float]


def last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The estimator that ends a fitted pipeline, and X as it sees it."""
    while hasattr(estimator, "named_steps"):  # importing `Pipeline` would slow every run of the shell
        estimator, X = estimator[-1], estimator[:-1].transform(X) if len(estimator) > 1 else X
    return estimator, X


def also_a_scorer(*, higher_is_better: bool) -> Callable[[Index], Index]:
    """With an estimator as its first argument, the index scores that estimator, and higher is always better."""

    def decorate(index: Index) -> Index:
        def score(estimator: Any, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
            estimator, X = last_step(estimator, X)
            if not hasattr(estimator, "predict_proba"):
                raise TypeError(
                    f"{index.__name__} scores memberships, and {type(estimator).__name__} has no predict_proba. "
                    "For a crisp clustering, use sklearn.metrics.silhouette_score."
                )
            memberships, m = estimator.predict_proba(X), getattr(estimator, "m_", None) or 2.0
            if getattr(estimator, "metric_", None) == "cosine":
                from sklearn.preprocessing import normalize

                X = normalize(X) if sparse.issparse(X) else unit_length(as_numbers(X))
            value = index(X, memberships, estimator.cluster_centers_, m=m, sample_weight=sample_weight)
            return value if higher_is_better else -value

        @wraps(index)
        def either(*arguments: Any, **options: Any) -> float:
            is_scoring = bool(arguments) and isinstance(arguments[0], BaseEstimator)
            return score(*arguments, **options) if is_scoring else index(*arguments, **options)

        return either

    return decorate
