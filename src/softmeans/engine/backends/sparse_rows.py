"""The sparse back end: the CPU's passes over a SciPy CSR matrix, which is never made dense."""

import operator
from typing import Any, Self

import numpy as np
from scipy import sparse

from softmeans.engine.array_rows import ArrayRows, sample_from, value_range
from softmeans.engine.compiling import Strided
from softmeans.engine.metrics import Prototypes
from softmeans.engine.sampling import Odds
from softmeans.engine.sparse import SparseDot, SparseSource
from softmeans.engine.stats import ColumnStats, units_for_centers
from softmeans.engine.threads import run_blocks, thread_count
from softmeans.engine.tile import TileShape

_BLOCK_VALUES = 2**19  # few enough that a block's temporaries stay small
_VALUE_WORK = 40  # a stored value costs as much as this many dense cells, since the centres are read out of order
_LEAST_SPREAD = 1e-6
_FLOAT64 = np.dtype(np.float64)


def _scaled_rows(X: Any, cosine: bool, dtype: Any = np.float64) -> Any:
    """A copy of some rows as floats, and at unit length under the cosine metric."""
    data = X.data.astype(np.float64)
    if cosine:
        rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
        lengths = np.sqrt(np.bincount(rows, data * data, X.shape[0]))
        data /= np.where(lengths > 0, lengths, 1)[rows]
    return sparse.csr_array((data.astype(dtype, copy=False), X.indices, X.indptr), X.shape)


def _block_stats(X: Any, weights: np.ndarray, cosine: bool) -> ColumnStats:
    # The range of all values serves for each column. It covers 0, so the origin stays there.
    low, high = (np.full(X.shape[1], float(end)) for end in (X.data.min(initial=0), X.data.max(initial=0)))
    n_rows, n_features = X.shape
    weights = weights if len(weights) else np.ones(n_rows)
    with np.errstate(all="ignore"):  # `check` names what overflows
        X = _scaled_rows(X, cosine)
        weights = weights * (abs(X) @ np.ones(n_features) > 0) if cosine else weights
        cell_weights, weight = np.repeat(weights, np.diff(X.indptr)), weights.sum()
        mean = np.bincount(X.indices, cell_weights * X.data, n_features) / (weight or 1.0)
        scatter = np.bincount(X.indices, cell_weights * (X.data - mean[X.indices]) ** 2, n_features)
        scatter += np.maximum(weight - np.bincount(X.indices, cell_weights, n_features), 0) * mean**2
    no_probe = np.empty((0, n_features))
    return ColumnStats(low, high, np.full(n_features, weight), mean, scatter, float(weights.max()), False, no_probe)


class SparseRows(ArrayRows):
    """The rows of a CSR matrix in canonical form, without NaN. Only the `take` methods give dense values."""

    @staticmethod
    def _readable(X: Any) -> Any:
        return X if X.dtype.kind in "iu" or X.dtype in (np.float32, np.float64) else X.astype(np.float64)

    @staticmethod
    def _stats_of(X: Any, weights: np.ndarray, n_threads: int, cosine: bool) -> ColumnStats:
        step = max(X.shape[0] * max(_BLOCK_VALUES, 8 * X.shape[1]) // (X.nnz + 1), 1)

        def of_block(start: int) -> ColumnStats:
            return _block_stats(X[start : start + step], weights[start : start + step], cosine)

        stats = run_blocks(of_block, range(0, X.shape[0], step), n_threads, operator.add)
        # Sparse rows cannot be centred, so an offset costs their distances digits.
        if stats.weight.any() and 0 < stats.rms_radius < _LEAST_SPREAD * np.abs(stats.mean).max() and not cosine:
            raise ValueError(
                f"X is sparse, and its column {np.abs(stats.mean).argmax()} lies so far from 0 that the differences "
                "between rows are lost. Subtract its mean, or drop it."
            )
        return stats

    @classmethod
    def for_centers(
        cls, X: Any, centers: np.ndarray, weights: Any = None, n_jobs: int | None = None, cosine: bool = False
    ) -> Self:
        units = units_for_centers(*value_range(cls._readable(X).data[:, None]), _FLOAT64, centers, cosine)
        return cls(X, units, weights, thread_count(n_jobs))

    def as_for_centers(self, centers: np.ndarray) -> Self:
        return self  # float64 rounds alike in any units

    def _part(self, X: Any, weights: Any, picks: np.ndarray, n_threads: int = 1) -> "SparseRows":
        return SparseRows(X, self.units, weights, n_threads, picks)

    @property
    def _layout(self) -> Any:
        return SparseSource

    def _metric(self, centers: np.ndarray) -> SparseDot:
        return SparseDot.of(centers, self.units)

    def _new_source(self, layout: Any) -> SparseSource:
        arrays = (part.view(Strided) for part in (self.X.data, self.X.indices, self.X.indptr))
        return layout(*arrays, self.picks, self._weights, *self.units.for_loading())

    @property
    def cells_per_row(self) -> float:
        return max(self.X.nnz / self.X.shape[0], 1.0)

    def _work_per_row(self, shape: TileShape) -> float:
        return (shape.n_clusters + 4) * (self.cells_per_row + 6) * _VALUE_WORK

    def take_with_gaps(self, rows: Any) -> np.ndarray:
        return _scaled_rows(self.X[self.positions(rows)], self.units.cosine).toarray()

    def block(self, rows: Any) -> Any:
        dtype = np.float32 if self.dtype == np.float32 else np.float64
        return _scaled_rows(self.X[self.positions(rows)], self.units.cosine, dtype)

    def means(self, moment: np.ndarray, mass: np.ndarray, centers: Prototypes) -> np.ndarray:
        return super().means(moment.T[: len(mass)], mass, centers)

    def sample(self, size: int, seed: int, odds: Odds | None = None) -> ArrayRows:
        draw = self.draw(size, seed, odds, read=False)
        return sample_from(self, draw._replace(values=self.X), self.positions(draw.positions), SparseRows)
