"""A table's rows as features, with what was noted about each."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.array_rows import array_stats
from softmeans.engine.stats import ColumnStats
from softmeans.engine.units import result_dtype
from softmeans.io.table import Table
from softmeans.workflows.blocks import allocate, row_blocks
from softmeans.workflows.scaling import Scaling
from softmeans.workflows.table.cells import Cells

MOST_NAMED = 5


class Note(IntEnum):
    """What assignments.csv says of a row. From SKIPPED on, the row has no cluster."""

    NONE = 0
    AMBIGUOUS = 1
    OUTLIER = 2
    SET_ASIDE = 3  # one of its cells, which then counts as missing
    NO_LOGARITHM = 4
    TOO_MANY_MISSING_VALUES = 5
    FLAT_PROFILE = 6
    SET_ASIDE_AND_SKIPPED = 7

    @property
    def text(self) -> str:
        return self.name.removesuffix("_AND_SKIPPED").lower().replace("_", " ") if self else ""


SKIPPED = Note.TOO_MANY_MISSING_VALUES


class Tally(NamedTuple):
    """Counts of what was found, which add across the pieces of a table."""

    n_with_gaps: int = 0  # rows that are used, and came with missing values
    n_codes: Any = 0  # cells, as codes × numeric columns; 0 without codes
    n_gross: int = 0
    gross_cells: tuple[str, ...] = ()  # the place and value of the first few
    gross_columns: frozenset[int] = frozenset()

    def merged(self, other: "Tally") -> "Tally":
        named = (self.gross_cells + other.gross_cells)[:MOST_NAMED]
        counts = self.n_with_gaps + other.n_with_gaps, self.n_codes + other.n_codes, self.n_gross + other.n_gross
        return Tally(*counts, named, self.gross_columns | other.gross_columns)


@dataclass(frozen=True, eq=False)
class Samples:
    """Each array has one entry for each row of the table."""

    cells: Cells
    X: np.ndarray  # the features, in their columns' own units
    notes: np.ndarray
    far: np.ndarray  # rows that must not inflate a scale
    tally: Tally

    @property
    def table(self) -> Table:
        return self.cells.table

    @property
    def used(self) -> np.ndarray:
        return self.notes < SKIPPED

    @property
    def ordinary(self) -> np.ndarray:
        """The rows that are used and set the scale."""
        return self.used & ~self.far

    @property
    def used_weights(self) -> np.ndarray | None:
        return None if self.cells.weights is None else self.cells.weights[self.used]

    def take(self, X: np.ndarray, scaling: Scaling | None = None) -> np.ndarray:
        """The used rows of X, scaled, a block at a time; X itself if that changes nothing."""
        scaling, used = scaling or Scaling("none"), self.used
        if scaling.is_identity and used.all():
            return X
        taken, filled = allocate((int(used.sum()), X.shape[1]), result_dtype(X.dtype), self.cells.on_disk), 0
        for rows in row_blocks(*X.shape):
            block = scaling.apply(X[rows] if used[rows].all() else X[rows][used[rows]])
            taken[filled : filled + len(block)] = block
            filled += len(block)
        return taken

    def stats(self, scaling: Scaling) -> list[ColumnStats]:
        """Of the rows that set the scale, after any logarithms. The parts add up."""
        weights, parts = self.cells.weights, []
        counted = self.ordinary if weights is None else self.ordinary & (weights > 0)
        for rows in row_blocks(*self.X.shape):
            picked = slice(None) if counted[rows].all() else counted[rows]
            if len(block := scaling.logged(self.X[rows][picked])):
                parts.append(array_stats(block, None if weights is None else weights[rows][picked]))
        return parts
