"""The one step from a table's columns to the matrix that is clustered, and back for the centres."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from softmeans.engine.units import result_dtype
from softmeans.io.table import Table, distinct_names, shorten
from softmeans.workflows.blocks import allocate, row_blocks
from softmeans.workflows.scaling import Scaling
from softmeans.workflows.table.categories import place_among, read_categories
from softmeans.workflows.table.cells import Cells, gather, gather_weights
from softmeans.workflows.table.codes import are_codes
from softmeans.workflows.table.gross_cells import GrossRule
from softmeans.workflows.table.samples import MOST_NAMED, SKIPPED, Note, Samples, Tally


@dataclass(frozen=True, eq=False)
class Features:
    """How columns become features. A fit learns it, the model keeps it, and prediction repeats it.

    Codes become missing, replicates are averaged and categories become shares; then `scaling` applies.
    """

    columns: list[str]  # the numeric ones, then the categorical ones
    scaling: Scaling
    max_missing: float
    missing_words: list[str] = field(default_factory=list)
    codes: np.ndarray | None = None  # codes × numeric columns; NaN where a code is an ordinary value
    conditions: list[str] = field(default_factory=list)  # each numeric column's, if replicates are averaged
    categories: list[list[str]] = field(default_factory=list)  # each categorical column's
    min_sd: float = 0.0
    times: np.ndarray | None = None  # of the features, for a time course
    time_unit: str = ""

    @property
    def n_numeric(self) -> int:
        """How many of the columns are numeric."""
        return len(self.columns) - len(self.categories)

    @property
    def changes_nothing(self) -> bool:
        return self.scaling.is_identity and self.codes is None and self.names == self.columns

    @cached_property
    def measures(self) -> list[str]:
        """The numeric features."""
        return list(dict.fromkeys(self.conditions)) or self.columns[: self.n_numeric]

    @cached_property
    def names(self) -> list[str]:
        """All features: the measures, then one for each category, such as `sex=female`."""
        pairs = zip(self.columns[self.n_numeric :], self.categories, strict=True)
        return distinct_names(self.measures + [f"{column}={each}" for column, names in pairs for each in names])

    @cached_property
    def category_slices(self) -> list[slice]:
        """The features of each categorical column."""
        ends = np.cumsum([len(self.measures), *map(len, self.categories)]).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def weightless(self) -> np.ndarray:
        """Whether each feature is scaled to 0, and so takes no part in the clusters."""
        return np.zeros(len(self.names), bool) if self.scaling.unit is None else np.isinf(self.scaling.unit)

    @property
    def first_features(self) -> list[int]:
        """The measures, and the first feature of each categorical column."""
        return [*range(len(self.measures)), *(part.start for part in self.category_slices)]

    @cached_property
    def feature_of_column(self) -> np.ndarray:
        return place_among(self.measures, self.conditions) if self.conditions else np.arange(self.n_numeric)

    @cached_property
    def column_logs(self) -> Scaling:
        """The logarithms of the numeric columns, which replicates share with their feature."""
        shift = self.scaling.log_shift
        return Scaling("none", log_shift=None if shift is None else shift[self.feature_of_column])

    def read(self, table: Table, positions: list[int], weight: int | None = None) -> Cells:
        """The columns at these positions, as numbers. Infinity is refused, unless it is a code."""
        X = gather(table, positions[: self.n_numeric])
        for rows in () if table.is_sparse or X.dtype.kind != "f" else row_blocks(*X.shape):
            if np.isinf(X[rows]).any():
                for row, at in np.argwhere(np.isinf(self._blank_codes(X[rows])))[:1]:
                    problem = f"is infinite. Correct it, or fit with --missing {X[rows][row, at]}."
                    raise table.cell_error(rows.start + row, positions[at], problem)
        return Cells(table, positions, X, gather_weights(table, weight))

    def prepare(self, cells: Cells, gross: GrossRule | None = None) -> Samples:
        """The features of every row, unscaled. Only a fit has a rule for gross cells."""
        n_rows, width = cells.table.n_rows, len(self.names)
        notes, far = np.zeros(n_rows, np.uint8), np.zeros(n_rows, bool)
        tally = Tally()
        if cells.table.is_sparse:
            return Samples(cells, cells.X, notes, far, tally)
        places = [self._places(cells, at) for at in range(len(self.categories))]
        X = cells.X
        for rows in row_blocks(n_rows, max(width, self.n_numeric)):
            block, found = self._blank(cells, rows, gross, notes[rows], far[rows])
            block = self._combine(block, [each[rows] for each in places])
            if X is cells.X and not np.may_share_memory(block, X):  # the input is copied only if something changes
                X = allocate((n_rows, width), result_dtype(X.dtype), cells.on_disk)
                X[: rows.start] = cells.X[: rows.start] if rows.start else 0
            if X is not cells.X:
                X[rows] = block
            tally = tally.merged(found._replace(n_with_gaps=self._screen(block, notes[rows])))
        return Samples(cells, X, notes, far, tally)

    def matrix(self, samples: Samples) -> np.ndarray:
        """The rows that are used, scaled."""
        return samples.take(samples.X, self.scaling)

    def invert(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the columns' own units, with each category's share."""
        centers = np.array(self.scaling.invert(centers))
        for part in self.category_slices:
            centers[:, part] = centers[:, part].clip(0, 1).round(12)
        return centers

    def without_codes(self, block: np.ndarray) -> np.ndarray:
        """Numeric columns as gross cells are judged: without codes, and after logarithms."""
        return self.column_logs.logged(self._blank_codes(block))

    def _blank_codes(self, block: np.ndarray) -> np.ndarray:
        return block if self.codes is None else np.where(are_codes(block, self.codes).any(axis=0), np.nan, block)

    def _places(self, cells: Cells, at: int) -> np.ndarray:
        """Each row's category. One that the fit never saw is missing."""
        names, places = read_categories(cells.table, cells.positions[self.n_numeric + at])
        return np.append(place_among(self.categories[at], names), -1)[places]

    def _blank(
        self, cells: Cells, rows: slice, gross: GrossRule | None, notes: np.ndarray, far: np.ndarray
    ) -> tuple[np.ndarray, Tally]:
        """Make missing the cells that cannot be used, and fill in these rows' `notes` and `far`."""
        block, tally = cells.X[rows], Tally()
        if self.codes is None and gross is None and self.scaling.log_shift is None:
            return block, tally
        blank: Any = np.zeros(block.shape, bool)
        if self.codes is not None:
            found = are_codes(block, self.codes)
            blank, tally = found.any(axis=0), Tally(n_codes=found.sum(axis=1))
        if gross is not None:
            lone, far[:] = gross.judge(self.without_codes(block))
            places = np.argwhere(lone)
            named = tuple(_name_cell(cells, rows.start + row, at) for row, at in places[:MOST_NAMED].tolist())
            blank, columns = blank | lone, frozenset(places[:, 1].tolist())
            tally = tally._replace(n_gross=len(places), gross_cells=named, gross_columns=columns)
        notes[blank.any(axis=1)] = Note.SET_ASIDE
        if (shift := self.column_logs.log_shift) is not None:
            unlogged = (block <= -shift) & ~blank
            notes[unlogged.any(axis=1)] = Note.NO_LOGARITHM
            blank |= unlogged
        return (np.where(blank, np.nan, block) if blank.any() else block), tally

    def _combine(self, block: np.ndarray, places: list[np.ndarray]) -> np.ndarray:
        if self.conditions:
            logged = self.column_logs.logged(block.astype(np.float64))
            member = self.feature_of_column[:, None] == np.arange(len(self.measures))
            with np.errstate(invalid="ignore"):
                means = (np.nan_to_num(logged) @ member) / (~np.isnan(logged) @ member.astype(float))
            shift = self.scaling.log_shift
            block = Scaling("none", log_shift=None if shift is None else shift[: len(self.measures)]).invert(means)
        if not places:
            return block
        # The last row stands for a missing category.
        shares = (np.vstack([np.eye(len(names)), np.full(len(names), np.nan)]) for names in self.categories)
        return np.hstack([block, *(each[at] for each, at in zip(shares, places, strict=True))])

    def _screen(self, block: np.ndarray, notes: np.ndarray) -> int:
        """Note the rows to skip, and count the others that came with gaps."""
        if self.scaling.kind == "rows":
            # Averaging equal replicates leaves rounding errors, which are no profile.
            low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
            flat = np.isclose(low, high, rtol=1e-14, atol=0) if self.conditions else low == high
            if self.min_sd:
                flat |= np.ma.masked_invalid(self.scaling.logged(block)).std(axis=1, ddof=1).filled(0) < self.min_sd
            notes[flat] = Note.FLAT_PROFILE
        if not (gaps := np.isnan(block)).any():
            return 0
        counted = np.array(self.first_features)
        missing = gaps[:, counted[~self.weightless[counted]]].mean(axis=1)
        skipped = (missing > self.max_missing) | (missing == 1)
        was_set_aside = notes[skipped] == Note.SET_ASIDE
        notes[skipped] = np.where(was_set_aside, Note.SET_ASIDE_AND_SKIPPED, SKIPPED)
        return int(np.count_nonzero((missing > 0) & (notes == Note.NONE)))


def _name_cell(cells: Cells, row: int, at: int) -> str:
    column = shorten(cells.table.names[cells.positions[at]])
    return f"{cells.table.where(row)}, {column} = {cells.X[row, at]:.10g}"
