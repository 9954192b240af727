"""Fills a tile from rows of any dtype and memory order, so the input is never copied.

A source knows how the rows lie in its tiles. So besides `load`, it has the two ways of adding a tile's rows to the
clusters' sums: `add_weighted` and `add_to_nearest`. wide.py and sparse.py have the other two sources.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from softmeans.engine.compiling import helper
from softmeans.engine.lanes import (
    INT32,
    REGISTERS,
    Lanes,
    element_pointer,
    filled,
    load,
    prefetch,
    read_vector,
    shuffle,
    splat,
    sqrt,
    square,
    store,
    where,
    width,
    write_vector,
)
from softmeans.engine.products import add_weighted_sums
from softmeans.engine.tile import Tile, rounded_up

_BYTE_POINTER = ir.IntType(8).as_pointer()


class Source(NamedTuple):
    """The rows as the user gave them, and the units to read them in."""

    X: np.ndarray
    picks: np.ndarray  # the rows of X to read; empty for all
    weights: np.ndarray  # one for each row read; empty for 1
    origin: np.ndarray
    scale: float
    weight_scale: float
    row_length: float  # that every row is scaled to, under the cosine metric; otherwise 0


def converted(builder: Any, vector: Any, dtype: Any, lanes: Any) -> Any:
    floats = ir.VectorType(lanes.vector.element, vector.type.count)
    if isinstance(dtype, types.Integer):
        return (builder.sitofp if dtype.signed else builder.uitofp)(vector, floats)
    if dtype == lanes.dtype:
        return vector
    return (builder.fpext if dtype == types.float32 else builder.fptrunc)(vector, floats)


def _cells(context: Any, builder: Any, signature: Any, values: Any, step: Any, count: int) -> list[Any]:
    """Emit the addresses `step` bytes into `count` rows, for arguments that start with (X, offsets, k)."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    column = builder.gep(builder.bitcast(array.data, _BYTE_POINTER), [step])
    first = element_pointer(context, builder, signature.args[1], values[1], types.intp, values[2])
    return [builder.gep(column, [builder.load(builder.gep(first, [INT32(row)]))]) for row in range(count)]


