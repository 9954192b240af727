"""Fuzzy c-means on weighted means: NW-FCM and FWCM."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.units import result_dtype
from softmeans.engine.weighted_means import CenterAnchored, SampleAnchored, sample_anchored_memberships
from softmeans.estimators import inputs, validation
from softmeans.estimators.findings import Advice, Finding, Method, Setting
from softmeans.estimators.fuzzy import PowerLawCMeans
from softmeans.estimators.validation import unless_auto
from softmeans.solve.monitor import State
from softmeans.solve.problem import Outcome, Problem
from softmeans.solve.weighted_mean import fit_weighted_means

FWCM_ROW_LIMIT = 50_000


class CompleteRowsCMeans(PowerLawCMeans):
    """The estimators that carry memberships from step to step, and so need complete rows in memory."""

    membership_power: float | None

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.membership_power is not None:
            validation.check_number("membership_power", self.membership_power, 0, "None uses m.")

    def _complete_rows(self, X: Any, sample_weight: Any, reset: bool) -> tuple[np.ndarray, np.ndarray | None]:
        X = inputs.check_complete(self, X, reset)
        return X, inputs.check_weights(sample_weight, len(X))

    def _rows_to_fit(self, X: Any, sample_weight: Any) -> ArrayRows:
        # Leaving a row out of its own mean cancels digits, so the iteration is in float64.
        return ArrayRows.for_fit(*self._complete_rows(X, sample_weight, reset=True), self.n_jobs).in_float64()

    def _rows_to_measure(self, X: Any, sample_weight: Any = None) -> ArrayRows:
        self._require_fit()
        X, weights = self._complete_rows(X, sample_weight, reset=False)
        return ArrayRows.for_centers(self._space.into(X), self._centers, weights, self.n_jobs)

    def _solve(self, problem: Problem) -> Outcome:
        self.m_, outcome = fit_weighted_means(problem, CenterAnchored, unless_auto(self.m), self.membership_power)
        return outcome

    def _advice(self) -> Advice:
        advice = super()._advice()
        if self.membership_power is None:
            return advice
        return advice._replace(remedy=(*advice.remedy, ", drop ", Setting("membership_power")))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = False
        return tags


class WeightedMeanCMeans(CompleteRowsCMeans):
    """Fuzzy c-means in which a weighted mean of the other rows stands in for each centre.

    The parameters and attributes not listed here are those of `FuzzyCMeans`. NaN is refused.

    Parameters
    ----------
    anchor : "center" or "sample"
        A row weighs by its closeness to the cluster's centre (NW-FCM; Hung et al. 2011), or to the row being
        assigned (FWCM; Li et al. 2008). FWCM takes quadratic time and at most 50,000 rows, and keeps them.
    membership_power : float or None
        The power of the memberships in those means. None is m; the papers' 1 collapses on some data.
    tol : float
        Stop when no membership changes by more than this.

    Attributes
    ----------
    training_rows_, training_pull_ : arrays, or None for NW-FCM
        FWCM's rows, and their weights in each cluster's means.
    """

    _prediction_attributes = (*PowerLawCMeans._prediction_attributes, "training_rows_", "training_pull_")

    def __init__(
        self,
        n_clusters: int | range | str = "auto",
        *,
        m: float | str = "auto",
        anchor: str = "center",
        membership_power: float | None = None,
        init: Any = "search",
        outliers: str = "auto",
        max_iter: int = 300,
        tol: float = 1e-5,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        callback: Callable[[State], object] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.m = m
        self.anchor = anchor
        self.membership_power = membership_power
        self.init = init
        self.outliers = outliers
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callback = callback

    def _check_parameters(self) -> None:
        super()._check_parameters()
        validation.check_choice("anchor", self.anchor, ("center", "sample"))

    def _rows_to_fit(self, X: Any, sample_weight: Any) -> ArrayRows:
        rows = super()._rows_to_fit(X, sample_weight)
        if self.anchor == "sample" and rows.n_rows > FWCM_ROW_LIMIT:
            raise ValueError(
                f"FWCM compares every pair of rows, so it takes at most {FWCM_ROW_LIMIT:,}, and X has "
                f"{rows.n_rows:,}. Use NW-FCM (anchor='center', or --method nw-fcm), whose time is linear."
            )
        return rows

    def _solve(self, problem: Problem) -> Outcome:
        self.training_rows_: Any = None
        self.training_pull_: Any = None
        if self.anchor == "center":
            return super()._solve(problem)
        self.m_, outcome = fit_weighted_means(problem, SampleAnchored, unless_auto(self.m), self.membership_power)
        steps = SampleAnchored(cast(ArrayRows, problem.rows), self.m_, self.membership_power or self.m_)
        self.training_rows_, self.training_pull_ = steps.rows.X, steps.pull(outcome.run.state)
        if steps.has_cluster_of_identical_rows(problem.start):
            fault = (
                "A cluster is made of identical rows. FWCM leaves a row and its copies out of their own mean, so it "
                "cannot hold such a cluster. Use "
            )
            self.findings_.append(Finding((fault, Method("nw-fcm"), ".")))
        return outcome

    def _permute(self, order: np.ndarray) -> None:
        super()._permute(order)
        if self.training_pull_ is not None:
            self.training_pull_ = self.training_pull_[:, order]

    def _fwcm(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        training = ArrayRows.for_centers(self.training_rows_, X.astype(np.float64), n_jobs=self.n_jobs)
        memberships, shares = sample_anchored_memberships(
            training, self.training_pull_, self.cluster_centers_, self.m_, X
        )
        return memberships.astype(result_dtype(X.dtype), copy=False), shares

    def _describe_rows(self, rows: Any) -> None:
        if self.training_rows_ is None:
            return super()._describe_rows(rows)
        memberships, shares = self._fwcm(rows.X)
        self.objective_ = float((shares * rows.weights).sum())
        self.labels_ = memberships.argmax(axis=1).astype(np.int32)

    def _memberships(self, rows: Any) -> np.ndarray:
        return super()._memberships(rows) if self.training_rows_ is None else self._fwcm(rows.X)[0]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's cluster of highest membership, which under FWCM is not always the nearest centre."""
        self._require_fit()
        if self.training_rows_ is None:
            return super().predict(X)
        return self.predict_proba(X).argmax(axis=1).astype(np.int32)
