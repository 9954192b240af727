"""The map: where the rows and the centres lie."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import sparse

from softmeans.plot import text
from softmeans.plot.canvas import inches, set_titles, sized_axes
from softmeans.plot.inputs import (
    Names,
    Partition,
    as_floats,
    as_table,
    checked_fit,
    cluster_labels,
    column_means,
    feature_labels,
    outlier_mask,
)
from softmeans.plot.limits import axis_range, outside, padded
from softmeans.plot.markers import ELLIPSE_RADIUS, mark_centers, mark_covariances
from softmeans.plot.palette import cluster_colors

_MOST_POINTS = 12_000
_MOST_CELLS = 3_000_000
_LEGEND_ROWS = 24
_TITLES = {"round": "Round clusters", "elliptical": "Elliptical clusters", "free": "Free-shaped clusters"}


def cluster_map(
    X: Any,
    memberships: Any,
    centers: Any,
    *,
    shape: str | None = None,
    covariances: Any = None,
    outliers: Any = None,
    feature_names: Names = None,
    cluster_names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """Rows coloured by cluster, fainter where their membership is weaker, with the centres numbered from 1.

    X and `centers` are in the units that were clustered. Three or more features are shown by two principal
    components, two as they are, and one as a histogram under the membership curves. Of many rows a sample is
    drawn, in which small clusters keep their place. A few far rows are drawn at the edge, as triangles.

    `covariances`, clusters × features × features, adds the ellipse that holds 95% of each cluster. Rows that are
    true in `outliers` are crosses, and do not decide the view. `shape` is a SoftMeans' `shape_`, for the title.
    """
    X, partition, given = checked_fit(X, memberships, centers)
    centers = as_floats(given)
    n, (c, d) = X.shape[0], centers.shape
    outliers = outlier_mask(outliers, n)
    if covariances is not None and np.shape(covariances) != (c, d, d):
        raise ValueError(f"covariances must be clusters × features × features, {c, d, d}, got {np.shape(covariances)}.")
    features, legend = feature_labels(feature_names, X, given), _legend_entries(cluster_names, c)
    columns = -(-len(legend) // _LEGEND_ROWS)
    zoom = 1.0 if c <= 12 else 1.4
    ax = sized_axes(ax, 5.6 * zoom, 4.6 * zoom, bottom=0.8, right=0.3 + columns * (text.width(legend) + 0.6))

    sizes = partition.sizes
    budget = min(_MOST_POINTS, _MOST_CELLS // (X.nnz // n + 1 if sparse.issparse(X) else d))
    samples = partition.sample(np.maximum(np.ceil(sizes * budget / sizes.sum()).astype(int), budget // (4 * c) + 1))
    rows = np.concatenate(samples)
    if d == 1:
        notes = _histogram(ax, as_floats(X)[:, 0], as_table(memberships, "memberships"), partition, rows, centers)
        axis_names = [*features.shortened([0], 5.0), "membership"]
        title = f"Memberships over a histogram of {sizes.sum():,} rows"
    else:
        labels = np.repeat(np.arange(c), [len(sample) for sample in samples])
        points, centers, directions, shares = _in_plane(X, rows, labels, centers, outliers[rows])
        axis_names = [
            f"principal component {k + 1} ({share:.{int(share < 0.01)}%} of variance)" for k, share in enumerate(shares)
        ]
        axis_names = axis_names or features.shortened([0, 1], 4.4)
        plane = np.zeros((c, 2, 2)) if covariances is None else directions @ np.asarray(covariances) @ directions.T
        reach = ELLIPSE_RADIUS * np.sqrt(np.diagonal(plane, axis1=1, axis2=2).clip(0))
        drawn = np.vstack([points, centers - reach, centers + reach])
        limits = [axis_range(drawn[:, k], centers[:, k], bulk=points[~outliers[rows], k]) for k in range(2)]
        notes = _scatter(ax, points, labels, partition.membership[rows], outliers[rows], centers, limits)
        if covariances is not None:
            mark_covariances(ax, centers, plane)
            notes.insert(0, "95% ellipses")
        if shape == "free":
            notes.insert(0, "rings: typical rows")
        some = f"{len(rows):,} of " if len(rows) < sizes.sum() else ""
        title = f"{_TITLES.get(shape or '', 'Clusters') if c > 1 else 'One cluster'} of {some}{sizes.sum():,} rows"

    if legend:
        _add_legend(ax, legend, columns)
    set_titles(ax, title, *axis_names)
    ax.annotate("; ".join(notes), (0.5, 0), (0, -5), xycoords=ax.xaxis.label, textcoords="offset points",
                ha="center", va="top", size=text.SIZE - 1, alpha=0.7)  # fmt: skip
    return ax


def _legend_entries(cluster_names: Names, c: int) -> list[str]:
    """Centres carry their numbers, so only names need a legend."""
    names = cluster_labels(cluster_names, c).shortened(range(min(c, 4 * _LEGEND_ROWS)), 2.0)
    are_numbers = all(name == str(number) for number, name in enumerate(names, 1))
    return [] if are_numbers else [f"{number}  {name}" for number, name in enumerate(names, 1)]


def _add_legend(ax: Axes, entries: list[str], columns: int) -> None:
    keys = [Line2D([], [], color=color, marker="o", linestyle="") for color in cluster_colors(len(entries))]
    box = ax.legend(keys, entries, loc="upper left", bbox_to_anchor=(1, 1), ncols=columns, frameon=False,
                    fontsize=text.SIZE, handletextpad=0.1, columnspacing=0.5)  # fmt: skip
    for entry in box.get_texts():
        entry.set(**text.literal(entry.get_text()))


def _in_plane(
    X: Any, rows: np.ndarray, labels: np.ndarray, centers: np.ndarray, outliers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, Any]:
    """These rows and the centres in two dimensions, the plane's directions, and their shares if they are components."""
    if sparse.issparse(X) and min(len(rows), X.shape[1]) > 2:
        from sklearn.decomposition import PCA

        pca = PCA(2, svd_solver="arpack", random_state=0)
        points = pca.fit_transform(X[rows].astype(float))
        return points, pca.transform(centers), pca.components_, pca.explained_variance_ratio_
    points = as_floats(X, rows)
    # A gap takes its centre's value, which keeps the row beside its cluster.
    points = np.nan_to_num(np.where(np.isnan(points), centers[labels], points))
    if X.shape[1] == 2:
        return points, centers, np.eye(2), ()
    mean, directions, shares = principal_axes(points[_ordinary(points, centers, outliers)])
    return (points - mean) @ directions.T, (centers - mean) @ directions.T, directions, shares


