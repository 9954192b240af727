"""`cluster_table`."""

from collections.abc import Mapping, Sequence
from typing import Any

from softmeans.api.calls import records_call
from softmeans.api.results import Result
from softmeans.io.table import ReadOptions
from softmeans.workflows.options import Codes, Count, Progress, pick_options, quiet, split_codes
from softmeans.workflows.table.fitting import fit_table
from softmeans.workflows.table.names import Columns
from softmeans.workflows.table.options import TableOptions


@records_call
def cluster_table(
    table: Any,
    n_clusters: Count = "auto",
    *,
    method: str = "auto",
    m: float | str = "auto",
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    columns: Columns = None,
    ignore: Columns = None,
    categorical: Columns = None,
    weight: str | int | None = None,
    label: str | int | None = None,
    scale: str = "auto",
    log: Columns = "auto",
    replicates: bool | str | Sequence[str] = False,
    min_sd: float = 0.0,
    times: str | Sequence[float] | None = None,
    missing: Codes = None,
    outliers: str = "auto",
    max_missing: float = 0.5,
    core: float = 0.7,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    sheet: str | int | None = None,
    rows: str | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: Progress = quiet,
) -> Result:
    """Cluster the rows of a table, as `softmeans fit` does. Nothing is written until the result's `save`.

    Parameters
    ----------
    table : a path (text, a workbook, Parquet, .npy, .npz or .mtx), a data frame, an array or a sparse matrix
    n_clusters : a number, a `range` to choose from, or "auto"
    method, m, settings, seed : the method, its fuzziness, its other parameters by name, and the random seed. "auto"
        chooses the clusters' shape; it is "fcm" for profiles, categories, flags alone, sparse rows, a GPU, `m` or
        `settings`
    columns, ignore : the features, or the columns to leave out; without a header, positions from 1
    categorical : columns to cluster on as categories, or True for every text column that holds a few
    weight, label : a column of repeat counts; a column to compare the clusters with, which is never fitted
    scale : "columns" (z-scores), "rows" (each row's profile), "minmax" or "none". "auto" leaves rows of unit length
        and principal components alone, and compares counts of uneven depth by their make-up. Otherwise it takes
        z-scores, after logarithms where they suit, and weighs a flag, such as sex, by how far other columns predict it
    log : the columns to cluster as logarithms, or "all", "none" or "auto"
    replicates : True averages the columns whose names show one condition; or give each feature's condition
    min_sd : under scale="rows", skip the rows whose standard deviation is less
    times : each feature's time, if the names do not give it
    missing : numbers or words that mean a missing value
    outliers : "auto" sets gross cells, codes such as -999 and stray rows aside; "keep" fits them
    max_missing : a row that lacks more than this share of its features gets no cluster
    core : the membership from which a row counts as its cluster's core
    sep, decimal, encoding, header, sheet : settle what is ambiguous in a file
    rows : "FIRST:LAST", the lines of a file that hold the data
    scheduler : for a folder of Parquet files, a Dask scheduler's address or "local"
    device : "cuda" fits on a GPU
    progress : called with a few words on each step
    """
    given = dict(locals())
    options = pick_options(
        TableOptions, given | {"reading": pick_options(ReadOptions, given | {"missing": split_codes(missing)[1]})}
    )
    if scheduler is None:
        return Result(fit_table(table, options))
    from softmeans.workflows.table.folder.fitting import fit_folder

    return Result(fit_folder(table, scheduler, options))
