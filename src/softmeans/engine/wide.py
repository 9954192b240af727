"""Wide rows, which stay untransposed: features are the lanes, and distances come from dot products.

A dot product takes half the instructions of a difference and its square, but cancels digits when a row is near a
centre. Those few entries are computed again by differences, so the result is as accurate as theirs.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from softmeans.engine.compiling import helper, lean_kernel
from softmeans.engine.lanes import (
    LANES_BYTES,
    REGISTERS,
    Lanes,
    bits,
    filled,
    load,
    prefetch,
    read_vector,
    splat,
    square,
    store,
    total,
    widened,
    width,
    write_vector,
)
from softmeans.engine.loader import Source, converted, note_upcoming, select_rows
from softmeans.engine.products import DOT_ROWS, accumulate, cell_pointer, dot_block
from softmeans.engine.tile import CACHE_LINE, Tile, aligned_zeros, rounded_up
from softmeans.engine.units import Units

WIDE_FROM = 48  # features; below this, differences of transposed rows are quicker
_MOST_CANCELLED = 8  # a distance this many times smaller than its terms is computed again
_STRIP_BYTES = 2 * LANES_BYTES // REGISTERS  # of features, in a block of weighted sums


def _sum_block(n_clusters: int) -> Any:
    """Make the intrinsic that adds `W[i : i + n_clusters] @ rows` to float64 sums, for one strip of features."""

    @intrinsic
    def add(_: Any, W: Any, i: Any, rows: Any, j: Any, count: Any, sums: Any) -> Any:
        strip = ir.VectorType(Lanes(W.dtype).vector.element, _STRIP_BYTES * 8 // W.dtype.bitwidth)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
            parts = [cgutils.alloca_once_value(builder, strip(None)) for _ in range(n_clusters)]
            with cgutils.for_range(builder, values[4]) as loop:
                x = read_vector(builder, cell_pointer(context, builder, rows, values[2], loop.index, values[3]), strip)
                for cluster, part in enumerate(parts):
                    weight = builder.load(cell_pointer(context, builder, W, values[0], values[1], loop.index, cluster))
                    accumulate(builder, part, x, splat(builder, weight, strip.count))
            for cluster, part in enumerate(parts):
                pointer = cell_pointer(context, builder, sums, values[5], values[1], values[3], cluster)
                added = widened(builder, builder.load(part))
                write_vector(builder, pointer, builder.fadd(read_vector(builder, pointer, added.type), added))

        return types.none(W, types.intp, rows, types.intp, types.intp, sums), emit

    return add


# The largest block fills 12 of AVX2's 16 registers with sums. The others take the remainder.
_six_sums, _four_sums, _two_sums, _one_sum = map(_sum_block, (6, 4, 2, 1))
_three_dots, _one_dot = dot_block(3), dot_block(1)


def _emit_read(context: Any, builder: Any, X: Any, values: Any, kind: Any) -> Any:
    """Emit a read at a byte offset, for arguments that start with (X, offset)."""
    data = builder.bitcast(context.make_array(X)(context, builder, values[0]).data, cgutils.voidptr_t)
    return read_vector(builder, builder.gep(data, [values[1]]), kind)


@intrinsic
def _read_cell(_: Any, X: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_read(context, builder, X, values, context.get_data_type(X.dtype))

    return X.dtype(X, types.intp), emit


@intrinsic
def _read_cells(_: Any, X: Any, offset: Any, like: Any) -> Any:
    """The adjacent cells from a byte offset in X on, as lanes in the precision of `like`."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        cells = _emit_read(context, builder, X, values, ir.VectorType(context.get_data_type(X.dtype), lanes.count))
        return converted(builder, cells, X.dtype, lanes)

    return lanes(X, types.intp, like), emit


@helper
def _squared_distance(rows: Any, k: int, points: Any, i: int) -> float:
    squares = filled(rows, 0)
    for j in range(0, points.shape[1], width(rows)):
        squares += square(load(rows, (k, j)) - load(points, (i, j)))
    return total(squares)


@helper
def _set_length(rows: Any, k: int, n_features: int, length: float) -> bool:
    """Scale a row to a length. Returns false if it is all zeros."""
    squares = filled(rows, 0)
    for j in range(0, n_features, width(rows)):
        squares += square(load(rows, (k, j)))
    if not total(squares) > 0:
        return False
    factor = length / math.sqrt(total(squares))
    for j in range(0, n_features, width(rows)):
        store(rows, (k, j), load(rows, (k, j)) * factor)
    return True


