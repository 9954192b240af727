"""How each cluster count scored."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from softmeans.plot import text
from softmeans.plot.canvas import grid_columns, set_titles, sized_axes, subplots, title_panel
from softmeans.plot.inputs import as_floats
from softmeans.plot.palette import cluster_colors

_WIDTH = 2.1  # inches, of a panel
_GAP = 0.75  # inches between panels, for their tick labels
_TITLES = {
    "excess_silhouette": "silhouette above chance ↑",
    "graph_gap": "gap in the neighbour graph ↑",
    "calinski_harabasz": "Calinski–Harabasz ↑",
    "silhouette": "silhouette ↑",
    "partition_coefficient": "partition coefficient ↑",
    "modified_partition_coefficient": "modified partition coefficient ↑",
    "partition_entropy": "partition entropy ↓",
    "xie_beni": "Xie–Beni ↓",
    "fukuyama_sugeno": "Fukuyama–Sugeno ↓",
    "kwon": "Kwon ↓",
    "fuzzy_silhouette": "fuzzy silhouette ↑",
}


def counts(scores: Any, chosen: int | None = None, *, ax: Axes | None = None) -> Axes:
    """A small panel per index against the number of clusters, with a line at the `chosen` count.

    `scores` is a model's `count_scores_`, or any data frame or dict with a column per index and the counts as its
    index or in a column `n_clusters`.
    """
    import pandas as pd

    frame = pd.DataFrame(scores)
    frame = (frame.set_index("n_clusters") if "n_clusters" in frame else frame).select_dtypes("number").sort_index()
    if frame.empty or not pd.api.types.is_numeric_dtype(frame.index):
        raise ValueError("scores must have a row per cluster count and a column per index, as count_scores_ has.")
    if frame.notna().any(axis=None):
        frame = frame.dropna(axis="columns", how="all")
    x, curves = frame.index.to_numpy(float), as_floats(frame).T
    count = len(curves)
    columns = grid_columns(count)
    ax = sized_axes(ax, max(4.8, columns * (_WIDTH + _GAP) - _GAP), -(-count // columns) * 1.7, left=_GAP)
    names = text.shorten(frame.columns, _WIDTH)
    blue, orange = cluster_colors(2)
    panels = subplots(ax, count, columns, _GAP, sharex=True)
    panels[0].xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    for i, (panel, name) in enumerate(zip(panels, frame.columns, strict=True)):
        if chosen is not None:
            panel.axvline(chosen, color=orange, linewidth=2, label="chosen")
        panel.plot(x, curves[i], "o-", color=blue, linewidth=1.2, markersize=3.5 if len(x) <= 30 else 2)
        panel.locator_params("y", nbins=4)
        title_panel(panel, _TITLES.get(name) or names[i])
        panel.xaxis.set_visible(i + columns >= count)
        panel.xaxis.set_tick_params(labelbottom=True)
        panel.set_xlabel("number of clusters", size=text.SIZE)
    choice = "Scores by cluster count" if chosen is None else f"Chosen count: {chosen}"
    return set_titles(ax, f"{choice} (↑ higher is better, ↓ lower is better)")
