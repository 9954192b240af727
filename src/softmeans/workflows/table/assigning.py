"""Gives every row its memberships, its cluster and its note."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from softmeans.engine.units import result_dtype
from softmeans.workflows.blocks import allocate, row_blocks, sample_where
from softmeans.workflows.fitting import naming_the_input
from softmeans.workflows.options import Progress
from softmeans.workflows.table.features import Features
from softmeans.workflows.table.samples import SKIPPED, Note, Samples

AMBIGUOUS_MARGIN = 0.2


class Totals(NamedTuple):
    """Counts of rows, which add across the pieces of a table."""

    sizes: np.ndarray
    cores: np.ndarray
    notes: np.ndarray  # for each `Note`
    n_gross_rows: int


@dataclass(frozen=True, eq=False)
class Assigned:
    """One entry for each input row. A skipped row has label 0 and NaN."""

    labels: np.ndarray
    memberships: np.ndarray
    distances: np.ndarray
    notes: np.ndarray
    n_gross_rows: int  # those that the estimator finds too far out to move a centre

    @property
    def n_clusters(self) -> int:
        return int(self.memberships.shape[1])

    def are_core(self, rows: slice, core: float) -> np.ndarray:
        """`core` is the least membership. An outlier's may be 1, as memberships only compare clusters."""
        return (self.memberships[rows].max(axis=1) >= core) & (self.notes[rows] != Note.OUTLIER)

    def totals(self, core: float) -> Totals:
        sizes, cores = np.zeros((2, self.n_clusters + 1), int)
        for rows in row_blocks(*self.memberships.shape):
            labels = self.labels[rows]
            sizes += np.bincount(labels, minlength=len(sizes))
            cores += np.bincount(labels[self.are_core(rows, core)], minlength=len(cores))
        return Totals(sizes[1:], cores[1:], np.bincount(self.notes, minlength=len(Note)), self.n_gross_rows)

    def usual_distances(self) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's median distance, and the distance past which a row is much farther out than these rows."""
        rows = sample_where(self.labels > 0, 100_000)
        labels, distances = self.labels[rows], self.distances[rows]
        # A cluster of identical rows has no spread to go by, so none is held tighter than the whole table.
        usual = distances[distances <= _quantiles(distances, [0.95])]
        overall = max(_median_and_fence(distances)[1], 2 * float(usual.mean()))
        groups = (distances[labels == cluster + 1] for cluster in range(self.n_clusters))
        medians, fences = np.transpose([_median_and_fence(each if len(each) > 4 else distances) for each in groups])
        return medians, np.maximum(fences, overall)

    def mark_outliers(self, limits: np.ndarray) -> None:
        for rows in row_blocks(len(self.labels), 1):
            is_far = self.distances[rows] > limits[self.labels[rows] - 1]
            self.notes[rows][is_far & (self.notes[rows] < Note.OUTLIER)] = Note.OUTLIER

    def columns(self, rows: slice, core: float) -> list[pa.Array]:
        """Cluster, membership, runner-up, margin, distance, note and core, then each membership."""
        labels, memberships = self.labels[rows], self.memberships[rows]
        best, runner_up, margin = _top_two(memberships, labels - 1)
        skipped = labels == 0
        columns = [
            pa.array(labels, mask=skipped),
            best,
            pa.array(runner_up + 1, mask=skipped | (self.n_clusters == 1)),
            margin,
            self.distances[rows],
            pa.array([note.text for note in Note]).take(self.notes[rows]),
            pa.array(self.are_core(rows, core), mask=skipped),
            *memberships.T,
        ]
        return [pa.array(column, from_pandas=True) if isinstance(column, np.ndarray) else column for column in columns]


def assign(samples: Samples, features: Features, estimator: Any, progress: Progress) -> Assigned:
    """Assign the rows that are used."""
    X, notes, n_clusters, on_disk = samples.X, samples.notes, estimator.n_clusters_, samples.cells.on_disk
    n_rows, n_gross = X.shape[0], 0
    width = X.size // n_rows  # a sparse matrix's size counts its stored values
    labels = allocate((n_rows,), np.int32, on_disk)
    memberships = allocate((n_rows, n_clusters), result_dtype(X.dtype), on_disk)
    distances = allocate((n_rows,), result_dtype(X.dtype), on_disk)
    for rows in row_blocks(n_rows, max(width, n_clusters)):
        progress(f"Assigning rows: {rows.start / n_rows:.0%}")
        skipped = notes[rows] >= SKIPPED
        used: Any = rows
        if skipped.any():
            labels[rows], memberships[rows], distances[rows] = 0, np.nan, np.nan
            used = rows.start + np.flatnonzero(~skipped)
        if not skipped.all():
            with naming_the_input():
                block = estimator.assign(features.scaling.apply(X[used]))
            labels[used], memberships[used], distances[used] = block.labels + 1, block.memberships, block.distances
            best, _, margin = _top_two(block.memberships, block.labels)
            # What the memberships leave over belongs to a noise cluster.
            is_far = block.outliers | (1 - np.einsum("ij->i", block.memberships) > best)
            found = np.where(is_far, Note.OUTLIER, Note.AMBIGUOUS * (margin < AMBIGUOUS_MARGIN))
            notes[used], n_gross = np.maximum(notes[used], found), n_gross + int(block.outliers.sum())
    return Assigned(labels, memberships, distances, notes, n_gross)


def _top_two(memberships: np.ndarray, nearest: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's membership in its own cluster, its next cluster, and the gap between the two."""
    rows = np.arange(len(memberships))
    others = memberships.copy()
    best = others[rows, nearest]
    others[rows, nearest] = -1
    runner_up = others.argmax(axis=1)
    return best, runner_up, best - np.maximum(others[rows, runner_up], 0)


def _median_and_fence(distances: np.ndarray) -> tuple[float, float]:
    """The fence is Tukey's outer one, but at least twice the median: with many features all distances are alike."""
    low, median, high = _quantiles(distances, [0.25, 0.5, 0.75])
    return median, max(high + 3 * (high - low), 2 * median)


def _quantiles(values: np.ndarray, shares: list[float]) -> np.ndarray:
    """As `np.quantile`, whose fixed cost would be a tenth of a small table's fit."""
    return np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values))
