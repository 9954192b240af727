"""A tile: a few hundred rows in a core's cache, with the room to work on them."""

import threading
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.lanes import LANES_BYTES

CACHE_LINE = 64
_CACHE_BYTES = 220_000
_SHORTEST_BYTES, _LONGEST_BYTES = 512, 2048  # of one number for each row of a tile
_KEPT_SHAPES, _KEPT_BYTES = 32, 2**20


class Tile(NamedTuple):
    """One thread's workspace. The tile's rows lie along the last axis, except in the `values` of some sources."""

    values: np.ndarray  # the cells, 0 in a gap
    present: np.ndarray | None  # like values: 1 for an observed cell; None if the data have no gaps
    D: np.ndarray  # clusters: squared distances, until a job overwrites them
    weights: np.ndarray  # 0 past the last row, and for a row without values
    inflation: np.ndarray  # features over observed cells; 0 for a row without values
    spare: np.ndarray  # four numbers a row for jobs to use, and the metric's `spare_lines` if it has any
    offsets: np.ndarray  # where each row starts in X; a job on transposed rows may overwrite them
    upcoming: np.ndarray  # the next tile's address in X, and the bytes a row to prefetch from there
    source: Any  # see loader.py


class TileShape(NamedTuple):
    layout: Any  # the class of the source
    n_features: int
    n_clusters: int
    dtype: np.dtype
    has_gaps: bool
    spare_lines: int = 0

    @property
    def length(self) -> int:
        """As many rows as stay in a core's cache."""
        lines = self.n_features * (1 + self.has_gaps) + self.n_clusters
        length = min(max(_CACHE_BYTES // lines, _SHORTEST_BYTES), _LONGEST_BYTES)
        return length // LANES_BYTES * LANES_BYTES // self.dtype.itemsize


def rounded_up(count: int, step: int) -> int:
    return -(-count // step) * step


def aligned_zeros(shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    memory = np.zeros(shape[0] * shape[1] + CACHE_LINE, dtype)
    return memory[-memory.ctypes.data % CACHE_LINE // dtype.itemsize :][: shape[0] * shape[1]].reshape(shape)


class _Workspace(threading.local):
    """A thread's memory for its tile. A search alternates between a few shapes, and all are views of that memory."""

    def __init__(self) -> None:
        self._memory = np.empty(0, np.uint8)
        self._views: dict[TileShape, tuple[np.ndarray, tuple[Any, ...]]] = {}
        self._last: tuple[Any, ...] = ()

    def tile(self, shape: TileShape, source: Any) -> Tile:
        used, arrays = self._views.get(shape) or self._lay_out(shape)
        tile = Tile._make((*arrays, source))
        if arrays is not self._last:
            self._last = ()  # in case Ctrl-C lands before the memory is ready
            used.fill(0)
            tile.inflation.fill(1)
            self._last = arrays
        return tile

    def _lay_out(self, shape: TileShape) -> tuple[np.ndarray, tuple[Any, ...]]:
        layout, n_features, n_clusters, dtype, has_gaps, spare_lines = shape
        # A metric's spare lines can hold a square matrix of the features, for the rows with gaps.
        stride = max(shape.length, rounded_up(n_features, 16) if spare_lines and has_gaps else 0)
        # Padding keeps the lines from competing for the same cache sets.
        stride += CACHE_LINE // dtype.itemsize
        cells = layout.values_shape(n_features, n_clusters, stride, dtype.itemsize)
        n_grid, n_cells = (n_clusters + 6 + spare_lines) * stride, cells[0] * cells[1]
        size = (n_grid + n_cells * (1 + has_gaps)) * dtype.itemsize
        if not size <= len(self._memory) <= max(size, _KEPT_BYTES) or len(self._views) >= _KEPT_SHAPES:
            self._memory, self._views = aligned_zeros((1, size), np.dtype(np.uint8))[0], {}
        used = self._memory[:size]
        numbers = used.view(dtype)
        grid, (values, *present) = numbers[:n_grid].reshape(-1, stride), numbers[n_grid:].reshape(-1, *cells)
        lines = grid[-n_clusters:], grid[0], grid[1], grid[2:-n_clusters]
        addresses = np.zeros(shape.length, np.intp), np.zeros(2, np.intp)
        self._views[shape] = used, (values, present[0] if has_gaps else None, *lines, *addresses)
        return self._views[shape]


this_threads_tile = _Workspace().tile
