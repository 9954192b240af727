"""Numbered rings for centres, and ellipses for covariances."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Ellipse

from softmeans.plot.palette import cluster_colors

# The ellipse at this Mahalanobis distance holds 95% of a Gaussian in the plane.
ELLIPSE_RADIUS = float(np.sqrt(-2 * np.log(0.05)))


def mark_centers(ax: Axes, points: np.ndarray, members: Sequence[np.ndarray] = ()) -> None:
    """A ring in each cluster's colour, around its number.

    One moves aside, on a line, if it would hide another ring, or most of a cluster whose points are in `members`.
    """
    size = 10 if len(points) < 10 else 7
    ax.update_datalim(points)
    ax.autoscale_view()
    to_points = 72 / ax.figure.dpi
    places = ax.transData.transform(points) * to_points
    corners = ax.bbox.get_points() * to_points
    diameter = size * (1.4 + 0.35 * len(str(len(points))))
    tight = np.empty((0, 2))
    for rows, place in zip(members, places, strict=False):
        if len(rows) and np.median(np.hypot(*(ax.transData.transform(rows) * to_points - place).T)) < diameter / 2:
            tight = np.vstack([tight, place])
    turns = np.arange(100)
    # A sunflower's spiral offers evenly spread places, nearest first.
    offsets = 0.6 * diameter * np.sqrt(turns)[:, None] * np.column_stack([np.cos(2.4 * turns), np.sin(2.4 * turns)])
    for i, color in enumerate(cluster_colors(len(points))):
        offered = places[i] + offsets
        free = (np.linalg.norm(offered[:, None] - np.vstack([places[:i], tight]), axis=2) >= diameter).all(axis=1)
        choice = (free & ((offered >= corners[0]) & (offered <= corners[1])).all(axis=1)).argmax()
        places[i] = offered[choice]
        ax.annotate(
            str(i + 1),
            tuple(points[i]),
            tuple(offsets[choice]),
            textcoords="offset points",
            size=size,
            weight="bold",
            color="black",
            ha="center",
            va="center_baseline",
            bbox={"boxstyle": "circle,pad=0.3", "facecolor": "white", "edgecolor": color, "linewidth": 1.6},
            arrowprops={"arrowstyle": "-", "shrinkA": 0, "shrinkB": 0, "linewidth": 0.8} if choice else None,
        )


def mark_covariances(ax: Axes, points: np.ndarray, covariances: np.ndarray) -> None:
    """The ellipse that holds 95% of each cluster, from its centre and its 2 × 2 covariance."""
    for point, covariance, color in zip(points, covariances, cluster_colors(len(points)), strict=True):
        variances, directions = np.linalg.eigh(covariance)
        width, height = 2 * ELLIPSE_RADIUS * np.sqrt(variances.clip(0))
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        ax.add_artist(Ellipse(tuple(point), width, height, angle=angle, fill=False, edgecolor=color, linewidth=1.2))
