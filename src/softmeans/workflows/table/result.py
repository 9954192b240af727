"""A table's rows with their clusters, as plain values."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np
import pandas as pd
import pyarrow as pa

from softmeans.io.numbers import holds_numbers
from softmeans.io.reading import as_column
from softmeans.io.table import Table, as_text, is_text
from softmeans.workflows.blocks import sample_where
from softmeans.workflows.fitting import Fit
from softmeans.workflows.table.assigning import Assigned, Totals
from softmeans.workflows.table.categories import carried_categories, count_by_cluster
from softmeans.workflows.table.model import TableModel
from softmeans.workflows.table.names import RESULT_COLUMNS, apart_from
from softmeans.workflows.table.options import TableOptions
from softmeans.workflows.table.planning import Plan
from softmeans.workflows.table.roles import Roles
from softmeans.workflows.table.samples import Samples
from softmeans.workflows.table.structure import Structure, find_structure


class Pieces(Protocol):
    """All the rows of a table that is not in memory."""

    def assign(self, folder: Path | None) -> Totals:
        """Count each cluster's rows and, given a new folder, write them there with their results."""


@dataclass(eq=False, repr=False)
class TableResult:
    """Every row of a table with its cluster and memberships. Clusters are numbered from 1."""

    model: TableModel
    samples: Samples
    assigned: Assigned
    assumed_order: list[str] = field(default_factory=list)  # of the columns, if they were matched by position
    pieces: Pieces | None = None  # if given, `samples` and `assigned` hold only a random sample of the rows

    @property
    def table(self) -> Table:
        return self.samples.table

    @property
    def sources(self) -> list[Path]:
        """The files that were read."""
        return [self.table.path] if self.table.path else []

    @cached_property
    def totals(self) -> Totals:
        return self.pieces.assign(None) if self.pieces else self.assigned.totals(self.model.core)

    @property
    def stability(self) -> np.ndarray | None:
        """How well each cluster recurs when the fit is repeated on resampled rows; None for a prediction."""
        return None

    @property
    def _all_rows(self) -> Assigned:
        if self.pieces:
            raise AttributeError("A folder's rows are not in memory. Call save(), and read assignments.parquet.")
        return self.assigned

    @property
    def labels(self) -> np.ndarray:
        """Each row's cluster, or 0 for a row that was skipped."""
        return self._all_rows.labels

    @property
    def memberships(self) -> np.ndarray:
        """Rows × clusters; NaN for a row that was skipped."""
        return self._all_rows.memberships

    @property
    def estimator(self) -> Any:
        """The fitted estimator, which works on scaled rows and counts clusters from 0."""
        return self.model.estimator

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """The input's columns and the results, as in assignments.csv."""
        source = self.table.frame
        if self.table.is_sparse:
            return self._results_frame()
        columns = list(self.table.columns) if source is None else [values.array for _, values in source.items()]
        for feature, position in enumerate(self.samples.cells.positions[: self.model.features.n_numeric]):
            if is_text(self.table.columns[position]):
                columns[position] = self.samples.cells.X[:, feature]
        inputs = [column.to_pandas() if isinstance(column, pa.Array) else column for column in columns]
        frame = pd.DataFrame(dict(zip(self.input_names, inputs, strict=True))).join(self._results_frame())
        return frame if source is None else frame.set_axis(source.index)

    @cached_property
    def center_values(self) -> np.ndarray:
        """The centres in the columns' own units. A feature of no weight has each cluster's mean in this table."""
        centers = self.model.features.invert(self.estimator.cluster_centers_)
        if (weightless := self.model.features.weightless).any():
            means = pd.DataFrame(self.samples.X[:, weightless]).groupby(self.assigned.labels).mean()
            centers[:, weightless] = means.reindex(range(1, len(centers) + 1))
        return centers

    @cached_property
    def center_scores(self) -> np.ndarray:
        """How many standard deviations each centre lies from each feature's mean; for profiles, from its own."""
        centers, scaling = self.estimator.cluster_centers_, self.model.features.scaling
        if scaling.kind in ("columns", "rows"):
            return centers
        if self.table.is_sparse:
            # A rare word has a tiny deviation, which would make it the mark of its cluster. So all share one.
            differences = centers - self.totals.sizes @ centers / self.totals.sizes.sum()
            return 3 * differences / (np.abs(differences).max() or 1)
        rows = sample_where(self.samples.ordinary, 5000)
        sample = np.ma.masked_invalid(scaling.apply(self.samples.X[rows]).astype(float))
        return np.ma.filled((centers - sample.mean(axis=0)) / sample.std(axis=0), 0)

    def _results_frame(self) -> pd.DataFrame:
        nullable = {pa.int32(): pd.Int64Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        results = pa.table(self._all_rows.columns(slice(None), self.model.core), self.result_names)
        return results.to_pandas(types_mapper=nullable.get)

    @cached_property
    def centers(self) -> pd.DataFrame:
        """Each cluster's size and core in this table, and its centre, as in centers.csv."""
        sizes = {"n": self.totals.sizes, "n_core": self.totals.cores}
        sizes |= {} if self.stability is None else {"stability": self.stability}
        clusters = pd.RangeIndex(1, self.assigned.n_clusters + 1, name="cluster")
        names = apart_from(self.model.features.names, ("cluster", *sizes))
        frame = pd.concat([pd.DataFrame(sizes, clusters), pd.DataFrame(self.center_values, clusters, names)], axis=1)
        scaling = self.model.features.scaling
        shifts = None if scaling.log_shift is None else scaling.log_shift.tolist()
        frame.attrs = {"features": names, "scale": scaling.kind, "log_shift": shifts}
        return frame

    @property
    def input_names(self) -> list[str]:
        """The input's columns as the results name them."""
        return apart_from(self.table.names, {*self.result_names})

    @property
    def result_names(self) -> list[str]:
        return [*RESULT_COLUMNS, *(f"u_{cluster + 1}" for cluster in range(self.assigned.n_clusters))]


def _may_name_rows(table: Table, position: int, reason: str) -> bool:
    return reason == "identifier" or (reason in ("text", "not in --columns") and not holds_numbers(table, position))


@dataclass(eq=False, repr=False, kw_only=True)
class TableFit(TableResult):
    """A result together with the fit that made it."""

    fit: Fit
    plan: Plan

    @property
    def roles(self) -> Roles:
        return self.plan.roles

    @property
    def options(self) -> TableOptions:
        return cast(TableOptions, self.fit.options)

    @cached_property
    def center_scores(self) -> np.ndarray:
        return super().center_scores / np.where(self.plan.flag_weights, self.plan.flag_weights, 1)

    @cached_property
    def categories(self) -> pd.DataFrame | None:
        """How many rows of each carried category each cluster has, as in categories.csv."""
        counts = {
            self.table.names[at]: count_by_cluster(self.table, at, self.assigned.labels, self.assigned.n_clusters)
            for at in carried_categories(self.table, self.roles)
        }
        return pd.concat(counts, names=["column"]) if counts else None

    @cached_property
    def identifiers(self) -> pa.Array | None:
        """Each row's name, as text: a data frame's index, or the first carried column whose values seldom repeat."""
        frame, carried = self.table.frame, self.roles.carried
        columns = [self.table.columns[at] for at in carried if _may_name_rows(self.table, at, carried[at])]
        if frame is not None and not frame.index.equals(pd.RangeIndex(len(frame))):
            columns.insert(0, as_column(frame.index.get_level_values(0)))
        texts = (as_text(column) for column in columns if 2 * len(as_text(column[:1000]).unique()) > len(column[:1000]))
        return next(texts, None)

    @property
    def core_identifiers(self) -> dict[int, list[str]]:
        """The names of each cluster's core rows, the most typical first; empty if rows have no names."""
        if self.identifiers is None or self.pieces:
            return {}
        lists, is_core = {}, self.assigned.are_core(slice(None), self.model.core)
        for cluster, memberships in enumerate(self.memberships.T, 1):
            rows = np.flatnonzero((self.labels == cluster) & is_core)
            order = np.lexsort((self.assigned.distances[rows], -memberships[rows].round(2)))
            names = self.identifiers.take(rows[order]).unique().to_pylist()
            lists[cluster] = [name for name in map(str.strip, names) if not self.table.is_missing(name)]
        return lists

    @property
    def stability(self) -> np.ndarray | None:
        return self.fit.stability

    @cached_property
    def structure(self) -> Structure | None:
        return find_structure(self.fit, self.assigned.labels[self.samples.used] - 1, self.plan, self.options)

    @property
    def counts(self) -> pd.DataFrame | None:
        """After a scan, each count's indices, as in counts.csv."""
        return self.fit.counts
