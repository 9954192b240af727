"""Learns from a table how to prepare it: its codes, logarithms, gross cells, flags and scale.

The same steps serve a table in memory and a folder of files. They look at a sample, and `Scan` visits all rows.
"""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from softmeans.engine.array_rows import array_stats
from softmeans.engine.stats import ColumnStats
from softmeans.io.table import Table, some_of
from softmeans.solve.seeding import even_picks
from softmeans.workflows.blocks import row_blocks, sample_positions
from softmeans.workflows.methods import fits_ellipses
from softmeans.workflows.scaling import Scaling, check_scale
from softmeans.workflows.table import flags
from softmeans.workflows.table.categories import MOST_CATEGORIES, read_categories
from softmeans.workflows.table.cells import Cells
from softmeans.workflows.table.codes import find_codes
from softmeans.workflows.table.depth import is_ruled_by_depth
from softmeans.workflows.table.design import find_conditions, find_times
from softmeans.workflows.table.features import Features
from softmeans.workflows.table.gross_cells import GrossRule, Suspects
from softmeans.workflows.table.logarithms import choose_logs
from softmeans.workflows.table.options import TableOptions
from softmeans.workflows.table.relatedness import z_scores
from softmeans.workflows.table.roles import Roles
from softmeans.workflows.table.samples import Samples

Scan = Callable[[Callable[[Cells], Any]], list[Any]]  # calls a function on each piece of the table
_SAMPLE_ROWS, _SAMPLE_CELLS, _LEAST_ROWS = 10_000, 1_000_000, 500
_LEADING = 10  # components


class Plan(NamedTuple):
    """How a table is prepared. Its features still lack their scale, which `learn_scale` adds."""

    roles: Roles
    features: Features
    gross: GrossRule | None
    samples: Samples
    flag_weights: np.ndarray  # for each feature


def plan_table(features: Features, cells: Cells, roles: Roles, scan: Scan, options: TableOptions) -> Plan:
    """Complete an outline. `cells` are all the rows, or a random sample of them."""
    features, gross = _plan_features(features, cells, scan, options)
    samples = features.prepare(cells, gross)
    weights = _flag_weights(features, samples, options)
    if not weights.all():
        # A gap in a feature of no weight is no gap, so the rows are screened again.
        features = replace(features, scaling=replace(features.scaling, unit=np.where(weights, 1, np.inf)))
        if samples.tally.n_with_gaps or samples.notes.any():
            samples = features.prepare(cells, gross)
    return Plan(roles, features, gross, samples, weights)


def outline_features(table: Table, roles: Roles, n_categorical: int, options: TableOptions) -> Features:
    """All that the names and the options settle. The categorical columns come last in `roles.features`."""
    if table.is_sparse:
        _check_sparse(table, options)
    numeric = roles.features[: len(roles.features) - n_categorical]
    typed = [table.header[at] if table.header and table.header[at] else table.names[at] for at in numeric]
    features = Features(
        [table.names[at] for at in roles.features],
        Scaling(check_scale(options.scale)),
        float(options.max_missing),
        missing_words=list(options.reading.missing),
        codes=np.outer(options.missing_numbers, np.ones(len(numeric))) if options.missing_numbers else None,
        conditions=find_conditions(typed, options.replicates),
        categories=[_categories(table, at, options) for at in roles.features[len(numeric) :]],
        min_sd=float(options.min_sd),
    )
    if options.scale == "rows" and n_categorical:
        raise ValueError("--scale rows compares each row's numbers, so it takes no categories. Leave them out.")
    if options.scale == "rows" and len(features.names) < 2:
        raise ValueError(f"--scale rows compares each row's features, and {table.name} has only one. Choose another.")
    if options.times is not None or (options.scale == "rows" and table.header):
        times, unit = find_times(features.measures, options.times)
        features = replace(features, times=times, time_unit=unit)
    return features


def _check_sparse(table: Table, options: TableOptions) -> None:
    refused = {
        "--scale": options.scale not in ("auto", "none"),
        "--log": options.log_word not in ("auto", "none"),
        "--missing": options.missing is not None,
        "--replicates": options.replicates not in (False, None, "none"),
        "--categorical": options.categorical,
    }
    if given := [option for option, is_given in refused.items() if is_given]:
        raise ValueError(
            f"{table.name} is sparse, and is clustered as it is. Leave out {given[0]}; --set metric=cosine compares "
            "the rows' directions."
        )


