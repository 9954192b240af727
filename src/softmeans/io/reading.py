"""From a path, a data frame or an array to a `Table`."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from softmeans.io.damage import naming_damage
from softmeans.io.matrices import MATRIX_SUFFIXES, from_matrix, load_matrix
from softmeans.io.number_formats import find_number_formats
from softmeans.io.table import ReadOptions, Table, as_arrow
from softmeans.io.totals import drop_totals

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
NOT_PARQUET = "is damaged, or is not a Parquet file"
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_IMAGES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".nii", ".nii.gz")
_UNREAD = (".json", ".jsonl", ".xml", ".html", ".pzfx", ".pkl")  # these could pass for delimited text


def read_table(source: Any, options: ReadOptions) -> Table:
    if options.decimal not in (None, ".", ","):
        raise ValueError(f"--decimal takes '.' or ','; got {options.decimal!r}.")
    first, last = options.row_range()
    path = Path(source).expanduser() if isinstance(source, str | os.PathLike) else None
    table = _from_object(source) if path is None else _read_file(path, options)
    if options.rows and table.lines is None:
        table = _some_rows(table, slice((first or 1) - 1, last))
    if not table.columns or not table.n_rows:
        raise ValueError(f"{table.name} is empty{f' in --rows {options.rows}' if options.rows else ''}.")
    table.path, table.missing = path or table.path, (*table.missing, *options.missing_words)
    find_number_formats(table, options.decimal)
    if table.lines is not None:
        drop_totals(table, above=first is None, below=last is None)
    return table


def _from_object(source: Any) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame | pd.Series):
        return _from_frame(pd.DataFrame(source))
    if isinstance(source, pa.Table):
        return from_arrow("The table", source)
    if hasattr(source, "collect_schema") and hasattr(source, "collect"):  # a lazy frame of Polars
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__"):
        # A frame of Polars or another library comes as a stream of structs, and one of its columns as plain values.
        values = pa.chunked_array(source)
        is_frame = pa.types.is_struct(values.type)
        rows = pa.Table.from_struct_array(values) if is_frame else pa.table({getattr(source, "name", "0"): values})
        return from_arrow("The table", rows)
    return _from_array("The array", source if sparse.issparse(source) else np.asanyarray(source))


def _some_rows(table: Table, rows: slice) -> Table:
    if table.matrix is None:
        table.keep_rows(rows)
    else:
        table = from_matrix(table.name, table.matrix[rows])
    table.places = range(rows.start, rows.start + table.n_rows)
    return table


def _read_file(path: Path, options: ReadOptions) -> Table:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}. Check its name and folder.")
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give a table's file, or for Parquet files --scheduler local.")
    name = path.name.lower()
    if name.endswith(_IMAGES):
        raise ValueError(f"{path} is an image, not a table. Images go to `softmeans segment`.")
    if name.endswith(_UNREAD):
        raise ValueError(f"{path} is a {path.suffix} file, which softmeans does not read. Save the table as CSV.")
    if name.endswith(_WORKBOOKS) and not _is_text_named_xls(path):
        from softmeans.io.workbook import read_workbook

        return read_workbook(path, options)
    if options.sheet is not None:
        raise ValueError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet.")
    if is_parquet(path):
        return _read_parquet(path)
    if name.endswith(MATRIX_SUFFIXES):
        table = _from_array(str(path), load_matrix(path))
        if name.startswith("matrix.mtx") and any(path.parent.glob("barcodes.tsv*")):
            table.notes.append("Cell Ranger's rows are genes. To cluster the cells, save the transposed matrix.")
        return table
    from softmeans.io.text import read_text

    return read_text(path, options)


def _is_text_named_xls(path: Path) -> bool:
    """Many instruments name their tab-separated text .xls, so that Excel opens it."""
    with path.open("rb") as file:
        return path.suffix.lower() == ".xls" and not file.read(4).startswith((b"\xd0\xcf\x11\xe0", b"PK", b"<"))


def is_parquet(path: Path) -> bool:
    """Hive and Athena give their files no suffix. Text may start with PAR1 too, but no control byte follows it."""
    if (is_named := path.suffix.lower() in PARQUET_SUFFIXES) or not path.is_file():
        return is_named
    with path.open("rb") as file:
        return file.read(5) == b"PAR1\x15"


def _read_parquet(path: Path) -> Table:
    from pyarrow.parquet import ParquetFile

    with naming_damage(path, NOT_PARQUET), path.open("rb") as file:
        rows = ParquetFile(file).read()
        for name, values in range_index(rows.schema, 0, len(rows)).items():
            rows = rows.append_column(name, values)
        return from_arrow(str(path), rows)


def _index_columns(schema: pa.Schema) -> list[Any]:
    """How pandas saved a frame's index: the name of a column, or the description of a range."""
    return list((schema.pandas_metadata or {}).get("index_columns", ()))


def index_names(schema: pa.Schema) -> list[str]:
    names = (index if isinstance(index, str) else index["name"] for index in _index_columns(schema))
    return [name for name in map(str, names) if name in schema.names or name in range_index(schema, 0, 0)]


def range_index(schema: pa.Schema, first: int, n_rows: int) -> dict[str, pa.Array]:
    """The values of a named index that was saved only as a range, from row `first` on."""
    return {
        str(index["name"]): pa.array(index["start"] + index["step"] * np.arange(first, first + n_rows))
        for index in _index_columns(schema)
        if not isinstance(index, str) and index["name"] not in (None, *schema.names)
    }


def from_arrow(name: str, rows: pa.Table) -> Table:
    columns = [column.cast(plain_type(column.type)).combine_chunks() for column in rows.columns]
    index = index_names(rows.schema)
    annotations = {position: "identifier" for position, name in enumerate(rows.column_names) if name in index}
    return Table(name, rows.column_names, columns, annotations=annotations)


def plain_type(kind: pa.DataType) -> pa.DataType:
    """Polars hands over text as string views, which most of Arrow's functions do not take."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), plain_type(kind.value_type), kind.ordered)
    if pa.types.is_large_list(kind):
        return pa.large_list(kind.value_field.with_type(plain_type(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(plain_type(field.type)) for field in kind])
    if pa.types.is_binary_view(kind):
        return pa.large_binary()
    return pa.large_string() if pa.types.is_string_view(kind) else kind


def _from_frame(frame: pd.DataFrame) -> Table:
    header = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns]
    if len(header) > 100 and len({*frame.dtypes}) == 1 and _is_plain(frame.dtypes.iloc[0]):
        # pandas is slow to hand over each of thousands of columns.
        cells = as_arrow(frame.to_numpy().ravel("F"))
        columns = [cells.slice(at * len(frame), len(frame)) for at in range(frame.shape[1])]
    else:
        columns = [as_column(values) for _, values in frame.items()]
    return Table("The table", header, columns, frame=frame)


def _is_plain(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "iuf"


def as_column(values: pd.Series | pd.Index) -> pa.Array:
    """A pandas column in Arrow. One of mixed types, periods or intervals becomes text."""
    with suppress(pa.ArrowException, TypeError, OverflowError):
        column = as_arrow(values)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.BaseExtensionType):
            return column
    return as_arrow(values.astype(object).map(str, na_action="ignore").astype("string"))


def _from_array(name: str, array: Any) -> Table:
    if array.dtype.names and array.ndim == 1:
        table = _from_frame(pd.DataFrame(array))
        table.name = name
        return table
    return from_matrix(name, array)
