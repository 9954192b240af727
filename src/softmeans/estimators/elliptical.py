"""Fuzzy clusters with covariances."""

from collections.abc import Callable
from typing import Any

import numpy as np

from softmeans.engine.rows import Rows
from softmeans.estimators import inputs
from softmeans.estimators.base import CMeans
from softmeans.estimators.findings import Advice, Setting
from softmeans.estimators.validation import check_choice, check_number, is_auto, unless_auto
from softmeans.graph.choice import with_count_of_ellipses
from softmeans.solve.count import Counts
from softmeans.solve.elliptical import COVARIANCES, RULES, Ellipses, Model, Rule, bic, log_likelihood, tie_chances
from softmeans.solve.elliptical_search import softening_temperature, solve_ellipses
from softmeans.solve.iterate import Loop
from softmeans.solve.monitor import State
from softmeans.solve.problem import Outcome, Problem


class EllipticalCMeans(CMeans):
    """Clusters that may be stretched, tilted and of different sizes.

    The parameters and attributes not listed here are those of `FuzzyCMeans`. It counts clusters as `SoftMeans` does.
    `transform` gives Mahalanobis distances, and `score` the log-likelihood. It does not run on a GPU.

    Parameters
    ----------
    rule : "mixture", "gustafson-kessel" or "gath-geva"
        A Gaussian mixture; fuzzy c-means with ellipses of equal volume (Gustafson and Kessel 1979); or fuzzy
        maximum likelihood (Gath and Geva 1989).
    covariance : "auto", "full", "tied", "diagonal" or "spherical"
        "tied" is one full covariance for all clusters. "auto" takes the kind whose mixture has the least BIC.
    m : float above 1, or "auto"
        The fuzzifier of the two fuzzy rules. "auto" is 2, or lower if Gustafson and Kessel's centres collapse.
    temperature : positive float or "auto"
        Divides the log odds in `predict_proba`, and changes no label. 1 gives a mixture's posterior probabilities,
        which are nearly all 0 or 1. "auto" softens them. Gustafson and Kessel's rule does not use it.
    shrinkage : float or "auto"
        Each covariance is shrunk toward the pooled one, as if by this many more rows. "auto" is the number of
        features, which keeps flat and tiny clusters in shape. Columns with many tied values also get a little more
        variance. 0 turns both off, and gives the textbook's covariances.
    tol : float
        Stop when no centre or covariance changes by more than this share of its cluster's own spread.

    Attributes
    ----------
    covariances_ : array of shape (n_clusters, n_features, n_features)
    weights_ : array of shape (n_clusters,)
        Each cluster's share of the rows.
    bic_ : float
        Of the Gaussian mixture with these ellipses. Lower is better.
    objective_ : float
        For a mixture, −2 times the log-likelihood, without its constant.
    covariance_, m_, temperature_ : the values used; `m_` is None for a mixture
    """

    _prediction_attributes = (*CMeans._prediction_attributes, "ellipses_", "rule_", "m_", "temperature_", "covariance_")

    def __init__(
        self,
        n_clusters: int | range | str = "auto",
        *,
        rule: str = "mixture",
        covariance: str = "auto",
        m: float | str = "auto",
        temperature: float | str = "auto",
        shrinkage: float | str = "auto",
        init: Any = "search",
        outliers: str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        accelerate: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
        verbose: bool = False,
        callback: Callable[[State], object] | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.rule = rule
        self.covariance = covariance
        self.m = m
        self.temperature = temperature
        self.shrinkage = shrinkage
        self.init = init
        self.outliers = outliers
        self.max_iter = max_iter
        self.tol = tol
        self.accelerate = accelerate
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.callback = callback

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("rule", self.rule, RULES)
        check_choice("covariance", self.covariance, ("auto", *COVARIANCES))
        if not is_auto(self.m):
            if self.rule == "mixture":
                raise ValueError("rule='mixture' has no m. Drop m, or use rule='gustafson-kessel' or 'gath-geva'.")
            check_number("m", self.m, 1, "For nearly hard clusters, try m=1.05; m='auto' chooses.")
        if not is_auto(self.temperature):
            check_number("temperature", self.temperature, 0, "1 leaves the memberships as they are.")
            if self.rule == "gustafson-kessel" and self.temperature != 1:
                raise ValueError("rule='gustafson-kessel' has no temperature. Drop it; a larger m is softer.")
        if not is_auto(self.shrinkage):
            check_number("shrinkage", self.shrinkage, 0, "It is a number of rows.", inclusive=True)

    def _rows_to_fit(self, X: Any, sample_weight: Any) -> Rows:
        inputs.check_off_gpu(X, type(self).__name__)
        return super()._rows_to_fit(X, sample_weight)

    def _rows_to_measure(self, X: Any, sample_weight: Any = None) -> Rows:
        inputs.check_off_gpu(X, type(self).__name__)
        self._require_fit()
        return inputs.rows_to_measure(self, X, sample_weight, self._ellipses.centers)

    def _pose(self, rows: Rows, counts: int | Counts, seed: int, loop: Loop) -> Problem:
        return with_count_of_ellipses(super()._pose(rows, counts, seed, loop), counts)

    def _solve(self, problem: Problem) -> Outcome:
        kinds = COVARIANCES if is_auto(self.covariance) else [self.covariance]
        ties = tie_chances(problem.sample) if self.shrinkage else 0.0
        models = [Model(kind, Rule(), unless_auto(self.shrinkage), ties) for kind in kinds]
        fit, outcome = solve_ellipses(problem, models, self.rule, unless_auto(self.m))
        rule = fit.model.rule
        self.ellipses_, self.covariance_ = fit.ellipses._asdict(), fit.covariance
        self.rule_, self.m_ = rule.name, None if rule.name == "mixture" else rule.m
        self.temperature_ = unless_auto(self.temperature) or softening_temperature(problem.sample, fit.ellipses, rule)
        return outcome

    def _describe_rows(self, rows: Rows) -> None:
        rows, ellipses, rule, metric = rows.in_float64(), self._ellipses, self._rule, self._centers
        sums = rule.sums(rows, metric)
        self.objective_ = rule.objective(sums, ellipses)
        likelihood = log_likelihood(rows, ellipses, sums if rule.name == "mixture" else None)
        self.bic_ = bic(rows, likelihood, Model(self.covariance_).n_parameters(*ellipses.centers.shape))
        self.labels_ = rows.as_for_centers(ellipses.centers).labels(metric)
        rows.counter.passes += 1

    @property
    def _ellipses(self) -> Ellipses:
        return Ellipses(**{name: np.asarray(part, np.float64) for name, part in self.ellipses_.items()})

    @property
    def _rule(self) -> Rule:
        return Rule(self.rule_, self.m_ or 2.0)

    @property
    def _centers(self) -> Any:
        return self._rule.metric(self._ellipses)

    def _law(self) -> Any:
        return self._rule.law(self.temperature_)

    def _advice(self) -> Advice:
        limits = (Setting("max_iter", self.max_iter),)
        if self.m_ is None:
            return Advice(f"covariance={self.covariance_!r}", ("Try another ", Setting("covariance")), limits)
        return Advice(f"m={self.m_:g}", ("Lower ", Setting("m")), limits)

    def _permute(self, order: np.ndarray) -> None:
        super()._permute(order)
        self.ellipses_ = {name: part[order] for name, part in self.ellipses_.items()}

    @property
    def covariances_(self) -> np.ndarray:
        self._require_fit()
        covariances = self._ellipses.covariances
        return covariances if covariances.ndim == 3 else covariances[:, :, None] * np.eye(covariances.shape[1])

    @property
    def weights_(self) -> np.ndarray:
        self._require_fit()
        return self._ellipses.shares

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The rows' summed log-likelihood, under the Gaussian mixture that has these ellipses."""
        return log_likelihood(self._rows_to_measure(X, sample_weight), self._ellipses)
