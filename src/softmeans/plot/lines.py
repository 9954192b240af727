"""Each cluster's rows as lines across the features or the times."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from softmeans.plot import text
from softmeans.plot.canvas import (
    TITLE_HEIGHT,
    add_colorbar,
    grid_columns,
    inches,
    set_titles,
    sized_axes,
    subplots,
    title_panel,
)
from softmeans.plot.inputs import (
    Labels,
    Names,
    as_floats,
    checked_fit,
    cluster_labels,
    evenly_spaced,
    feature_labels,
    outlier_mask,
)
from softmeans.plot.limits import axis_range, outside, padded
from softmeans.plot.palette import cluster_colors

_MOST_SEGMENTS = 40_000
_MOST_FEATURES = 300
_MOST_PANELS = 64
_NAME_WIDTH = 1.8  # inches


def profiles(
    X: Any,
    memberships: Any,
    centers: Any,
    *,
    core: float | None = None,
    outliers: Any = None,
    times: Any = None,
    time_name: str = "time",
    value_name: str = "value",
    feature_names: Names = None,
    cluster_names: Names = None,
    ax: Axes | None = None,
) -> Axes:
    """A panel per cluster: its rows as lines coloured by membership, strongest on top, and its centre in black.

    X and `centers` are in the same units; `centers` may be a table result's. With `core`, only rows with at least
    that membership, and no outliers, are drawn. `times` gives each feature's place on the horizontal axis.

    The panels share one scale, which far values and rows that are true in `outliers` may run off. A large cluster is
    drawn by a sample of its rows, more than 300 features by evenly spaced ones, and over 64 clusters by the largest.
    """
    X, partition, given = checked_fit(X, memberships, centers)
    centers = as_floats(given)
    c, d = centers.shape
    features, colors, sizes = feature_labels(feature_names, X, given), cluster_colors(c), partition.sizes
    if core is not None:
        partition = partition.core(core, outliers)
    x = np.arange(d) if times is None else np.asarray(times, float)
    if x.shape != (d,) or not np.isfinite(x).all():
        raise ValueError(f"times must hold {d} numbers, one for each feature, got {times}.")
    shown = np.argsort(x, kind="stable")[evenly_spaced(d, _MOST_FEATURES)]
    drawn = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_PANELS])
    count = len(drawn)
    samples = partition.sample(int(np.clip(_MOST_SEGMENTS / (count * len(shown)), 5, 300)))
    samples = [samples[i][np.argsort(partition.membership[samples[i]], kind="stable")] for i in drawn]
    values, centers = [as_floats(X, rows)[:, shown] for rows in samples], centers[drawn][:, shown]

    # Each cluster counts for its size, so that a tiny far one does not set the scale of all.
    shares = np.ceil(sizes[drawn] / sizes.max() * max(map(len, values))).astype(int)
    outliers = outlier_mask(outliers, X.shape[0])
    ordinary = [each[~outliers[rows]] for each, rows in zip(values, samples, strict=True)]
    typical = [each[evenly_spaced(len(each), share)] for each, share in zip(ordinary, shares, strict=True)]
    common = axis_range(np.vstack(values), centers, bulk=np.vstack(typical))
    own_scale = [bool(outside(center, common).any()) for center in centers]

    columns = grid_columns(count)
    gap = 0.7 if any(own_scale) else 0.12
    panel_width = max(float(np.clip(11 / columns, 1.6, 2.8)), 4.5 / columns)
    label_room = 0.35 if times is not None else _name_ticks(features, d, panel_width)[-1]
    height = -(-count // columns) * (0.7 * panel_width + TITLE_HEIGHT)
    ax = sized_axes(ax, columns * (panel_width + gap) - gap, height, bottom=0.25 + label_room, right=1.0)
    panels = subplots(ax, count, columns, gap)
    panel_width = inches(panels[0])[0]

    notes = [f"  ({size:,})" for size in sizes[drawn]]
    if core is not None:
        notes = [f"  ({partition.sizes[i]:,} of {sizes[i]:,})" for i in drawn]
    names = cluster_labels(cluster_names, c).shortened(drawn, max(0.4, panel_width - text.width(notes)))
    places = x[shown] if d > 1 else x + np.array([-0.2, 0.2])
    x_limits = (-0.5, d - 0.5) if times is None else padded((places[0], places[-1]))
    n_cut = 0
    for at, panel in enumerate(panels):
        lines = _draw_lines(panel, places, values[at], partition.membership[samples[at]], centers[at])
        limits = axis_range(values[at], centers[at, None]) if own_scale[at] else common
        n_cut += int(outside(values[at], padded(limits)).any(axis=1).sum())
        panel.set(xlim=x_limits, ylim=padded(limits))
        title_panel(panel, names[at] + notes[at], colors[drawn[at]])
        panel.yaxis.set_visible(at % columns == 0 or any(own_scale))
        panel.xaxis.set_visible(at + columns >= count)
        if at % columns == 0:
            (label,) = text.shorten([value_name], inches(panel)[1] + TITLE_HEIGHT)
            panel.set_ylabel(label, **text.literal(label))
        if at + columns >= count and times is not None:
            _mark_times(panel, np.unique(x), time_name)
        elif at + columns >= count:
            ticks, labels, upright, _ = _name_ticks(features, d, panel_width)
            panel.set_xticks(ticks, labels, rotation=90 * upright, **text.literal(*labels, size=text.SIZE - 1))
    add_colorbar(ax, lines, "membership", [0, 0.5, 1])

    n_drawn, n_rows = sum(map(len, samples)), partition.sizes.sum()
    title = "Profiles of " + f"{n_drawn:,} of " * int(n_drawn < n_rows) + f"{n_rows:,} "
    title += "rows" if core is None else f"core rows (membership ≥ {core:g})"
    title += "" if count == c else f" in the {count} largest clusters"
    return set_titles(ax, title + "; scales differ" * any(own_scale) + f"; {n_cut:,} off the scale" * bool(n_cut))


def _draw_lines(
    panel: Axes, x: np.ndarray, values: np.ndarray, membership: np.ndarray, center: np.ndarray
) -> LineCollection:
    points = np.stack(np.broadcast_arrays(x, values), axis=-1)
    lines = LineCollection(list(points), array=membership, cmap="viridis_r", clim=(0, 1), linewidths=0.6)
    panel.add_collection(lines, autolim=False)
    thickness = 1.6 if len(x) <= 50 else 0.6
    for color, linewidth in (("white", 2.4 * thickness), ("black", thickness)):
        panel.plot(*np.broadcast_arrays(x, center), color=color, linewidth=linewidth)
    return lines


def _name_ticks(features: Labels, d: int, width: float) -> tuple[np.ndarray, list[str], bool, float]:
    """The features to name under a panel, their labels, whether those stand upright, and their height in inches."""
    ticks = evenly_spaced(d, max(2, int(width / (0.13 if d <= 24 else 0.4))))
    labels = features.shortened(ticks, _NAME_WIDTH)
    upright = text.width(labels) > 0.9 * width / len(ticks)
    return ticks, labels, upright, text.width(labels) if upright else text.LINE_HEIGHT


def _mark_times(panel: Axes, times: np.ndarray, name: str) -> None:
    """Label every time where that fits; otherwise label round ones, and give each time a small mark."""
    labels = [f"{time:g}" for time in times]
    least_gap = np.diff(times).min(initial=np.inf) / np.ptp(panel.get_xlim()) * inches(panel)[0]
    if least_gap > text.width(labels) + 0.03:
        panel.set_xticks(times, labels)
    else:
        panel.locator_params("x", nbins=5)
        panel.set_xticks(times if len(times) <= 12 else [], minor=True)
    panel.set_xlabel(name, **text.literal(name))
