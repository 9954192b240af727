"""Decides from a sample of its cells whether a column of text holds numbers, and how they are written."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmeans.io.cells import NUMBER_PATTERNS, is_limit, is_placeholder, split_unit
from softmeans.io.table import NumberFormat, Table, is_text, shorten, some_of

_SAMPLE_ROWS, _SAMPLE_CELLS = 300, 100_000
_READS_WITH = {decimal: re.compile(pattern).match for decimal, pattern in NUMBER_PATTERNS.items()}
_PLAIN_NUMBERS = re.compile(r"(?:-?[0-9]{1,40}(?:\.[0-9]+)?\n)*")
_CLEAR_POINT = re.compile(r"\.(?![0-9]{3}\n)|(?<![0-9])0\.|[0-9]{4}\.")  # one that cannot be a thousands mark
_NUMBER_THEN_TEXT = re.compile(r"[~≈][0-9]|-?[0-9]++(?:[.,][0-9]+\s+[^\d\s]|[.,0-9]*\s?(?:±|\+/-))")
_LIST = re.compile(r"[0-9]+(?:(?:[;| ]|, ?)[0-9]+)+")


class _Evidence(NamedTuple):
    """What one column's own cells say about its numbers."""

    decimal: str | None = None  # the mark, where the cells leave no doubt
    doubtful: str | None = None  # a cell such as 1.234, whose mark may set off thousands
    has_hundreds: bool = False  # whether a plain 773 stands beside it, as among whole numbers in the thousands
    may_be_lists: bool = False  # whether each comma could part two choices, as in 1,3
    unit: str = ""
    brackets: bool = False


def find_number_formats(table: Table, decimal: str | None = None) -> None:
    """Fill in the table's `formats`, `text_reasons` and `decimal`. A given mark settles the columns in doubt."""
    found: dict[int, _Evidence] = {}
    for position, cells in _samples(table).items():
        verdict = _examine(cells)
        if isinstance(verdict, str):
            table.text_reasons[position] = verdict
        else:
            found[position] = verdict
    shown = {evidence.decimal for evidence in found.values() if evidence.decimal and not evidence.may_be_lists}
    marks = {
        position: evidence.decimal or decimal or _settle_mark(table, position, evidence, shown)
        for position, evidence in found.items()
        if (evidence.decimal or evidence.doubtful) and not evidence.may_be_lists
    }
    # Commas that could part choices are decimal marks only in a file that may well have those.
    votes = Counter(marks.values())
    has_commas = votes[","] > votes["."] or (not votes and table.sep != "," and any(e.decimal for e in found.values()))
    table.decimal = decimal or ("," if has_commas else ".")
    for position, evidence in found.items():
        if evidence.may_be_lists and table.decimal == ".":
            table.text_reasons[position] = "text"
        else:
            table.formats[position] = NumberFormat(marks.get(position, table.decimal), evidence.unit, evidence.brackets)
    in_doubt = [at for at, evidence in found.items() if "." in (evidence.doubtful or "") and not evidence.has_hundreds]
    if in_doubt and "," in shown and not decimal:
        reading = "decimal" if marks[in_doubt[0]] == "." else "thousands"
        names = some_of((table.names[position] for position in in_doubt), 4)
        table.notes.append(f"Points were read as {reading} marks in {names}. --decimal overrides this.")
    if bracketed := [table.names[position] for position, form in table.formats.items() if form.brackets]:
        table.notes.append(f"Numbers in brackets were read as negative in {some_of(bracketed, 4)}.")


