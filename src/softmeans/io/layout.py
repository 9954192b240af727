"""Finds the table among a file's rows. It is the block of like rows: what stands above and below it is left out.

Two rules keep data from being lost. A row that has values, or is labelled as the others are, stays in the block, and
is refused later if it is damaged. And a row of numbers is left out only for its numbers, never for its name alone.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise

import numpy as np

from softmeans.io.header import STRAY_ROWS, column_names, commented_header, find_header, misfit_header
from softmeans.io.numeric_header import is_headed
from softmeans.io.pattern import Record, RowPattern, Source, count_numbers, filled_width, is_comment, touch
from softmeans.io.table import ReadOptions, shorten

_SAMPLE_ROWS, _SAMPLE_CELLS, _STRETCHES = 200, 200_000, 8


@dataclass
class Layout:
    header: list[str] | None
    first_line: int  # of the data
    last_line: int
    width: int
    least_width: int  # a row may lack the empty fields that trail the others
    pattern: RowPattern | None = None
    left_out: list[Record] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def is_remark(self, record: Record) -> bool:
        """Whether a row among the data is a comment, or a short line of words."""
        cells = record.cells
        if is_comment(cells, self.width):
            return True
        if len(cells) >= self.least_width or self.pattern is None:
            return False
        return not (count_numbers(cells) or self.pattern.may_be_data(record))


def find_layout(source: Source, options: ReadOptions) -> Layout:
    first, last = options.row_range()
    top, bottom = options.lines_within(source.n_lines)
    sample = _sample(source, top, bottom)
    if not sample:
        asked = f" in --rows {options.rows}, which counts its {source.n_lines:,} lines" if options.rows else ""
        raise ValueError(f"{source.name} is empty{asked}.")
    pattern = RowPattern(sample, options.is_missing)
    head = _read_head(source, pattern, first)
    rows = [record for record in head if not is_comment(record.cells, pattern.width)] or head
    header, start = find_header(source, rows, pattern, options, first)
    if start == len(rows):
        if len(rows) == 1:
            raise ValueError(f"{source.name} has a header but no rows of data.")
        raise ValueError(f"{source.name} has no rows of numbers. If its separator was misjudged, give it with --sep.")
    if header is None and options.header is not False:
        header = commented_header(source, head, rows[start], pattern)
    if header is None and start and options.header is None and not first and source.sep != " ":
        above = rows[start - 1]
        if touch(above, rows[start]) and filled_width(above.cells) > max(2, pattern.filled / 2):
            raise misfit_header(source.name, above, pattern)
    names = None if header is None else column_names(source.name, header, pattern)
    first_line = rows[start].line
    above_notes = [
        record for record in head if record.line < first_line and not (header and record.line == header.line)
    ]
    below_notes = [] if last else _notes_below(source, pattern, first_line)
    last_line = below_notes[0].line - 1 if below_notes else bottom
    least_width = min(pattern.width, max(pattern.filled, filled_width(names or [])))
    layout = Layout(names, first_line, last_line, len(names or []) or pattern.width, least_width, pattern)
    if options.rows:
        layout.notes.append(f"Read lines {first_line:,} to {last_line:,}.")
    else:
        layout.left_out = above_notes + below_notes
        _refuse_second_table(source.name, layout)
    layout.notes += _decisions(header, rows[start], names, pattern, options)
    return layout


def _decisions(
    header: Record | None, first: Record, names: list[str] | None, pattern: RowPattern, options: ReadOptions
) -> Iterator[str]:
    """How the first rows were read, where the user may have meant them otherwise."""
    is_found = options.header is None and not options.row_range()[0]
    if header is None:
        if is_found:
            yield f"Line {first.line} was read as data. If it holds the columns' names, give --header."
        return
    if names and not names[0] and header.cells[0].strip():
        yield "The header is one name short, so the first column was read as row names, as R writes them."
    if options.header is None and pattern.is_data(header):
        yield f"Line {header.line} was read as the columns' names. If it is data, give --no-header."
    if is_found and is_headed(first, pattern):
        label = shorten(first.cells[0], 20)
        yield f"Line {first.line} ({label}) was read as data. If it is not, give --rows {first.line + 1}:"


def _sample(source: Source, first: int, last: int) -> list[Record]:
    """The first rows of several stretches of the file, and its last rows. A short file is read whole."""
    if last - first < _SAMPLE_ROWS:
        return list(source.records(first, last))
    sample, n_rows = [], _SAMPLE_ROWS // _STRETCHES
    for start, stop in pairwise([*np.linspace(first, last + 1 - n_rows, _STRETCHES).astype(int).tolist(), last + 1]):
        # Empty rows may pad a sheet, so that the first stretch holds all there is.
        n_cells, scale = 0, 4 if start == first else 1
        for record in islice(source.records(start, stop - 1), scale * n_rows):
            sample.append(record)
            if (n_cells := n_cells + len(record.cells)) > scale * _SAMPLE_CELLS // _STRETCHES:
                break
    return sample


def _read_head(source: Source, pattern: RowPattern, first: int | None) -> list[Record]:
    """The rows down to the first few of data, and those around line `first`."""
    head, n_data = [], 0
    for record in source.records(1, source.n_lines):
        head.append(record)
        n_data += not pattern.numeric or (pattern.is_data(record) and not is_comment(record.cells, pattern.width))
        if n_data > 4 * STRAY_ROWS or len(head) > 10_000:
            break
    if first and first > head[-1].line:
        head += source.records(max(first - 50, head[-1].line + 1), first - 1)
    if first and first >= head[-1].line:
        head += islice(source.records(head[-1].line + 1, source.n_lines), 3)
    return head


def _notes_below(source: Source, pattern: RowPattern, first_line: int) -> list[Record]:
    """The rows after the last clear row of data, and after any that follow it closely and may be data too."""
    n_lines = 4
    while pattern.numeric:
        start = max(first_line, source.n_lines - n_lines)
        tail, is_whole = list(source.records(start, source.n_lines)), start == first_line
        # The tail may start inside a cell of several lines, so its first rows decide nothing.
        clear = (at for at in range(len(tail) - 1, 0 if is_whole else 2, -1) if _is_clear(tail[at], pattern))
        if (at := next(clear, 0)) or is_whole:
            while at + 1 < len(tail) and touch(tail[at], tail[at + 1]) and pattern.may_be_data(tail[at + 1]):
                at += 1
            return tail[at + 1 :]
        n_lines *= 32
    return []


def _is_clear(record: Record, pattern: RowPattern) -> bool:
    """Whether a row is data wherever it stands. One number alone may be a setting, such as `Gain,100`."""
    if not (pattern.fits(record.cells) and pattern.may_be_data(record)):
        return False
    is_like = pattern.is_data(record) and pattern.has_like_labels(record) is not False
    return is_like or pattern.tally(record.cells).n_values >= min(2, len(pattern.numeric)) or pattern.is_coded(record)


def _refuse_second_table(name: str, layout: Layout) -> None:
    """Notes that hold a sizeable block of numbers may be the table that the user wants."""
    numeric = [
        record
        for record in layout.left_out
        if 2 * count_numbers(record.cells) > max(2, min(48, filled_width(record.cells)))
        and not is_comment(record.cells, 0)
    ]
    for width, count in Counter(filled_width(cells) for _, cells in numeric).most_common(1):
        if count >= max(5, (layout.last_line - layout.first_line) / 4):
            lines = [line for line, cells in numeric if filled_width(cells) == width]
            raise ValueError(
                f"{name} holds more than one table. Choose one with --rows {lines[0]}:{lines[-1]} or "
                f"--rows {layout.first_line}:{layout.last_line}."
            )
