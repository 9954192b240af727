"""Leaves out the rows at a table's head and foot that sum up the others.

The numbers decide. Under any name, they must be the sum or mean to their last digit. Under a name such as Total, it is
enough that they are much nearer to it than any row of data is.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain, pairwise, product

import numpy as np
import pyarrow.compute as pc

from softmeans.io.cells import split_unit
from softmeans.io.numbers import readable_numbers
from softmeans.io.table import Table, shorten, some_of

_MOST_ABOVE, _MOST_BELOW = 3, 9
_CHANCE = 2e-4  # a row of data may match by accident at most this often
_FEWEST_RIVALS, _MOST_RIVALS = 5, 200  # rows of data that a named row is compared with
_TOTAL = r"(grand |overall )?(totals?|sum|mean|average|avg\.?)\s*(\(.*\))?|__[a-z_]+"  # __ as in HTSeq's counts
_SUBTOTAL = r"(?i)(total|average)\s*$|^\s*(sub-?)?total"
Statistic = Callable[[np.ndarray], float]
_STATISTICS: dict[str, list[Statistic]] = {
    _TOTAL: [np.sum, np.mean],
    r"s\.?d\.?|std?\.? ?dev\w*\.?|std|standard deviation": [np.std, lambda values: np.std(values, ddof=1)],
    r"s\.?e\.?m?\.?|standard error": [lambda values: np.std(values, ddof=1) / np.sqrt(len(values))],
    "median|50%": [np.median],
    "min(imum)?": [np.min],
    "max(imum)?": [np.max],
    "n|count": [len],
    r"%? ?(cv|rsd) ?\(?%?\)?|var(iance)?|range|[27]5%": [],
}


@np.errstate(all="ignore")  # a sum that overflows matches nothing
def drop_totals(table: Table, above: bool = True, below: bool = True) -> None:
    """`above` and `below` say at which ends of the table to look."""
    assert table.lines is not None
    n_rows, data = table.n_rows, _rows_of_data(table, above, below)
    subtotals = _subtotals(table, data) if below else []
    if totals := [*range(data.start), *subtotals, *range(data.stop, n_rows)]:
        listed = [f"{table.lines[row]} {shorten(_label(table, row), 20)}".strip() for row in totals[:6]]
        lines = f"line{'s' * (len(totals) > 1)} {some_of(listed + totals[6:], 6)}"
        table.notes.append(f"Left out as totals or like statistics: {lines}. --rows overrides this.")
        table.keep_rows(np.delete(np.arange(n_rows), totals) if subtotals else data)
    elif below and np.sum in (_statistics_named(table, n_rows - 1) or ()):
        line, label = table.lines[-1], shorten(_label(table, n_rows - 1), 20)
        table.notes.append(f"Line {line} ({label}) was read as data. If it is not, give --rows :{line - 1}")


def _rows_of_data(table: Table, above: bool, below: bool) -> slice:
    """What remains without the longest runs of first and last rows that are all statistics of the rest."""
    cuts = product(range(_MOST_ABOVE * above + 1), range(_MOST_BELOW * below + 1))
    for n_above, n_below in sorted(cuts, key=sum, reverse=True):
        data = slice(n_above, table.n_rows - n_below)
        if data.stop - data.start < 2 or not all(_is_statistic(table, row, data) for row in range(n_above)):
            continue
        foot = range(data.stop, table.n_rows)
        if all((_is_statistic if row == data.stop else _follows)(table, row, data) for row in foot):
            return data
    return slice(0, table.n_rows)


def _is_statistic(table: Table, row: int, data: slice) -> bool:
    named = _statistics_named(table, row) or []
    if np.sum in named and (_label(table, row).startswith("__") or _is_set_apart(table, row, data)):
        return True
    if named and data.stop - data.start >= _FEWEST_RIVALS:
        return _is_nearest(table, row, data, named)
    return _matches(table, row, data)


def _follows(table: Table, row: int, data: slice) -> bool:
    """Whether a row below a total is a further statistic. No data are expected there, so a name is enough."""
    is_empty = all(np.isnan(readable_numbers(table, position)[row]) for position in table.formats)
    is_named = _statistics_named(table, row) is not None
    return (
        is_empty
        or is_named
        or _matches(table, row, data)
        or _matches(table, row, data, [*chain(*_STATISTICS.values())])
    )


def _subtotals(table: Table, data: slice) -> list[int]:
    """The rows named like `North Total` that close each group, as a spreadsheet's outline writes them."""
    for column in table.columns[:3]:
        if re.search(_SUBTOTAL, column[data.stop - 1].as_py()):
            named = pc.match_substring_regex(column[data], _SUBTOTAL).to_numpy(zero_copy_only=False)
            rows = (data.start + np.flatnonzero(named)).tolist()
            groups = [slice(after + 1, row) for after, row in pairwise([data.start - 1, *rows])][:20]
            checked = [_matches(table, at.stop, at, [np.sum, np.mean]) for at in groups if at.stop - at.start > 2]
            return rows if checked and all(checked) else []
    return []


