"""`softmeans fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from softmeans.cli import options
from softmeans.cli.terminal import show, working
from softmeans.io.folder import choose_folder


def fit(
    table: Annotated[
        Path,
        Argument(
            metavar="TABLE",
            help="CSV or like text, a workbook, Parquet, .npy, .npz or .mtx; with --scheduler, a folder.",
        ),
    ],
    clusters: options.Clusters = "auto",
    columns: Annotated[
        list[str] | None,
        Option("--columns", metavar="A,B,...", help="The features; A:D is a run. Default: the numeric columns."),
    ] = None,
    ignore: Annotated[
        list[str] | None, Option("--ignore", metavar="A,B,...", help="Columns not to cluster on.")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        Option("--categorical", metavar="[A,B,...]", help="Cluster on these categories too; alone, on all text ones."),
    ] = None,
    label: Annotated[
        str | None, Option("--label", metavar="COLUMN", help="Known classes: compared with the clusters, not fitted.")
    ] = None,
    weight: Annotated[str | None, Option("--weight", metavar="COLUMN", help="How many times each row counts.")] = None,
    scale: Annotated[
        str,
        Option(
            "--scale",
            metavar="HOW",
            help="columns (z-scores), rows (each row's shape, as for a time course), minmax or none. auto z-scores, "
            "after logarithms where they suit, weighs down 0/1 flags, compares counts of uneven depth by their "
            "make-up, and leaves embeddings and principal components alone.",
        ),
    ] = "auto",
    log: Annotated[
        str, Option("--log", metavar="[A,B,...]", help="Cluster these columns as logarithms; alone, all; or none.")
    ] = "auto",
    replicates: Annotated[
        str | None,
        Option("--replicates", metavar="[A,A,B,...]", help="Average columns by condition; alone, as their names show."),
    ] = None,
    min_sd: Annotated[
        float, Option("--min-sd", metavar="SD", help="With --scale rows, skip rows that vary less than this.")
    ] = 0.0,
    times: Annotated[
        str | None, Option("--times", metavar="0,2,8,...", help="Each feature's time. Default: from the names.")
    ] = None,
    missing: options.Missing = None,
    outliers: options.Outliers = "auto",
    max_missing: Annotated[
        float, Option("--max-missing", metavar="SHARE", help="Skip rows that lack more of their features.")
    ] = 0.5,
    core: Annotated[float, Option("--core", metavar="SHARE", help="The least membership of a core row.")] = 0.7,
    method: options.Method = "auto",
    fuzziness: options.Fuzziness = "auto",
    settings: options.Settings = None,
    seed: options.Seed = 0,
    out: options.Out = None,
    force: options.Force = False,
    plots: options.Plots = True,
    figures: options.Figures = options.FigureFormat.png,
    scheduler: Annotated[
        str | None,
        Option("--scheduler", metavar="ADDRESS", help="Fit a folder of Parquet files on this Dask cluster, or local."),
    ] = None,
    device: Annotated[str, Option("--device", metavar="NAME", help="cpu, or cuda to fit on a GPU.")] = "cpu",
    sep: options.Sep = None,
    decimal: options.Decimal = None,
    encoding: options.Encoding = None,
    header: options.Header = None,
    sheet: options.Sheet = None,
    rows: options.Rows = None,
) -> None:
    """Cluster the rows of a table.

    Prints a summary, and writes assignments.csv (every row, with its cluster and memberships), centers.csv, model.json
    and figures. Text and identifier columns are carried through. Without a header, name columns by position, from 1.
    --sep, --decimal, --encoding, --header, --sheet and --rows are needed only when a file is ambiguous.

    \b
      softmeans fit penguins.csv -c 3 --label species
      softmeans fit yeast.tsv --scale rows -c 4:24
    """
    given = dict(locals(), replicates=replicates or False, categorical=categorical == ["all"] or categorical)
    with working() as progress:
        keywords = options.fit_keywords(given)
        choose_folder(table, out, force)
        from softmeans.api.tables import cluster_table

        result = cluster_table(**keywords, progress=progress)
        result.command = options.command_line()
        result.save(out, force=force, plots=plots, figures=figures.value, progress=progress)
    show(result.summary())
