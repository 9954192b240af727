"""Copies and tied values, which would otherwise pass for tight clusters with valleys between them."""

import math

import numpy as np
from scipy.linalg import qr

from softmeans.engine.array_rows import ArrayRows

_PROBE_ROWS = 1024
_OTHERS_GAP = 5  # a step of this many deviations of the other columns is a real gap
_LEAST_GAP = 1.5  # no step under this many of its column's own deviations is one
_RARE_GAP = 7  # a step of this many of its own marks a rare group, so one deviation of the others is enough
_MOST_UNEVEN = 1.75  # one step over the next. Between the logarithms of 1, 2 and 3 it is 1.71.
FEW_LEVELS, _ROWS_PER_LEVEL = 10, 10
_MOST_PARTS = 64  # among more columns, a total gives little away
_PILE_SHARE, _FEWEST_IN_PILE = 0.05, 5


def _stepped_columns(X: np.ndarray, most_levels: float) -> list[int]:
    """The columns with under so many levels, which are spaced evenly or as their logarithms, and not by real gaps."""
    gaps = np.diff(np.sort(X, axis=0), axis=0)
    n_gaps = (gaps > 0).sum(axis=0)
    if not len(columns := np.flatnonzero((n_gaps > 0) & (n_gaps < most_levels))):
        return []
    variances = np.ma.masked_invalid(X).var(axis=0).filled(0)
    own, others = np.sqrt(variances), np.sqrt(variances.sum() - variances)
    real_gaps = np.clip(_OTHERS_GAP * others, _LEAST_GAP * own, np.maximum(_RARE_GAP * own, others))

    def is_stepped(steps: np.ndarray, real_gap: float) -> bool:
        is_even = len(steps) == 1 or np.median(np.abs(np.diff(np.log(steps)))) < math.log(_MOST_UNEVEN)
        return is_even and steps.min() < real_gap

    return [j for j in columns.tolist() if is_stepped(gaps[gaps[:, j] > 0, j], real_gaps[j])]


def _spread(values: np.ndarray, weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Each value moved up to half a step, by a draw from 0 to 1. A step far wider than the next stays partly open.

    The values keep their variance, or a rare flag's wide step would drown the other columns.
    """
    levels, level_of = np.unique(values, return_inverse=True)
    steps = np.pad(np.diff(levels[~np.isnan(levels)]), 2, "edge")
    steps = np.minimum(steps[1:-1], _MOST_UNEVEN * np.minimum(steps[:-2], steps[2:]))  # below each level, and above all
    below, above = steps.take(level_of, mode="clip"), steps.take(level_of + 1, mode="clip")
    spread, present = values + (draws * (below + above) - below) / 2, ~np.isnan(values)
    both, shares = np.array([values, spread])[:, present], weights[present] / weights[present].sum()
    means = both @ shares
    before, after = np.sqrt((both - means[:, None]) ** 2 @ shares)
    return means[0] + (spread - means[0]) * (before / after)


def _spread_columns(X: np.ndarray, weights: np.ndarray, columns: list[int], draws: np.ndarray) -> np.ndarray:
    """A copy with these columns spread. A total is summed again from its parts, or it would give away their steps."""
    spread = X.astype(np.float64)
    before = spread[:, columns]
    after = np.transpose([_spread(values, weights, draw) for values, draw in zip(before.T, draws, strict=True)])
    complete = np.flatnonzero(~np.isnan(before).any(axis=1))
    if 1 < len(columns) <= min(_MOST_PARTS, len(complete) / _ROWS_PER_LEVEL):
        mean = before[complete].mean(axis=0)
        centered = before[complete] - mean
        is_total = np.abs(qr(centered, mode="r")[0].diagonal()) <= 1e-5 * np.linalg.norm(centered, axis=0)
        is_total &= ((centered > centered.min(axis=0)) & (centered < centered.max(axis=0))).any(axis=0)  # not a flag
        if is_total.any():
            sums = np.linalg.lstsq(centered[:, ~is_total], centered[:, is_total])[0]
            after[np.ix_(complete, is_total)] = (after[complete] - mean)[:, ~is_total] @ sums + mean[is_total]
    spread[:, columns] = after
    return spread


def dithered(rows: ArrayRows, rng: np.random.Generator) -> ArrayRows:
    """The rows with each rounded value, count or flag spread over its step. That parts copies too."""
    if rows.units.cosine or not isinstance(rows.X, np.ndarray):
        return rows
    used = np.flatnonzero(rows.weights)
    probe = rows.take_with_gaps(used[:: len(used) // _PROBE_ROWS + 1])
    if not (columns := _stepped_columns(probe, len(probe) / 2)):
        return rows
    draws = rng.random((len(columns), len(used)))
    values = _spread_columns(rows.take_with_gaps(used), rows.weights[used], columns, draws)
    weights = None if rows.given_weights is None else rows.weights[used]
    return ArrayRows.for_fit(values.astype(rows.units.dtype), weights, rows.n_threads)


def untied(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Complete rows with counts and flags spread over their step, or X itself. Copies stay equal, in any order.

    A pile at a floor or ceiling is spread outward, or it would look like a flat, dense cluster.
    """
    n_distinct = len(np.unique(np.einsum("ij,j->i", X, np.sqrt(np.arange(X.shape[1]) + np.pi))))  # by a rough hash
    stepped = _stepped_columns(X, max(FEW_LEVELS, n_distinct / _ROWS_PER_LEVEL))
    least_pile = max(_PILE_SHARE * len(X), _FEWEST_IN_PILE)
    in_piles = np.maximum((X.min(axis=0) == X).sum(axis=0), (X.max(axis=0) == X).sum(axis=0))
    piled = [j for j in np.flatnonzero(in_piles > least_pile).tolist() if len(np.unique(X[:, j])) > FEW_LEVELS]
    if not piled and not stepped:
        return X
    copy_of = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    draws = np.random.default_rng(0).random((X.shape[1], copy_of.max() + 1))
    spread = _spread_columns(X, weights, stepped, draws[stepped][:, copy_of]) if stepped else X.copy()
    for j in piled:
        spread[:, j] += (_pile_widths(-X[:, j], least_pile) - _pile_widths(X[:, j], least_pile)) * draws[j, copy_of]
    return spread


def _pile_widths(values: np.ndarray, least_pile: float) -> np.ndarray:
    """For rows in a pile on the least value, the width that holds as many of the next rows; 0 for the others."""
    in_pile = values == values.min()
    rest = np.sort(values[~in_pile])[: in_pile.sum()]
    return in_pile * (rest[-1] - rest[0] if in_pile.sum() > least_pile else 0.0)


def distinct_rows(rows: ArrayRows, rng: np.random.Generator) -> ArrayRows:
    """One of each row that has weight, with the weight of all its copies."""
    used = np.flatnonzero(rows.weights)
    # Copies are equally far from any two points, and other rows almost never are.
    anywhere = rows.stats.mean + rows.stats.length_scale * rng.normal(size=(2, rows.n_features)) / rows.n_features**0.5
    keys = np.ascontiguousarray(np.asarray(rows.distances(anywhere))[used], np.float64).view(np.complex128)[:, 0]
    _, firsts, inverse = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == rows.n_rows:
        return rows
    order = firsts.argsort()
    return rows.subset(used[firsts[order]], np.bincount(inverse, rows.weights[used])[order])
