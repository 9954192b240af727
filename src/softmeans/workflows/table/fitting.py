"""The whole job: read a table, choose and prepare its features, fit, and assign every row."""

from dataclasses import replace
from typing import Any

import pandas as pd
from sklearn.utils import get_tags

from softmeans.io.reading import read_table
from softmeans.io.table import Table
from softmeans.solve.seeding import TooFewRows
from softmeans.workflows.fitting import Fit, fit_estimator
from softmeans.workflows.methods import METHODS, make_estimator
from softmeans.workflows.model import numbered_names
from softmeans.workflows.options import Count
from softmeans.workflows.places import check_place
from softmeans.workflows.table.assigning import assign
from softmeans.workflows.table.categories import with_categorical
from softmeans.workflows.table.model import TableModel
from softmeans.workflows.table.options import TableOptions
from softmeans.workflows.table.planning import Plan, learn_scale, outline_features, plan_table
from softmeans.workflows.table.result import TableFit
from softmeans.workflows.table.roles import Roles
from softmeans.workflows.table.samples import Note, Samples
from softmeans.workflows.table.structure import count_factors


def fit_table(source: Any, options: TableOptions) -> TableFit:
    check_place(options.method, None, options.device)
    make_estimator(options)  # refuses a wrong setting before any work
    options.progress("Reading")
    table = read_table(source, options.reading)
    roles, n_categorical = choose_roles(table, table.n_rows, options)
    outline = outline_features(table, roles, n_categorical, options)
    cells = outline.read(table, roles.features, roles.weight)
    options.progress("Preparing")
    plan = plan_table(outline, cells, roles, lambda visit: [visit(cells)], options)
    options, samples = settle_method(options, plan), plan.samples
    if check_gaps(table, samples.tally.n_with_gaps, options):
        samples.notes[samples.notes == Note.SET_ASIDE] = Note.SET_ASIDE_AND_SKIPPED
    if not table.is_sparse:
        plan = plan._replace(features=learn_scale(plan, samples.stats(plan.features.scaling)))
    fit = fit_clusters(plan.features.matrix(samples), samples.used_weights, plan, options)
    return finish_fit(fit, plan, options)


def choose_roles(table: Table, n_rows: int, options: TableOptions) -> tuple[Roles, int]:
    """The roles, and how many of the last features are categorical. `table` may be a sample of the `n_rows`."""
    if n_rows == 1:
        raise ValueError(f"{table.name} has only one row. Rows are what is clustered, so it may need transposing.")
    return with_categorical(table, options)


def settle_method(options: TableOptions, plan: Plan) -> TableOptions:
    """Each category, or each pattern of flags, is an island that other shapes would follow. Sparse rows have none."""
    table, are_flags = plan.samples.table, options.scale == "auto" and plan.features.scaling.kind == "minmax"
    is_round = table.is_sparse or plan.features.categories or are_flags
    options = (
        replace(options, method="fcm") if is_round and options.method == "auto" and not options.settings else options
    )
    if table.is_sparse and (
        not get_tags(make_estimator(options)).input_tags.sparse
        or _needs_complete_rows(options)
        or options.device != "cpu"
    ):
        raise ValueError(f"{table.name} is sparse, which this fit cannot take. Use plain --method fcm, on the CPU.")
    return options


def _needs_complete_rows(options: TableOptions) -> bool:
    return str((options.settings or {}).get("init")) == "peaks" or not METHODS[options.method].takes_gaps


def fit_clusters(rows: Any, weights: Any, plan: Plan, options: TableOptions) -> Fit:
    """Left to choose, profiles get a count that lists their shapes, and other data without clusters get one cluster."""

    def fitted(count: Count, rows: Any = rows, weights: Any = weights) -> Any:
        estimator = make_estimator(replace(options, n_clusters=count))
        try:
            fit_estimator(estimator, rows, weights, options)
        except ValueError as error:
            _reword_too_few_rows(error, plan.samples, count)
            raise
        return estimator

    is_open = options.n_clusters == "auto"
    factors = count_factors(plan, options) if is_open or isinstance(options.n_clusters, range) else None
    if is_open and options.scale == "rows":
        return Fit(options, fitted("catalogue"), rows, weights)
    if factors is None:
        first = fitted(options.n_clusters)
    else:
        samples, scaling = plan.samples, plan.features.scaling.weighted(factors)
        first = fitted(options.n_clusters, samples.take(samples.X, scaling), samples.used_weights)
    count = 1 if is_open and getattr(first, "structure_", None) == "none" else first.n_clusters_
    if count == first.n_clusters_ and factors is None:
        return Fit(options, first, rows, weights)
    return Fit(options, fitted(count), rows, weights, earlier=first)


def _reword_too_few_rows(error: ValueError, samples: Samples, count: Count) -> None:
    """Raise the error again in the table's own terms, if it was for want of rows."""
    rows, table = samples.take(samples.X), samples.table
    least = min(count, default=1) if isinstance(count, range) else count if isinstance(count, int) else 2
    n_distinct = rows.shape[0] if table.is_sparse else len(pd.DataFrame(rows).drop_duplicates())
    if isinstance(error, TooFewRows) or n_distinct < least:
        hint = " Rows are what is clustered, so it may need transposing." * (rows.shape[1] > rows.shape[0])
        raise ValueError(
            f"{table.name} has fewer than {least} distinct rows to use. Ask for fewer clusters with -c.{hint}"
        ) from error


def check_gaps(table: Table, n_with_gaps: int, options: TableOptions) -> bool:
    """Whether the method needs complete rows, in which case gaps are refused."""
    needs_all = _needs_complete_rows(options)
    if n_with_gaps and needs_all:
        raise ValueError(
            f"{table.name} has missing values in {n_with_gaps:,} of its rows, and this fit by {options.method} needs "
            "complete ones. Give --max-missing 0 to skip those rows, or use plain --method fcm."
        )
    return needs_all


def finish_fit(fit: Fit, plan: Plan, options: TableOptions) -> TableFit:
    """Assign the samples to the fitted clusters, and gather the model."""
    features, samples = plan.features, plan.samples
    if not get_tags(fit.estimator).input_tags.allow_nan:
        features = replace(features, max_missing=0.0)
    assigned = assign(samples, features, fit.estimator, options.progress)
    typical_distances, outlier_limits = assigned.usual_distances()
    model = TableModel(
        method=options.method,
        estimator=fit.estimator,
        cluster_names=numbered_names(assigned.n_clusters),
        features=features,
        columns=samples.table.names,
        named=samples.table.header is not None,
        core=float(options.core),
        outlier_limits=outlier_limits,
        typical_distances=typical_distances,
    )
    assigned.mark_outliers(model.outlier_limits)
    return TableFit(model, samples, assigned, fit=fit, plan=plan)
