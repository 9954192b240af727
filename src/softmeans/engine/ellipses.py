"""The Mahalanobis metric, and the job that sums each cluster's scatter.

Both work on a row's deviations from one centre, in that cluster's standard deviations. A gap takes its expected value
given the row's other cells, so the distance is that of the observed cells alone (Ghahramani and Jordan 1994).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.compiling import Strided, dispatch, helper, lean_kernel
from softmeans.engine.lanes import filled, load, maximum, minimum, square, store, total, where, width
from softmeans.engine.laws import raised
from softmeans.engine.loader import gather
from softmeans.engine.products import DOT_ROWS, dot_block
from softmeans.engine.threads import serial_blas
from softmeans.engine.tile import Tile, rounded_up
from softmeans.engine.units import Units

_FARTHEST = 1e290  # keeps the distances of an absurd row finite
_NEGLIGIBLE = 2.0**-53  # a row with a smaller share of a cluster's size so far is lost in rounding, and is skipped
_PACKED_FROM = 8  # features; with fewer, a row is summed as quickly as it is skipped
_add_three_dots, _add_one_dot = dot_block(3, adds=True), dot_block(1, adds=True)
# Lines of `tile.spare`. Deviations start at `_DEVIATIONS`, and as many lines of workspace follow them.
_LOG_DETS, _GAPS, _PULLS, _FACTORS, _DEVIATIONS = range(5)


class Mahalanobis(NamedTuple):
    """`factor·q + offset`, where q is the squared Mahalanobis distance. It has no unit, and needs float64 units."""

    centers: np.ndarray
    scales: np.ndarray  # clusters × features: one over the standard deviations
    whitening: np.ndarray  # the correlations' inverse Cholesky factors, below enough zeros to make fours of rows
    precisions: np.ndarray  # the inverse correlations, if rows have gaps. Diagonal covariances leave both empty.
    log_variances: np.ndarray  # clusters × features
    factors: np.ndarray
    offsets: np.ndarray
    log_det_share: float  # 1 if the offsets hold ln det, from which a row's gaps are then taken out; else 0

    @classmethod
    def of(cls, centers: np.ndarray, covariances: np.ndarray) -> "Mahalanobis":
        """The metric `q + ln det`. `covariances` is clusters × features × features, or their diagonals."""
        (n_clusters, n_features), full = centers.shape, covariances.ndim == 3
        variances = np.diagonal(covariances, axis1=1, axis2=2).copy() if full else covariances
        scales, log_variances = variances**-0.5, np.log(variances)
        log_dets, side = log_variances.sum(axis=1), n_features if full else 0
        whitening, precisions = np.zeros((n_clusters, rounded_up(side, 4), side)), np.zeros((n_clusters, 0, 0))
        if full and not _whiten(covariances.view(Strided), scales.view(Strided), whitening, log_dets, np.empty(side)):
            raise np.linalg.LinAlgError("A covariance is not positive definite.")
        return cls(centers, scales, whitening, precisions, log_variances, np.ones(n_clusters), log_dets, 1.0)

    def plain(self) -> "Mahalanobis":
        """The metric q alone."""
        return self._replace(factors=np.ones(len(self.centers)), offsets=np.zeros(len(self.centers)), log_det_share=0.0)

    @property
    def spare_lines(self) -> int:
        return 2 * rounded_up(self.centers.shape[1], 4)

    def in_units(self, units: Units) -> "Mahalanobis":
        scales, logarithms = np.ascontiguousarray(self.scales / units.scale), np.ascontiguousarray(self.log_variances)
        precisions = self.precisions
        if units.has_gaps:
            with serial_blas(self.whitening.shape[2]):
                precisions = self.whitening.transpose(0, 2, 1) @ self.whitening
        return Mahalanobis(units.scaled(self.centers), scales, self.whitening, precisions, logarithms, *self[5:])

    def kernel(self, tile: Tile, present: Any, count: int) -> None:
        D, spare, whitening = tile.D, tile.spare, self.whitening
        n_features, n_rows = self.centers.shape[1], whitening.shape[1]
        for i in range(len(D)):
            _deviations(self.centers[i], self.scales[i], tile.values, present, count, spare)
            if present is not None:
                _fill_gaps(self, i, tile, present, count, self.precisions[i, :0])
            for k in range(0, count, width(D)):
                q, offset = filled(D, 0), filled(D, self.offsets[i])
                for j in range(0 if n_rows else n_features):
                    q += square(load(spare, (_DEVIATIONS + j, k)))
                for row in range(0, n_rows, 4):
                    y0 = y1 = y2 = y3 = filled(D, 0)
                    for j in range(row + 4 + n_features - n_rows):
                        z = load(spare, (_DEVIATIONS + j, k))
                        y0 += z * whitening[i, row, j]
                        y1 += z * whitening[i, row + 1, j]
                        y2 += z * whitening[i, row + 2, j]
                        y3 += z * whitening[i, row + 3, j]
                    q += (square(y0) + square(y1)) + (square(y2) + square(y3))
                if present is not None:
                    offset += load(spare, (_LOG_DETS, k)) * self.log_det_share
                store(D, (i, k), minimum(q * self.factors[i] + offset, _FARTHEST))


@lean_kernel
def _whiten(covariances: Any, scales: Any, whitening: Any, log_dets: Any, line: Any) -> bool:
    """Write the correlations' inverse Cholesky factors, and add their ln det. False if one is not positive definite.

    One elimination does both: in a row of W, the inverse so far is left of column p, and the rest is yet to be reduced.
    """
    size = len(line)
    for i in range(len(whitening)):
        W = whitening[i, -size:]
        for a in range(size):
            for b in range(a + 1):
                W[a, b] = covariances[i, a, b] * scales[i, a] * scales[i, b]
        for p in range(size):
            if not W[p, p] > 0:
                return False
            log_dets[i] += math.log(W[p, p])
            inverse_root, W[p, p] = 1 / math.sqrt(W[p, p]), 1
            for b in range(p + 1):
                line[b] = W[p, b] = W[p, b] * inverse_root
            for a in range(p + 1, size):
                line[a] = factor = W[a, p] * inverse_root
                W[a, p] = 0
                for b in range(a + 1):
                    W[a, b] -= factor * line[b]
    return True


@helper
def _deviations(center: Any, scales: Any, values: Any, present: Any, count: int, spare: Any) -> None:
    """Write the rows' scaled deviations from a centre to `spare`, with 0 in each gap."""
    for j in range(len(center)):
        shift, scale = filled(values, center[j]), filled(values, scales[j])
        for k in range(0, count, width(values)):
            z = (load(values, (j, k)) - shift) * scale
            if present is not None:
                z *= load(present, (j, k))
            store(spare, (_DEVIATIONS + j, k), z)


