"""Puts features on comparable scales, and centres back into the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from softmeans.engine.array_rows import array_stats
from softmeans.engine.stats import ColumnStats
from softmeans.engine.units import result_dtype
from softmeans.workflows.blocks import row_blocks

SCALES = ("auto", "columns", "rows", "minmax", "none")


def check_scale(kind: str) -> str:
    if kind not in SCALES:
        raise ValueError(f"There is no scale {kind!r}. Choose from {', '.join(SCALES)}.")
    return kind


@dataclass(frozen=True, eq=False)
class Scaling:
    """Any logarithms, and then `(x - offset) / unit` for each column, or z-scores within each row, or nothing."""

    kind: str
    offset: np.ndarray | None = None
    unit: np.ndarray | None = None  # infinite for a column of no weight, which becomes 0
    log_shift: np.ndarray | None = None  # a column becomes log₂(x + shift), unless its shift is NaN

    @classmethod
    def fit(cls, kind: str, X: np.ndarray, weights: np.ndarray | None = None) -> "Scaling":
        """Learn from rows × features. NaN is missing, and a weight is a repeat count."""
        if check_scale(kind) in ("rows", "none"):
            return cls(kind)
        if weights is not None and not weights.all():
            X, weights = X[weights > 0], weights[weights > 0]
        return cls(kind).with_stats(array_stats(X, weights))

    def with_stats(self, stats: ColumnStats) -> "Scaling":
        """This kind of scaling, for columns with these statistics. A constant column becomes 0."""
        if self.kind in ("rows", "none"):
            return self
        if self.kind == "minmax":
            offset, unit = stats.low, stats.high - stats.low
        else:
            offset, unit = stats.mean, np.sqrt(stats.scatter / np.where(stats.weight > 0, stats.weight, 1))
            # Where the squares leave a float's range, the width stands in for the deviation.
            unit = np.where(np.isfinite(unit) & (unit > 0), unit, (stats.high - stats.low) / 4)
        return replace(self, offset=offset, unit=np.where(stats.high > stats.low, unit, 1.0))

    def weighted(self, weights: np.ndarray) -> "Scaling":
        """With each scaled column multiplied by a weight, which may be 0."""
        with np.errstate(divide="ignore"):
            return self if (weights == 1).all() else replace(self, unit=self.unit / weights)

    @property
    def is_identity(self) -> bool:
        return self.kind == "none" and self.offset is None and self.log_shift is None

    def logged(self, X: np.ndarray) -> np.ndarray:
        """X with the logarithms alone. A value that has none becomes NaN."""
        if self.log_shift is None:
            return X
        X, is_logged = X.astype(np.float64), ~np.isnan(self.log_shift)
        shifted = X[:, is_logged] + self.log_shift[is_logged]
        X[:, is_logged] = np.log2(np.where(shifted > 0, shifted, np.nan))
        return X

    def apply(self, X: np.ndarray) -> np.ndarray:
        """The scaled rows: X itself if nothing changes, else a new array. A flat row under "rows" becomes NaN."""
        if self.is_identity:
            return X
        scaled = np.empty(X.shape, result_dtype(X.dtype))
        for rows in row_blocks(*X.shape):
            block = self.logged(X[rows])
            if self.kind == "rows":
                block = _row_scores(block)
            if self.unit is not None:
                block = block - self.offset
                block /= self.unit
                block[:, np.isinf(self.unit)] = 0  # its gaps too
            scaled[rows] = block
        return scaled

    def invert(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the original units, so geometric means for logged columns. Under "rows" they stay z-scores."""
        if self.unit is not None:
            centers = centers * np.nan_to_num(self.unit, posinf=0) + self.offset
        if self.log_shift is None or self.kind == "rows":
            return centers
        is_logged = ~np.isnan(self.log_shift)
        return np.where(is_logged, np.exp2(np.where(is_logged, centers, 0)) - self.log_shift, centers)


def column_ranges(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value; NaN for an empty column."""
    stats = array_stats(X)
    return np.where(stats.weight > 0, stats.low, np.nan), np.where(stats.weight > 0, stats.high, np.nan)


def column_quantiles(ordered: np.ndarray, shares: Sequence[float], n_skipped: np.ndarray | int = 0) -> np.ndarray:
    """Shares × columns: the nearest values that occur in sorted columns, without NaN and the `n_skipped` least.

    `np.nanquantile` is far slower on many columns.
    """
    last = np.maximum(len(ordered) - np.isnan(ordered).sum(axis=0) - 1, 0)
    places = np.minimum(n_skipped + np.outer(shares, last - n_skipped).round().astype(int), last)
    return np.take_along_axis(ordered, places, axis=0)


def _row_scores(block: np.ndarray) -> np.ndarray:
    block = block.astype(np.float64)
    low, high = np.fmin.reduce(block, axis=1, keepdims=True), np.fmax.reduce(block, axis=1, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        block = (block - low) / (high - low)
        present = (~np.isnan(block)).sum(axis=1, keepdims=True)
        block -= np.nansum(block, axis=1, keepdims=True) / present
        return block / np.sqrt(np.nansum(block * block, axis=1, keepdims=True) / present)