def _label(table: Table, row: int) -> str:
    """The row's first word, unless another row has it there too. One that repeats is a category."""
    for column in table.columns[:3]:
        cell = column[row].as_py()
        if cell.strip() and (split_unit(cell) is None or cell.strip() in ("25%", "50%", "75%")):
            return cell.strip() if pc.index(column, cell).as_py() == row else ""
    return ""


def _statistics_named(table: Table, row: int) -> list[Statistic] | None:
    label = _label(table, row)
    return next((ways for name, ways in _STATISTICS.items() if re.fullmatch(f"(?i)({name}):?", label)), None)


def _is_set_apart(table: Table, row: int, data: slice) -> bool:
    """Whether a row is not laid out as data: it follows a blank line, lacks a label, or has a word among numbers."""
    assert table.lines is not None
    for position, column in enumerate(table.columns[:3]):
        is_blank = not column[row].as_py().strip()
        if position in table.formats:
            if not is_blank and column[row].as_py().strip() == _label(table, row):
                return True
        elif is_blank and not pc.any(pc.equal(column[data], "")).as_py():
            return True
    height_above = 1 + sum(column[row - 1].as_py().count("\n") for column in table.columns)
    return bool(row and table.lines[row] - table.lines[row - 1] > height_above)


def _columns(table: Table, row: int, data: slice) -> Iterator[tuple[int, float, np.ndarray]]:
    """Each column of measurements that varies: its position, the row's value in it, and the data's values."""
    for position in table.formats:
        column = readable_numbers(table, position)
        if np.isfinite(value := column[row]):
            others = column[data] if np.isfinite(column[data].sum()) else column[data][np.isfinite(column[data])]
            varies = len(others) > 1 and (others[0] != others[-1] or (others != others[0]).any())
            if varies and not _numbers_the_rows(others, position):
                yield position, value, others


def _is_nearest(table: Table, row: int, data: slice, statistics: list[Statistic]) -> bool:
    """Whether the row is much nearer to the statistics than any row of data is."""
    misses, n_above = [], 0
    for position, value, others in _columns(table, row, data):
        rivals = np.r_[value, readable_numbers(table, position)[data][:_MOST_RIVALS]]
        miss = np.min([np.abs(rivals - statistic(others)) for statistic in statistics], axis=0) / np.std(others)
        # A total may count more than the table shows, but then it is far above the other rows.
        if np.sum in statistics and abs(value) > min(2 * np.abs(others).max(), 0.99 * np.abs(others).sum()):
            miss[0], n_above = 0, n_above + 1
        misses.append(np.nan_to_num(miss, nan=1, posinf=1))
    if not misses or 2 * n_above > len(misses):
        return bool(misses)
    own, *of_rivals = np.mean(misses, axis=0)
    return bool((3 if len(misses) > 1 else 10) * own < min(of_rivals))  # in one column, chance comes nearer


def _matches(table: Table, row: int, data: slice, statistics: list[Statistic] | None = None) -> bool:
    """Whether the row has the sum or mean, or else one of the given statistics, in every column that varies."""
    chances, any_nonzero = [], False
    for position, value, others in _columns(table, row, data):
        if len(others) < 3:
            continue
        cells, decimal, total = table.columns[position], table.formats[position].decimal, others.sum()
        tolerance = _last_place(cells[row].as_py(), decimal) / 2 + 1e-9 * abs(value)
        # A total may have been added up before the cells were rounded.
        drift = min(_last_place(cells[data.start].as_py(), decimal) * np.sqrt(len(others)), 0.01 * abs(value))
        misses = [abs(statistic(others) - value) for statistic in statistics or ()] or [
            abs(total - value) - drift,
            abs(total / len(others) - value) - drift / len(others) if len(others) > 4 else np.inf,
        ]
        if min(misses) > tolerance:
            return False
        # How often a row of data would come as near to this value.
        n_near = np.count_nonzero(np.abs(others - value) <= tolerance)
        chances.append(n_near / len(others) or min(0.5 / len(others), 2 * tolerance / np.ptp(others)))
        any_nonzero |= value != 0
    return len(chances) > 1 and any_nonzero and bool(statistics or np.prod(chances) < _CHANCE)


def _numbers_the_rows(values: np.ndarray, position: int) -> bool:
    """Whether a column holds row numbers, or is the first and holds rising codes. A total's row has one too."""
    steps = np.diff(values[:50])
    return bool(
        (steps == 1).all() or (position == 0 and len(steps) > 6 and (steps > 0).all() and not (steps % 1).any())
    )


def _last_place(cell: str, decimal: str) -> float:
    """The value of a number's last written digit: 0.01 for 3.14."""
    digits = re.search(rf"(?:[{decimal}]([0-9]*))?(?:[eE]([-+]?[0-9]{{1,2}}))?$", (split_unit(cell) or "0")[0])
    return 10.0 ** (int(digits[2] or 0) - len(digits[1] or "")) if digits else 1.0