def _ordinary(points: np.ndarray, centers: np.ndarray, outliers: np.ndarray) -> np.ndarray:
    """The rows that choose the principal components. One far row would take a component for itself."""
    middle = np.median(points[:: -(-len(points) // 500)], axis=0)
    distances, center_distances = (np.abs(each - middle).max(axis=1) for each in (points, centers))
    ordinary = ~outside(distances, axis_range(distances, center_distances)) & ~outliers
    return ordinary if ordinary.any() else ~ordinary


def _scatter(
    ax: Axes,
    points: np.ndarray,
    labels: np.ndarray,
    membership: np.ndarray,
    outliers: np.ndarray,
    centers: np.ndarray,
    limits: list[tuple[float, float]],
) -> list[str]:
    """Draw rows and centres in the plane, and return what the marks mean."""
    views = [padded(each) for each in limits]
    ax.set(xlim=views[0], ylim=views[1])
    edges = (np.transpose(limits) + np.transpose(views)) / 2
    pinned = points.clip(*edges)
    far = (pinned != points).any(axis=1)
    colors = cluster_colors(len(centers))[labels]
    rgba = np.column_stack([colors, 0.15 + 0.85 * np.minimum(membership, 1) ** 1.5])
    area = np.clip(57 * inches(ax)[0] / len(points) ** 0.5, 4, 30)
    order = np.argsort(membership, kind="stable")
    dots = order[~(far | outliers)[order]]
    ax.scatter(points[dots, 0], points[dots, 1], s=area, c=rgba[dots], linewidths=0, rasterized=len(dots) > 2000)
    notes = ["fainter: weaker membership"]
    for rows, marker, note in ((outliers & ~far, "x", "× outlier"), (far, "^", f"▲ {far.sum():,} beyond the axes")):
        if rows.any():
            ax.scatter(pinned[rows, 0], pinned[rows, 1], s=max(area, 14), c=colors[rows], marker=marker, linewidths=0.9)
            notes.append(note)
    mark_centers(ax, centers.clip(*edges), [pinned[labels == i] for i in range(len(centers))])
    return notes


def principal_axes(points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The mean, the two leading directions (2 × d) and their shares of the variance."""
    mean = column_means(points)
    centered = points - mean
    centered /= np.abs(centered).max() or 1.0
    if min(centered.shape) > 500:
        from sklearn.utils.extmath import randomized_svd

        directions = randomized_svd(centered, 2, random_state=0)[2]
    elif len(centered) >= centered.shape[1]:
        directions = np.linalg.eigh(centered.T @ centered)[1].T[:-3:-1]
    else:
        directions = np.linalg.svd(centered, full_matrices=False)[2][:2]
    directions = np.vstack([directions, np.zeros((2 - len(directions), len(mean)))])
    directions *= np.sign(directions[[0, 1], np.abs(directions).argmax(axis=1)])[:, None]
    return mean, directions, np.square(centered @ directions.T).sum(axis=0) / (np.square(centered).sum() or 1.0)


def _histogram(
    ax: Axes, values: np.ndarray, memberships: Any, partition: Partition, rows: np.ndarray, centers: np.ndarray
) -> list[str]:
    """Draw one feature's histogram and the membership curves of these rows, and return a note on what is left out."""
    used = values[(partition.membership > 0) & ~np.isnan(values)]
    limits = axis_range(used, centers)
    far = outside(used, limits)
    used = used[~far]
    heights, edges = np.histogram(used, bins=int(np.clip(2 * len(used) ** 0.4, 10, 120)))
    if len(used) and np.ptp(used) < 1000 and not (used % 1).any():
        # Bins that hold unequal numbers of whole values would draw a comb.
        step = np.ceil(edges[1] - edges[0])
        heights, edges = np.histogram(used, bins=np.arange(used.min() - 0.5, used.max() + step, step))
    ax.stairs(0.9 * heights / max(heights.max(), 1), edges, fill=True, color="0.85")
    rows = rows[np.unique(values[rows], return_index=True)[1]]
    for curve, color in zip(as_floats(memberships, rows).T, cluster_colors(len(centers)), strict=True):
        ax.plot(values[rows], curve, color=color, linewidth=1.5)
    tiers = min(4, -(-len(centers) // 8))
    ax.set(xlim=padded(limits), ylim=(0, 1.05 + 0.05 * tiers), yticks=np.linspace(0, 1, 6))
    heights = 1.05 + 0.05 * (centers[:, 0].argsort().argsort() % tiers)
    mark_centers(ax, np.column_stack([centers[:, 0].clip(*limits), heights]))
    return [f"{far.sum():,} beyond the axis"] if far.any() else []
