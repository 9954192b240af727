"""Finds a table's header among a file's first rows, and where the data start below it."""

import re

from softmeans.io.numeric_header import is_header, is_heading, is_second_header
from softmeans.io.pattern import Record, RowPattern, Source, filled_width, touch
from softmeans.io.table import ReadOptions, some_of

STRAY_ROWS = 3  # an instrument's settings may look like this many rows of data
_NO_LABEL = re.compile(r"(?i)\W*|[(\[].*|units?:?")  # as a row of units starts


def find_header(
    source: Source, rows: list[Record], pattern: RowPattern, options: ReadOptions, first: int | None
) -> tuple[Record | None, int]:
    """The header, if any, and where the data start among the rows. `first` is the line that --rows gives."""
    given = None if first is None else next((at for at, row in enumerate(rows) if row.line >= first), len(rows))
    if not pattern.numeric:
        return (None, given or 0) if options.header is False else (rows[0], max(1, given or 0))
    data = _first_data_row(rows, pattern)
    worded = _last_rows_of_names(source, rows[: data if given is None else given + 1], pattern)
    if options.header is False:
        at = None
    elif worded and not _starts_anew(rows, data, worded[-1], pattern):
        at = _most_varied(rows, worded, pattern)
    else:
        at = _header_of_numbers(source.name, rows, data, given, pattern, options)
    if at is not None:
        return rows[at], _below_headers(rows, at + 1, pattern) if given is None else max(given, at + 1)
    if given is not None:
        return None, given
    start = min(worded, default=data)
    # A sparse first row of data is kept, and a damaged one is refused later. Neither is dropped as a title.
    while 0 < start < len(rows) and touch(rows[start - 1], rows[start]) and pattern.may_be_data(rows[start - 1]):
        start -= 1
    return None, start


