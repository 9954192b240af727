"""Finds a column that alone decides the clusters, or that dwarfs the rest of every profile."""

import numpy as np

from softmeans.io.table import shorten


def dominance_warning(
    names: list[str], X: np.ndarray, scaled: np.ndarray, labels: np.ndarray, profiles: bool
) -> str | None:
    """`X` and `scaled` are the same rows before and after scaling, and `labels` their clusters."""
    if len(names) < 2:
        return None
    position = _dwarfing_column(X) if profiles else _deciding_column(scaled, labels)
    if position is None:
        return None
    effect = "dominates every profile" if profiles else "alone decides the clusters"
    return (
        f"{shorten(names[position])!r} {effect}. If it is no measurement like the others, leave it out with --ignore."
    )


def _dwarfing_column(X: np.ndarray) -> int | None:
    """The column that, in nine rows of ten, lies farther from the others than three times their range."""
    X = X[~np.isnan(X).all(axis=1)].astype(float)
    if X.shape[1] < 4 or not len(X):
        return None
    gaps = np.nan_to_num(np.abs(X - np.nanmedian(X, axis=1, keepdims=True)))
    position = int(np.bincount(gaps.argmax(axis=1)).argmax())
    others = np.delete(X, position, axis=1)
    spans = np.fmax.reduce(others, axis=1) - np.fmin.reduce(others, axis=1)
    return position if np.mean(gaps[:, position] > 3 * spans) >= 0.9 else None


def _deciding_column(scaled: np.ndarray, labels: np.ndarray) -> int | None:
    """The column that holds nearly all the variance between clusters, or that alone is constant within each."""
    _, labels = np.unique(labels, return_inverse=True)
    if labels.max() == 0:
        return None
    known = ~np.isnan(scaled)
    values = np.where(known, scaled, 0).astype(float)
    values = np.where(known, values - values.sum(axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    members = np.eye(labels.max() + 1)[labels].T
    between = ((members @ values) ** 2 / np.maximum(members @ known, 1)).sum(axis=0)
    explained = between / np.maximum((values**2).sum(axis=0), np.finfo(float).tiny)
    second, first = np.argsort(explained)[-2:]
    if explained[first] > 0.99 and explained[second] < 0.5:
        return int(first)
    # Two round clusters in a plane often lie along one axis, and that is no fault.
    first = between.argmax()
    is_alone = between[first] > 0.9 * between.sum() and explained[first] > 0.6
    return int(first) if is_alone and scaled.shape[1] > 2 else None