@helper
def _invert(A: Any, size: int) -> float:
    """Invert the positive definite `A[:size, :size]` in place, by Gauss–Jordan steps. Return its ln det."""
    log_det = 0.0
    for p in range(size):
        pivot = A[p, p]
        log_det += math.log(pivot)
        A[p, p] = 1
        for b in range(size):
            A[p, b] /= pivot
        for a in range(size):
            if a != p:
                factor, A[a, p] = A[a, p], 0
                for b in range(size):
                    A[a, b] -= factor * A[p, b]
    return log_det


@helper
def _fill_gaps(metric: Mahalanobis, i: int, tile: Tile, present: Any, count: int, scatter: Any) -> None:
    """Put the expected deviations from cluster i in the gaps, and note how the gaps change ln det.

    Unless `scatter` is empty, add to it the gaps' remaining covariance, weighted by `tile.D[i]`.
    """
    spare, P, n_features = tile.spare, metric.precisions[i], metric.centers.shape[1]
    Z, A = spare[_DEVIATIONS:], spare[len(spare) - n_features :]
    for k in range(0, count, width(spare)):
        store(spare, (_LOG_DETS, k), filled(spare, 0))
    for k in range(count):
        if not tile.inflation[k] > 1 or (len(scatter) and tile.D[i, k] == 0):
            continue
        size = 0
        for j in range(n_features):
            if present[j, k] == 0:
                spare[_GAPS, size] = j
                spare[_LOG_DETS, k] -= metric.log_variances[i, j]
                size += 1
                if len(scatter) and not len(P):
                    scatter[j, 0] += tile.D[i, k]
        if not len(P):
            continue
        for a in range(size):
            gap, pull = np.uint32(spare[_GAPS, a]), 0.0
            for j in range(n_features):
                pull -= P[gap, j] * Z[j, k]
            spare[_PULLS, a] = pull
            for b in range(size):
                A[a, b] = P[gap, np.uint32(spare[_GAPS, b])]
        spare[_LOG_DETS, k] += _invert(A, size)
        for a in range(size):
            gap = np.uint32(spare[_GAPS, a])
            for b in range(size):
                Z[gap, k] += A[a, b] * spare[_PULLS, b]
                if len(scatter):
                    scatter[gap, np.uint32(spare[_GAPS, b])] += tile.D[i, k] * A[a, b]


class Scatter(NamedTuple):
    """Weighted sums of the scaled deviations from each centre. The sums of separate rows add up."""

    size: np.ndarray  # clusters: Σ s·u
    mass: np.ndarray  # clusters: Σ s·u**m, the weights of the next two
    moment: np.ndarray  # clusters × features
    squares: np.ndarray  # clusters × padded features × the same, valid on and below the diagonal; or × 1
    objective: np.ndarray  # one number
    cells: np.ndarray  # one number: the weight of the observed cells

    @classmethod
    def zeros(cls, metric: Mahalanobis) -> "Scatter":
        n_clusters, n_features = metric.centers.shape
        squares = np.zeros((n_clusters, rounded_up(n_features, 4), metric.whitening.shape[1] or 1))
        return cls(
            np.zeros(n_clusters), np.zeros(n_clusters), np.zeros((n_clusters, n_features)), squares, *np.zeros((2, 1))
        )


