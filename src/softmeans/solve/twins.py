"""Structureless twins of the data: single clouds with its covariance, against which its clusters are judged."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import isotonic_regression
from scipy.special import entr, ndtri

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import HardPartition
from softmeans.solve.crisp import merged_down, relax
from softmeans.solve.seeding import add_centers, even_picks

_FEWEST_ROWS, _MOST_ROWS = 128, 1500
_MOST_FEATURES = 128
_TOL = 0.05
_COUNTS = (2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 64, 100, 160)  # those between are interpolated
_SLIVER = 0.1  # of the mean size


def _sizes(rows: ArrayRows, partition: HardPartition) -> np.ndarray:
    """How many rows each cluster has. Unequal weights tell as much as fewer equal ones (Kish 1965)."""
    if rows.given_weights is None:
        return partition.weight
    labels, weights = rows.nearest(partition.means)[0], rows.weights / rows.weights.max()
    sums, squares = (np.bincount(labels, each, len(partition.means)) for each in (weights, weights**2))
    return sums**2 / np.maximum(squares, 1e-300)


def silhouette(rows: ArrayRows, partition: HardPartition, sure_share: float = 1.0) -> tuple[float, int]:
    """The clusters' mean silhouettes, weighted by entropy so that small ones count, and how many clusters do count.

    A few stray rows do not, nor does a sliver of a tail, which holds under `sure_share` of the weight. Each row is
    measured to the mean of the others in its cluster, or small clusters would score for being small.
    """
    shares, sizes = partition.weight / partition.weight.sum(), _sizes(rows, partition)
    is_sliver = (sizes <= _SLIVER * sizes.mean()) & (shares < sure_share)
    counted = (shares > 0) & (sizes > max(1.5, min(sizes.mean() / 4, 4.5))) & ~is_sliver
    if (n_counted := int(counted.sum())) < 2:
        return 0.0, n_counted
    ratios = (1 - partition.silhouette[counted] / partition.weight[counted]) * sizes[counted] / (sizes[counted] - 1)
    return float(np.average(np.maximum(1 - ratios, 0), weights=entr(shares[counted]) + 1e-300)), n_counted


class Twins:
    """A uniform box on the principal axes, and a Gaussian cloud bent to the columns' own skew and rounding.

    Both have the rows' gaps, which change a silhouette.
    """

    def __init__(self, rows: ArrayRows, rng: np.random.Generator) -> None:
        self._rows, self._rng = rows, rng
        shares = rows.weights / rows.weights.sum()
        size = round(1 / (shares**2).sum())  # Kish's size
        self._size = int(min(max(size, min(rows.weights.sum(), _FEWEST_ROWS), 2), _MOST_ROWS))
        self.noise = 0.015 + 0.4 / size**0.5  # the excess that a single cloud reaches by chance

    @cached_property
    def _values(self) -> np.ndarray:
        """Rows of equal weight, about the origin. Many features are mixed into fewer, which keeps the distances."""
        rows, mean = self._rows, self._rows.stats.mean
        picks = even_picks(rows.weights, self._size)
        if rows.units.has_gaps:  # mixing would spread the gaps, so keep the columns that vary most
            values = (rows.take_with_gaps(picks) - mean) / (rows.stats.length_scale or 1.0)
            varying = np.flatnonzero(np.fmax.reduce(values) > np.fmin.reduce(values))
            return values[:, varying[np.argsort(-np.nanvar(values[:, varying], axis=0))[:_MOST_FEATURES]]]
        values = rows.block(picks)
        if rows.n_features > _MOST_FEATURES:
            mixing = self._rng.standard_normal((rows.n_features, _MOST_FEATURES), np.float32) / _MOST_FEATURES**0.5
            values = values @ mixing if sparse.issparse(values) else (values - mean) @ mixing
        values = values.toarray() if sparse.issparse(values) else values
        return (values - values[0].astype(np.float64)) / (rows.stats.length_scale or 1.0)

    @cached_property
    def _kinds(self) -> list[Callable[[], np.ndarray]]:
        values, rng = self._values, self._rng
        deviations, axes = _principal_axes(values)
        if has_gaps := (gaps := np.isnan(values)).any():
            drawn = (rng.random(values.shape) * (~gaps).sum(axis=0)).astype(np.intp)  # sorting puts the gaps last
            values = np.where(gaps, np.take_along_axis(np.sort(values, axis=0), drawn, axis=0), values)
        order, scores = np.lexsort((rng.random(values.shape), values), axis=0), np.empty(values.shape)
        np.put_along_axis(scores, order, ndtri((np.arange(len(values)) + 0.5) / len(values))[:, None], axis=0)
        score_deviations, score_axes = _principal_axes(np.where(gaps, np.nan, scores))
        columns = np.transpose([_with_one_mode(column, rng) for column in np.take_along_axis(values, order, 0).T])

        def white(draw: Callable[..., np.ndarray], width: int) -> np.ndarray:
            """Noise with exactly unit covariance, so that a twin's is exactly the data's."""
            noise = draw((len(values), width))
            noise -= noise.mean(axis=0)
            return noise @ np.linalg.inv(np.linalg.cholesky(noise.T @ noise / len(noise))).T

        def skewed() -> np.ndarray:
            twin = (white(rng.standard_normal, len(score_axes)) * score_deviations) @ score_axes
            np.put_along_axis(twin, twin.argsort(axis=0), columns, axis=0)
            return np.where(gaps, np.nan, twin)

        def box() -> np.ndarray:
            twin = white(rng.random, len(deviations)) * deviations
            return np.where(gaps, np.nan, twin @ axes) if has_gaps else twin

        return [box, skewed]

    def _scan(self, values: np.ndarray, counts: list[int]) -> np.ndarray:
        """The silhouettes at rising counts."""
        like = self._rows
        if like.units.cosine:  # directions are as spread out as the data's only at the same distance from the origin
            offset = np.linalg.norm(like.stats.mean) / (like.stats.length_scale or 1.0)
            values = np.column_stack([values - np.nanmean(values, axis=0), np.full(len(values), offset)])
        rows = ArrayRows.for_fit(values.astype(like.units.dtype), None, like.n_threads, cosine=like.units.cosine)
        partition, found = relax(rows, add_centers(rows, None, counts[-1], self._rng), _TOL), []
        for count in counts[::-1]:
            if count < len(partition.means):
                partition = relax(rows, merged_down(partition, count), _TOL, 4 + 20 // count)
            # Whether a tail's cluster is a sliver is chance, and must not lower a twin's score.
            found.append(max(silhouette(rows, partition, sure_share)[0] for sure_share in (0, 1)))
        return np.array(found[::-1])

    def silhouettes(self, top: int, n_skewed: int = 1) -> np.ndarray:
        """The better twin's silhouette at each count from 1 to `top`.

        Skewed twins vary widely. Several of them give their mean plus a standard deviation.
        """
        if top < 2 or not self._values.any():  # one row may hold nearly all the weight
            return np.zeros(top)
        counts, (box, skewed) = [*(count for count in _COUNTS if count < top), top], self._kinds
        first, *scans = (self._scan(draw(), counts) for draw in [box, *[skewed] * n_skewed])
        best = np.maximum(first, np.mean(scans, axis=0) + np.std(scans, axis=0, ddof=min(n_skewed - 1, 1)))
        return np.interp(np.log(np.arange(1, top + 1)), np.log([1, *counts]), [0, *best])


def _principal_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their deviations and directions. Each covariance is over the rows that have both values."""
    present = np.isfinite(values).astype(np.float64)
    centered = np.nan_to_num(values - np.nanmean(values, axis=0))
    variances, axes = np.linalg.eigh(centered.T @ centered / np.maximum(present.T @ present, 1))
    kept = np.flatnonzero(variances > 1e-12 * variances[-1])[::-1][: len(values) - 1]
    return np.sqrt(variances[kept]), axes.T[kept]


def _with_one_mode(ordered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Sorted values with the valleys in their density filled (Grenander 1956), rounded as they were."""
    spacings = np.diff(ordered)
    if not spacings.any():
        return ordered
    step = spacings[spacings > 0].min()
    spread_out = np.sort(ordered + step * rng.uniform(-0.5, 0.5, len(ordered)))
    window = max(1, len(ordered) // 5)
    mode, spacings = (spread_out[window:] - spread_out[:-window]).argmin() + window // 2, np.diff(spread_out)
    falling, rising = isotonic_regression(spacings[:mode], increasing=False), isotonic_regression(spacings[mode:])
    filled = np.concatenate([spread_out[:1], falling.x, rising.x]).cumsum()
    return ordered[0] + step * np.round((filled - ordered[0]) / step)
