"""Clusters with covariances: a Gaussian mixture, Gustafson and Kessel (1979), and Gath and Geva (1989)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.ellipses import Mahalanobis, Scatter, Unitless
from softmeans.engine.laws import Power, Shannon
from softmeans.engine.rows import Rows
from softmeans.engine.threads import serial_blas
from softmeans.solve.iterate import Loop, Run, Step

RULES = ("mixture", "gustafson-kessel", "gath-geva")
COVARIANCES = ("spherical", "diagonal", "tied", "full")  # simplest first, so that a tie goes to the simpler
_RIDGE = 1e-8  # of a cluster's own variances: it keeps the correlations invertible
_LEAST_VARIANCE = 1e-12  # of a column's variance over all rows
_LEAST_SHARE = 1e-200
_TIED_VARIANCE = 0.3  # of the pooled variance, added in a column whose values all tie
_PILE, _FEW_LEVELS = 3, 10
_TIE_ROWS = 2000
_SLACK = 0.3  # a rise of the objective by this share of one row's part does not count


class Ellipses(NamedTuple):
    """The state of a fit."""

    centers: np.ndarray
    covariances: np.ndarray  # clusters × features × features; only the diagonals if diagonal or spherical
    shares: np.ndarray


class Rule(NamedTuple):
    """How ellipses measure rows, and how the distances become memberships. A mixture has no use for `m`."""

    name: str = "mixture"
    m: float = 2.0

    def metric(self, ellipses: Ellipses) -> Mahalanobis:
        metric = Mahalanobis.of(ellipses.centers, ellipses.covariances)
        if self.name != "gustafson-kessel":
            return metric._replace(offsets=metric.offsets - 2 * np.log(ellipses.shares))
        # Volumes relative to the largest stay in range, and the power law sees only their ratios.
        volumes = np.exp((metric.offsets - metric.offsets.max()) / ellipses.centers.shape[1])
        return metric.plain()._replace(factors=volumes)

    def law(self, temperature: float = 1.0) -> Any:
        """Gath and Geva's power of an exponential distance is Shannon's law on its logarithm."""
        if self.name == "gustafson-kessel":
            return Unitless(Power(float(self.m)))
        return Unitless(Shannon(2.0 * temperature * (self.m - 1 if self.name == "gath-geva" else 1)))

    def sums(self, rows: Rows, metric: Mahalanobis) -> Scatter:
        rows.counter.passes += 1
        sums = rows.scatter_sums(metric, self.law(), 1.0 if self.name == "mixture" else float(self.m))
        return Scatter._make(part / rows.units.weight_scale for part in sums)

    def objective(self, sums: Scatter, ellipses: Ellipses) -> float:
        """Gustafson and Kessel's `Σ u**m·d`, or else the free energy: for a mixture, −2 ln L but for a constant."""
        if self.name != "gustafson-kessel":
            return float(sums.objective[0])
        log_dets = Mahalanobis.of(ellipses.centers, ellipses.covariances).offsets
        return float(sums.objective[0]) * math.exp(log_dets.max() / ellipses.centers.shape[1])


