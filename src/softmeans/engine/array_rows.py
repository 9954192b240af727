"""The CPU back end: rows in a NumPy array or a memory map, read in place by threads."""

import operator
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import numpy as np

from softmeans.engine import jobs
from softmeans.engine.compiling import Strided
from softmeans.engine.ellipses import Mahalanobis, Scatter, ScatterSums
from softmeans.engine.lanes import LANES_BYTES
from softmeans.engine.laws import Law
from softmeans.engine.loader import ByFeature
from softmeans.engine.metrics import Euclidean, Prototypes, centers_of
from softmeans.engine.passes import Reader
from softmeans.engine.rows import Fence, PassCounter, Rows, Sums
from softmeans.engine.sampling import Draw, Odds
from softmeans.engine.stats import PROBE_ROWS, ColumnStats, units_for_centers
from softmeans.engine.threads import run_blocks, thread_count
from softmeans.engine.tile import TileShape
from softmeans.engine.units import Units, result_dtype, unit_length
from softmeans.engine.wide import WIDE_FROM, ByRow, DotProduct

_NO_WEIGHTS, _NO_PICKS, _NO_LABELS = np.empty(0), np.empty(0, np.intp), np.empty(0, np.int32)
# Blocks of the column statistics, in multiply-adds: enough to repay a hand-off, and few enough to notice Ctrl-C.
_LEAST_WORK, _USUAL_WORK, _MOST_WORK = 4e6, 2e7, 4e8
_LEAST_DRAW_BLOCK, _MOST_DRAW_BLOCK = 4096, 262_144


