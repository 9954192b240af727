"""The summary's table of clusters."""

import numpy as np
import pandas as pd

from softmeans.abbreviations import short_names, short_numbers
from softmeans.io.cells import is_number
from softmeans.io.table import shorten
from softmeans.report.summary import Column
from softmeans.workflows.blocks import sample_where
from softmeans.workflows.table.result import TableFit, TableResult
from softmeans.workflows.table.samples import Note

_NAME_WIDTH, _MOST_FEATURES, _MOST_CATEGORIES = 18, 4, 2
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 2_000_000


def describe_clusters(result: TableResult) -> list[Column]:
    named = enumerate(result.model.cluster_names, 1)
    columns = [
        Column("cluster", [name if name == str(at) else f"{at} {shorten(name, 20)}" for at, name in named]),
        Column("rows", [f"{size:,}" for size in result.totals.sizes]),
        Column("core", [f"{size:,}" for size in result.totals.cores]),
    ]
    return columns + (_of_fit(result) if isinstance(result, TableFit) else _of_prediction(result))


def _of_fit(fit: TableFit) -> list[Column]:
    features, scores = fit.model.features, fit.center_scores
    order = np.argsort(-scores.std(axis=0), kind="stable")
    telling = order[~features.weightless[order]][:_MOST_FEATURES].tolist()
    marked = np.argsort(-np.abs(scores), axis=1, kind="stable")[:, :2]
    shown = sorted({*telling, *marked.ravel().tolist()})
    names = dict(zip(shown, short_names([features.names[at] for at in shown], _NAME_WIDTH), strict=True))
    centers = fit.center_values
    columns = [] if fit.stability is None else [Column("stability", [f"{value:.2f}" for value in fit.stability])]
    columns += [Column(names[at], _cells(fit, centers, at), spare=2 * telling.index(at)) for at in sorted(telling)]
    if len(centers) > 1:
        traits = [[_trait(fit, at, names[at], row[at]) for at in ats] for row, ats in zip(scores, marked, strict=True)]
        columns.append(Column("set apart by", [", ".join(filter(None, each)) or "average" for each in traits], True))
    if fit.categories is not None:
        label = None if fit.roles.label is None else fit.table.names[fit.roles.label]
        for rank, name in enumerate(fit.categories.index.unique("column")[:_MOST_CATEGORIES]):
            cells = _commonest(fit.categories.loc[name])
            columns.append(Column(shorten(name, 20), cells, True, spare=0 if name == label else 3 + 4 * rank))
    return columns


def _of_prediction(result: TableResult) -> list[Column]:
    """The new rows' own means beside the model's centres, for the features in which they differ most."""
    if result.table.is_sparse:
        return []
    features, centers, means = result.model.features, result.estimator.cluster_centers_, scaled_means(result)
    order = np.argsort(-mean_shifts(result, means), kind="stable")
    shifted = order[~features.weightless[order]][: _MOST_FEATURES - 1].tolist()
    names = short_names([features.names[at] for at in shifted], _NAME_WIDTH)
    both, columns = features.invert(np.vstack([means, centers])), []
    for rank, (at, name) in enumerate(zip(shifted, names, strict=True)):
        new, old = np.split(np.array(_cells(result, both, at)), 2)
        has_mean = ~np.isnan(means[:, at])
        cells = [f"{mean} ({center})" if has else "" for mean, center, has in zip(new, old, has_mean, strict=True)]
        columns.append(Column(f"mean {name} (centre)", cells, spare=rank))
    return columns


def scaled_means(result: TableResult) -> np.ndarray:
    """Each cluster's mean over a sample of its rows in this table; NaN where it has none."""
    used = result.assigned.labels > 0
    usual = used & (result.assigned.notes != Note.OUTLIER)
    # A few outliers would own a mean. Many are the news that the means should tell.
    size = min(_SAMPLE_ROWS, max(500, _SAMPLE_CELLS // len(result.model.features.names)))
    rows = sample_where(usual if usual.sum() > 0.75 * used.sum() else used, size)
    scaled = pd.DataFrame(result.model.features.scaling.apply(result.samples.X[rows]).astype(float))
    return (
        scaled.groupby(result.assigned.labels[rows]).mean().reindex(range(1, len(result.totals.sizes) + 1)).to_numpy()
    )


def mean_shifts(result: TableResult, means: np.ndarray) -> np.ndarray:
    """For each feature, how far the rows' means lie from the model's centres."""
    return result.totals.sizes @ np.abs(np.nan_to_num(means - result.estimator.cluster_centers_))


def _cells(result: TableResult, centers: np.ndarray, at: int) -> list[str]:
    is_share = at >= len(result.model.features.measures)
    return [f"{share:.0%}" for share in centers[:, at]] if is_share else short_numbers(centers[:, at])


def _trait(fit: TableFit, at: int, name: str, score: float) -> str:
    if abs(score) < 0.3:
        return ""
    if at >= len(fit.model.features.measures):
        return name if score > 0 else f"few {name}"
    return f"{'high' if score > 0 else 'low'} {'at ' * is_number(name)}{name}"


def _commonest(counts: pd.DataFrame) -> list[str]:
    return [
        f"{shorten(str(each.idxmax()), 20)} {each.max() / each.sum():.0%}" if each.any() else ""
        for _, each in counts.items()
    ]
