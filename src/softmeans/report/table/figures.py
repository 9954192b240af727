"""The figures that apply to a table's result."""

from functools import partial
from typing import Any

import numpy as np

from softmeans import plot
from softmeans.report.figures import Figures, method_figures
from softmeans.workflows.table.features import Features
from softmeans.workflows.table.result import TableFit, TableResult
from softmeans.workflows.table.samples import Note

_VALUE_NAMES = {"columns": "z-score", "rows": "z-score within the row", "minmax": "share of the range", "none": "value"}
_MOST_ELLIPSE_FEATURES = 500  # whole covariances take memory in the square of this


def list_figures(result: TableResult) -> Figures:
    model, features = result.model, result.model.features
    fit = result.fit if isinstance(result, TableFit) else None
    if not result.samples.used.any():
        return {}
    rows = fit.rows if fit else features.matrix(result.samples)
    memberships = result.samples.take(result.assigned.memberships)
    centers, kind = model.estimator.cluster_centers_, features.scaling.kind
    outliers = result.assigned.notes[result.samples.used] == Note.OUTLIER

    figures: Figures = {"map": partial(_draw_map, result, rows, memberships, outliers=outliers)}
    figures["centers"] = partial(
        plot.centers,
        result.center_values,
        scores=result.center_scores,
        score_name="low to high" if result.table.is_sparse else _VALUE_NAMES["rows" if kind == "rows" else "columns"],
        feature_names=features.names,
    )
    # A line through categories, or through a sparse table's zeros, would mean nothing.
    shown = np.flatnonzero(~features.weightless[: len(features.measures)])
    if len(shown) > 2 and not result.table.is_sparse:
        names = _axis_names(features) if kind == "none" else features.names
        columns = shown if features.weightless.any() else slice(len(shown))  # a slice copies no rows
        is_logged = kind == "none" and features.scaling.log_shift is not None
        figures["profiles"] = partial(
            plot.profiles,
            rows[:, columns],
            memberships,
            centers[:, columns],
            feature_names=[names[at] for at in shown],
            outliers=outliers,
            times=None if features.times is None else features.times[shown],
            time_name=f"time ({features.time_unit})" if features.time_unit else "time",
            value_name="value, after any log₂" if is_logged else _VALUE_NAMES[kind],
        )
        if kind == "rows":
            figures["core_profiles"] = partial(figures["profiles"], core=model.core)
    figures["memberships"] = partial(plot.memberships, memberships, core=model.core, outliers=outliers)
    named: Figures = {name: partial(draw, cluster_names=model.cluster_names) for name, draw in figures.items()}
    return named | method_figures(fit, features.names)


def _draw_map(result: TableResult, rows: Any, memberships: np.ndarray, **options: Any) -> Any:
    estimator, features = result.estimator, result.model.features
    centers, scaling = estimator.cluster_centers_, features.scaling
    covariances = getattr(estimator, "covariances_", None) if centers.shape[1] <= _MOST_ELLIPSE_FEATURES else None
    names, shown = _axis_names(features), np.flatnonzero(~features.weightless)
    # One or two features are the map's own axes, so they need their own units.
    if len(shown) <= 2 and scaling.offset is not None and scaling.unit is not None:
        unit, offset, names = scaling.unit[shown], scaling.offset[shown], [names[at] for at in shown]
        rows, centers = rows[:, shown] * unit + offset, centers[:, shown] * unit + offset
        covariances = None if covariances is None else covariances[:, shown][:, :, shown] * np.outer(unit, unit)
    defaults: dict[str, Any] = {
        "shape": getattr(estimator, "shape_", None),
        "covariances": covariances,
        "feature_names": names,
    }
    return plot.cluster_map(rows, memberships, centers, **defaults | options)


def _axis_names(features: Features) -> list[str]:
    """The features' names, with any logarithm spelled out."""
    if features.scaling.log_shift is None:
        return features.names
    return [
        name if np.isnan(shift) else f"log₂({name}{f' + {shift:.3g}' * bool(shift)})"
        for name, shift in zip(features.names, features.scaling.log_shift, strict=True)
    ]
