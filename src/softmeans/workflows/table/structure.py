"""Whether the rows hold clusters at all, and how many, whatever count was asked for."""

from typing import Any, NamedTuple

import numpy as np

from softmeans.estimators.fuzzy import FuzzyCMeans
from softmeans.workflows.blocks import sample_positions, sample_where
from softmeans.workflows.fitting import Fit, scan_counts
from softmeans.workflows.table.options import TableOptions
from softmeans.workflows.table.planning import Plan
from softmeans.workflows.table.relatedness import shared_within_clusters

_SAMPLE_ROWS = 2000
_RARE_ROWS = 20


class Structure(NamedTuple):
    kind: str  # "separate", "overlapping" or "none"
    best_count: int
    other_counts: tuple[int, ...]  # that are also good, where groups nest


def count_factors(plan: Plan, options: TableOptions) -> np.ndarray | None:
    """What to multiply each scaled feature by while counts are compared; None to leave them as they are.

    A flag or a category that follows the measured clusters loosely would part each one's exceptions from the rest.
    So it weighs only as far as other columns predict it within those clusters.
    """
    features, samples = plan.features, plan.samples
    is_flag = (plan.flag_weights < 1) | (np.arange(len(features.names)) >= len(features.measures))
    if options.scale != "auto" or is_flag.all() or not plan.flag_weights[is_flag].any():
        return None
    rows = sample_where(samples.ordinary, _SAMPLE_ROWS)
    X, weights = features.scaling.apply(samples.X[rows]), samples.cells.weights
    if (shared := shared_within_clusters(X, is_flag, None if weights is None else weights[rows])) is None:
        return None
    factors, weights = np.ones(len(is_flag)), plan.flag_weights[is_flag]
    factors[is_flag] = np.minimum(shared, weights) / np.where(weights, weights, 1)
    return factors


def find_structure(fit: Fit, labels: np.ndarray, plan: Plan, options: TableOptions) -> Structure | None:
    """From the fit's own scan, or else from a scan of a sample; None if the rows are too few or too alike for one."""
    scanner = fit.scanner
    if scanner is None:
        rows, factors = _sample(labels), count_factors(plan, options)
        X = fit.rows[rows] if factors is None else fit.rows[rows] * factors
        if (scanner := scan_counts(X, None if fit.weights is None else fit.weights[rows], _scanner(fit))) is None:
            return None
    scan, shape = scanner.scan_, getattr(scanner, "shape_", "round")
    # The scan compares round clusters. Where shapes were compared too, the estimator has the last word.
    is_corrected = hasattr(scanner, "shape_") and (shape != "round" or scanner.n_clusters == "auto")
    best = scanner.n_clusters_ if is_corrected else scan.best
    return Structure(scanner.structure_, best, scan.others if shape == "round" else ())


def _scanner(fit: Fit) -> Any:
    given = fit.estimator.get_params(deep=False)
    if getattr(fit.estimator, "shape_", "round") != "round":
        return fit.estimator.replica().set_params(n_clusters="auto")
    shared = {name: given[name] for name in ("metric", "noise", "outliers", "random_state", "n_jobs") if name in given}
    return FuzzyCMeans(m=2.0, max_iter=1, **shared)  # only its scan is read


def _sample(labels: np.ndarray) -> np.ndarray:
    """Random rows, and a few of any cluster so rare that they would miss it."""
    rows = sample_positions(len(labels), _SAMPLE_ROWS)
    sizes = np.bincount(labels[rows], minlength=labels.max() + 1)
    rare = (np.flatnonzero(labels == cluster)[:_RARE_ROWS] for cluster in np.flatnonzero(sizes < _RARE_ROWS // 4))
    return np.unique(np.concatenate([rows, *rare]))