def _samples(table: Table) -> dict[int, list[str]]:
    """For each column of text, its cells that are not missing, from evenly spread rows."""
    positions = [] if table.matrix is not None else [at for at, column in enumerate(table.columns) if is_text(column)]
    if not positions:
        return {}
    size = min(_SAMPLE_ROWS, max(12, _SAMPLE_CELLS // len(positions)))
    rows = pa.array(_spread(table.n_rows, size))
    picked = pa.record_batch([table.columns[at] for at in positions], list(map(str, positions))).take(rows)
    samples = {}
    for position, column in zip(positions, picked.columns, strict=True):
        cells = [cell for cell in column.to_pylist() if cell]
        if not _PLAIN_NUMBERS.fullmatch("\n".join([*cells, ""])):
            cells = [cell.strip() for cell in cells if not table.is_missing(cell)]
        if 4 * len(cells) < size < table.n_rows:
            column = table.without_missing(table.columns[position]).drop_null()
            cells = column.take(_spread(len(column), size)).to_pylist()
        samples[position] = cells
    return samples


def _spread(n_rows: int, size: int) -> np.ndarray:
    return np.linspace(0, n_rows - 1, min(size, n_rows)).round().astype(int)


def _examine(cells: list[str]) -> _Evidence | str:
    """The evidence of a column that is meant as numbers, stray words or not. For any other, why it is text."""
    joined = "\n".join([*cells, ""])
    if _PLAIN_NUMBERS.fullmatch(joined) and ("." not in joined or _CLEAR_POINT.search(joined)):
        return _Evidence("." if "." in joined else None)
    parts = [split_unit(cell) for cell in cells]
    numbers = [part[0] for part in parts if part]
    words = [cell for cell, part in zip(cells, parts, strict=True) if not part]
    if sum(_LIST.fullmatch(word) is not None for word in words) > 1:
        return "text"
    word = Counter(words).most_common(1)[0][0] if words else ""
    stands_for_numbers = is_limit(word) or (is_placeholder(word) and bool(numbers or word.strip("-–—.*")))
    if stands_for_numbers and 5 * len(numbers) <= len(cells):
        return f"mostly {shorten(word, 12)}"
    # A word such as "trace" may fill most of a column of measurements.
    if 2 * len(numbers) < len(cells) and len(set(numbers)) <= 2 * len(set(words)):
        if 2 * sum(_NUMBER_THEN_TEXT.match(word) is not None for word in words) > len(cells):
            return "numbers with other text"
        return f"mostly {shorten(word, 12)}" if stands_for_numbers else "text"
    units = Counter(part[1] for part in parts if part)
    unit, n_with_unit = units.most_common(1)[0]
    if 2 * units[""] < len(numbers) and len(units.keys() - {""}) > 1:
        return "mixed units"
    n_bracketed = sum("(" in cell for cell, part in zip(cells, parts, strict=True) if part)
    if n_bracketed == len(numbers):
        return "numbers in brackets"
    # Accounts write a negative number in brackets, and then have no minus signs.
    brackets = n_bracketed > 0 and not any(cell[0] in "-−" and len(cell) > 1 for cell in cells)
    return _mark_evidence(numbers)._replace(unit=unit if 2 * n_with_unit > len(numbers) else "", brackets=brackets)


def _mark_evidence(numbers: list[str]) -> _Evidence:
    readings = {number: [mark for mark, reads in _READS_WITH.items() if reads(number)] for number in numbers}
    votes = Counter(readings[number][0] for number in numbers if len(readings[number]) == 1)
    marked = [number for number in numbers if "." in number or "," in number]
    if votes[","] > votes["."]:
        return _Evidence(",", may_be_lists=all(map(_may_be_choices, marked)))
    if votes["."]:
        return _Evidence(".")
    hundreds = any(number.isdigit() and len(number) == 3 for number in numbers)
    return _Evidence(None, marked[0] if marked else None, hundreds)


def _may_be_choices(number: str) -> bool:
    """Whether the parts around the comma are two choices: different digits, or small numbers in rising order."""
    choices = re.fullmatch(r"(0(?=,.$)|[1-9][0-9]?),([1-9][0-9]?)", number)
    return choices is not None and (int(choices[1]) < int(choices[2]) or 10 > int(choices[1]) > int(choices[2]))


def _settle_mark(table: Table, position: int, evidence: _Evidence, shown: set[str]) -> str:
    """The mark of a column with only cells such as 1.234. `shown` holds the marks of the other columns of numbers."""
    has_point = "." in str(evidence.doubtful)
    # 1.234 is a fraction, unless it stands between semicolons or beside a plain 773.
    is_fraction = has_point and table.sep != ";" and not evidence.has_hundreds
    if is_fraction and ("," not in shown or table.sep == ","):
        return "."
    if len(shown) == 1:
        return min(shown)
    if table.sep == "," and not has_point:
        return "."
    row = pc.index(pc.match_substring(table.columns[position], evidence.doubtful), True).as_py()
    problem = "could hold a decimal mark or a thousands mark. Give --decimal . or --decimal ,"
    raise table.cell_error(row, position, problem)
