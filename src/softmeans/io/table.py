"""A table as the user typed it, whatever it was read from."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from softmeans.io.cells import MISSING, is_number


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file. None leaves the matter to the reader."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    expected_names: Collection[str] = ()  # a row that holds most of these is the header
    missing: Collection[str] = ()  # more words that mean a missing value; a final * stands for any ending
    rows: str | None = None  # "FIRST:LAST", the lines that hold the data

    def row_range(self) -> tuple[int | None, int | None]:
        ends = re.fullmatch(r"\s*([1-9][0-9]*)?\s*:\s*([1-9][0-9]*)?\s*", str(self.rows or ":"))
        first, last = (None if end is None else int(end) for end in (ends.groups() if ends else ("1", "0")))
        if (first or 1) > (np.inf if last is None else last):
            raise ValueError(f"--rows takes the first and last line of the data, as in 5:154 or 5:; got {self.rows!r}.")
        return first, last

    def lines_within(self, n_lines: int) -> tuple[int, int]:
        """The first and the last line to read, of a file with this many."""
        first, last = self.row_range()
        return first or 1, min(last or n_lines, n_lines)

    @property
    def missing_words(self) -> tuple[str, ...]:
        """Codes that are numbers are not among them: the workflow sets those aside, and reports them."""
        words = [self.missing] if isinstance(self.missing, str) else self.missing
        return tuple(word for word in (str(word).strip() for word in words) if not is_number(word))

    def is_missing(self, cell: str) -> bool:
        return _is_missing(cell, self.missing_words)


class NumberFormat(NamedTuple):
    """How a column of text writes its numbers."""

    decimal: str
    unit: str = ""
    brackets: bool = False  # around negative numbers, as in accounts


@dataclass(eq=False)
class Table:
    """Columns are Arrow arrays (text, for a text file or a workbook), or views of `matrix`."""

    name: str
    header: list[str] | None
    columns: list[Any]
    path: Path | None = None
    lines: np.ndarray | None = None  # each row's line in the file
    places: Any = None  # if these are only some rows of an input without lines: their positions in it, from 0
    matrix: Any = None  # an array input: perhaps a memory map, or a SciPy CSR array
    frame: Any = None  # a data frame input, for its index and its own types
    sep: str = ","
    decimal: str = "."
    missing: Collection[str] = ()  # words that mean a missing value, beside the usual ones
    annotations: dict[int, str] = field(default_factory=dict)  # what columns are that the file marks as no features
    notes: list[str] = field(default_factory=list)  # what the reader decided or left out
    formats: dict[int, NumberFormat] = field(default_factory=dict)  # of the columns of text that hold numbers
    text_reasons: dict[int, str] = field(default_factory=dict)  # why the other columns of text do not
    parsed: dict[int, np.ndarray] = field(default_factory=dict)  # columns already read as numbers
    unreadable: dict[int, np.ndarray] = field(default_factory=dict)  # masks of their cells that are not numbers

    @property
    def n_rows(self) -> int:
        return len(self.columns[0]) if self.matrix is None else int(self.matrix.shape[0])

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.matrix)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column: its own, else one from its position."""
        header = self.header or [""] * len(self.columns)
        return distinct_names([name or f"column_{position}" for position, name in enumerate(header, 1)])

    def where(self, row: int) -> str:
        """A row's place, for a message. Lines and rows count from 1."""
        if self.lines is not None:
            return f"line {self.lines[row]} (row {row + 1})"
        return f"row {(row if self.places is None else self.places[row]) + 1}"

    def cell_error(self, row: int, column: int, problem: str) -> ValueError:
        cell = self.columns[column][row]
        text = shorten(str(cell.as_py() if hasattr(cell, "as_py") else cell))
        return ValueError(f"{self.name}, {self.where(row)}, column {self.names[column]!r}: {text!r} {problem}")

    def is_missing(self, cell: str) -> bool:
        return _is_missing(cell, self.missing)

    def without_missing(self, cells: pa.Array) -> pa.Array:
        """Cells of text, trimmed, with null for each missing value."""
        cells = pc.utf8_trim_whitespace(cells)
        lower = pc.utf8_lower(cells) if self.missing else pc.ascii_lower(cells)
        words = [word.lower() for word in self.missing]
        missing = pc.is_in(lower, pa.array([*MISSING, *words], cells.type))
        for start in _starts(words):
            missing = pc.or_(missing, pc.starts_with(lower, start))
        return pc.if_else(missing, pa.scalar(None, cells.type), cells) if missing.true_count else cells

    def keep_rows(self, rows: slice | np.ndarray) -> None:
        """Leave out all other rows of a table of columns."""
        self.columns = [column[rows] if isinstance(rows, slice) else column.take(rows) for column in self.columns]
        self.lines = None if self.lines is None else self.lines[rows]
        self.frame = None if self.frame is None else self.frame.iloc[rows]
        for arrays in (self.parsed, self.unreadable):
            arrays.update({position: array[rows] for position, array in arrays.items()})


def _starts(words: Iterable[str]) -> tuple[str, ...]:
    """What comes before the final * of words such as `<*`. A word of stars alone means just itself."""
    return tuple(word[:-1].lower() for word in words if word.endswith("*") and word.strip("*"))


def _is_missing(cell: str, words: Collection[str]) -> bool:
    cell = cell.strip().lower()
    return cell in MISSING or (bool(words) and (cell in map(str.lower, words) or cell.startswith(_starts(words))))


def is_text(column: Any) -> bool:
    return isinstance(column, pa.StringArray | pa.LargeStringArray)


def as_arrow(column: Any) -> pa.Array:
    """A list, NumPy array or Arrow column as one Arrow array, in which NaN is null."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f" and column.itemsize not in (4, 8):
        column = column.astype(float)
    elif isinstance(column, np.ndarray):
        column = column.astype(column.dtype.newbyteorder("="), copy=False)
    if not isinstance(column, pa.Array | pa.ChunkedArray):
        column = pa.array(column, from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def as_text(column: Any) -> pa.Array:
    """Each cell as text, and a missing one as empty text."""
    column = as_arrow(column)
    try:
        if pa.types.is_timestamp(column.type) or pa.types.is_duration(column.type):
            # Arrow would spell out nanoseconds, or drop the unit.
            return pa.array(column.to_pandas().astype("string").fillna(""), pa.string())
        return column.cast(pa.string()).fill_null("")
    except pa.ArrowException:
        return pa.array(["" if cell is None else str(cell) for cell in column.to_pylist()], pa.string())


def distinct_names(names: Sequence[str]) -> list[str]:
    """The names, with `_2`, `_3` and so on added to repeats."""
    taken = set(names)
    repeats: dict[str, int] = {}
    distinct = []
    for name in names:
        repeats[name] = repeats.get(name, 0) + 1
        if repeats[name] > 1:
            while f"{name}_{repeats[name]}" in taken:
                repeats[name] += 1
            name = f"{name}_{repeats[name]}"
            taken.add(name)
        distinct.append(name)
    return distinct


def shorten(text: str, width: int = 40) -> str:
    """Text on one line of at most `width` characters."""
    text = " ".join(text.split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[width // 2 + 1 - width :]}"


def some_of(items: Iterable[Any], limit: int = 8) -> str:
    """A list for a message: its first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(shorten, texts[:limit])) + more
