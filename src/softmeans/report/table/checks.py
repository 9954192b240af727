"""Looks for the ways in which a fit or a prediction that ran well can still mislead."""

import numpy as np

from softmeans.io.table import shorten, some_of
from softmeans.report.summary import Summary, count_of, warn_of_tiny
from softmeans.report.table.clusters import mean_shifts, scaled_means
from softmeans.workflows.blocks import sample_where
from softmeans.workflows.table.categories import read_categories
from softmeans.workflows.table.depth import depth_ratio
from softmeans.workflows.table.design import conditions_by_name
from softmeans.workflows.table.dominance import dominance_warning
from softmeans.workflows.table.result import TableFit, TableResult
from softmeans.workflows.table.samples import Note

_FAR_SHARE = 0.25  # of new rows that are outliers
_FAR_RATIO = 1.75  # of the new rows' distances to the training rows'
_SAMPLE_CELLS = 200_000


def add_checks(summary: Summary, result: TableResult) -> None:
    if not isinstance(result, TableFit):
        summary.warnings += _check_reading(result) + _check_distance(result)
        return
    summary.warnings += _check_tiny_clusters(result)
    if result.options.categorical is True and not result.model.features.categories:
        summary.notes.append("--categorical found no text column with a few categories. Name the columns after it.")
    if not result.table.is_sparse:
        summary.notes += _check_replicates(result) + _check_depth(result) + _check_dominance(result)


def _check_reading(result: TableResult) -> list[str]:
    warnings = []
    if order := some_of(result.assumed_order):
        warnings.append(f"Columns were matched by position, not by name: check that the order is {order}.")
    features = result.model.features
    for position, known in zip(result.samples.cells.positions[features.n_numeric :], features.categories, strict=True):
        if unseen := some_of(repr(name) for name in read_categories(result.table, position)[0] if name not in known):
            column = shorten(result.table.names[position])
            warnings.append(f"The fit never saw {unseen} in {column}, so there it counts as missing.")
    if count := result.totals.notes[Note.NO_LOGARITHM]:
        warnings.append(
            f"In {count_of(count, 'row')}, a value is too low to have a logarithm, so it counts as missing. "
            "If such values are real, fit again with --log none."
        )
    return warnings


def _check_distance(result: TableResult) -> list[str]:
    """Memberships only compare the clusters, so they look as sure for rows that belong to none."""
    model, labels = result.model, result.assigned.labels
    if not len(used := np.flatnonzero(labels)):
        return []
    distances, clusters = result.assigned.distances[used], labels[used] - 1
    share = np.mean((distances > model.outlier_limits[clusters]) | (result.assigned.notes[used] == Note.OUTLIER))
    typical = model.typical_distances
    is_shifted = typical is not None and typical.all() and np.median(distances / typical[clusters]) > _FAR_RATIO
    if share < _FAR_SHARE and not (is_shifted and len(used) >= 10):
        return []
    where = ""
    if not result.table.is_sparse:
        where = f", most of all in {shorten(model.features.names[mean_shifts(result, scaled_means(result)).argmax()])}"
    return [
        f"These rows lie far from the training data{where}: {share:.0%} are outliers. Check that the units are the "
        "same. If they are, the model may not suit these rows."
    ]


def _check_replicates(fit: TableFit) -> list[str]:
    features = fit.model.features
    if fit.options.replicates is not False or not fit.table.header:
        return []
    names = [fit.table.header[at] or fit.table.names[at] for at in fit.roles.features[: features.n_numeric]]
    if not (conditions := conditions_by_name(names, plain_only=features.scaling.kind != "rows")):
        return []
    return [f"The columns look like replicates of {some_of(dict.fromkeys(conditions), 5)}. --replicates averages them."]


def _check_depth(fit: TableFit) -> list[str]:
    if fit.options.scale != "auto" or fit.model.features.scaling.kind != "columns":
        return []
    if not (ratio := depth_ratio(fit.samples.X[sample_where(fit.samples.used, 200)])):
        return []
    return [
        f"The features look like counts, and the rows' totals differ {ratio:.1f}-fold. If that is only how deeply "
        "each was sampled, --scale rows --log compares their make-up."
    ]


def _check_dominance(fit: TableFit) -> list[str]:
    features = fit.model.features
    rows = sample_where(fit.samples.used, max(200, _SAMPLE_CELLS // len(features.names)))
    X, scaling, labels = fit.samples.X[rows], features.scaling, fit.assigned.labels[rows]
    found = dominance_warning(features.names, scaling.logged(X), scaling.apply(X), labels, scaling.kind == "rows")
    return [found] if found else []


def _check_tiny_clusters(fit: TableFit) -> list[str]:
    sizes, labels, weights = fit.totals.sizes, fit.assigned.labels, fit.samples.cells.weights
    # Where rows are few or stand for many, a cluster of two is no surprise.
    if sizes.sum() <= 4 * len(sizes):
        return []
    if weights is not None:
        sizes = np.maximum(sizes, np.bincount(labels, weights, len(sizes) + 1)[1:] / np.median(weights[weights > 0]))
    rows = np.flatnonzero(np.isin(labels, np.flatnonzero(sizes < 3) + 1)).tolist()
    held = f"Look at {some_of((_name_row(fit, row) for row in rows), 4)}. " if rows else ""
    return warn_of_tiny(sizes, f"{held}A typo or a code for missing does that: correct it, or give --missing.")


def _name_row(fit: TableFit, row: int) -> str:
    return fit.table.where(row) + ("" if fit.identifiers is None else f" {shorten(str(fit.identifiers[row]), 20)!r}")
