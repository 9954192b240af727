"""Roles, scaling and the fit over all pieces. They come out as they would for one table in memory."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import chain
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pyarrow as pa

from softmeans.io.numbers import readable_numbers
from softmeans.io.parquet_folder import Piece, read_folder
from softmeans.io.reading import read_table
from softmeans.io.table import Table
from softmeans.workflows.blocks import allocate
from softmeans.workflows.methods import make_estimator
from softmeans.workflows.places import LOCAL, check_place, on_scheduler
from softmeans.workflows.table.fitting import check_gaps, choose_roles, finish_fit, fit_clusters, settle_method
from softmeans.workflows.table.folder.sampling import Glance, sample_folder, without_rows
from softmeans.workflows.table.folder.tasks import AllPieces, Reader, compute, later
from softmeans.workflows.table.options import TableOptions
from softmeans.workflows.table.planning import learn_scale, outline_features, plan_table
from softmeans.workflows.table.result import TableFit
from softmeans.workflows.table.roles import Roles
from softmeans.workflows.table.samples import Tally


def _roles(sample: Table, glances: list[Glance], n_rows: int, options: TableOptions) -> tuple[Roles, int]:
    """The sample's roles, corrected for what a sample cannot tell: whether a column is empty, constant or a counter."""
    columns = list(sample.columns)
    for position, name in enumerate(sample.header or ()):
        if not (ranges := [seen.ranges[name] for seen in glances if name in seen.ranges]):
            continue
        lows, highs, sums = np.transpose(ranges)
        low, high, values = lows.min(), highs.max(), readable_numbers(sample, position)
        step = (float(high) - float(low)) / max(1, n_rows - 1)
        # Evenly spaced values, in any order, have a whole step and their mean in the middle.
        is_even = step.is_integer() and abs(sums.sum() - n_rows * (low + high) / 2) <= 1e-13 * abs(sums.sum())
        if is_even and step and len(np.unique(values)) == len(values) and not (values % 1).any():
            columns[position] = pa.array(low + step * np.arange(len(values)))
        elif not np.fmin.reduce(values) < np.fmax.reduce(values):
            columns[position] = pa.array(np.r_[values, low, high])
    return choose_roles(replace(sample, columns=columns), n_rows, options)


def _scan(pieces: list[Piece], reader: Reader, work: Callable[[Any], Any]) -> list[Any]:
    return compute(later(reader.visit, piece, work) for piece in pieces)


def _held_rows(pieces: list[Piece], lengths: Sequence[int], reader: Reader, scheduler: str) -> Any:
    """The rows and weights to fit, decoded once: on the workers, which spill what does not fit, or in a local file."""
    width = len(reader.features.names)
    shapes = [(length, width + (reader.roles.weight is not None)) for length in lengths]
    calls = (later(reader.scaled, piece) for piece in pieces)
    rows = da.concatenate([da.from_delayed(call, shape, float) for call, shape in zip(calls, shapes, strict=True)])
    if scheduler == LOCAL:
        held = allocate(rows.shape, np.float64, on_disk=True)
        rows.store(held, lock=False)
    else:
        held = rows.persist()
    return (held, None) if reader.roles.weight is None else (held[:, :width], held[:, width])


def fit_folder(folder: Any, scheduler: str, options: TableOptions) -> TableFit:
    """`fit_table` for a folder. Figures and outlier limits come from a random sample of its rows."""
    make_estimator(options)  # refuses a wrong setting before any work
    check_place(options.method, scheduler, options.device)
    if not isinstance(folder, str | os.PathLike):
        raise ValueError(
            "scheduler needs the path of a folder of Parquet files. Give a Dask collection to FuzzyCMeans."
        )
    options.progress("Reading")
    pieces = (files := read_folder(Path(folder).expanduser())).pieces
    with on_scheduler(scheduler):
        table, glances = sample_folder(files, options.reading)
        table = read_table(table, options.reading)
        roles, n_categorical = _roles(table, glances, sum(piece.n_rows for piece in pieces), options)
        reader = Reader(roles, without_rows(table), outline_features(table, roles, n_categorical, options))
        options.progress("Preparing")
        plan = plan_table(reader.features, reader.cells(table), roles, partial(_scan, pieces, reader), options)
        options, reader = settle_method(options, plan), replace(reader, features=plan.features, gross=plan.gross)
        stats, lengths, tallies = zip(*compute(later(reader.stats, piece) for piece in pieces), strict=True)
        samples = replace(plan.samples, tally=reduce(Tally.merged, tallies))
        check_gaps(table, samples.tally.n_with_gaps, options)
        plan = plan._replace(features=learn_scale(plan, [*chain(*stats)]), samples=samples)
        reader = replace(reader, features=plan.features)
        rows, weights = _held_rows(pieces, lengths, reader, scheduler)
        fit = fit_clusters(rows, weights, plan, options)
    # What the estimator holds for every row would travel to the workers with the model.
    for estimator in (fit.estimator, getattr(fit.estimator, "estimator_", fit.estimator)):
        estimator.labels_ = estimator.outliers_ = None
    fit = replace(fit, rows=reader.features.matrix(samples), weights=samples.used_weights)
    result = finish_fit(fit, plan, options)
    result.pieces = AllPieces(pieces, reader, result.model, result.input_names + result.result_names, scheduler)
    return result
