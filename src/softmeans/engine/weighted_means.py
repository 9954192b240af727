"""One iteration of each weighted-mean method, on complete rows in memory and in float64."""

from typing import NamedTuple

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.lanes import LANES_BYTES
from softmeans.engine.laws import Power
from softmeans.engine.threads import run_blocks
from softmeans.engine.tile import aligned_zeros
from softmeans.engine.weighted_mean_jobs import Anchor, LeaveOneOut, Neighbourhoods, apply_law

_LANES = LANES_BYTES // 8
_QUERIES = 64
_ROWS_AS_CENTERS = 128


class MeansState(NamedTuple):
    """What a weighted-mean method carries from step to step."""

    centers: np.ndarray  # the result so far: NW-FCM's weighted means, or FWCM's centres
    anchors: np.ndarray  # the fuzzy c-means centres of the memberships
    memberships: np.ndarray


class CenterAnchored:
    """NW-FCM (Hung et al. 2011): a row weighs by its closeness to the centre.

    The memberships are large, so a step overwrites those of the state that it is given.
    """

    def __init__(self, rows: ArrayRows, m: float, power: float) -> None:
        self._rows, self._m, self._power = rows, float(m), float(power)
        self._floor = max((1e-6 * rows.stats.length_scale * rows.units.scale) ** 2, rows.units.least_square)

    def start(self, centers: np.ndarray) -> MeansState:
        memberships = aligned_zeros((-(-self._rows.n_rows // _LANES) * len(centers), _LANES), self._rows.units.dtype)
        return self._with_memberships(MeansState(centers, centers, memberships), np.zeros(len(centers)))[0]

    def step(self, state: MeansState) -> tuple[MeansState, float, float]:
        """The next state, the objective, and the largest change of a membership."""
        rows, n_clusters = self._rows, len(state.centers)
        rows.counter.passes += 1
        sums = rows.run(
            state.anchors, lambda: Anchor(self._power, self._floor, state.memberships, *rows.new_sums(n_clusters))
        )
        state = state._replace(centers=rows.means(sums.moment, sums.mass, state.centers))
        return self._with_memberships(state, 1 / np.where(sums.mass[:, 0] > 1e-300, sums.mass[:, 0], np.inf))

    def _with_memberships(self, state: MeansState, inverse_mass: np.ndarray) -> tuple[MeansState, float, float]:
        rows, changes = self._rows, []
        settings = Power(self._m).in_units(rows.units), self._m, self._power, self._floor, rows.units.weight_scale

        def job() -> LeaveOneOut:
            changes.append(change := np.zeros(_LANES))
            sums = *rows.new_sums(len(state.centers)), np.zeros(1)
            return LeaveOneOut(*settings, inverse_mass, state.memberships, (change,), *sums)

        rows.counter.passes += 1
        done = rows.run(np.concatenate([state.centers, state.anchors]), job)
        state = state._replace(anchors=rows.means(done.moment, done.mass, state.anchors))
        return state, float(rows.units.unscaled_cost(done.objective[0])), float(np.max(changes))


def _nearest_squares(rows: ArrayRows, queries: np.ndarray) -> np.ndarray:
    """Each query's least squared distance to the rows, widened so that ties in all but rounding fall within it."""
    measured, squares = ArrayRows(queries, rows.units, n_threads=rows.n_threads), None
    for start in range(0, rows.n_rows, _ROWS_AS_CENTERS):
        squares = measured.least_squares(rows.X[start : start + _ROWS_AS_CENTERS], squares)
    return np.asarray(squares) * (1 + 1e-12)


def sample_anchored_memberships(
    rows: ArrayRows, pull: np.ndarray, centers: np.ndarray, m: float, queries: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """FWCM (Li et al. 2008): memberships of queries, by default the rows, and their shares of the objective.

    `pull` is the rows' `s·u**p`, rows × clusters. Where no row pulls, the cluster's centre stands in for the mean.
    """
    units, (n_clusters, d) = rows.units, centers.shape
    nearest = np.zeros(rows.n_rows) if queries is None else _nearest_squares(rows, queries)
    queries = rows.X if queries is None else queries
    pulls = np.zeros((n_clusters, rows.n_rows + _LANES))
    pulls[:, : rows.n_rows] = pull.T / (pull.max() or 1.0)
    law, serial = Power(m).in_units(units), ArrayRows(rows.X, units)
    scaled_centers = units.scaled(centers)[:, None]
    memberships, shares = np.empty((len(queries), n_clusters)), np.empty(len(queries))

    def run_batch(start: int) -> None:
        batch = slice(start, start + _QUERIES)
        points = queries[batch]
        size = len(points)
        closeness = aligned_zeros((size, serial.reader(points).shape.length), units.dtype)
        moment, mass = (np.zeros((n_clusters, *sums.shape)) for sums in serial.new_sums(size))
        job = Neighbourhoods(nearest[batch], pulls, closeness, moment, mass)
        serial.run(points, lambda: job)
        means = np.where(mass > 0, moment[..., :d] / np.where(mass > 0, mass, 1), scaled_centers)
        means -= units.scaled(points)
        D, share = np.ones((n_clusters, _QUERIES)), np.empty(_QUERIES)
        D[:, :size] = np.einsum("ijk,ijk->ij", means, means)
        apply_law(law, D, share)
        memberships[batch], shares[batch] = D[:, :size].T, share[:size]

    run_blocks(run_batch, range(0, len(queries), _QUERIES), rows.n_threads)
    return memberships, shares / units.scale / units.scale


class SampleAnchored:
    """FWCM (Li et al. 2008): a row weighs by its closeness to the row being assigned."""

    def __init__(self, rows: ArrayRows, m: float, power: float) -> None:
        used = rows.weights > 0
        self.rows = ArrayRows(rows.X[used].astype(np.float64), rows.units, rows.weights[used], rows.n_threads)
        self._counter, self._m, self._power = rows.counter, float(m), power

    def start(self, centers: np.ndarray) -> MeansState:
        return MeansState(centers, centers, self.rows.memberships(centers, Power(self._m)))

    def pull(self, state: MeansState) -> np.ndarray:
        return self.rows.weights[:, None] * state.memberships**self._power

    def step(self, state: MeansState) -> tuple[MeansState, float, float]:
        rows = self.rows
        self._counter.passes += 1
        memberships, shares = sample_anchored_memberships(rows, self.pull(state), state.centers, self._m)
        weights = rows.weights[:, None] * rows.units.weight_scale * memberships**self._m
        moment = np.einsum("ki,kj->ij", weights, rows.units.scaled(rows.X))
        centers = rows.means(moment, weights.sum(axis=0)[:, None], state.centers)
        change = float(np.abs(memberships - state.memberships).max())
        return MeansState(centers, centers, memberships), float((shares * rows.weights).sum()), change

    def has_cluster_of_identical_rows(self, centers: np.ndarray) -> bool:
        X, labels = self.rows.X, self.rows.labels(centers)
        return any(not np.ptp(X[labels == i], axis=0).any() for i in np.unique(labels))