@helper
def _pack_deviations(center: Any, scales: Any, weights: Any, tile: Tile, count: int) -> int:
    """Like `_deviations`, for only the rows that have weight. Those weights move to the front too. Return how many."""
    kept, offsets = 0, tile.offsets
    for k in range(count):
        weight = weights[k]
        weights[np.uint64(kept)], offsets[np.uint64(kept)] = weight, k * weights.itemsize
        kept += weight > 0
    for k in range(kept, kept + -kept % width(weights)):
        weights[k], offsets[k] = 0, 0
    for k in range(0, kept, width(weights)):
        for j in range(len(center)):
            store(
                tile.spare,
                (_DEVIATIONS + j, k),
                (gather(tile.values, offsets, k, j * tile.values.strides[0], weights) - center[j]) * scales[j],
            )
    return kept


class ScatterSums(NamedTuple):
    """Sums for the next centres and covariances, and the objective at these."""

    law: Any
    m: float  # centre weights are this power of the memberships
    metric: Mahalanobis
    out: Scatter

    def sums(self) -> tuple[np.ndarray, ...]:
        return self.out

    def kernel(self, tile: Tile, present: Any, first: int, count: int) -> None:
        D, spare, metric, out = tile.D, tile.spare, self.metric, self.out
        n_features, padded = metric.centers.shape[1], out.squares.shape[1]
        Z, weighted = spare[_DEVIATIONS : _DEVIATIONS + padded], spare[_DEVIATIONS + padded :]
        factors, objective, observed = spare[_FACTORS], filled(D, 0), filled(D, 0)
        for k in range(0, count, width(D)):
            factor, share = dispatch(self.law, D, k, False)
            objective += share * load(tile.weights, k)
            observed += load(tile.weights, k) / maximum(load(tile.inflation, k), 1)
            store(factors, k, factor)
        out.objective[0] += total(objective)
        out.cells[0] += total(observed) * n_features
        for i in range(len(D)):
            size = mass = used = filled(D, 0)
            for k in range(0, count, width(D)):
                size += load(D, (i, k)) * load(factors, k) * load(tile.weights, k)
            out.size[i] += total(size)
            least = _NEGLIGIBLE * out.size[i]
            for k in range(0, count, width(D)):
                u, s = load(D, (i, k)) * load(factors, k), load(tile.weights, k)
                weight = where(s * u > least, s * (u if self.m == 1 else raised(u, self.m)), 0)
                mass += weight
                used += where(weight > 0, filled(D, 1), 0)
                store(D, (i, k), weight)
            out.mass[i] += total(mass)
            if present is None and n_features >= _PACKED_FROM and 2 * total(used) < count:
                kept = _pack_deviations(metric.centers[i], metric.scales[i], D[i], tile, count)
            else:
                kept = count
                _deviations(metric.centers[i], metric.scales[i], tile.values, present, count, spare)
            if present is not None:
                _fill_gaps(metric, i, tile, present, count, out.squares[i])
            for first_line in range(0, n_features if kept else 0, DOT_ROWS):
                _add_columns(Z, D[i], kept, first_line, weighted, out.moment[i], out.squares[i])


@helper
def _add_columns(Z: Any, weights: Any, count: int, first: int, weighted: Any, moment: Any, squares: Any) -> None:
    """Add the moments of `DOT_ROWS` features from `first` on, and their columns of `squares` from the diagonal down."""
    n_features, full = len(moment), squares.shape[1] > 1
    for j in range(first, first + DOT_ROWS if first + DOT_ROWS < n_features else n_features):
        linear = diagonal = filled(Z, 0)
        for k in range(0, count, width(Z)):
            product = load(weights, k) * load(Z, (j, k))
            store(weighted, (j - first, k), product)
            linear += product
            diagonal += product * load(Z, (j, k))
        moment[j] += total(linear)
        if not full:
            squares[j, 0] += total(diagonal)
    if full:
        in_threes, columns = n_features - (n_features - first) % 3, squares[:, first:]
        for j in range(first, in_threes, 3):
            _add_three_dots(weighted, 0, Z, j, count, columns)
        for j in range(in_threes, n_features):
            _add_one_dot(weighted, 0, Z, j, count, columns)


class Unitless(NamedTuple):
    """Keeps a law's numbers as they are, for a metric that has no unit."""

    law: Any

    def in_units(self, units: Units) -> Any:
        return self.law
