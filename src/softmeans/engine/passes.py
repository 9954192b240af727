"""Runs a job over all rows, on threads, with sums that do not depend on how many there are.

The shape alone cuts the rows into blocks, whose sums are added in order. A thread takes a stretch of blocks in one call
of the kernel, so many small blocks cost nothing on a machine with few cores.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from softmeans.engine.binding import bind
from softmeans.engine.compiling import variant_of
from softmeans.engine.jobs import run_job
from softmeans.engine.threads import run_blocks
from softmeans.engine.tile import TileShape, rounded_up, this_threads_tile

# Work is counted in multiply-adds.
_LEAST_BLOCK, _MOST_BLOCKS = 5e5, 128
_WORK_PER_SUM = 1000  # makes adding up the blocks a small part of the whole
_LEAST_STRETCH, _MOST_STRETCH = 3e6, 4e8  # enough to repay a hand-off, and little enough to notice Ctrl-C
_STRETCHES_PER_THREAD = 4  # so that a slow thread holds nobody up, if each is then still a usual one
_USUAL_STRETCH = 1.5e7
_MOST_SLOTS = 2**14  # sums that one stretch keeps apart
_NO_SUMS, _NO_SLOTS = np.empty((0, 2), np.intp), np.empty((0, 0))


def block_rows(n_rows: int, work_per_row: float, n_sums: int, tile_length: int) -> int:
    """The rows in a block: a whole number of tiles."""
    work = n_rows * work_per_row
    wanted = max(min(max(work / _MOST_BLOCKS, _LEAST_BLOCK), _MOST_STRETCH), _WORK_PER_SUM * n_sums)
    return rounded_up(int(wanted / work_per_row) + 1, tile_length)


def _added(before: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Add the slots of a stretch, one after another, to those before it."""
    slots[0] += _in_order(before)
    return _in_order(slots)[None]


def _in_order(slots: np.ndarray) -> np.ndarray:
    # NumPy adds whole lines in order, as long as they have more than one column.
    return slots.sum(axis=0) if len(slots) > 1 else slots[0]


def _addresses(sums: tuple[np.ndarray, ...]) -> np.ndarray:
    return np.array([(part.ctypes.data, part.size) for part in sums], np.intp).reshape(-1, 2)


def _sums_of(job: Any) -> tuple[np.ndarray, ...]:
    return job.sums() if hasattr(job, "sums") else ()


class Reader:
    """Runs jobs on the rows of one source, in tiles of one shape."""

    def __init__(self, source: Any, shape: TileShape, n_rows: int, work_per_row: float, n_threads: int) -> None:
        self.shape, self._source, self._n_threads = shape, source, n_threads
        self._n_rows, self._work_per_row = n_rows, work_per_row
        self._variant = variant_of(source), shape.dtype, shape.has_gaps

    def _run_rows(self, job: Any, metric: Any, start: int, stop: int, *blocks: Any) -> None:
        tile = this_threads_tile(self.shape, self._source)
        handle, _memory = bind(job, (tile, tile.present, start, stop), (variant_of(job), self._variant))
        arguments = handle, metric, tile, start, stop, *blocks
        run_job.compiled_for((variant_of(metric), self._variant), arguments)(*arguments)

    def _count_stretches(self, work: float, n_blocks: int, n_sums: int) -> int:
        threads = self._n_threads
        one_each = min(work / _LEAST_STRETCH, threads)
        shared = max(one_each, min(work / _USUAL_STRETCH, _STRETCHES_PER_THREAD * threads)) if threads > 1 else 1
        evenly = shared // threads * threads or shared
        return min(int(max(evenly, work / _MOST_STRETCH, n_blocks * n_sums / _MOST_SLOTS)), n_blocks)

    def run(self, job_for: Callable[[], Any], metric: Any) -> Any:
        """Do a job from `job_for` on each stretch of rows. The first is returned, holding the sums of all."""
        first, n_rows, work_per_row = job_for(), self._n_rows, self._work_per_row
        block, n_sums = n_rows, 0
        if n_rows * work_per_row >= 2 * _LEAST_STRETCH:
            n_sums = sum(part.size for part in _sums_of(first))
            block = block_rows(n_rows, work_per_row, n_sums, self.shape.length)
        if block >= n_rows:
            self._run_rows(first, metric, 0, n_rows, n_rows, _NO_SUMS, _NO_SLOTS)
            return first
        n_blocks = -(-n_rows // block)
        n_stretches = self._count_stretches(n_rows * work_per_row, n_blocks, n_sums)

        def run_stretch(index: int) -> np.ndarray:
            start, stop = (n_blocks * end // n_stretches for end in (index, index + 1))
            job, slots = job_for() if index else first, np.zeros((stop - start, n_sums + 1))
            rows = start * block, min(stop * block, n_rows)
            self._run_rows(job, metric, *rows, block, _addresses(_sums_of(job)), slots)
            return slots

        totals, at = _in_order(run_blocks(run_stretch, range(n_stretches), self._n_threads, _added)), 0
        for part in _sums_of(first):
            part.reshape(-1)[:] = totals[at : (at := at + part.size)]
        return first
