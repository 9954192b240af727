"""Round, elliptical and free clusters, compared at one count. In doubt, the simpler shape stays."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from softmeans.graph.leak import leak_of
from softmeans.graph.sample import GraphSample, Nearest
from softmeans.solve.elliptical import Ellipses, EllipticalFit, Model, fit_ellipses, log_likelihood, tie_chances
from softmeans.solve.elliptical_search import rescaled_starts
from softmeans.solve.problem import Problem

FEWEST_NODES = 10  # for each cluster, to compare shapes
_LEAST_SHARE = 0.1  # of an even cluster's weight, for a free one
# A shape must leak this much less than a simpler one; less still where no density can tell that that one misfits.
_LESS, _FAR_LESS = 0.6, 0.4
_FIT_WEIGHT = 20  # a gain of 1/20 in log-likelihood for each feature makes up for e times the leak
# In log-likelihood for each row.
_MISFIT, _SOME_GAIN, _CLEAR_GAIN = 0.08, 0.1, 0.35
_SAME_RESULT, _SAME_START = 0.01, 0.05  # as shares of rows moved
_FIRST_STEPS, _MORE_STEPS, _TRIAL_TOL = 4, 20, 2e-2
_HOPELESS = 0.2  # as a ratio of leaks
_MOST_OWN_FEATURES = 16  # among more, a mixture finds a metric in which any clusters look apart
_MOST_CORRELATED_WORK = 3e8  # rows × clusters × features²


class Candidate(NamedTuple):
    """A partition of the graph's nodes, and how good it is."""

    shape: str
    n_clusters: int
    labels: np.ndarray = np.empty(0, np.intp)
    leak: float = math.nan
    score: float = math.nan  # the mean row's log-likelihood, less BIC's penalty
    is_gaussian: bool = False  # its mixture describes the rows as well as any model could
    fit: EllipticalFit | None = None

    @property
    def is_tied(self) -> bool:
        """Whether it is a mixture whose clusters share one covariance."""
        return self.fit is not None and self.fit.covariance == "tied"