def _first_data_row(rows: list[Record], pattern: RowPattern) -> int:
    """The first row of data, passing over a stray few that stand apart above another header."""
    data = [at for at, record in enumerate(rows) if pattern.is_data(record)]
    for n_above in range(min(STRAY_ROWS, (len(data) - 1) // 2), 0, -1):
        stray, *between = rows[data[n_above - 1] : data[n_above]]
        names = [record for record in between if _is_varied(record, pattern) and pattern.is_names(record)]
        is_new = names and all(names[0].cells != record.cells for record in rows[: data[0]])
        is_unlike = pattern.has_like_labels(stray) is False or pattern.tally(stray.cells[:1]).words
        is_apart = is_new and (is_unlike or not touch(stray, names[0]))
        if is_apart and not pattern.has_like_labels(names[0]):
            return data[n_above]
    return data[0] if data else len(rows)


def _starts_anew(rows: list[Record], data: int, worded: int, pattern: RowPattern) -> bool:
    """Whether a row of words is only one of an instrument's settings, above a table with a header of numbers."""
    is_apart = worded + 1 < data < len(rows) and not touch(rows[data - 1], rows[data])
    return is_apart and bool(is_header(rows[data], pattern))


def _is_varied(record: Record, pattern: RowPattern) -> bool:
    words = pattern.tally(record.cells).words
    return len(set(words)) == len(words)


def _last_rows_of_names(source: Source, rows: list[Record], pattern: RowPattern) -> list[int]:
    """The last run of adjacent rows of words."""
    worded = [at for at, record in enumerate(rows) if pattern.is_names(record)]
    if source.sep == " ":
        # Between spaces, a title of several words looks like names; but names stand right above their data.
        lines = {record.line for record in (*rows, *pattern.rows)}
        worded = [at for at in worded if len(rows[at].cells) == pattern.width or rows[at].line + 1 in lines]
    run = worded[-1:]
    while run and run[0] - 1 in worded and touch(rows[run[0] - 1], rows[run[0]]):
        run.insert(0, run[0] - 1)
    if pattern.filled > 2:
        return run
    # Above two columns, settings such as "Operator,Ann" look like names. Only the last rows can be the header.
    while len(run) > 1 and not _may_be_last_names(rows[run[-1]], pattern):
        run.pop()
    return run if len(run) == len(pattern.numeric) == 2 else run[-1:]


def _may_be_last_names(record: Record, pattern: RowPattern) -> bool:
    """Whether a row is neither one of units, nor one of data with a word for its number."""
    label = record.cells[0].strip()
    is_unlike_data = bool(pattern.tally(record.cells).words) and not pattern.has_like_labels(record)
    return not _NO_LABEL.fullmatch(label) and (is_heading(label) or is_unlike_data)


def _most_varied(rows: list[Record], run: list[int], pattern: RowPattern) -> int:
    """Of adjacent rows of words, the names are the most varied: groups may stand above them, and units below."""

    def variety(at: int) -> tuple[bool, int]:
        cells = rows[at].cells
        is_plain = not pattern.tally(cells).n_values and filled_width(cells) <= pattern.width
        return is_plain, len({cell.strip() for cell in cells} - {""})

    return max(run, key=variety)


def _below_headers(rows: list[Record], start: int, pattern: RowPattern) -> int:
    """Where the data start, below any further rows that describe the columns, such as their units or times."""
    return next((at for at in range(start, len(rows)) if not _describes_columns(rows[at], pattern)), len(rows))


def _describes_columns(row: Record, pattern: RowPattern) -> bool:
    # A dash stands for "no unit".
    record = Record(row.line, [re.sub(r"^[-–=:+|\s]+$", "", cell) for cell in row.cells])
    n_values, n_gaps, words = pattern.tally(record.cells)
    if n_values and len(words) <= 2 * n_values:
        return is_second_header(record, pattern)
    if n_gaps >= len(words) or pattern.is_coded(record):
        return not pattern.may_be_data(record)
    is_names = len(words) > 1 and _is_varied(record, pattern) and not re.search("[0-9]", record.cells[0])
    return is_names or is_heading(record.cells[0]) or not pattern.has_like_labels(record)


def _header_of_numbers(
    name: str, rows: list[Record], data: int, given: int | None, pattern: RowPattern, options: ReadOptions
) -> int | None:
    """Where the header is, if it is the first row that looks like data, or stands one name short above that."""
    if data == len(rows):
        return None
    if data and len(short := rows[data - 1].cells) == pattern.filled - 1 > 1:
        # R gives the row names no name, even where the other names are numbers.
        padded = Record(rows[data - 1].line, ["", *short])
        if pattern.is_data(padded) and not pattern.tally(padded.cells).words and is_header(padded, pattern):
            return data - 1
    if given is not None and data > given:
        return None
    record, expected = rows[data], {*options.expected_names}
    if options.header or 2 * len(expected & {*map(str.strip, record.cells)}) > max(2, len(expected)):
        return data
    verdict = is_header(record, pattern)
    if verdict is None and given is not None:
        verdict = data < given
    # A row with a word past its first column is read as data, and that cell is refused by name.
    if verdict is None and not expected and not pattern.tally(["", *record.cells[1:]]).words:
        raise ValueError(
            f"{name}, line {record.line} ({some_of(record.cells, 5)}) could hold the columns' names or the first row "
            "of data. Give --header or --no-header."
        )
    return data if verdict else None


def commented_header(source: Source, head: list[Record], first: Record, pattern: RowPattern) -> Record | None:
    """Names behind a comment mark right above the data, as NumPy writes them. Units may stand between."""
    found = None
    for record in reversed([record for record in head if record.line < first.line][-2:]):
        mark, *others = record.cells
        # Between spaces, a title of several words looks like names; but names stand right above their data.
        if not mark.startswith(("#", "%")) or (source.sep == " " and not touch(record, found or first)):
            break
        is_apart = source.sep == " " and len(mark) == 1
        names = Record(record.line, others if is_apart else [mark[1:].lstrip("# ") or mark, *others])
        if not (pattern.filled <= filled_width(names.cells) <= pattern.widest and pattern.is_names(names)):
            break
        if found is None or len({*names.cells}) > len({*found.cells}):
            found = names
    return found


def column_names(name: str, header: Record, pattern: RowPattern) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    if len(names) == pattern.filled - 1:
        # R leaves out the name of the row names, which are distinct and never fractions.
        first = [cells[0] for _, cells in pattern.rows]
        # One row with a number too many is more likely a slip.
        distinct = len(set(first)) == len(first) and (len(first) > 1 or not first[0].isdigit())
        if distinct and not any(re.fullmatch(r"-?[0-9]*[.,][0-9]+", cell) for cell in first):
            names.insert(0, "")
    # Loggers name columns for events, and write those fields only on the few rows that have one.
    if len(names) < pattern.filled or filled_width(names) > pattern.widest:
        raise misfit_header(name, header, pattern)
    return (names + [""] * pattern.width)[: max(pattern.width, filled_width(names))]


def misfit_header(name: str, header: Record, pattern: RowPattern) -> ValueError:
    return ValueError(
        f"{name}, line {header.line}: the header has {filled_width(header.cells)} names, but the rows have "
        f"{pattern.filled} fields. Correct the header, give the separator with --sep, or skip the names with "
        f"--no-header --rows {header.line + 1}:"
    )