def _categories(table: Table, position: int, options: TableOptions) -> list[str]:
    codes = {f"{code:.15g}" for code in options.missing_numbers}
    names = [name for name in read_categories(table, position)[0] if name not in codes]
    if not 2 <= len(names) <= MOST_CATEGORIES:
        raise ValueError(
            f"The column {table.names[position]!r} of {table.name} has {len(names):,} categories "
            f"({some_of(names, 3)}), and one to cluster on needs 2 to {MOST_CATEGORIES}. Leave it out."
        )
    return names


def _plan_features(
    features: Features, cells: Cells, scan: Scan, options: TableOptions
) -> tuple[Features, GrossRule | None]:
    """Add the codes, the kind of scale and the logarithms."""
    if cells.table.is_sparse:
        return replace(features, scaling=Scaling("none")), None
    ranges = _added(scan(partial(_stats, features))) if features.n_numeric else None
    if ranges is None or not ranges.weight.any():
        return replace(features, scaling=Scaling(options.scale.replace("auto", "columns"))), None
    sample = features.without_codes(cells.X[_picks(len(cells.X), features.n_numeric, cells.weights)].astype(np.float64))
    ordered = np.sort(sample, axis=0)
    if options.outliers == "auto" and len(codes := find_codes(ordered, ranges.low, ranges.high)):
        features = replace(features, codes=codes if features.codes is None else np.vstack([features.codes, codes]))
        ranges, sample = _added(scan(partial(_stats, features))) or ranges, features.without_codes(sample)
        ordered = np.sort(sample, axis=0)
    are_directions = (options.settings or {}).get("metric") == "cosine" or _have_unit_length(sample)
    kind = options.scale
    if kind == "auto":
        is_scaled = are_directions or _are_components(sample, ranges)
        kind = "none" if is_scaled else "minmax" if _are_binary(sample, ranges) else "columns"
    is_open = options.scale == options.log_word == "auto" and kind == "columns" and ranges.low.min() >= 0
    if is_open and features.names == features.columns and is_ruled_by_depth(sample):
        kind, options = "rows", replace(options, log=True)
    log_shift = choose_logs(features, cells, ordered, ranges.low, kind, options)
    features = replace(features, scaling=Scaling(kind, log_shift=log_shift))
    if options.outliers == "keep" or are_directions:
        return features, None
    return features, _gross_rule(features, cells, sample, ordered, ranges, scan)


def _gross_rule(
    features: Features, cells: Cells, sample: np.ndarray, ordered: np.ndarray, ranges: ColumnStats, scan: Scan
) -> GrossRule | None:
    """`ordered` is the sample with each column sorted."""
    logged = features.column_logs.logged
    zero, low, high = logged(np.vstack([np.zeros(len(ranges.low)), ranges.low, ranges.high]))
    rule = GrossRule.first_look(logged(ordered), zero, features.scaling.kind == "rows")
    if not rule.may_find(low, high):
        return None
    # A typical row counts once, so that a survey's weights in the thousands make no typo a group.
    unit = 1.0 if cells.weights is None else float(np.median(cells.weights[cells.weights > 0]))
    found = [each for part in scan(partial(_suspects, features, rule, unit)) for each in part]
    if not any(len(each.columns) for each in found):
        return None
    return rule.refined(logged(sample), ranges.weight.max() / unit, found)


def learn_scale(plan: Plan, parts: list[ColumnStats]) -> Features:
    """The features, with the scale of the rows whose statistics these are."""
    features, table = plan.features, plan.samples.table
    if not parts:
        raise ValueError(
            f"No row of {table.name} can be used: each has too many missing values, a flat profile or a weight of 0. "
            "Raise --max-missing, lower any --min-sd, or leave out sparse columns with --ignore."
        )
    stats = reduce(operator.add, parts)
    if len(empty := np.flatnonzero(stats.weight == 0)):
        names = some_of(repr(features.names[at]) for at in empty)
        raise ValueError(f"{table.name} has no value under {names} in the rows used. Leave it out with --ignore.")
    scaling = features.scaling.with_stats(stats)
    if features.categories:
        scaling = _weigh_categories(features, scaling, stats.scatter / stats.weight)
    return replace(features, scaling=scaling.weighted(plan.flag_weights))


