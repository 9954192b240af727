"""Tables of counts, such as reads by gene, in which a row's total tells only how deeply it was sampled."""

import numpy as np

from softmeans.workflows.fitting import scan_counts
from softmeans.workflows.scaling import Scaling
from softmeans.workflows.table.relatedness import z_scores

_FEWEST_COLUMNS = 20
_LEAST_RATIO = 1.5  # of a large total to a small one
_LEAST_CORRELATION = 0.3  # of a typical column with the rows' levels, so a tenth of its variance
_LEAST_WITH_ONES = 0.2  # of the columns. In sampling, a rare thing is often seen just once.


def depth_ratio(sample: np.ndarray) -> float | None:
    """How many times the rows' totals differ, if these are many columns of counts and the totals differ much."""
    if sample.shape[1] < _FEWEST_COLUMNS or (sample < 0).any() or (sample % 1 > 0).any():
        return None
    low, high = np.quantile(np.nansum(sample, axis=1, dtype=float), [0.05, 0.95])
    is_uneven = high > _LEAST_RATIO * low > 0 and np.nanmax(sample) >= 10 * np.median(sample[sample > 0])
    # Unlike ratings or pixels, counts have no ceiling that many rows reach.
    has_ceiling = np.median((sample == np.fmax.reduce(sample)).sum(axis=0)) > 2
    return float(high / low) if is_uneven and not has_ceiling else None


def is_ruled_by_depth(sample: np.ndarray) -> bool:
    """Whether most counts rise with their row's total, and the totals hold no groups, which would be a finding.

    Amounts in whole units, such as spending, rise together too. They lose their totals only if groups then show.
    """
    if not depth_ratio(sample):
        return False
    logged = np.log1p(sample)
    scores = z_scores(logged)
    levels = z_scores(scores.mean(axis=1, keepdims=True))
    if np.median((scores * levels).mean(axis=0)) < _LEAST_CORRELATION:
        return False
    if _has_groups(levels):
        return False
    if (sample == 1).any(axis=0).mean() >= _LEAST_WITH_ONES:
        return True
    make_up = Scaling("rows").apply(logged)
    return _has_groups(make_up[~np.isnan(make_up).all(axis=1)])


def _has_groups(X: np.ndarray) -> bool:
    return (scanner := scan_counts(X)) is not None and scanner.structure_ != "none"
