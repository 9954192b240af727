"""Finds what separates the fields of a text file: the mark under which it shows the largest block of numbers."""

import csv
import re

from softmeans.io.cells import is_number
from softmeans.io.pattern import count_numbers, weigh_widths

# How much a mark's evidence counts. Text often holds spaces, and hardly ever a tab.
_ODDS = {"\t": 3, ";": 1.1, "|": 1.1, ",": 1, " ": 1 / 3}
_WITH_HEADER = 6  # times as much, if a row of words splits as the numbers do
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+−<>]?[0-9]+(?:\.[0-9]{3})*,[0-9]+(?:[eE][-+]?[0-9]+)?(?![^\s;|%])")
_QUOTED = re.compile('"[^"]*"')
_ENOUGH, _FEWEST_LINES = 500_000, 8  # characters to weigh. Of long lines, only a few are.


def find_separator(name: str, lines: list[str]) -> str:
    """`lines` are spread over the file, and start with its first."""
    lines = [line.replace("\0", "").strip(" \n") for line in lines]
    lines = [line for line in lines if line]
    lines = [line for line in lines if not line.startswith(("# ", "##"))] or lines
    if not lines:
        raise ValueError(f"{name} is empty.")
    if mark := _plain_separator(lines):
        return mark
    lines = lines[:: max(min(sum(map(len, lines)) // _ENOUGH, len(lines) // _FEWEST_LINES), 1)]
    pairs = [line for line in lines if _DECIMAL_COMMA.fullmatch(line)]
    are_pairs = 2 * len(pairs) > sum("," in line for line in lines)
    if are_pairs and _may_be_one_column(lines):
        raise ValueError(
            f"{name} has lines such as {pairs[0]!r}. Give --sep ';' if that is one number with a decimal comma, or "
            "--sep ',' if it is two."
        )
    marks = [mark for mark in _ODDS if mark != "," and any(mark in line for line in lines)]
    if are_pairs or not marks or not _has_decimal_commas(lines):
        marks.append(",")  # it also stands for no separator, in a table of one column
    return marks[0] if len(marks) == 1 else max(marks, key=lambda mark: _ODDS[mark] * _weight(lines, mark))


def _plain_separator(lines: list[str]) -> str | None:
    """The one mark that stands as often in every line, outside quotes, as in a first line of names."""
    has_numbers = [any(map(is_number, re.split('[\t;|, "]', line))) for line in lines[:2]]
    if has_numbers != [False, True]:  # above another line of words, the first is a title
        return None
    first, *others = (_QUOTED.sub("", line) for line in lines)
    evens = {mark: [line.count(mark) == first.count(mark) > 0 for line in others] for mark in _ODDS}
    # A footer leaves a mark a rival. Under `mass, kg`, lines such as 4,89 may still be one column.
    marks = [mark for mark, even in evens.items() if 2 * sum(even) > len(even)]
    return marks[0] if len(marks) == 1 and all(evens[marks[0]]) and not _DECIMAL_COMMA.fullmatch(lines[-1]) else None


def _weight(lines: list[str], mark: str) -> float:
    """How much of a table these lines make, split at this mark."""
    rows = [_split(line, mark) for line in lines]
    weights = weigh_widths(rows)
    width = max(weights, key=weights.__getitem__)
    has_header = any(len(cells) == width > 1 and not count_numbers(cells) for cells in rows)
    # Lists within cells differ in length, and a table's rows do not.
    widths = [len(cells) for cells in rows if count_numbers(cells)] or [width]
    evenness = widths.count(width) / len(widths)
    return weights[width] * evenness**2 * (_WITH_HEADER if has_header else 1) if width > 1 or mark == "," else 0


def _split(line: str, mark: str) -> list[str]:
    line = line.replace("\t", " ") if mark == " " else line
    cells = next(csv.reader([line], delimiter=mark, skipinitialspace=True))
    # Neither a field such as `5,` nor a whole line such as `5 120` is one number.
    is_unsplit = len(cells) == 1 and re.search("[0-9] [0-9]", line)
    return ["" if is_unsplit or cell.endswith(",") else cell for cell in cells]


def _has_decimal_commas(lines: list[str]) -> bool:
    """Whether most lines have their commas within numbers. Under a header with as many, `Plot 1,25` is two fields."""
    lines = [_QUOTED.sub("_", line) for line in lines]
    with_commas = [at for at, line in enumerate(lines) if "," in line]
    decimal = [at for at in with_commas if "," not in _DECIMAL_COMMA.sub("", lines[at])]
    if 2 * len(decimal) <= len(with_commas):
        return False
    return not decimal[0] or len(_split(lines[decimal[0] - 1], ",")) != 1 + lines[decimal[0]].count(",")


def _may_be_one_column(lines: list[str]) -> bool:
    """Whether lines such as 4,89 could each be one number."""
    if "," not in lines[0]:
        return "," not in _DECIMAL_COMMA.sub("", "\n".join(lines))
    if not all(map(is_number, lines[1:])):
        return False
    tails = {line.partition(",")[2] for line in lines if is_number(line)}
    if any(re.match("0[0-9]", tail) for tail in tails):
        return True
    # Decimals are padded to one length or never end in 0, and a tenth of them start with 0.
    fractions = len(set(map(len, tails))) == 1 or not any(re.search("[0-9]0$", tail) for tail in tails)
    return is_number(lines[0]) and fractions and len(tails) < 50
