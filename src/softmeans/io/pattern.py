"""What a file's rows of data look like, learnt from a sample. Any row can then be compared with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import NamedTuple, Protocol

from softmeans.io.cells import (
    is_limit,
    is_missing,
    is_number,
    is_placeholder,
    is_spreadsheet_error,
    shape_of,
    split_unit,
)

_GEO_ATTRIBUTE = re.compile(r"![A-Za-z]+_\w+")
_RULE = re.compile(r"[+:| ]*[-=_]{3}")
_LIKE_A_NUMBER = re.compile(r"[-+<>]?[.,]?[0-9]\S{0,20}")  # a typo such as 3.4o too
_MOST_CELLS = 48  # of a long row, about this many are looked at


class Record(NamedTuple):
    """A row of a file that is not blank."""

    line: int
    cells: list[str]


class Tally(NamedTuple):
    """What a row holds in the columns of numbers."""

    n_values: int
    n_gaps: int  # placeholders, such as NA or ND
    words: list[str]


class Source(Protocol):
    """A file's rows, by line number."""

    name: str
    sep: str
    n_lines: int

    def records(self, first: int, last: int) -> Iterator[Record]:
        """The rows that start on these lines, both included."""


def touch(above: Record, below: Record) -> bool:
    """Whether no blank line parts two rows. A cell may span several lines."""
    return below.line <= above.line + 1 + sum(cell.count("\n") for cell in above.cells)


