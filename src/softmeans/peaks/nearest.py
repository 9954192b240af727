"""Lists of each row's nearest rows: from a k-d tree if rows are narrow, and from matrix products if they are wide."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from softmeans.engine.compiling import lean_kernel
from softmeans.engine.threads import run_blocks

# With more features than this, a tree's boxes rule out too few rows to repay visiting them.
TREE_FEATURES = 8
_BLOCK_CELLS, _LEAST_BLOCK = 2**22, 64
_SPARE = 2  # more rows than are asked for are measured, since rounding may have misranked the last
_THREADED_QUERIES = 2000


class Neighbors(NamedTuple):
    """Both are queries × neighbours, nearest first."""

    distances: np.ndarray
    indices: np.ndarray


def nearest_rows(rows: np.ndarray, queries: np.ndarray, count: int, n_threads: int) -> Neighbors:
    """Each query's `count` nearest rows. Rows are complete; a query with gaps is compared in the features it has."""
    if rows.shape[1] > TREE_FEATURES:
        return by_products(rows, queries, count, n_threads)[0]
    gaps = np.isnan(queries)
    if not gaps.any():
        return _by_tree(rows, queries, count, n_threads)
    found = Neighbors(np.empty((len(queries), count)), np.empty((len(queries), count), np.intp))
    patterns = gaps @ 2 ** np.arange(gaps.shape[1])
    for pattern in np.unique(patterns):
        alike = np.flatnonzero(patterns == pattern)
        seen = ~gaps[alike[0]]
        found.distances[alike], found.indices[alike] = _by_tree(
            rows[:, seen], queries[alike][:, seen], count, n_threads
        )
    return found


def _by_tree(rows: np.ndarray, queries: np.ndarray, count: int, n_threads: int) -> Neighbors:
    workers = n_threads if len(queries) >= _THREADED_QUERIES else 1
    found = KDTree(rows, leafsize=16, balanced_tree=False).query(queries, count, workers=workers)
    return Neighbors(*(part.reshape(len(queries), count) for part in found))


@lean_kernel
def _keep_least(scores: Any, least: Any, indices: Any) -> None:
    """For each row of `scores`, write its least entries, sorted, and their columns. `least` starts infinite."""
    last = least.shape[1] - 1
    for query in range(len(scores)):
        row, bound = scores[query], least[query, last]
        for column in range(len(row)):
            score = row[column]
            if score < bound:
                place = last
                while place > 0 and least[query, place - 1] > score:
                    least[query, place], indices[query, place] = least[query, place - 1], indices[query, place - 1]
                    place -= 1
                least[query, place], indices[query, place] = score, column
                bound = least[query, last]


def by_products(
    rows: np.ndarray, queries: np.ndarray, count: int, n_threads: int, precision: type = np.float32
) -> tuple[Neighbors, np.ndarray]:
    """The nearest rows, and each query's distance to the farthest.

    One product ranks the rows for a block of queries, by |row|² − 2 row·query. The few that lead are then measured by
    differences, in which nothing cancels. Queries that rounding leaves in doubt are done again in float64.
    """
    middle = np.median(rows[:: len(rows) // 64 + 1], axis=0)
    centered, gaps = rows - middle, np.isnan(queries)
    unit, has_gaps = max(np.abs(centered).max(), 1e-300), gaps.any()
    centered /= unit
    left = np.nan_to_num((queries - middle) / unit, copy=False).clip(-1e15, 1e15)
    norms = np.einsum("ij,ij->i", left, left)
    squares = centered**2 if has_gaps else np.einsum("ij,ij->i", centered, centered)[:, None]
    left = np.concatenate([left, ~gaps[:, : squares.shape[1]]], axis=1, dtype=precision)
    right: np.ndarray = np.concatenate([-2 * centered, squares], axis=1, dtype=precision)
    kept = min(count + _SPARE, len(rows))
    least, indices = np.full((len(queries), kept), np.inf), np.zeros((len(queries), kept + 1), np.intp)
    distances = np.empty(indices.shape)

    def select(start: int, scores: np.ndarray, first: int) -> None:
        scores = scores[first : first + _LEAST_BLOCK]
        block = slice(start + first, start + first + len(scores))
        _keep_least(scores, least[block], indices[block])
        indices[block, -1] = scores.argmax(axis=1)
        offsets = rows[indices[block]]
        offsets -= queries[block, None]
        if has_gaps:
            np.nan_to_num(offsets, copy=False)
        distances[block] = np.einsum("ijk,ijk->ij", offsets, offsets)

    # BLAS threads a product itself, and is slowed by products from several threads at once.
    step = max(_BLOCK_CELLS // len(rows), 4 * _LEAST_BLOCK)
    for start in range(0, len(queries), step):
        scores = left[start : start + step] @ right.T
        run_blocks(partial(select, start, scores), range(0, len(scores), _LEAST_BLOCK), n_threads)
    order = np.argsort(distances[:, :-1], axis=1, kind="stable")[:, :count]
    found = Neighbors(np.sqrt(np.take_along_axis(distances, order, 1)), np.take_along_axis(indices, order, 1))
    if precision is np.float32 and kept < len(rows):
        edge = (found.distances[:, -1] / unit) ** 2
        rounding = 2.0**-22 * (4 + rows.shape[1] ** 0.5) * (norms + edge) + 1e-30
        if len(doubtful := np.flatnonzero(least[:, -1] + norms - rounding < edge)):
            again = by_products(rows, queries[doubtful], count, n_threads, np.float64)[0]
            found.distances[doubtful], found.indices[doubtful] = again
    return found, np.sqrt(distances[:, -1])