@dataclass(frozen=True)
class Model:
    """All that a fit holds fixed. Each covariance is shrunk toward the pooled one, as if by `shrinkage` more rows."""

    covariance: str
    rule: Rule = Rule()  # noqa: RUF009
    shrinkage: float | None = None  # None for the number of features
    ties: Any = 0.0  # from `tie_chances`

    @property
    def correlated(self) -> bool:
        return self.covariance in ("tied", "full")

    def n_parameters(self, n_clusters: int, n_features: int) -> int:
        matrix = n_features * (n_features + 1) // 2
        shapes = {"spherical": n_clusters, "diagonal": n_clusters * n_features, "tied": matrix}
        return shapes.get(self.covariance, n_clusters * matrix) + n_clusters * (n_features + 1) - 1

    def covariances(self, rows: Rows, scatter: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """Covariances from each cluster's weight and its sums of squares about its mean. They are always invertible."""
        n_features, stats = rows.n_features, rows.stats
        prior = (n_features if self.shrinkage is None else self.shrinkage) * rows.repeat_weight
        mass, total = mass.reshape(-1, *[1] * (scatter.ndim - 1)), max(mass.sum(), _LEAST_SHARE)
        # A constant column is given the same variance in every cluster, so it favours none.
        overall = np.where(stats.scatter > 0, stats.scatter / stats.weight, (stats.length_scale or 1.0) ** 2)
        least = np.maximum(_LEAST_VARIANCE * overall, np.finfo(float).tiny / _RIDGE)
        pooled = scatter.sum(axis=0) / total
        # A cluster that shrank onto one repeated value, such as a rating or a zero, would win any comparison.
        blur = _TIED_VARIANCE * self.ties * np.maximum(pooled.diagonal() if self.correlated else pooled, 0)
        if self.covariance == "spherical":
            scatter = scatter.mean(axis=1, keepdims=True).repeat(n_features, axis=1)
            pooled, least, blur = scatter.sum(axis=0) / total, least.min(), blur.mean()
        if self.correlated:
            # Few rows leave even the pooled correlations in doubt. The cube spares thin directions if rows are many.
            pooled += (prior / (total + prior)) ** 3 * (np.diag(pooled.diagonal()) - pooled)
        prior = max(prior, 1e-12 * total)  # an empty cluster gets the pooled covariance
        shrunk = pooled + 0 * mass if self.covariance == "tied" else (scatter + prior * pooled) / (mass + prior)
        variances = np.einsum("ijj->ij", shrunk) if self.correlated else shrunk
        variances[:] = np.maximum(variances, 0) * (1 + _RIDGE) + least + blur
        return shrunk

    def from_labels(self, rows: ArrayRows, labels: np.ndarray, count: int | None = None) -> Ellipses:
        """The ellipses of a crisp partition. Label -1 leaves a row out, and a gap counts as the column's mean."""
        centers, scatter, mass = [], [], []
        for label in range(count or labels.max() + 1):
            members = np.flatnonzero((labels == label) & (rows.weights > 0))
            X, weights = rows.take(members), rows.weights[members]
            center = X[0] + np.average(X - X[0], 0, weights) if len(X) else rows.stats.mean
            Z = (X - center) * np.sqrt(weights)[:, None]
            centers.append(center)
            with serial_blas(rows.n_features):
                scatter.append(Z.T @ Z if self.correlated else np.einsum("kj,kj->j", Z, Z))
            mass.append(weights.sum())
        sizes = np.array(mass)
        return Ellipses(np.array(centers), self.covariances(rows, np.array(scatter), sizes), _shares(sizes))

    def moved(self, rows: Rows, metric: Mahalanobis, sums: Scatter) -> Ellipses:
        """The next ellipses, from the sums that a pass took under `metric`."""
        d, deviations = rows.n_features, 1 / metric.scales
        shift = sums.moment / np.maximum(sums.mass, _LEAST_SHARE * sums.mass.sum() or 1.0)[:, None]
        if self.correlated:
            lower = np.tril(sums.squares[:, :d, :d] - shift[:, :, None] * sums.moment[:, None])
            scatter = (lower + np.tril(lower, -1).transpose(0, 2, 1)) * (deviations[:, :, None] * deviations[:, None])
        else:
            scatter = (sums.squares[:, :d, 0] - shift * sums.moment) * deviations**2
        covariances = self.covariances(rows, scatter, sums.mass)
        return Ellipses(metric.centers + shift * deviations, covariances, _shares(sums.size))


def tie_chances(sample: ArrayRows) -> np.ndarray:
    """For each column, the chance that two rows have the same value. It is 0 if unrounded, and more at a floor."""
    used = np.flatnonzero(sample.weights)
    used = used[:: len(used) // _TIE_ROWS + 1]
    weights, chances = sample.weights[used] / sample.weights[used].sum(), []
    alone = min(weights @ weights, sample.repeat_weight / sample.weights[used].sum())  # of drawing one row twice
    for column in sample.X[sample.positions(used)].T:
        shares = np.bincount(np.unique(column, return_inverse=True, equal_nan=False)[1], weights)
        # One value that stands out among many is a floor, such as a detection limit. A flat ellipse would take it.
        second, first = np.sort(np.append(shares, 0))[-2:]
        pile = _PILE * first if len(shares) > _FEW_LEVELS and first > max(0.1, 3 * second) else 0
        chances.append(max(shares @ shares - alone, 0) + pile)
    return np.array(chances)


def _shares(sizes: np.ndarray) -> np.ndarray:
    return np.maximum(sizes / sizes.sum(), _LEAST_SHARE)


def _largest_change(rows: Rows, metric: Mahalanobis, before: Ellipses, after: Ellipses) -> float:
    """The most that a share changed, or a centre or covariance in the cluster's own standard deviations."""
    scales = metric.scales
    moves = (np.abs(after.centers - before.centers) - rows.units.rounding(after.centers)) * scales
    squared = scales[:, :, None] * scales[:, None] if before.covariances.ndim == 3 else scales**2
    reshaped = np.abs(after.covariances - before.covariances) * squared
    return float(max(moves.max(), reshaped.max(), np.abs(after.shares - before.shares).max()))


def log_likelihood(rows: Rows, ellipses: Ellipses, sums: Scatter | None = None) -> float:
    """Under the Gaussian mixture that has these ellipses. Its `sums` spare a pass, if they are known."""
    sums = sums or Rule().sums(rows, Rule().metric(ellipses))
    return -float(sums.objective[0] + sums.cells[0] * math.log(2 * math.pi)) / 2


def bic(rows: Rows, log_likelihood: float, n_parameters: int) -> float:
    """Schwarz's criterion: lower is better. A sample counts as the rows that it has, not those it stands for."""
    one = rows.repeat_weight
    return -2 * log_likelihood / one + n_parameters * math.log(max(rows.stats.weight.max() / one, 2))


@dataclass(frozen=True)
class EllipticalFit:
    """A finished convergence. `rows` are in float64."""

    rows: Rows
    model: Model
    run: Run

    @property
    def ellipses(self) -> Ellipses:
        return self.run.state

    @property
    def covariance(self) -> str:
        return self.model.covariance

    @cached_property
    def log_likelihood(self) -> float:
        return log_likelihood(self.rows, self.ellipses)

    @property
    def bic(self) -> float:
        return bic(self.rows, self.log_likelihood, self.model.n_parameters(*self.ellipses.centers.shape))

    def labels(self, rows: ArrayRows) -> np.ndarray:
        return np.asarray(rows.in_float64().labels(self.model.rule.metric(self.ellipses)))

    def overlap(self, rows: ArrayRows) -> float:
        """The share of a cluster's membership that its rows give to other clusters, as a mean over the clusters."""
        rule, count = self.model.rule, len(self.ellipses.centers)
        memberships = rows.in_float64().memberships(rule.metric(self.ellipses), rule.law())
        labels = memberships.argmax(axis=1)
        weight, kept = (np.bincount(labels, rows.weights * each, count) for each in (1, memberships.max(axis=1)))
        return float(1 - np.divide(kept, weight, out=np.zeros(count), where=weight > 0).mean())


def fit_ellipses(rows: Rows, start: Ellipses, model: Model, loop: Loop) -> EllipticalFit:
    """Converge from a start whose covariances have the model's shape."""
    rows, rule = rows.in_float64(), model.rule

    last = reported = math.inf

    def step(ellipses: Ellipses) -> Step:
        nonlocal last, reported
        try:
            with np.errstate(invalid="raise", divide="raise"):
                metric = rule.metric(ellipses)
        except (np.linalg.LinAlgError, FloatingPointError):  # only an extrapolated state can fail; the loop drops it
            return Step(ellipses, math.inf, math.inf)
        sums = rule.sums(rows, metric)
        moved = model.moved(rows, metric, sums)
        # Shrinkage holds the fixed point a little off the objective's minimum, so a slight rise is no overshoot.
        objective = rule.objective(sums, ellipses)
        one_row = rows.repeat_weight * (objective / sums.size.sum() if rule.name == "gustafson-kessel" else 1)
        reported = min(objective, reported) if objective <= last + _SLACK * one_row else objective
        last = objective
        return Step(moved, reported, _largest_change(rows, metric, ellipses, moved))

    deviation = float(np.median(1 / rule.metric(start).scales))
    return EllipticalFit(rows, model, loop.run(step, start, rows, sizes=(deviation, deviation**2, 1.0)))
