"""A folder of Parquet files as one table, in pieces that can be read apart, on any machine that sees the folder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from softmeans.io.damage import naming_damage
from softmeans.io.reading import (
    NOT_PARQUET,
    PARQUET_SUFFIXES,
    from_arrow,
    index_names,
    is_parquet,
    plain_type,
    range_index,
)
from softmeans.io.table import Table, some_of

PIECE_CELLS = 8_000_000
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Piece:
    """Consecutive row groups of one file."""

    path: Path
    row_groups: list[int]
    first: int  # its first row's place in the file
    n_rows: int
    schema: pa.Schema  # of the whole folder
    partition: dict[str, str | None]  # from folders named like year=2020

    def read(self) -> pa.Table:
        with naming_damage(self.path, NOT_PARQUET), self.path.open("rb") as file:
            rows = pq.ParquetFile(file).read_row_groups(self.row_groups, use_threads=False)
            found = range_index(rows.schema, self.first, self.n_rows)
            found |= dict(zip(rows.column_names, rows.columns, strict=True))
            for name in {*self.schema.names} - {*found}:
                found[name] = pa.repeat(pa.scalar(self.partition.get(name), pa.string()), self.n_rows)
            columns = [found[field.name].cast(field.type, safe=False) for field in self.schema]
        return pa.table(columns, schema=self.schema)

    def table(self, like: Table) -> Table:
        """The piece's rows, whose text is read as numbers in the same way as that of the table `like`."""
        columns = [column.combine_chunks() for column in self.read().columns]
        places = range(self.first, self.first + self.n_rows)
        return replace(like, name=str(self.path), columns=columns, places=places, parsed={}, unreadable={})


class Folder(NamedTuple):
    path: Path
    pieces: list[Piece]
    annotations: dict[str, str]  # the columns that are an index or a partition, and which
    skipped: list[str]  # the files that were not read

    def table(self, rows: pa.Table, places: Any) -> Table:
        """Some of the folder's rows. `places` are theirs among all, counted from 0."""
        table = from_arrow(str(self.path), rows)
        table.path, table.places = self.path, places
        table.annotations = {rows.column_names.index(name): kind for name, kind in self.annotations.items()}
        if self.skipped:
            table.notes.append(f"Skipped {some_of(self.skipped, 4)}: hidden, not Parquet, or an earlier result.")
        return table


def read_folder(path: Path) -> Folder:
    """The pieces of a file, or of those in a folder and below it."""
    if not path.exists():
        raise FileNotFoundError(f"There is no folder {path}. Check its name.")
    root = path.resolve()
    files, skipped = _find_files(root) if root.is_dir() else ([root], [])
    if not files:
        raise ValueError(f"{path} holds no Parquet files.")
    footers = {}
    for file in files:
        with naming_damage(file, NOT_PARQUET), file.open("rb") as opened:
            footers[file] = pq.read_metadata(opened)
    # An empty file says nothing about types: some writers give its columns none, or the wrong ones.
    footers = {file: footer for file, footer in footers.items() if footer.num_rows}
    if not footers:
        raise ValueError(f"{path} is empty.")
    schemas = {file: footer.schema.to_arrow_schema() for file, footer in footers.items()}
    partitions = {file: _partition(file.relative_to(root).parts[:-1]) for file in footers}
    annotations = {name: "identifier" for schema in schemas.values() for name in index_names(schema)}
    annotations |= {name: "partition" for partition in partitions.values() for name in partition}
    schema = _common_schema(schemas, annotations)
    for name in [name for name in annotations if name not in schema.names]:
        values = {partition.get(name) for partition in partitions.values()}
        is_whole = all(value is None or re.fullmatch("0|-?[1-9][0-9]{0,17}", value) for value in values)
        schema = schema.append(pa.field(name, pa.int64() if is_whole else pa.string()))
    pieces = [piece for file in footers for piece in _pieces_of(file, footers[file], schema, partitions[file])]
    return Folder(path, pieces, annotations, skipped)


def _find_files(root: Path) -> tuple[list[Path], list[str]]:
    """The Parquet files, in the order part.2, part.10, and the names of the other files."""
    paths = list(_files_below(root, ()))
    listings = (path for path in paths if path.name == ".softmeans")
    results = {listing.parent / name for listing in listings for name in listing.read_text("utf-8").splitlines()}
    files, skipped = [], []
    for path in paths:
        # Names that start with . or _ are a writer's bookkeeping, except for a partition such as _day=3.
        is_hidden = any(part.startswith((".", "_")) and "=" not in part for part in path.relative_to(root).parts)
        if not is_hidden and results.isdisjoint((path, *path.parents)) and is_parquet(path):
            files.append(path)
        elif path.suffix.lower() in PARQUET_SUFFIXES or not is_hidden:
            skipped.append(path.relative_to(root).as_posix())
    return sorted(files, key=_natural_order), sorted(skipped, key=_natural_order)


def _files_below(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    """Unlike `rglob`, this enters linked folders, except those that lead back up."""
    above = (*above, folder.resolve())
    for path in folder.iterdir():
        if not path.is_dir():
            yield path
        elif not any(entered.is_relative_to(path.resolve()) for entered in above):
            yield from _files_below(path, above)


def _natural_order(path: object) -> list[int | str]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", str(path)))]


def _partition(folders: tuple[str, ...]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    return {unquote(name): None if value == _NULL_PARTITION else unquote(value) for name, value in pairs}


def _common_schema(schemas: dict[Path, pa.Schema], optional: dict[str, str]) -> pa.Schema:
    """A column may be whole numbers in one file and have fractions in another, or be a category and plain text."""
    first, *_ = schemas
    for file, schema in schemas.items():
        if differing := sorted(({*schema.names} ^ {*schemas[first].names}) - {*optional}):
            raise ValueError(
                f"{first} and {file} do not both have {some_of(map(repr, differing))}. "
                "Every Parquet file in the folder needs the same columns: move the others out."
            )
    plain = {field.name for schema in schemas.values() for field in schema if not pa.types.is_dictionary(field.type)}

    def common_type(field: pa.Field) -> pa.DataType:
        is_decoded = pa.types.is_dictionary(field.type) and field.name in plain
        return plain_type(field.type.value_type if is_decoded else field.type)

    try:
        bare = [pa.schema([(field.name, common_type(field)) for field in schema]) for schema in schemas.values()]
        return pa.unify_schemas(bare, promote_options="permissive")
    except pa.ArrowException as error:
        raise ValueError(f"The files beside {first} disagree on a column's type: {error}") from error


def _pieces_of(file: Path, footer: Any, schema: pa.Schema, partition: dict[str, str | None]) -> Iterator[Piece]:
    groups, first, n_rows = [], 0, 0
    for group in range(footer.num_row_groups):
        groups.append(group)
        n_rows += footer.row_group(group).num_rows
        if n_rows and (n_rows * len(schema) >= PIECE_CELLS or group == footer.num_row_groups - 1):
            yield Piece(file, groups, first, n_rows, schema, partition)
            groups, first, n_rows = [], first + n_rows, 0
