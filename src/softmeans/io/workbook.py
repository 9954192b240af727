"""Reads a sheet of a workbook as rows of text, so that it is judged as a text file is."""

import datetime
import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, CellError

from softmeans.io.body import collect_rows
from softmeans.io.cells import is_number
from softmeans.io.damage import naming_damage
from softmeans.io.layout import find_layout
from softmeans.io.pattern import Record
from softmeans.io.table import ReadOptions, Table, some_of

_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)([0-9]+)"')
_ADDRESS = re.compile(rb'(<(?:\w+:)?(?:c|row) [^>]*?\br=")([A-Z]*)([0-9]+)"')


class _Sheet:
    sep = ","

    def __init__(self, name: str, rows: Iterable[list[Any]], first_line: int) -> None:
        records = (Record(line, [_as_text(cell) for cell in row]) for line, row in enumerate(rows, first_line) if row)
        self._records = [record for record in records if any(map(str.strip, record.cells))]
        self.name, self.n_lines = name, self._records[-1].line if self._records else 0

    def records(self, first: int, last: int) -> Iterator[Record]:
        start = bisect_left(self._records, first, key=lambda record: record.line)
        return takewhile(lambda record: record.line <= last, iter(self._records[start:]))


def read_workbook(path: Path, options: ReadOptions) -> Table:
    content, problem = path.read_bytes(), "is damaged, locked, or not a workbook"
    with naming_damage(path, problem):
        book = CalamineWorkbook.from_filelike(io.BytesIO(_without_wide_gaps(content)))
    names = _candidates(path, book.sheet_names, options.sheet)
    with naming_damage(path, problem):
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    # Sheets of notes have few numbers or none.
    filled = [name for name, sheet in sheets.items() if sheet.height]
    numeric = [name for name in filled if _count_numbers(sheets[name].to_python(nrows=200)) > 3]
    choices = numeric or filled
    if len(choices) > 1:
        raise ValueError(f"{path} has several sheets: {some_of(choices)}. Choose one with --sheet.")
    if not choices:
        raise ValueError(f"{path} is empty.")
    # By default an error such as #DIV/0! would come as an empty cell.
    rows: list[list[Any]] = sheets[choices[0]].to_python(preserve_errors=True)
    top, _ = sheets[choices[0]].start or (0, 0)
    if options.decimal == "," and any(isinstance(cell, float) and cell % 1 for row in rows for cell in row):
        raise ValueError(f"{path} holds numbers, not text with a decimal comma. Leave out --decimal.")
    sheet = _Sheet(str(path), rows, top + 1)
    table = collect_rows(sheet, find_layout(sheet, options))
    if len(filled) > 1:
        table.notes.append(f"Read the sheet {choices[0]!r}, the only one with numbers.")
    return table


def _without_wide_gaps(content: bytes) -> bytes:
    """An .xlsx file with any far stray cell moved in. The reader fills the whole rectangle that a sheet spans."""
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as book:
        hollow = [part for part in book.infolist() if "worksheets/" in part.filename and _is_hollow(book, part)]
        if not hollow:
            return content
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as closed:
            for part in book.infolist():
                closed.writestr(part.filename, _close_gaps(book.read(part)) if part in hollow else book.read(part))
    return copy.getvalue()


def _is_hollow(book: zipfile.ZipFile, part: zipfile.ZipInfo) -> bool:
    """Whether the sheet spans more cells than its XML has bytes, by its declared extent or by its last cells."""
    xml = book.read(part)
    corners = _EXTENT.findall(xml[:4096]) + [address[1:] for address in _ADDRESS.findall(xml[-4096:])]
    n_cells = max((_column_number(letters) * int(row) for letters, row in corners), default=0)
    return n_cells > max(len(xml), 100_000)


def _close_gaps(xml: bytes) -> bytes:
    addresses = _ADDRESS.findall(xml)
    rows = _closer({int(row) for _, _, row in addresses}, 1000)
    columns = _closer({_column_number(letters) for _, letters, _ in addresses}, 3)
    moved = {number: _column_letters(closer) for number, closer in columns.items()}
    return _ADDRESS.sub(lambda cell: b'%s%s%d"' % (cell[1], moved[_column_number(cell[2])], rows[int(cell[3])]), xml)


def _closer(numbers: set[int], widest_gap: int) -> dict[int, int]:
    moved, previous = {0: 0}, 0
    for number in sorted(numbers):
        moved[number], previous = moved[previous] + min(number - previous, widest_gap), number
    return moved


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _column_letters(number: int) -> bytes:
    return _column_letters((number - 1) // 26) + bytes([65 + (number - 1) % 26]) if number else b""


def _count_numbers(rows: list[list[Any]]) -> int:
    return sum(is_number(_as_text(cell)) for row in rows for cell in row)


def _candidates(path: Path, names: list[str], sheet: str | int | None) -> list[str]:
    if sheet is None:
        return names
    if str(sheet) in names:
        return [str(sheet)]
    if str(sheet).isdecimal() and 1 <= int(sheet) <= len(names):
        return [names[int(sheet) - 1]]
    raise ValueError(f"{path} has no sheet {sheet!r}. Its sheets are {some_of(names)}.")


def _as_text(cell: Any) -> str:
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)