def split(n_rows: int, work_per_row: float) -> list[range]:
    """Blocks of rows. They depend on the shape alone, so that sums do not depend on the number of threads."""
    work = n_rows * work_per_row
    if work < 2 * _LEAST_WORK:
        return [range(n_rows)]
    wanted = max(min(work / _LEAST_WORK, 4), min(work / _USUAL_WORK, 256), work / _MOST_WORK)
    count = 2 ** int(np.log2(wanted))
    size = -(-n_rows // (count * 64)) * 64
    return [range(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def _readable(X: np.ndarray) -> np.ndarray:
    """The array itself, unless kernels cannot read its dtype."""
    X = np.asarray(X)
    if X.dtype == bool:
        return X.view(np.uint8)
    if X.dtype.kind == "f" and X.itemsize not in (4, 8):
        return X.astype(np.float32 if X.itemsize < 4 else np.float64)
    return X if X.dtype.isnative else X.astype(X.dtype.newbyteorder("="))


def _as_weights(weights: Any) -> np.ndarray:
    return _NO_WEIGHTS if weights is None else np.require(weights, np.float64, ["C", "W", "E"])


def array_stats(X: np.ndarray, weights: Any = None, n_threads: int = 1, cosine: bool = False) -> ColumnStats:
    """The statistics of the rows or, under the cosine metric, of their directions."""
    X, weights = _readable(X), _as_weights(weights)
    blocks = split(len(X), 40 * X.shape[1])

    def block_stats(block: range) -> ColumnStats:
        values, counted = X[block.start : block.stop], weights[block.start : block.stop]
        if not cosine:
            return ColumnStats.of(values, counted, PROBE_ROWS // len(blocks) + 1)
        low, high, _ = value_range(values)
        with np.errstate(all="ignore"):  # `check` names what overflows
            values = unit_length(values)
        counted = np.where(((values > 0) | (values < 0)).any(axis=1), counted if len(counted) else 1.0, 0.0)
        stats = ColumnStats.of(values, counted, PROBE_ROWS // len(blocks) + 1)
        return stats.within(low, high, X.dtype)

    return run_blocks(block_stats, blocks, n_threads, operator.add)


def value_range(X: np.ndarray, n_threads: int = 1) -> tuple[float, float, bool]:
    """The least and the greatest of 0 and the values, and whether any is missing."""

    def of_block(block: range) -> tuple[float, float, bool]:
        part = X[block.start : block.stop]
        low = float(part.min(initial=0))
        if low == low:
            return low, float(part.max(initial=0)), False
        return float(np.fmin.reduce(part, None, initial=0)), float(np.fmax.reduce(part, None, initial=0)), True

    blocks = split(len(X), 100 * X.shape[1])
    return run_blocks(of_block, blocks, n_threads, merged_ranges)


def merged_ranges(a: tuple[float, float, bool], b: tuple[float, float, bool]) -> tuple[float, float, bool]:
    return min(a[0], b[0]), max(a[1], b[1]), a[2] or b[2]


class ArrayRows(Rows):
    """The rows of X, or those at `picks`, read in given units."""

    X: Any
    _readable: Any = staticmethod(_readable)
    _stats_of: Any = staticmethod(array_stats)

    def __init__(
        self, X: Any, units: Units, weights: Any = None, n_threads: int = 1, picks: np.ndarray = _NO_PICKS
    ) -> None:
        self.X, self.units, self.n_threads, self.picks = self._readable(X), units, n_threads, picks
        self.n_rows, self.n_features, self.dtype = len(picks) or X.shape[0], X.shape[1], self.X.dtype
        self.given_weights, self._weights = weights, _as_weights(weights)
        self.counter = PassCounter()
        self._readers: dict[Any, Reader] = {}

    @classmethod
    def for_fit(
        cls, X: Any, weights: Any = None, n_jobs: int | None = None, names: Any = None, cosine: bool = False
    ) -> Self:
        X, n_threads = cls._readable(X), thread_count(n_jobs)
        stats = cls._stats_of(X, _as_weights(weights), n_threads, cosine)
        stats.check(names, cosine)
        rows = cls(X, stats.units(cosine=cosine), weights, n_threads)
        rows.stats = stats
        return rows

    @classmethod
    def for_centers(
        cls, X: Any, centers: np.ndarray, weights: Any = None, n_jobs: int | None = None, cosine: bool = False
    ) -> Self:
        X, n_threads = _readable(X), thread_count(n_jobs)
        return cls(X, units_for_centers(*value_range(X, n_threads), X.dtype, centers, cosine), weights, n_threads)

    def in_units(self, units: Units) -> Self:
        rows = super().in_units(units)
        rows._readers = {}
        return rows

    def _part(self, X: Any, weights: Any, picks: np.ndarray, n_threads: int = 1) -> "ArrayRows":
        """Other rows of this kind and in these units, whose results are NumPy arrays."""
        return ArrayRows(X, self.units, weights, n_threads, picks)

    @cached_property
    def weights(self) -> np.ndarray:
        """One for each row; 0 for a row without values or, under the cosine metric, without a direction."""
        weights = self._weights if len(self._weights) else np.broadcast_to(1.0, self.n_rows)
        if self.units.has_gaps or self.units.cosine:
            return weights * (ArrayRows.labels(self, self.units.origin[None]) == 0)
        return weights

    def positions(self, rows: Any) -> Any:
        """Where some of these rows are in X."""
        return self.picks[rows] if len(self.picks) else rows

    def take(self, rows: Any) -> np.ndarray:
        """The values of some rows as float64, with the column's mean in each gap."""
        values = self.take_with_gaps(rows)
        return np.where(np.isnan(values), self.stats.mean, values) if self.units.has_gaps else values

    def take_with_gaps(self, rows: Any) -> np.ndarray:
        """Like `take`, but gaps stay NaN."""
        values = self.X[self.positions(rows)].astype(np.float64, copy=False)
        return unit_length(values) if self.units.cosine else values

    def block(self, rows: Any) -> Any:
        """Like `take`, but float32 input stays float32."""
        if self.units.has_gaps or self.units.cosine:
            return self.take(rows).astype(self.units.dtype, copy=False)
        return self.X[self.positions(rows)].astype(self.units.dtype, copy=False)

    @property
    def cells_per_row(self) -> float:
        return self.n_features

    def subset(self, rows: np.ndarray, weights: Any = None) -> "ArrayRows":
        """One or more of these rows, not copied, with the statistics of all. By default they keep their weights."""
        weights = self._weights[rows] if weights is None and len(self._weights) else weights
        part = self._part(self.X, weights, np.ascontiguousarray(self.positions(rows), np.intp), self.n_threads)
        part.stats, part.counter, part.repeat_weight = self.stats, self.counter, self.repeat_weight
        return part

    @property
    def _layout(self) -> Any:
        """How the rows lie in a tile when they are measured against bare centres."""
        return ByRow if (self.n_features >= WIDE_FROM or self.units.cosine) and not self.units.has_gaps else ByFeature

    def _metric(self, centers: np.ndarray) -> Any:
        return DotProduct.of(centers, self.units) if self._layout is ByRow else Euclidean(self.units.scaled(centers))

    def _new_source(self, layout: Any) -> Any:
        origin = np.require(self.units.origin, self.units.dtype, ["C", "W"])
        return layout(self.X.view(Strided), self.picks, self._weights, origin, *self.units.for_loading())

    def _work_per_row(self, shape: TileShape) -> float:
        return (shape.n_clusters + 4) * (self.n_features + 6 + shape.spare_lines**2 / 8)

    def reader(self, centers: Prototypes) -> Reader:
        """What runs the passes against centres of this kind and count."""
        kind, count = type(centers), len(centers_of(centers))
        if (reader := self._readers.get((kind, count))) is None:
            units, bare = self.units, isinstance(centers, np.ndarray)
            if not bare and (units.cosine or not isinstance(self.X, np.ndarray)):
                raise ValueError(f"The {kind.__name__} metric needs dense rows, and not metric='cosine'.")
            layout, spare_lines = self._layout if bare else ByFeature, getattr(centers, "spare_lines", 0)
            shape = TileShape(layout, self.n_features, count, units.dtype, units.has_gaps, spare_lines)
            reader = Reader(self._new_source(layout), shape, self.n_rows, self._work_per_row(shape), self.n_threads)
            self._readers[kind, count] = reader
        return reader

    def run(self, centers: Prototypes, job_for: Callable[[], Any]) -> Any:
        """Do a job from `job_for` on each stretch of rows. The first is returned, holding the sums of all."""
        metric = self._metric(centers) if isinstance(centers, np.ndarray) else centers.in_units(self.units)
        return self.reader(centers).run(job_for, metric)

    def new_sums(self, n_clusters: int) -> tuple[np.ndarray, np.ndarray]:
        """Zeros for a job's `moment` and `mass`."""
        shape = self._layout.sums_shape(self.n_features, n_clusters)
        return np.zeros(shape), np.zeros(shape if self.units.has_gaps else (n_clusters, 1))

    def sweep_sums(self, centers: Prototypes, law: Law) -> Sums:
        law, count = law.in_units(self.units), len(centers_of(centers))
        return Sums(*self.run(centers, lambda: jobs.Sweep(law, *self.new_sums(count), np.zeros(1)))[1:])

    def partition_sums(self, centers: Prototypes) -> Sums:
        count = len(centers_of(centers))
        return Sums(*self.run(centers, lambda: jobs.PartitionSums(*self.new_sums(count), np.zeros((count, 4)))))

    def scatter_sums(self, metric: Mahalanobis, law: Law, m: float) -> Scatter:
        law, scaled = law.in_units(self.units), metric.in_units(self.units)
        return self.reader(metric).run(lambda: ScatterSums(law, m, scaled, Scatter.zeros(metric)), scaled).out

    def beyond(self, fence: Fence) -> np.ndarray:
        squares = self.least_squares(fence.anchors)
        return np.sqrt(squares, out=squares) > np.float64(float(fence.radius) * self.units.scale)

    def _zero_weighted(self, mask: Any) -> "ArrayRows":
        weights = np.where(mask, 0.0, self._weights if len(self._weights) else 1.0)
        return self.for_fit(
            self.X[self.picks] if len(self.picks) else self.X, weights, self.n_threads, None, self.units.cosine
        )

    def labels(self, centers: Prototypes) -> np.ndarray:
        job = jobs.Nearest(np.empty(self.n_rows, np.int32), np.empty(0, self.units.dtype))
        return self.run(centers, lambda: job).labels

    def nearest(self, centers: Prototypes) -> tuple[np.ndarray, np.ndarray]:
        """The labels, and each row's least squared distance in the input's units."""
        job = jobs.Nearest(np.empty(self.n_rows, np.int32), np.full(self.n_rows, np.inf, self.units.dtype))
        self.run(centers, lambda: job)
        self.counter.passes += 1
        return job.labels, job.squared.astype(np.float64) / self.units.scale / self.units.scale

    def mapped(self, function: Callable[[Any], np.ndarray], empty: np.ndarray) -> Any:
        return function(self.X[self.picks] if len(self.picks) else self.X)

    def memberships(self, centers: Prototypes, law: Law) -> np.ndarray:
        return self._per_cluster(centers, jobs.Memberships, law.in_units(self.units))

    def distances(self, centers: Prototypes) -> np.ndarray:
        if isinstance(centers, Mahalanobis):
            return self._per_cluster(centers.plain(), jobs.Distances, 1.0)
        return self._per_cluster(centers, jobs.Distances, 1 / self.units.scale)

    def _per_cluster(self, centers: Prototypes, kind: Any, setting: Any) -> np.ndarray:
        job = kind(setting, np.empty((self.n_rows, len(centers_of(centers))), self.units.dtype))
        return self.run(centers, lambda: job).out.astype(result_dtype(self.dtype), copy=False)

    def least_squares(self, centers: np.ndarray, so_far: np.ndarray | None = None) -> np.ndarray:
        """Each row's least squared distance, in kernel units. It updates an earlier result `so_far` in place."""
        if so_far is None:
            so_far = np.zeros(self.n_rows + LANES_BYTES, self.units.dtype)[: self.n_rows]  # `Trial` reads past the end
            so_far[:] = np.inf
        self.counter.passes += 1
        job = jobs.Nearest(_NO_LABELS, so_far)
        return self.run(centers, lambda: job).squared

    def trial_costs(self, candidates: np.ndarray, least_squares: np.ndarray) -> np.ndarray:
        """Numbers proportional to the cost if each candidate joined the centres that gave `least_squares`."""
        self.counter.passes += 1
        return self.run(candidates, lambda: jobs.Trial(least_squares, np.zeros(len(candidates)))).costs

    def draw(self, size: int, seed: int, odds: Odds | None = None, first: int = 0, read: bool = True) -> Draw:
        """`first` is the position of these rows among all the data. Without `read`, the values are left out."""

        def draw_block(start: int) -> Draw:
            rows = slice(start, start + step)
            X, picks = (self.X, self.picks[rows]) if len(self.picks) else (self.X[rows], _NO_PICKS)
            part = self._part(X, self._weights[rows], picks)
            if odds is None:
                return Draw.among(first + start, part.weights, np.ones(part.n_rows), size, seed)
            squared = part.least_squares(odds.centers).astype(np.float64) / self.units.scale / self.units.scale
            return Draw.among(first + start, part.weights, odds.of(squared), size, seed)

        self.counter.passes += 1
        step = min(max(self.n_rows // 16 + 1, _LEAST_DRAW_BLOCK), _MOST_DRAW_BLOCK)
        starts = range(0, max(self.n_rows, 1), step)
        draw = run_blocks(draw_block, starts, self.n_threads, lambda a, b: a.merged(b, size))
        return draw._replace(values=self.X[self.positions(draw.positions - first)]) if read else draw

    def sample(self, size: int, seed: int, odds: Odds | None = None) -> "ArrayRows":
        # Pointing at wide rows, in place of copying them, keeps a fit's memory independent of their width.
        draw = self.draw(size, seed, odds, read=False)
        picks = self.positions(draw.positions)
        if size * self.X[0].nbytes <= 16 * len(self.X):
            return sample_from(self, draw._replace(values=self.X[picks]))
        return sample_from(self, draw._replace(values=self.X), picks)


def sample_from(rows: Rows, draw: Draw, picks: np.ndarray = _NO_PICKS, kind: type[ArrayRows] = ArrayRows) -> ArrayRows:
    """Drawn rows, weighted to stand for `rows`, whose statistics they share."""
    weights = draw.sample_weights()
    sample = kind(draw.values, rows.units, weights, rows.n_threads, picks)
    sample.stats, sample.counter = rows.stats, rows.counter
    if len(weights):
        sample.repeat_weight = rows.repeat_weight * float(weights.sum() / draw.weights.sum())
    return sample
