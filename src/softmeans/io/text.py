"""Reads delimited text, plain or gzipped."""

import csv
import gzip
import io
import re
from collections.abc import Iterator
from pathlib import Path

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from softmeans.io.body import collect_rows, make_table, rows_equal_to
from softmeans.io.damage import naming_damage
from softmeans.io.declared import Declared, read_declaration
from softmeans.io.layout import Layout, find_layout
from softmeans.io.pattern import Record, count_numbers
from softmeans.io.separator import find_separator
from softmeans.io.table import ReadOptions, Table

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;]*\n')
MOST_BYTES = 4 << 30
UNCHECKED_BYTES = 1 << 28  # of a gzip file, before its whole size is known
_SAMPLE_LINES = 100  # from the start of a file, and again from all over it


class _Lines:
    """UTF-8 text whose rows can be read from any line on. Lines count from 1."""

    def __init__(self, name: str, content: bytes) -> None:
        self.name, self.content, self.sep = name, content, ","
        codes, step = np.frombuffer(content, np.uint8), 1 << 22
        ends = [np.flatnonzero(codes[at : at + step] == ord("\n")) + at + 1 for at in range(0, len(codes), step)]
        self.starts = np.concatenate([[0], *ends])  # the text ends with a line break
        self.n_lines = len(self.starts) - 1

    def span(self, first: int, last: int) -> slice:
        return slice(int(self.starts[first - 1]), int(self.starts[last]))

    def line(self, number: int) -> str:
        return self.content[self.span(number, number)].decode()

    def records(self, first: int, last: int) -> Iterator[Record]:
        line, last = first, min(last, self.n_lines)
        while line <= last:
            stream = io.BytesIO(self.content)
            stream.seek(self.starts[line - 1])
            texts = map(bytes.decode, stream)
            reader = csv.reader(
                (text.rstrip(" \n") + "\n" for text in texts) if self.sep == " " else texts,
                delimiter=self.sep,
                skipinitialspace=True,
                strict=True,
            )
            start = line
            try:
                for cells in reader:
                    following = start + reader.line_num
                    if following > line + 1 and self._are_rows(line, following - 1):
                        break
                    if any(map(str.strip, cells)):
                        yield Record(line, cells)
                    if (line := following) > last:
                        return
            except csv.Error:
                pass
            # This line's quote encloses nothing. It is a ditto mark, or stands for inches.
            yield Record(line, self._split(line))
            line += 1

    def _split(self, line: int) -> list[str]:
        cells = self.line(line).split() if self.sep == " " else self.line(line).rstrip("\n").split(self.sep)
        return [re.sub(r'^"([^"]*)"$', r"\1", cell.lstrip(" ")) for cell in cells]

    def _are_rows(self, first: int, last: int) -> bool:
        """Whether the two ends of a quote stand in rows of their own, with as many fields and with numbers."""
        ends = self._split(first), self._split(last)
        return len(ends[0]) == len(ends[1]) > 1 and all(map(count_numbers, ends))


def read_text(path: Path, options: ReadOptions) -> Table:
    name, text = str(path), _decode(path, options.encoding)
    sep = options.sep and _SEPARATOR_NAMES.get(options.sep, options.sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n'):
        raise ValueError(f"--sep takes one character such as ';', or the word tab or space; got {options.sep!r}.")
    if sep_line := _SEP_LINE.match(text):
        sep, text = sep or sep_line[1], text[sep_line.end() - 1 :]
    declared = read_declaration(name, text[: 1 << 22])
    lines = _Lines(name, (text if text.endswith("\n") else text + "\n").encode())
    del text
    # The limit is the csv module's own, for the whole process, so it is put back.
    limit = csv.field_size_limit(2**31 - 1)
    try:
        lines.sep = sep or (declared.sep if declared else find_separator(name, _spread_lines(lines, options)))
        if lines.sep == " ":
            lines.content = lines.content.replace(b"\t", b" ")
        layout = _declared_layout(lines, declared, options) if declared else find_layout(lines, options)
        table = _read_regular(lines, layout) or collect_rows(lines, layout)
    finally:
        csv.field_size_limit(limit)
    if declared:
        table.annotations, table.missing = dict.fromkeys(declared.annotations, "annotation"), declared.missing
    return table


def _read_bytes(path: Path) -> bytes:
    too_large = f"{path} holds over {MOST_BYTES >> 30} GiB of text. Save it as Parquet or .npy."
    if path.stat().st_size > MOST_BYTES:
        raise ValueError(too_large)
    with path.open("rb") as raw:
        if not raw.peek(2).startswith(b"\x1f\x8b"):
            return raw.read()
        with naming_damage(path, "is a damaged gzip file"), gzip.GzipFile(fileobj=raw) as file:
            content = file.read(UNCHECKED_BYTES)
            # The rest is measured before it is kept, so that a refusal needs little memory.
            if file.seek(MOST_BYTES + 1) <= MOST_BYTES:
                file.seek(len(content))
                return content + file.read()
    raise ValueError(too_large)


def _decode(path: Path, encoding: str | None) -> str:
    content = _read_bytes(path)
    if encoding is None:
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, prefer_superset=True)
        encoding = found["encoding"]
    if encoding is None:
        raise ValueError(f"{path} is not a table of text. Give CSV or like text, a workbook, Parquet or .npy.")
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise ValueError(f"There is no encoding {encoding!r}. Give --encoding a name such as cp1252.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}, line {line} is not {encoding} text. Name its encoding with --encoding.") from error
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _spread_lines(lines: _Lines, options: ReadOptions) -> list[str]:
    first, last = options.lines_within(lines.n_lines)
    # Empty rows may pad a sheet, so the first lines are all taken.
    numbers = {
        *range(first, min(first + _SAMPLE_LINES, last)),
        *np.linspace(min(first, last), last, _SAMPLE_LINES, dtype=int),
    }
    return [text for text in map(lines.line, sorted(numbers)) if text.strip(",;\t| \n")]


def _declared_layout(lines: _Lines, declared: Declared, options: ReadOptions) -> Layout:
    first, last = options.lines_within(lines.n_lines)
    first, width = max(first, declared.first_line), len(declared.names)
    if first > last or not width:
        raise ValueError(f"{lines.name} has no rows of data.")
    note = f"The columns were taken from the file's own description, on lines 1–{declared.first_line - 1}."
    return Layout(declared.names, first, last, width, width, notes=[note])


def _read_regular(lines: _Lines, layout: Layout) -> Table | None:
    """The table by Arrow's fast parser, if each line is one full row; else None."""
    first, last = layout.first_line, layout.last_line
    while last > first and lines.line(last) == "\n":
        last -= 1
    if last - first < 200:
        return None
    names = [str(position) for position in range(layout.width)]
    try:
        parsed = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(lines.content)[lines.span(first, last)]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=1 << 23),
            pyarrow.csv.ParseOptions(delimiter=lines.sep),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if parsed.num_rows != last - first + 1:
        return None
    columns = [column.combine_chunks() for column in parsed.columns]
    # Comments, blank rows and padding need the reader that goes row by row.
    cells = pa.chunked_array(columns)
    padded = pc.equal(cells, "") if lines.sep == " " else pc.starts_with(cells, " ")
    comments = (pc.starts_with(columns[0], mark) for mark in (*"#!%@", "---", "===", "___"))
    if any(pc.any(mask).as_py() for mask in (padded, *comments)) or len(rows_equal_to(columns, [""] * len(columns))):
        return None
    return make_table(lines, layout, columns, np.arange(first, last + 1))
