"""What the c-means estimators share: the course of a fit, and prediction."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from softmeans.engine.laws import Law, Power
from softmeans.engine.rows import Rows
from softmeans.engine.units import result_dtype
from softmeans.estimators import findings, inputs, validation
from softmeans.estimators.findings import Advice
from softmeans.estimators.interface import Assignment, Clusterer, Partition
from softmeans.estimators.progress import progress_bar
from softmeans.estimators.spaces import InputSpace
from softmeans.estimators.starts import check_start, gives_centers, renumber_peaks, resolve_start, wanted_counts
from softmeans.solve.count import Counts
from softmeans.solve.iterate import Loop
from softmeans.solve.monitor import Monitor
from softmeans.solve.order import matching, sorted_order
from softmeans.solve.posing import pose
from softmeans.solve.problem import Outcome, Problem


class CMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """A subclass lists its parameters, and supplies the solver, the fitted law and its advice."""

    n_clusters: Any
    init: Any
    max_iter: int
    tol: float
    random_state: Any
    n_jobs: int | None
    verbose: bool
    callback: Any
    outliers: str

    @abstractmethod
    def _solve(self, problem: Problem) -> Outcome:
        """Find the centres, and set the attributes that `_law` reads."""

    @abstractmethod
    def _law(self) -> Law: ...

    @abstractmethod
    def _advice(self) -> Advice: ...

    def _check_parameters(self) -> None:
        check_start(self.n_clusters, self.init)
        validation.check_choice("outliers", self.outliers, ("auto", "keep"))
        validation.check_whole("max_iter", self.max_iter, 1)
        validation.check_number("tol", self.tol, 0, inclusive=True)
        validation.check_flag("accelerate", getattr(self, "accelerate", False))
        if self.callback is not None and not callable(self.callback):
            raise ValueError(f"callback must be a function of one state, or None, got {self.callback!r}.")

    @property
    def _space(self) -> InputSpace:
        return InputSpace()

    def _rows_to_fit(self, X: Any, sample_weight: Any) -> Rows:
        """The checked rows, in the input's space."""
        return inputs.rows_to_fit(self, X, sample_weight)

    def _rows_to_measure(self, X: Any, sample_weight: Any = None) -> Rows:
        self._require_fit()
        return inputs.rows_to_measure(self, X, sample_weight)

    def _fit(self, X: Any, sample_weight: Any) -> None:
        self._check_parameters()
        seed, given = validation.as_seed(self.random_state), self._rows_to_fit(X, sample_weight)
        space, counts = self._space, wanted_counts(self.n_clusters, self.init, given, seed)
        with progress_bar(self.verbose) as show:
            monitor = Monitor([show, self.callback], space.back)
            loop = Loop(self.max_iter, self.tol, getattr(self, "accelerate", False), monitor)
            problem = self._pose(space.rows(given), counts, seed, loop)
            start, self.peaks_ = resolve_start(self.init, self.outliers, problem, given, space)
            self.fit_problem(problem.changed(init=start))

    def _pose(self, rows: Rows, counts: int | Counts, seed: int, loop: Loop) -> Problem:
        return pose(rows, counts, seed, loop, self._sets_aside())

    def _sets_aside(self) -> bool:
        """A fit from given centres is the textbook's, of all rows."""
        return self.outliers == "auto" and not gives_centers(self.init)

    def fit_problem(self, problem: Problem) -> Self:
        """Fit rows that are already checked and posed. It is for estimators that delegate to this one."""
        rows, space, outcome = problem.rows, self._space, self._solve(problem)
        if not outcome.partition.weight.all():
            problem.require_distinct_rows()
        self.n_iter_, self.converged_, self.n_clusters_ = outcome.run.n_iter, outcome.run.converged, problem.n_clusters
        self.cluster_centers_ = space.back(outcome.run.centers).astype(result_dtype(rows.dtype))
        if self.peaks_ is not None:
            renumber_peaks(self.peaks_, matching(outcome.run.centers, problem.start))
        if not gives_centers(self.init):
            self._permute(sorted_order(rows, outcome.run.centers, outcome.partition))
        self.objective_: Any = outcome.run.objective
        self._describe_rows(rows)
        self._describe_problem(problem, space.back)
        self.findings_ += findings.of_outcome(outcome, problem.loop, self._advice())
        return self

    @property
    def _centers(self) -> np.ndarray:
        """In the space that is clustered."""
        return self._space.into(self.cluster_centers_)

    def _describe_rows(self, rows: Rows) -> None:
        """Set `objective_` and `labels_` for the final centres."""
        centers = self._centers
        if self.objective_ is None:
            _, self.objective_ = rows.sweep(centers, self._law())
        self.labels_ = rows.as_for_centers(centers).labels(centers)
        rows.counter.passes += 1

    def _permute(self, order: np.ndarray) -> None:
        super()._permute(order)
        if self.peaks_ is not None:
            renumber_peaks(self.peaks_, order)

    def predict(self, X: Any) -> Any:
        """Each row's cluster of highest membership, counted from 0; -1 for a row without values."""
        return self._rows_to_measure(X).labels(self._centers)

    def predict_proba(self, X: Any) -> Any:
        """The memberships, rows × clusters. Without a noise cluster a row sums to 1; without values it is NaN."""
        return self._memberships(self._rows_to_measure(X))

    def _memberships(self, rows: Rows) -> Any:
        return rows.memberships(self._centers, self._law())

    def transform(self, X: Any) -> Any:
        """The distances to the centres, rows × clusters, not squared."""
        inputs.check_output(self, X)
        return self._rows_to_measure(X).distances(self._centers)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances to the nearest centres. The fuzzy objective would reward a large m."""
        return -float(self._rows_to_measure(X, sample_weight).partition(self._centers).cost.sum())

    def assign(self, X: Any) -> Assignment:
        rows = self._rows_to_measure(X)
        memberships, distances = np.asarray(self._memberships(rows)), np.asarray(rows.distances(self._centers))
        labels = memberships.argmax(axis=1).astype(np.int32)
        own = distances[np.arange(len(labels)), labels]
        labels[np.isnan(own)] = -1
        return Assignment(labels, memberships, own, self._beyond_fence(rows))

    def flag_outliers(self, X: Any) -> np.ndarray:
        return self._beyond_fence(self._rows_to_measure(X))

    def scanned_partitions(self, X: np.ndarray) -> Iterator[Partition]:
        # Memberships at the scan's own centres score the very partitions that were compared, and cannot collapse.
        X, law = self._space.into(X), Power(getattr(self, "m_", None) or 2.0)
        for count, scanned in self.scan_.centers.items() if self.scan_ else ():
            if count > 1 and scanned is not None:
                centers = self._space.into(scanned)
                rows = inputs.rows_to_measure(self, X, centers=centers)
                yield Partition(X, rows.memberships(centers, law), centers)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan, tags.input_tags.sparse = True, hasattr(self, "metric")
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
