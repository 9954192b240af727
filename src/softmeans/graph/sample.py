"""The sample of a fit's rows that its graph is built on."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from softmeans.engine.array_rows import ArrayRows
from softmeans.graph.hierarchy import Hierarchy
from softmeans.graph.links import Graph
from softmeans.solve.problem import Problem
from softmeans.solve.seeding import sample_rows
from softmeans.solve.ties import untied

_MOST_ROWS, _MOST_WIDE_ROWS = 10_000, 5000
_MOST_WORK = 3 * 10**9  # rows² × features
_DENSITY_FEATURES, _DENSITY_NEIGHBORS = 3, 5


class Nearest(NamedTuple):
    labels: np.ndarray
    radius: float  # the root mean square of the distances


class GraphSample:
    """`rows` are the sample's rows that count, `X` their values with any gaps filled, and `graph` links them."""

    def __init__(self, problem: Problem) -> None:
        n_features = problem.rows.n_features
        size = (
            _MOST_ROWS
            if n_features <= _DENSITY_FEATURES
            else min(_MOST_WIDE_ROWS, math.isqrt(_MOST_WORK // n_features))
        )
        sample = sample_rows(problem.sample, problem.n_clusters, problem.rng("graph"), size)
        used = np.flatnonzero(sample.weights)
        X = sample.take_with_gaps(used)
        self.is_filled = False
        if (gaps := np.isnan(X)).any():
            means = problem.searched.means
            # Filled cells would bridge the space between clusters, so they serve only where complete rows are few.
            labels, complete = sample.nearest(means)[0][used], ~gaps.any(axis=1)
            kept = complete | (2 * np.bincount(labels, complete) < np.bincount(labels))[labels]
            used, X = used[kept], np.where(gaps, means[labels], X)[kept]
            self.is_filled = len(used) > complete.sum()
        self.rows, self.X, self._far = sample.subset(used), X, problem.far
        if not sample.units.cosine and (smooth := untied(X, self.rows.weights)) is not X:
            self.rows = ArrayRows.for_fit(smooth, self.rows.weights, sample.n_threads)
            self.rows.counter, self.rows.repeat_weight, X = sample.counter, sample.repeat_weight, smooth
        self.graph = Graph(X, self.rows.weights, sample.n_threads)
        # The deviation of the widest column, and that of all the others together.
        variances, step = np.sort(self.graph.points.var(axis=0)), self.graph.grid.step
        self.length, self.width = math.sqrt(variances[-1]) * step, math.sqrt(variances[:-1].sum()) * step

    @cached_property
    def hierarchy(self) -> Hierarchy:
        if self._far is None or not self._far.groups:
            return Hierarchy(self.graph)
        rare = self.rows.beyond(self._far.fence)
        return Hierarchy(self.graph, rare[self.graph.first_rows])

    def nearest(self, centers: np.ndarray) -> Nearest:
        labels, squares = self.rows.nearest(centers)
        return Nearest(labels, math.sqrt(np.average(squares, weights=self.rows.weights)))

    @property
    def is_line(self) -> bool:
        """Whether the links see one column only, since the others vary less than neighbours lie apart."""
        return not self.rows.units.cosine and 2 * self.width < self.graph.usual_length

    @property
    def has_density(self) -> bool:
        """With many features, distances to neighbours no longer tell the density."""
        is_narrow = self.rows.n_features <= _DENSITY_FEATURES and not self.rows.units.cosine
        return is_narrow and self.graph.neighbors.indices.shape[1] >= _DENSITY_NEIGHBORS

    @cached_property
    def best_log_likelihood(self) -> float:
        """What a perfect model would give the mean row, after Kozachenko and Leonenko (1987); NaN without a density."""
        if not self.has_density:
            return math.nan
        graph, d, k = self.graph, self.rows.n_features, _DENSITY_NEIGHBORS
        log_radius = np.log(graph.neighbors.distances[:, k - 1]) + math.log(graph.grid.step)
        log_volume = d * log_radius + d / 2 * math.log(math.pi) - gammaln(d / 2 + 1)
        log_mass = digamma(k) + np.log(graph.weights[graph.neighbors.indices[:, :k]].mean(axis=1) / graph.n_nodes)
        return float(np.average(log_mass - log_volume, weights=graph.weights))