def filled_width(cells: Sequence[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((length for length in range(len(cells), 0, -1) if cells[length - 1].strip()), 0)


def is_comment(cells: list[str], width: int) -> bool:
    """A ruled line counts too. A # starts none in #N/A or #DIV/0!, or in a name such as #12 on a full row of data."""
    first = cells[0]
    if _RULE.match(first) and not "".join(cells).strip("-=_+:| "):
        return True
    if first.startswith(("%", "@")):  # as MATLAB, ARFF and Grace write comments
        return len(first) == 1 or len(cells) == 1 < width
    if not first.startswith("#"):
        return first.startswith("!") and _GEO_ATTRIBUTE.fullmatch(first) is not None
    if is_missing(first) or is_spreadsheet_error(first):
        return False
    if first == "#" or first.startswith(("# ", "##")) or len(cells) != width:
        return True
    return not any(is_number(cell) or (cell and is_missing(cell)) for cell in cells)


def count_numbers(cells: Sequence[str]) -> int:
    """How many cells hold a number, with or without a unit. Of a long row, a sample counts."""
    return sum(split_unit(cells[position]) is not None for position in _sampled_positions(len(cells)))


def weigh_widths(rows: Sequence[Sequence[str]]) -> dict[int, float]:
    """How much of a table the rows of each width make. The table is where the numbers are."""
    weights: dict[int, float] = defaultdict(float)
    for at, cells in enumerate(rows):
        # Among equals, later rows win, since titles stand above.
        weights[len(cells)] += count_numbers(cells) ** 2 / min(len(cells), _MOST_CELLS) + 1e-6 * (1 + at / len(rows))
    return weights


def _sampled_positions(width: int) -> Sequence[int]:
    return range(width) if width <= _MOST_CELLS else [*range(32), *range(32, width - 1, width // 16), width - 1]


def _code_of(label: str) -> str:
    return re.sub("[0-9]+", "0", label.strip())


class RowPattern:
    """The width of the rows of data, which of their columns hold numbers, and the shapes of their labels."""

    def __init__(self, sample: list[Record], is_declared_missing: Callable[[str], bool] = is_missing) -> None:
        self._is_missing = is_declared_missing
        sample = [record for record in sample if not is_comment(record.cells, len(record.cells))] or sample
        weights = weigh_widths([cells for _, cells in sample])
        self.width = max(weights, key=weights.__getitem__)
        alike = [(record, count_numbers(record.cells)) for record in sample if len(record.cells) == self.width]
        usual = sorted(count for _, count in alike)[len(alike) * 3 // 4]
        self.rows = [record for record, count in alike if 2 * count >= usual]
        self.filled = max(filled_width(cells) for _, cells in self.rows)
        self._positions = _sampled_positions(self.width)
        self._usual_cells = median(self._count_filled(cells) for _, cells in self.rows)
        self._units: dict[int, str] = {}
        self._shapes: dict[int, Counter[str]] = {}
        for position in self._positions:
            self._learn_column(position)
        self.numeric = list(self._units)
        longer = (cells for _, cells in sample if len(cells) > self.width and not self.tally(cells).words)
        self.widest = max((len(cells) for cells in longer if count_numbers(cells)), default=self.width)
        self._codes = Counter(_code_of(cells[0]) for _, cells in self.rows if 0 in self._shapes)

    def _learn_column(self, position: int) -> None:
        cells = [cells[position] for _, cells in self.rows]
        parts = [split_unit(cell) for cell in cells]
        units = Counter(part[1] for part in parts if part)
        n_words = sum(
            not (part or self._is_gap(cell) or is_limit(cell)) for cell, part in zip(cells, parts, strict=True)
        )
        if units and 2 * max(units.values()) >= units.total() + n_words:
            self._units[position] = units.most_common(1)[0][0]
        elif units or n_words:
            self._shapes[position] = Counter(map(shape_of, cells))

    def _is_gap(self, cell: str) -> bool:
        return self._is_missing(cell) or is_placeholder(cell)

    def _count_filled(self, cells: list[str]) -> int:
        return sum(bool(cells[position].strip()) for position in self._positions if position < len(cells))

    def tally(self, cells: list[str]) -> Tally:
        n_values, n_gaps, words = 0, 0, []
        for position, unit in self._units.items():
            if position >= len(cells) or not (cell := cells[position].strip()):
                continue
            if ((parts := split_unit(cell)) and parts[1] in ("", unit)) or is_limit(cell):
                n_values += 1
            elif self._is_gap(cell):
                n_gaps += 1
            else:
                words.append(cell)
        return Tally(n_values, n_gaps, words)

    def fits(self, cells: list[str]) -> bool:
        return len(cells) >= self.filled and filled_width(cells) <= self.width

    def has_like_labels(self, record: Record) -> bool | None:
        """Whether the row's text has the shapes of the other rows'. None if the table has no text to go by."""
        line, cells = record
        # The row itself may be in the sample, and a few strays like it.
        too_few = any(line == other.line for other in self.rows) + min(2, len(self.rows) // 15)
        likes = [
            shapes[shape_of(cells[position])] > too_few
            for position, shapes in self._shapes.items()
            if position < len(cells) and (cells[position].strip() or position == 0)
        ]
        return all(likes) if likes else None

    def is_coded(self, record: Record) -> bool:
        """Whether the row's label is numbered as most are, such as S041 among S001, S002 and so on."""
        code = _code_of(record.cells[0])
        return "0" in code and 2 * self._codes[code] > max(2, len(self.rows))

    def is_data(self, record: Record) -> bool:
        """Whether the row is full, with mostly values or placeholders where the numbers belong, or with a code."""
        cells = record.cells
        if not self.fits(cells) or 2 * self._count_filled(cells) <= self._usual_cells:
            return False
        n_values, n_gaps, words = self.tally(cells)
        if n_values + n_gaps <= len(words):
            return self.is_coded(record)
        # Na and Nd are elements too, so placeholders alone make no row of data.
        return n_values > 0 or self.has_like_labels(record) is not False

    def may_be_data(self, record: Record) -> bool:
        """Whether a sparse or damaged row could be meant as data: it has values, or is labelled as the others are."""
        cells = record.cells
        typed = [cell.strip() for cell in cells if cell.strip()][:_MOST_CELLS]
        n_numbers = sum(_LIKE_A_NUMBER.fullmatch(cell) is not None for cell in typed)
        n_values, n_gaps, words = self.tally(cells)
        if is_comment(cells, self.width):
            return False
        if (self.fits(cells) and n_values + n_gaps > len(words)) or 2 * n_numbers > len(typed):
            return True
        if (like_labels := self.has_like_labels(record)) is None:
            return len(typed) == self.filled and " " not in "".join(typed)
        is_whole_row = filled_width(cells) == self.filled or (self.fits(cells) and not words)
        return like_labels and (is_whole_row or re.search("[0-9]", "".join(typed)) is not None)

    def is_names(self, record: Record) -> bool:
        """Whether the row is as wide as the data, or one short as R writes it, with words above the numbers."""
        cells = record.cells
        if len(cells) < max(self.filled - 1, min(self.filled, 2)) or self.is_data(record):
            return False
        cells = [""] * (self.filled - len(cells)) + cells
        n_values, n_gaps, words = self.tally(cells)
        n_names = 1 + self._count_filled(["", *cells[1:]])  # row names need no name of their own
        return bool(words or n_gaps) and 2 * n_values <= len(self.numeric) and 2 * n_names > self._usual_cells
