"""Copies and tied values, which would otherwise pass for tight clusters with valleys between them."""

import numpy as np

from softmeans.engine.array_rows import ArrayRows

_PROBE_ROWS = 1024
# A step is a real gap if it is this many times the column's own deviation, and this many times the others' spread.
_OWN_GAP, _OTHERS_GAP = 1.5, 5
_FEW_LEVELS = 10
_PILE_SHARE, _FEWEST_IN_PILE = 0.05, 5


def _rounding_steps(X: np.ndarray, most_levels: float) -> np.ndarray:
    """For each column with at most so many evenly spaced levels, their step; 0 for the others, and for a real gap."""
    gaps, steps = np.diff(np.sort(X, axis=0), axis=0), np.zeros(X.shape[1])
    n_gaps = (gaps > 0).sum(axis=0)
    if len(columns := np.flatnonzero((n_gaps > 0) & (n_gaps < most_levels))):
        variances = np.ma.masked_invalid(X).var(axis=0).filled(0)
        real_gaps = np.maximum(_OWN_GAP**2 * variances, _OTHERS_GAP**2 * (variances.sum() - variances)) ** 0.5
        for j in columns:
            between = gaps[gaps[:, j] > 0, j]
            if np.median(between) < 1.01 * between.min() < real_gaps[j]:
                steps[j] = between.min()
    return steps


def dithered(rows: ArrayRows, rng: np.random.Generator) -> ArrayRows:
    """The rows with each rounded value, rating or flag spread over its step. That parts copies too."""
    if rows.units.cosine or not isinstance(rows.X, np.ndarray):
        return rows
    used = np.flatnonzero(rows.weights)
    probe = rows.X[rows.positions(used[:: len(used) // _PROBE_ROWS + 1])].astype(np.float64)
    if not (steps := _rounding_steps(probe, len(probe) / 2)).any():
        return rows
    values = rows.X[rows.positions(used)] + steps * rng.uniform(-0.5, 0.5, (len(used), len(steps)))
    # Each column keeps its variance, or a rare flag's wide step would drown the other columns.
    mean, variances = rows.stats.mean[steps > 0], np.nanvar(probe[:, steps > 0], axis=0)
    values[:, steps > 0] = mean + (values[:, steps > 0] - mean) / np.sqrt(1 + steps[steps > 0] ** 2 / 12 / variances)
    weights = None if rows.given_weights is None else rows.weights[used]
    return ArrayRows.for_fit(values.astype(rows.units.dtype), weights, rows.n_threads)


def untied(X: np.ndarray) -> np.ndarray:
    """Complete rows with ratings and flags spread over their step, or X itself. Copies stay equal, in any order.

    A pile at a floor or ceiling is spread outward, or it would look like a flat, dense cluster.
    """
    steps, least_pile = _rounding_steps(X, _FEW_LEVELS), max(_PILE_SHARE * len(X), _FEWEST_IN_PILE)
    in_piles = np.maximum((X.min(axis=0) == X).sum(axis=0), (X.max(axis=0) == X).sum(axis=0))
    piled = [j for j in np.flatnonzero(in_piles > least_pile) if len(np.unique(X[:, j])) > _FEW_LEVELS]
    if not piled and not steps.any():
        return X
    copy_of = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    draws = np.random.default_rng(0).random((copy_of.max() + 1, X.shape[1]))[copy_of]
    spread = X + steps * (draws - 0.5)
    for j in piled:
        spread[:, j] += (_pile_widths(-X[:, j], least_pile) - _pile_widths(X[:, j], least_pile)) * draws[:, j]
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
