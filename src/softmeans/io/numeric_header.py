"""Tells a header made of numbers, such as a time course's 0, 10, 20, from a row of data.

The numbers decide: each trait of a header that they have, and that the rows below lack, is a sign. A label such as
"time" only lowers how many signs it takes, since a row of data may have any name.
"""

import re

import numpy as np

from softmeans.io.cells import split_unit
from softmeans.io.pattern import Record, RowPattern

_HEADING = re.compile(
    r"(?i)(?:(?:.*[\W_])?(?:id|name|symbol|time|label|limit)|time[\W_]?(?:point|s|min|h|hr|hour|d|day)|gene|sample"
    r"|probe|orf|protein|subject|country|class|group|batch|replicate|day|hour|minute|(?-i:min|h|hr|t)|zeit|tiempo|week"
    r"|year|dose|wavelength|wavenumber|conc(?:entration|\.)?|temp(?:erature|\.)?|unit|lo[dq]|mdl|eweight)"
    r"s?:?(?:\s*[(\[].*)?"
)
# The share of the rows below that may have a trait too. A few numbers are often in order by chance.
_RARE, _RARELY_ORDERED = 0.02, 0.15
_UNLIKE_THE_COLUMNS = {"whole", "fractional", "years", "apart"}


def is_heading(cell: str) -> bool:
    return _HEADING.fullmatch(cell.strip()) is not None


def is_header(record: Record, pattern: RowPattern) -> bool | None:
    """Whether a file's first full row holds the columns' names. None where that is in doubt."""
    numbers, signs = _signs(record, pattern)
    label, are_distinct = record.cells[0].strip(), len(numbers) == len(set(numbers)) > 1
    is_odd = pattern.has_like_labels(record) is False and not re.search("[0-9]", label)
    if is_headed(record, pattern) or (is_odd and not label and are_distinct):
        rise_from_the_start = are_distinct and numbers[0] in (0, 1) and (np.diff(numbers) > 0).all()
        return True if signs or rise_from_the_start else None
    if not (are_distinct or "ordered" in signs):
        return False
    is_odd |= any(word[0].isalpha() for word in pattern.tally(record.cells).words)
    # With no label, a few numbers that could well be values are too little to go by.
    is_enough = is_odd or signs & _UNLIKE_THE_COLUMNS or len(numbers) > 5
    is_from_pandas = signs & _UNLIKE_THE_COLUMNS and record.cells == [*map(str, range(len(record.cells)))]
    if is_from_pandas or (is_enough and is_odd + len(signs) > 2):
        return True
    return None if is_odd or signs else False


def is_second_header(record: Record, pattern: RowPattern) -> bool:
    """Whether a row of numbers below the header describes the columns, as Mfuzz's TIME row does."""
    if is_headed(record, pattern):
        return bool(_signs(record, pattern, is_second=True)[1] - {"ordered"})
    if pattern.has_like_labels(record) is not False:
        return False
    numbers, signs = _signs(record, pattern)
    # Under another name the series must be long and plain to see, since a control may be a short one.
    is_plain = (len(signs) > 2 and len(set(numbers)) > 4) or not any(map(str.isalpha, record.cells[0]))
    return is_plain and bool(signs & {"even", "series"})


def is_headed(record: Record, pattern: RowPattern) -> bool:
    """Whether the row's label, at either end, is a heading where the other rows' are not."""
    below = [cells for line, cells in pattern.rows if line > record.line]
    ends = [at for at in (0, pattern.filled - 1) if at < len(record.cells) and is_heading(record.cells[at])]
    return any(sum(is_heading(cells[at]) for cells in below) <= min(2, len(below) // 10) for at in ends)


def _signs(record: Record, pattern: RowPattern, is_second: bool = False) -> tuple[np.ndarray, set[str]]:
    """The row's numbers, and those traits of a header that they have and the rows below lack."""
    positions = [at for at in pattern.numeric if at < len(record.cells) and split_unit(record.cells[at])]
    rows = [record.cells, *(cells for line, cells in pattern.rows if line > record.line)]
    texts = [[_plain_number(cells[at]) for at in positions] for cells in rows]
    values = np.array([[text or "nan" for text in row] for row in texts], float)
    if len(rows) < 2 or len(positions) < 2:
        return values[0], set()
    has_point = np.array(["." in "".join(row) for row in texts])
    has_none = ~has_point & ~np.isnan(values).all(axis=1)
    traits = _traits(values) | {"whole": has_none, "fractional": has_point}
    signs = {
        name
        for name, has in traits.items()
        if has[0] and has[1:].mean() <= (_RARELY_ORDERED if name == "ordered" else _RARE)
    }
    low, high = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
    n_outside = np.count_nonzero(_are_outside(values[0], low, high))
    if len(values) > 5 and n_outside >= max(2, 0.75 * len(positions)):  # as samples' numbers above their counts are
        signs.add("apart")
    # Where the columns' ranges differ and each number suits its own, a trait is chance, but not a long pattern.
    are_all_repeated = np.unique(values[0], return_counts=True)[1].min() > 1
    is_pattern = len(positions) > 3 and (are_all_repeated or "even" in signs or {"series", "whole"} <= signs)
    is_data = not (n_outside or is_pattern) and np.fmax.reduce(low) > np.fmin.reduce(high)
    return values[0], set() if is_data and is_second else signs


def _plain_number(cell: str) -> str:
    """The cell's number with a decimal point, or nothing if it has none, or one that no header would be written as."""
    number = (split_unit(cell) or ("",))[0].replace(",", ".")
    return number if re.fullmatch(r"-?[0-9]+\.?[0-9]*", number) else ""


def _traits(rows: np.ndarray) -> dict[str, np.ndarray]:
    """Which rows' numbers look like times, doses, wavelengths, years or groups."""
    steps, width = np.diff(rows), rows.shape[1]
    n_distinct = 1 + np.count_nonzero(np.diff(np.sort(rows)), axis=1)
    are_round = (rows % 0.5 == 0).mean(axis=1) > 0.5
    rise, fall = (steps >= 0).all(axis=1), (steps < 0).all(axis=1)
    ordered = (n_distinct > 2) & ((rise | fall) if width > 7 else (rise & are_round))
    even = (n_distinct > 2) & np.isclose(steps[:, :8], steps[:, :1]).all(axis=1)  # a long row is sampled further on
    return {
        "ordered": ordered,
        "series": ordered & ((rows[:, 0] == 0) | (n_distinct > 5)),
        "even": even & (ordered | (width > 3)),
        "grouped": (n_distinct > 1) & (2 * n_distinct <= width),
        "years": ((rows >= 1900) & (rows <= 2100) & (rows % 1 == 0)).all(axis=1),
    }


def _are_outside(row: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Whether each number is far outside its column's range."""
    floor = np.where(low > 0, np.fmax(low / 3, 2 * low - high), 2 * low - high)
    return (row < floor) | (row > 2 * high - low)
