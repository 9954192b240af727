"""What the defaults decided about a table, and the option that overrides each."""

from collections.abc import Callable

import numpy as np

from softmeans.io.table import shorten, some_of
from softmeans.report.summary import Decision, count_of
from softmeans.workflows.methods import fits_ellipses
from softmeans.workflows.table.result import TableFit, TableResult
from softmeans.workflows.table.samples import MOST_NAMED

_METHOD_OF = {"round": "fcm", "elliptical": "elliptical", "free": "free"}


def list_decisions(fit: TableFit) -> list[Decision]:
    features, options, tally, decisions = fit.model.features, fit.options, fit.samples.tally, []
    if options.scale == "auto" and features.scaling.kind == "none" and not fit.table.is_sparse:
        text = "These look like embeddings or principal components, so were not scaled."
        decisions.append(Decision(text, "--scale columns"))
    if options.scale == "auto" and features.scaling.kind == "rows":
        text = "The columns rise with each row's total, as counts do, so the rows' make-up was compared, as logarithms."
        decisions.append(Decision(text, "--scale columns"))
    elif options.log_word == "auto" and (names := logged_names(fit)):
        text = f"Clustered as logarithms, being skewed over orders of magnitude: {some_of(names)}."
        decisions.append(Decision(text, "--log none"))
    decisions += _of_flags(fit)
    if codes := describe_codes(fit, lambda code: code not in options.missing_numbers):
        decisions.append(Decision(f"Taken for codes of missing values: {codes}.", "--outliers keep"))
    if tally.n_gross:
        more = f"; and {tally.n_gross - MOST_NAMED:,} more" if tally.n_gross > MOST_NAMED else ""
        text = f"Set aside {count_of(tally.n_gross, 'gross cell')} as missing: {'; '.join(tally.gross_cells)}"
        doubt = " As all are in one column, they may be a real subgroup."
        doubt *= tally.n_gross >= 3 and len(tally.gross_columns) == 1
        decisions.append(Decision(f"{text}{more}.{doubt}", "--outliers keep"))
    if n_far := fit.totals.n_gross_rows:
        text = f"{count_of(n_far, 'row')} far from all others moved no centre; see the note `outlier`."
        decisions.append(Decision(text, "--outliers keep"))
    if options.method == "auto" and fit.estimator.shape == "auto" and fit.estimator.n_clusters_ > 1:
        others = ", ".join(
            f"--method {method}" for shape, method in _METHOD_OF.items() if shape != fit.estimator.shape_
        )
        decisions.append(
            Decision(f"The clusters' shape is {fit.estimator.shape_}, as {fit.estimator.shape_reason_}.", others)
        )
    if options.times is None and features.times is not None and len(np.unique(np.diff(features.times))) > 1:
        times = some_of(f"{time:g}" for time in features.times)
        decisions.append(
            Decision(f"The names give the times {times} {features.time_unit}".rstrip() + ".", "--times none")
        )
    return decisions


def _of_flags(fit: TableFit) -> list[Decision]:
    features, texts = fit.model.features, []
    if fit.options.scale == "auto" and features.scaling.kind == "minmax":
        texts.append("Every column has two values, so each counts as 0 or 1.")
    columns = features.measures + features.columns[features.n_numeric :]
    weighed = list(zip(columns, fit.plan.flag_weights[features.first_features], strict=True))
    if names := some_of(name for name, weight in weighed if not weight):
        where = " within the clusters" * fits_ellipses(fit.options.method)
        texts.append(f"Given no weight, as flags or categories that go with no other column{where}: {names}.")
    if names := some_of(f"{shorten(name, 24)} × {weight:.2f}" for name, weight in weighed if 0 < weight < 0.995):
        texts.append(f"Mostly one or two values, so weighed by how far other columns predict them: {names}.")
    return [Decision(text, "--scale columns") for text in texts]


def logged_names(result: TableResult) -> list[str]:
    features = result.model.features
    shifts = features.scaling.log_shift
    return [
        name + (f" + {shift:g}" if shift else "")
        for name, shift in zip(features.names, () if shifts is None else shifts, strict=False)
        if not np.isnan(shift)
    ]


def describe_codes(result: TableResult, wanted: Callable[[float], bool] = lambda code: True) -> str:
    """Such as "-999 in depth (3 cells), mass (1 cell)"."""
    features, n_codes = result.model.features, result.samples.tally.n_codes
    parts = []
    for codes, counts in () if features.codes is None else zip(features.codes, n_codes, strict=True):
        if counts.any() and wanted(code := codes[counts.argmax()]):
            cells = (
                f"{shorten(features.columns[at], 24)} ({count_of(counts[at], 'cell')})" for at in counts.nonzero()[0]
            )
            parts.append(f"{code:.10g} in {some_of(cells, 4)}")
    return "; ".join(parts)