def _weigh_categories(features: Features, scaling: Scaling, variances: np.ndarray) -> Scaling:
    """A column's categories together get the variance of an average numeric feature."""
    n_measures = len(features.measures)
    offset, unit = scaling.offset, scaling.unit
    if offset is None or unit is None:
        offset, unit = np.zeros(len(variances)), np.ones(len(variances))
    scaled = np.nan_to_num(np.sqrt(variances) / unit, posinf=1) ** 2  # the variance of huge values overflows
    typical = scaled[:n_measures].sum() / max(n_measures, 1) or 1.0
    for part in features.category_slices:
        unit[part] = np.sqrt(variances[part].sum() / typical) or 1.0
    return replace(scaling, offset=offset, unit=unit)


def _picks(n_rows: int, width: int, weights: np.ndarray | None) -> np.ndarray:
    """The positions of a sample of rows, in proportion to their weights."""
    size = max(_LEAST_ROWS, min(_SAMPLE_ROWS, _SAMPLE_CELLS // width))
    if weights is None or not weights.any():
        return sample_positions(n_rows, size)
    return even_picks(weights, min(size, max(n_rows, round(weights.sum()))))


def _flag_weights(features: Features, samples: Samples, options: TableOptions) -> np.ndarray:
    rows, width, weights = np.flatnonzero(samples.ordinary), len(features.names), samples.cells.weights
    is_open = options.scale == "auto" and features.scaling.kind == "columns"
    if not is_open or width > flags.MOST_FEATURES or len(rows) < flags.FEWEST_ROWS:
        return np.ones(width)
    rows = rows[_picks(len(rows), width, None if weights is None else weights[rows])]
    return flags.weigh_flags(features, samples.X, rows, options.categorical is not True, fits_ellipses(options.method))


def _have_unit_length(sample: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample))
    lengths = lengths[~np.isnan(lengths)]
    return sample.shape[1] > 1 and len(lengths) > 0 and bool(np.mean(np.abs(lengths - 1) < 0.01) >= 0.95)


def _are_components(sample: np.ndarray, ranges: ColumnStats) -> bool:
    """Principal components are centred and uncorrelated, and fall in variance. Z-scores would inflate their noise."""
    with np.errstate(all="ignore"):
        deviations = np.sqrt(ranges.scatter / ranges.weight)
        is_falling = deviations[0] > 1.1 * deviations[-1] and (np.diff(deviations) < 0.01 * deviations[1:]).all()
    if not is_falling or not (np.abs(ranges.mean) < 1e-3 * deviations).all():
        return False
    scores = z_scores(sample[:, :_LEADING])
    sampling_error = np.sqrt(max(1 / len(sample) - 1 / ranges.weight.max(), 0))
    return bool(np.abs(np.triu(scores.T @ scores, 1)).max() / len(sample) < 0.01 + 5 * sampling_error)


def _are_binary(sample: np.ndarray, ranges: ColumnStats) -> bool:
    return not ((sample > ranges.low) & (sample < ranges.high)).any()


def _added(parts: list[list[ColumnStats]]) -> ColumnStats | None:
    flat = [stats for part in parts for stats in part]
    return reduce(operator.add, flat) if flat else None


def _stats(features: Features, cells: Cells) -> list[ColumnStats]:
    weights = cells.weights
    return [
        array_stats(features.without_codes(cells.X[rows]), None if weights is None else weights[rows])
        for rows in row_blocks(*cells.X.shape)
    ]


def _suspects(features: Features, rule: GrossRule, unit: float, cells: Cells) -> list[Suspects]:
    weights = cells.weights
    return [
        rule.suspects(features.without_codes(cells.X[rows]), None if weights is None else weights[rows] / unit)
        for rows in row_blocks(*cells.X.shape)
    ]
