"""How much a flag counts. As z-scores, its values would look like a gap that parts every cluster in two.

A flag is a column that is mostly one or two values: sex, a rare event, or a detection limit. It keeps only the
variance that it shares with the other columns, so flags that agree still make clusters.
"""

import numpy as np

from softmeans.workflows.table.features import Features
from softmeans.workflows.table.relatedness import shared_deviations

MOST_FEATURES = 500  # among more, no single one decides anything
FEWEST_ROWS = 20  # in fewer, measurements are often equal, and no relation can show


def weigh_flags(features: Features, sample: np.ndarray, named: bool) -> np.ndarray:
    """A weight for each feature of these rows: 1 for a measurement, and from 0 to 1 for a flag.

    Categories were asked for, so they count in full. Unless `named`, an unrelated one yields to related ones.
    """
    n_measures, weights = len(features.measures), np.ones(sample.shape[1])
    is_flag = np.arange(len(weights)) >= n_measures
    is_flag[:n_measures] = _are_flags(sample[:, :n_measures])
    if not is_flag.any():
        return weights
    weights[is_flag] = shared_deviations(sample, is_flag)
    take_all = named or not weights[n_measures:].any()
    for part in features.category_slices:
        weights[part] = take_all or weights[part].any()
    return weights if weights.any() else np.ones(len(weights))


def _are_flags(sample: np.ndarray) -> np.ndarray:
    ordered = np.sort(sample, axis=0)
    n_present, n_repeats = (~np.isnan(ordered)).sum(axis=0), (ordered[1:] == ordered[:-1]).sum(axis=0)
    is_flag = n_repeats > 0.4 * n_present  # a quick first look
    for at in np.flatnonzero(is_flag):
        is_flag[at] = _is_flag(*np.unique(ordered[: n_present[at], at], return_counts=True))
    return is_flag


def _is_flag(values: np.ndarray, counts: np.ndarray) -> bool:
    shares = np.sort(counts / counts.sum())
    if len(values) < 3:
        return len(values) > 0  # one value, if the sample has missed a rare other
    if shares[-1] < 0.5:
        return bool(shares[-2:].sum() >= 0.9)
    # Measurements that lie together, well away from the common value, show a real gap.
    others = np.delete(values - values[counts.argmax()], counts.argmax())
    return bool(abs(others.mean()) <= 3 * others.std())
