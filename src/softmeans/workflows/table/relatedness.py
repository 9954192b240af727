"""How far the other columns predict a column."""

import numpy as np
import pandas as pd

from softmeans.workflows.fitting import scan_counts

_CHANCE = 12  # a deviance that an unrelated column seldom reaches


def shared_deviations(sample: np.ndarray, is_flag: np.ndarray, within: np.ndarray | None = None) -> np.ndarray:
    """For each flag, its correlation with what the other columns predict, less what chance would give.

    A row's prediction is the sum of its z-scores, each weighted by its covariance with the flag in all other rows.
    `within` is the sample less its clusters' means, for the correlation inside clusters.
    """
    scores = z_scores(sample if within is None else within)
    flags, is_high = scores[:, is_flag], (z_scores(sample) > 0).astype(float)
    # Flags that are never set together may be one category in several columns, so they do not bear each other out.
    is_evidence = (is_high.T @ is_high[:, is_flag] > 0) | ~is_flag[:, None]
    is_evidence[np.flatnonzero(is_flag), np.arange(flags.shape[1])] = False
    predicted = scores @ (scores.T @ flags * is_evidence) - flags * (scores**2 @ is_evidence)
    correlations = (z_scores(predicted) * flags).mean(axis=0).clip(0, 1)
    return np.sqrt(np.maximum(1 - (1 - correlations**2) * np.exp(_CHANCE / len(sample)), 0))


def shared_within_clusters(X: np.ndarray, is_flag: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray | None:
    """The same inside the clusters of the other columns, which are scaled; None if they hold no clusters."""
    scanner = scan_counts(X[:, ~is_flag], weights)
    if scanner is None or scanner.structure_ == "none":
        return None
    return shared_deviations(X, is_flag, X - pd.DataFrame(X).groupby(scanner.labels_).transform("mean").to_numpy())


def z_scores(X: np.ndarray) -> np.ndarray:
    """Each column has a mean square of 1, or is all 0. A missing cell is 0."""
    known = ~np.isnan(X)
    X = np.where(known, X - np.nansum(X, axis=0) / np.maximum(known.sum(axis=0), 1), 0)
    X /= np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)  # so that no square overflows
    return X / np.maximum(np.sqrt((X**2).mean(axis=0)), np.finfo(float).tiny)