@dataclass(frozen=True)
class Contest:
    """The best partition of each shape, at a problem's count."""

    problem: Problem
    sample: GraphSample
    known_start: np.ndarray | None = None  # the nodes' labels in a partition that is known to be good

    @property
    def is_possible(self) -> bool:
        return 1 < self.problem.n_clusters <= self.sample.graph.n_nodes / FEWEST_NODES

    @cached_property
    def _nearest(self) -> Nearest:
        return self.sample.nearest(self.problem.searched.means)

    def _candidate(self, shape: str, labels: np.ndarray, overlap: float = 1.0) -> Candidate:
        count, radius = self.problem.n_clusters, self._nearest.radius
        return Candidate(shape, count, labels, leak_of(self.sample.graph, labels, count, radius, overlap))

    def _with_mixture(self, candidate: Candidate, likelihood: float, n_parameters: int) -> Candidate:
        rows = self.sample.rows
        weight = float(rows.weights.sum())
        n_rows = max(min(weight / rows.repeat_weight, weight / rows.weights.min()), 2)
        penalty = n_parameters * math.log(n_rows) / 2 / n_rows
        is_gaussian = abs(self.sample.best_log_likelihood - likelihood / weight) < _MISFIT
        return candidate._replace(score=likelihood / weight - penalty, is_gaussian=is_gaussian)

    @cached_property
    def round(self) -> Candidate:
        (labels, radius), means, rows = self._nearest, self.problem.searched.means, self.sample.rows
        candidate = self._candidate("round", labels[self.sample.graph.first_rows])
        if rows.units.cosine:
            return candidate
        variance = max(radius, 1e-6 * rows.stats.length_scale) ** 2 / rows.n_features
        balls = Ellipses(means, np.full(means.shape, variance), np.full(len(means), 1 / len(means)))
        return self._with_mixture(candidate, log_likelihood(rows.in_float64(), balls), means.size + 1)

    @cached_property
    def free(self) -> Candidate:
        count = self.problem.n_clusters
        return self._candidate("free", self.sample.hierarchy.partitions(count, _LEAST_SHARE / count).labels(count))

    def _starts(self) -> list[np.ndarray]:
        """The sample's labels under each different partition that a mixture might grow from."""
        rows, free = self.sample.rows, self.free.labels[self.sample.graph.node_of_row]
        if self.known_start is not None:
            return [self.known_start[self.sample.graph.node_of_row]]
        if self.free.leak < _HOPELESS * self.round.leak:  # all that remains to ask is whether ellipses can match it
            return [free]
        starts = [self._nearest.labels]
        for labels in [free, *rescaled_starts(rows, self.problem.n_clusters, self.problem.seed)]:
            if all(self._moved(start, labels, rows.weights) > _SAME_START for start in starts):
                starts.append(labels)
        return starts

    def _mixture(self, start: Ellipses, model: Model, steps: int) -> Candidate:
        rows, loop = self.sample.rows, replace(self.problem.loop, max_iter=steps, tol=_TRIAL_TOL, stage="search")
        fit = fit_ellipses(rows, start, model, loop)
        candidate = self._candidate("elliptical", fit.labels(rows)[self.sample.graph.first_rows])._replace(fit=fit)
        return self._with_mixture(candidate, fit.log_likelihood, model.n_parameters(*start.centers.shape))

    @cached_property
    def elliptical(self) -> Candidate:
        return max(self._mixtures, key=self._merit)

    @cached_property
    def _mixtures(self) -> list[Candidate]:
        """Every start and kind of covariance takes a few steps, and the two best go on."""
        rows, count, starts = self.sample.rows, self.problem.n_clusters, self._starts()
        correlated = rows.n_rows * count * rows.n_features**2 <= _MOST_CORRELATED_WORK
        ties, tried = tie_chances(rows), []
        for labels, kind in [
            (starts[0], "spherical"),
            *product(starts, ["tied", "full"] if correlated else ["diagonal"]),
        ]:
            model = Model(kind, ties=ties)
            tried.append(self._mixture(model.from_labels(rows, labels, count), model, _FIRST_STEPS))
        tried.sort(key=self._merit)
        tried[-2:] = map(self._finished, tried[-2:])
        likeliest = max(tried, key=lambda mixture: mixture.score)
        if likeliest.is_tied and rows.n_features <= _MOST_OWN_FEATURES:
            tried.append(self._in_own_metric(self._finished(likeliest)))
        return tried

    def _finished(self, mixture: Candidate) -> Candidate:
        fit = mixture.fit
        return self._mixture(fit.ellipses, fit.model, _MORE_STEPS) if fit and not fit.run.converged else mixture

    def _in_own_metric(self, mixture: Candidate) -> Candidate:
        """Where one covariance fits best, it is the rows' true metric. The graph links across parallel needles."""
        overlap = cast(EllipticalFit, mixture.fit).overlap(self.sample.rows)
        return mixture._replace(leak=self._candidate("elliptical", mixture.labels, overlap).leak)

    def _merit(self, candidate: Candidate) -> float:
        """Likelihood alone would reward a mixture that parts a cluster's core from its tail."""
        return _FIT_WEIGHT * candidate.score / self.sample.rows.n_features - math.log(candidate.leak)

    def _moved(self, labels: np.ndarray, others: np.ndarray, weights: np.ndarray) -> float:
        """The mean share of a cluster that lies outside its best match in the other partition, either way."""
        count = self.problem.n_clusters
        shared = np.bincount(labels * count + others, weights, count * count).reshape(count, count)
        return max(float(np.mean(1 - shared.max(axis) / np.maximum(shared.sum(axis), 1e-300))) for axis in (0, 1))

    @cached_property
    def _simple(self) -> Candidate:
        """Circles or ellipses."""
        if self.sample.rows.units.cosine:
            return self.round
        balls, ellipses = self.round, self.elliptical
        least_gain = _SOME_GAIN if self.needs_gaussians else _CLEAR_GAIN
        differs = self._moved(balls.labels, ellipses.labels, self.sample.graph.weights) > _SAME_RESULT
        is_better = ellipses.score - balls.score > least_gain or self._leaks_less(ellipses, balls)
        return ellipses if is_better and differs else balls

    def _leaks_less(self, candidate: Candidate, simpler: Candidate) -> bool:
        return candidate.leak < (_LESS if self.sample.has_density else _FAR_LESS) * simpler.leak

    @property
    def needs_gaussians(self) -> bool:
        """Whether ellipses describe the rows fully, and circles do not."""
        return self.sample.has_density and not self.round.is_gaussian and self.elliptical.is_gaussian

    @property
    def compared(self) -> tuple[Candidate, ...]:
        return (self.round, self.free) if self.sample.rows.units.cosine else (self.round, self.elliptical, self.free)

    @property
    def winner(self) -> Candidate:
        # On a line every cluster is an interval, and the widest gap is often chance.
        if self.sample.is_line or any(candidate.is_gaussian for candidate in self.compared):
            return self._simple
        rivals = [self.round, self._simple]
        if not self.sample.has_density and not self.sample.rows.units.cosine:
            # Gaps that flat boundaries can follow are no sign of another shape.
            rivals += [mixture for mixture in self._mixtures if mixture.is_tied]
        return self.free if all(self._leaks_less(self.free, rival) for rival in rivals) else self._simple
