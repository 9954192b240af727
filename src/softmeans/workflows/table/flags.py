"""How much a flag counts. As z-scores, its values would look like a gap that parts every cluster in two.

A flag is a column that is mostly one or two values: sex, a batch, or a detection limit. It keeps only the
variance that it shares with the other columns, so flags that agree still make clusters.
"""

import numpy as np

from softmeans.solve.gross import MOST_GROSS
from softmeans.solve.outliers import FEWEST_IN_GROUP
from softmeans.workflows.blocks import sample_positions
from softmeans.workflows.table.features import Features
from softmeans.workflows.table.relatedness import shared_deviations, shared_within_clusters, z_scores

MOST_FEATURES = 500  # among more, no single one decides anything
FEWEST_ROWS = 20  # in fewer, measurements are often equal, and no relation can show
_GLANCE_ROWS = 100


def weigh_flags(features: Features, X: np.ndarray, rows: np.ndarray, named: bool, ellipses: bool) -> np.ndarray:
    """A weight for each feature, from these rows of X: 1 for a measurement, and from 0 to 1 for a flag.

    Categories were asked for, so they count in full. Unless `named`, an unrelated one yields to related ones.
    `ellipses` undo any weight but 0, so for them a flag must be related within the measured clusters too.
    """
    n_measures, weights = len(features.measures), np.ones(X.shape[1])
    is_flag = np.arange(len(weights)) >= n_measures
    # A glance at a few rows passes over most measurements, which seldom repeat.
    glance = np.sort(X[rows[sample_positions(len(rows), _GLANCE_ROWS)], :n_measures], axis=0)
    for at in np.flatnonzero((glance[1:] == glance[:-1]).sum(axis=0) >= (~np.isnan(glance)).sum(axis=0) / 4):
        is_flag[at] = _is_flag(X[rows, at])
    if not is_flag.any():
        return weights
    sample = features.scaling.logged(X[rows].astype(np.float64))
    weights[is_flag] = shared_deviations(sample, is_flag)
    if ellipses and (within := shared_within_clusters(z_scores(sample), is_flag)) is not None:
        weights[is_flag] *= within > 0
    take_all = named or not weights[n_measures:].any()
    for part in features.category_slices:
        weights[part] = take_all or weights[part].any()
    return weights if weights.any() else np.ones(len(weights))


def _is_flag(column: np.ndarray) -> bool:
    values, counts = np.unique(column[~np.isnan(column)].astype(np.float64), return_counts=True)
    shares = np.sort(counts / counts.sum())
    if len(values) > 1 and FEWEST_IN_GROUP <= counts.sum() - counts.max() <= MOST_GROSS * counts.sum():
        return False  # it marks a rare group, and parts no cluster in two
    if len(values) < 3:
        return len(values) > 0  # one value, if the sample has missed a rare other
    if shares[-1] < 0.5:
        return bool(shares[-2:].sum() >= 0.9)
    # Measurements that lie together, well away from the common value, show a real gap.
    others = np.delete(values - values[counts.argmax()], counts.argmax())
    return bool(abs(others.mean()) <= 3 * others.std())