@intrinsic
def gather(_: Any, X: Any, offsets: Any, k: Any, step: Any, like: Any) -> Any:
    """The cells `step` bytes into the rows at `offsets[k:]`, in the precision of `like`."""
    lanes = Lanes(like.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_data_type(X.dtype)
        vector = ir.VectorType(element, lanes.count)(None)
        for lane, cell in enumerate(_cells(context, builder, signature, values, values[3], lanes.count)):
            vector = builder.insert_element(vector, read_vector(builder, cell, element), INT32(lane))
        return converted(builder, vector, X.dtype, lanes)

    return lanes(X, offsets, k, step, like), emit


@intrinsic
def _transpose_square(_: Any, X: Any, offsets: Any, k: Any, j: Any, origin: Any, scale: Any, out: Any) -> Any:
    """Load a register's worth of adjacent features from as many rows into `out[j:, k:]`."""
    lanes = Lanes(out.dtype)
    side = lanes.count // REGISTERS
    lower = [lane for i in range(side // 2) for lane in (i, side + i)]
    upper = [lane + side // 2 for lane in lower]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def read(pointer: Any, dtype: Any) -> Any:
            raw = read_vector(builder, pointer, ir.VectorType(context.get_data_type(dtype), side))
            return converted(builder, raw, dtype, lanes)

        shift = read(element_pointer(context, builder, origin, values[4], j, values[3]), origin.dtype)
        factor = context.cast(builder, values[5], scale, lanes.dtype)
        factors = splat(builder, factor, side)
        step = builder.mul(values[3], values[3].type(X.dtype.bitwidth // 8))
        cells = _cells(context, builder, signature, values, step, side)
        lines = [builder.fmul(builder.fsub(read(cell, X.dtype), shift), factors) for cell in cells]
        for _ in range(side.bit_length() - 1):  # repeated riffles transpose a square
            pairs = zip(lines[: side // 2], lines[side // 2 :], strict=True)
            lines = [shuffle(builder, left, half, right) for left, right in pairs for half in (lower, upper)]
        for feature, line in enumerate(lines):
            index = cgutils.pack_array(builder, [builder.add(values[3], values[3].type(feature)), values[2]])
            write_vector(builder, element_pointer(context, builder, out, values[6], types.UniTuple(j, 2), index), line)

    return types.none(X, offsets, k, j, origin, scale, out), emit


@helper
def select_rows(picks: Any, weights: Any, weight_scale: float, stride: int, first: int, count: int, tile: Tile) -> int:
    """Set the tile's offsets and weights. Returns the rows to load: the last lanes repeat a row, with no weight."""
    offsets, loaded = tile.offsets, count + -count % width(tile.D)
    if len(picks):
        for k in range(count):
            offsets[k] = picks[np.uint64(first + k)] * stride
    else:
        for k in range(count):
            offsets[k] = (first + k) * stride
    if len(weights):
        for k in range(count):
            tile.weights[k] = weights[np.uint64(first + k)] * weight_scale
    else:
        for k in range(count):
            tile.weights[k] = 1
    for k in range(count, loaded):
        offsets[k] = offsets[0]
        tile.weights[k] = 0
    return loaded


@helper
def note_upcoming(X: Any, picks: Any, first: int, upcoming: Any) -> None:
    """Note where the rows from `first` on lie, if they follow each other in memory."""
    upcoming[0] = np.intp(X.ctypes.data) + first * X.strides[0]
    upcoming[1] = X.strides[0] if len(picks) == 0 and X.strides[0] == X.shape[1] * X.itemsize else 0


class ByFeature(Source):
    """Rows that are transposed, so that `tile.values` is padded features × rows, and rows are the lanes."""

    @staticmethod
    def values_shape(n_features: int, n_clusters: int, stride: int, itemsize: int) -> tuple[int, int]:
        return rounded_up(n_features, REGISTERS), stride

    @staticmethod
    def sums_shape(n_features: int, n_clusters: int) -> tuple[int, int]:
        return n_clusters, rounded_up(n_features, REGISTERS)

    def load(self, first: int, count: int, tile: Tile, present: Any) -> None:
        """Fill the tile with `count` rows. Its `present` is passed apart, so that a branch on it compiles away."""
        X, origin, scale, values, offsets = self.X, self.origin, self.scale, tile.values, tile.offsets
        n_features, side = len(origin), width(values) // REGISTERS
        select_rows(self.picks, self.weights, self.weight_scale, X.strides[0], first, count, tile)
        note_upcoming(X, self.picks, first + count, tile.upcoming)
        for k in range(0, count, width(values)):
            if X.strides[1] == X.itemsize and n_features >= side:
                for top in range(k, k + width(values), side):
                    for start in range(0, n_features, side):
                        j = start if start + side <= n_features else n_features - side
                        _transpose_square(X, offsets, top, j, origin, scale, values)
                        for row in range(top, top + side):
                            prefetch(np.intp(X.ctypes.data) + offsets[row] + 2 * side * X.strides[0] + j * X.itemsize)
            else:
                for j in range(n_features):
                    store(values, (j, k), (gather(X, offsets, k, j * X.strides[1], values) - origin[j]) * scale)
            if present is not None:
                observed = squares = filled(values, 0)
                for j in range(n_features):
                    value = load(values, (j, k))
                    seen, value = where(value == value, filled(values, 1), 0), where(value == value, value, 0)
                    observed += seen
                    squares += square(value)
                    store(present, (j, k), seen)
                    store(values, (j, k), value)
                if self.row_length:  # the observed cells get their share of the length
                    observed = where(squares > 0, observed, 0)
                    factor = where(squares > 0, self.row_length * sqrt(observed / n_features) / sqrt(squares), 0)
                    for j in range(n_features):
                        store(values, (j, k), load(values, (j, k)) * factor)
                store(tile.inflation, k, where(observed > 0, n_features / observed, 0))
                store(tile.weights, k, where(observed > 0, load(tile.weights, k), 0))

    def add_weighted(self, W: Any, values: Any, offsets: Any, count: int, sums: Any) -> None:
        add_weighted_sums(W, values, count, sums)

    def add_to_nearest(self, nearest: Any, weights: Any, values: Any, offsets: Any, count: int, sums: Any) -> None:
        for k in range(count):
            i, weight = np.uint32(nearest[k]), np.float64(weights[k])
            for j in range(len(values)):
                sums[i, j] += weight * values[j, k]
