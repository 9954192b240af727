"""Sparse rows, read in place from a CSR matrix and always in float64. Clusters are the lanes."""

import math
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.lanes import LANES_BYTES, filled, load, store, width
from softmeans.engine.loader import select_rows
from softmeans.engine.tile import Tile, aligned_zeros, rounded_up
from softmeans.engine.units import Units, lengths_of

_LANES = LANES_BYTES // 8
_ROUNDING = 2.0**-46  # a distance this much smaller than its terms is 0: the row lies on the centre
_FACTOR, _SQUARE = -2, -1  # the last columns of `tile.values`: what scales a row, and its squared length


class SparseSource(NamedTuple):
    """Like `Source`. `tile.offsets` are row numbers, and `tile.values` is a workspace of rows × clusters."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    picks: np.ndarray
    weights: np.ndarray
    scale: float
    weight_scale: float
    row_length: float

    @staticmethod
    def values_shape(n_features: int, n_clusters: int, stride: int, itemsize: int) -> tuple[int, int]:
        return stride, rounded_up(n_clusters, _LANES) + _LANES

    @staticmethod
    def sums_shape(n_features: int, n_clusters: int) -> tuple[int, int]:
        return n_features, rounded_up(n_clusters, _LANES)

    def load(self, first: int, count: int, tile: Tile, present: Any) -> None:
        for k in range(select_rows(self.picks, self.weights, self.weight_scale, 1, first, count, tile)):
            factor, squares = self.scale, 0.0
            for at in range(self.indptr[tile.offsets[k]], self.indptr[tile.offsets[k] + 1]):
                value = self.data[np.uint64(at)] * factor
                squares += value * value
            if self.row_length:
                tile.inflation[k] = squares > 0
                tile.weights[k] *= tile.inflation[k]
                factor, squares = self.row_length / math.sqrt(squares) if squares else 0.0, self.row_length**2
            tile.values[k, _FACTOR], tile.values[k, _SQUARE] = factor, squares

    def add_weighted(self, W: Any, values: Any, offsets: Any, count: int, sums: Any) -> None:
        for k in range(count):
            for i in range(sums.shape[1]):
                values[k, i] = W[i, k] if i < len(W) else 0.0
            for at in range(self.indptr[offsets[k]], self.indptr[offsets[k] + 1]):
                j, value = np.intp(self.indices[np.uint64(at)]), self.data[np.uint64(at)] * values[k, _FACTOR]
                for i in range(0, len(W), width(sums)):
                    store(sums, (j, i), load(sums, (j, i)) + load(values, (k, i)) * value)

    def add_to_nearest(self, nearest: Any, weights: Any, values: Any, offsets: Any, count: int, sums: Any) -> None:
        for k in range(count):
            i, weight, factor = np.uint32(nearest[k]), weights[k], values[k, _FACTOR]
            for at in range(self.indptr[offsets[k]], self.indptr[offsets[k] + 1]):
                sums[np.uint64(self.indices[np.uint64(at)]), i] += self.data[np.uint64(at)] * factor * weight


class SparseDot(NamedTuple):
    """Squared Euclidean distances as `|x|² − 2 x·v + |v|²`. float64 leaves digits enough to cancel."""

    by_feature: np.ndarray  # the centres: features × padded clusters
    squares: np.ndarray

    @classmethod
    def of(cls, centers: np.ndarray, units: Units) -> "SparseDot":
        by_feature = aligned_zeros(SparseSource.sums_shape(centers.shape[1], len(centers)), units.dtype)
        lengths = lengths_of(centers) if units.cosine else 1.0
        # Sparse rows have their origin at 0. The centres can be megabytes, so they are written just once.
        scaled = np.multiply(centers.T, units.scale / lengths, out=by_feature[:, : len(centers)], dtype=units.dtype)
        return cls(by_feature, np.einsum("ji,ji->i", scaled, scaled))

    def kernel(self, tile: Tile, present: Any, count: int) -> None:
        source, values, D = tile.source, tile.values, tile.D
        for k in range(count + -count % width(D)):
            start, stop, factor = source.indptr[tile.offsets[k]], source.indptr[tile.offsets[k] + 1], values[k, _FACTOR]
            for i in range(0, len(D), width(D)):
                dots = filled(D, 0)
                for at in range(start, stop):
                    j = np.intp(source.indices[np.uint64(at)])
                    dots += load(self.by_feature, (j, i)) * (source.data[np.uint64(at)] * factor)
                store(values, (k, i), dots)
            for i in range(len(D)):
                terms = values[k, _SQUARE] + self.squares[i]
                distance = terms - 2 * values[k, i]
                D[i, k] = distance if distance > _ROUNDING * terms else 0.0