class ByRow(Source):
    """Complete rows, loaded so that `tile.values` is rows × features, padded with zeros."""

    @staticmethod
    def values_shape(n_features: int, n_clusters: int, stride: int, itemsize: int) -> tuple[int, int]:
        # An odd number of cache lines a row spreads a strip of features over all the cache's sets.
        lines = rounded_up(n_features * itemsize, LANES_BYTES) // CACHE_LINE
        return stride, (lines | 1) * CACHE_LINE // itemsize

    @staticmethod
    def sums_shape(n_features: int, n_clusters: int) -> tuple[int, int]:
        return n_clusters, rounded_up(n_features, _STRIP_BYTES // 4)

    def load(self, first: int, count: int, tile: Tile, present: Any) -> None:
        X, origin, scale, rows, offsets = self.X, self.origin, self.scale, tile.values, tile.offsets
        n_features = len(origin)
        loaded = select_rows(self.picks, self.weights, self.weight_scale, X.strides[0], first, count, tile)
        note_upcoming(X, self.picks, first + count, tile.upcoming)
        if X.strides[1] == X.itemsize and n_features >= width(rows):
            for k in range(loaded):
                for start in range(0, n_features, width(rows)):
                    j = start if start + width(rows) <= n_features else n_features - width(rows)
                    store(rows, (k, j), (_read_cells(X, offsets[k] + j * X.itemsize, rows) - load(origin, j)) * scale)
        else:
            for j in range(n_features):
                for k in range(loaded):
                    rows[k, j] = (_read_cell(X, offsets[k] + j * X.strides[1]) - np.float64(origin[j])) * scale
        for k in range(loaded if self.row_length else 0):
            tile.inflation[k] = _set_length(rows, k, n_features, self.row_length)
            tile.weights[k] *= tile.inflation[k]

    def add_weighted(self, W: Any, rows: Any, offsets: Any, count: int, sums: Any) -> None:
        for j in range(0, len(self.origin), _STRIP_BYTES // W.itemsize):
            i = 0
            while len(W) - i >= 6 and len(W) - i != 8:
                _six_sums(W, i, rows, j, count, sums)
                i += 6
            while len(W) - i >= 4:
                _four_sums(W, i, rows, j, count, sums)
                i += 4
            if len(W) - i >= 2:
                _two_sums(W, i, rows, j, count, sums)
            if len(W) % 2:
                _one_sum(W, len(W) - 1, rows, j, count, sums)

    def add_to_nearest(self, nearest: Any, weights: Any, rows: Any, offsets: Any, count: int, sums: Any) -> None:
        for k in range(count):
            i, weight = np.intp(nearest[k]), np.float64(weights[k])
            for j in range(0, len(self.origin), width(sums)):
                cells = _read_cells(rows, k * rows.strides[0] + j * rows.itemsize, sums)
                store(sums, (i, j), load(sums, (i, j)) + cells * weight)


class DotProduct(NamedTuple):
    """Squared Euclidean distances as `|x − p|² − 2 x·(v − p) + |v − p|² + 2 p·(v − p)`, for a p among the centres."""

    centers: np.ndarray  # padded like the rows, as are the next two
    pivot: np.ndarray
    directions: np.ndarray  # −2 (v − p)
    constants: np.ndarray  # the last two terms
    sizes: np.ndarray  # how large the terms of a centre are

    @classmethod
    def of(cls, centers: np.ndarray, units: Units) -> "DotProduct":
        (n_clusters, n_features), dtype = centers.shape, units.dtype
        lines = aligned_zeros((2 * n_clusters + 1, rounded_up(n_features, LANES_BYTES // dtype.itemsize)), dtype)
        lines[:n_clusters, :n_features] = units.scaled(centers)
        parts = lines[:n_clusters], lines[-1:], lines[n_clusters:-1]
        metric = cls(*parts, np.empty(n_clusters), np.empty(n_clusters))
        _set_terms(metric)
        return metric

    def kernel(self, tile: Tile, present: Any, count: int) -> None:
        rows, D, directions, squares = tile.values, tile.D, self.directions, tile.spare[0]
        n_features, in_threes, address = len(tile.source.origin), len(D) - len(D) % 3, tile.upcoming[0]
        lines = -(-tile.upcoming[1] * DOT_ROWS * 3 // (CACHE_LINE * in_threes)) if in_threes else 0
        for first in range(0, count, width(D)):
            for k in range(first, first + width(D), DOT_ROWS):
                for row in range(k, k + DOT_ROWS):
                    squares[row] = _squared_distance(rows, row, self.pivot, 0)
                for i in range(0, in_threes, 3):
                    for _ in range(lines):  # ask for the next tile a little at a time, so that it need not be awaited
                        prefetch(address)
                        address += CACHE_LINE
                    _three_dots(rows, k, directions, i, n_features, D)
                for i in range(in_threes, len(D)):
                    _one_dot(rows, k, directions, i, n_features, D)
            own = load(squares, first)
            for i in range(len(D)):
                distance = (own + self.constants[i]) + load(D, (i, first))
                store(D, (i, first), distance)
                cancelled = bits(distance * _MOST_CANCELLED < own + self.sizes[i])
                while cancelled:
                    row = first + trailing_zeros(cancelled)
                    D[i, row] = _squared_distance(rows, row, self.centers, i)
                    cancelled &= cancelled - 1


@lean_kernel
def _set_terms(metric: DotProduct) -> None:
    """Fill in all that follows from the centres. The pivot is their mean."""
    centers, pivot, directions, constants, sizes = metric
    for i in range(len(centers)):
        for j in range(centers.shape[1]):
            pivot[0, j] += centers[i, j]
    pivot_square = 0.0
    for j in range(centers.shape[1]):
        pivot[0, j] /= len(centers)
        pivot_square += np.float64(pivot[0, j]) * pivot[0, j]
    for i in range(len(centers)):
        squares = product = 0.0
        for j in range(centers.shape[1]):
            step = np.float64(centers[i, j] - pivot[0, j])
            directions[i, j] = -2 * step
            squares += step * step
            product += step * pivot[0, j]
        constants[i], sizes[i] = squares + 2 * product, squares + math.sqrt(squares) * math.sqrt(pivot_square)
