"""Which features are clustered as logarithms."""

import numpy as np

from softmeans.io.table import some_of
from softmeans.workflows.scaling import column_quantiles
from softmeans.workflows.table.cells import Cells
from softmeans.workflows.table.features import Features
from softmeans.workflows.table.names import select
from softmeans.workflows.table.options import TableOptions

_LEAST_RATIO = 20  # of the top twentieth of a column's positive values to the bottom one
_LEAST_RATIO_OF_COUNTS = 10  # they have no values between 0 and 1
_LEAST_RATIO_DOWN_TO_ZERO = 50  # a measurement that reaches 0 has small values however light its tail
_LEAST_SKEW = 0.4
_FEWEST = 20  # positive values


def choose_logs(
    features: Features, cells: Cells, sample: np.ndarray, low: np.ndarray, kind: str, options: TableOptions
) -> np.ndarray | None:
    """`Scaling.log_shift`, from a sample of the numeric columns, each sorted, and the least value of each."""
    if options.log_word == "auto":
        if options.scale != "auto" or kind != "columns" or not (low >= 0).any():
            return None
        logged = (low >= 0) & _are_lognormal(sample)
    else:
        logged = _named(cells, features.n_numeric, options)
    # Replicates are logged together or not at all.
    feature = features.feature_of_column
    n_logged = np.bincount(feature, logged)
    logged = (n_logged == np.bincount(feature) if options.log_word == "auto" else n_logged > 0)[feature]
    if not logged.any():
        return None
    if len(negative := np.flatnonzero(logged & (low < 0))):
        raise ValueError(
            f"--log needs values of 0 or more, and {some_of(repr(features.columns[at]) for at in negative)} of "
            f"{cells.table.name} has {low[negative].min():g}. Name the other columns, or declare a code with --missing."
        )
    # Zeros need a shift. The least positive value is 1 for counts, and suits any other unit as well.
    least = np.where(sample > 0, sample, np.inf).min(axis=0)
    shifts = np.full(len(features.names), np.nan)
    for together in [logged] if kind == "rows" else (feature == each for each in np.unique(feature[logged])):
        shifts[feature[together]] = np.nan_to_num(least[together].min(), posinf=1) * (low[together] == 0).any()
    return shifts


def _named(cells: Cells, n_numeric: int, options: TableOptions) -> np.ndarray:
    if options.log_word in ("all", "none"):
        return np.full(n_numeric, options.log_word == "all")
    named, numeric = select(cells.table, options.log, "--log"), cells.positions[:n_numeric]
    if others := [repr(cells.table.names[at]) for at in named if at not in numeric]:
        raise ValueError(f"--log names {some_of(others)}, which is not a numeric feature. Leave it out.")
    return np.isin(numeric, named)


def _are_lognormal(sample: np.ndarray) -> np.ndarray:
    """Whether each column's positive values span orders of magnitude, and are far more symmetric as logarithms.

    Quantiles judge that, so neither a typo nor a rare far group makes a column look skewed.
    """
    n_zeros = (sample == 0).sum(axis=0)
    quantiles = column_quantiles(sample, [0.05, 0.5, 0.95], n_zeros)
    least_ratio = np.where(n_zeros, _LEAST_RATIO_DOWN_TO_ZERO, _LEAST_RATIO)
    least_ratio[(quantiles % 1 == 0).all(axis=0)] = _LEAST_RATIO_OF_COUNTS
    with np.errstate(all="ignore"):
        skew, log_skew = ((high + low - 2 * mid) / (high - low) for low, mid, high in (quantiles, np.log(quantiles)))
        is_wide = (quantiles[2] >= least_ratio * quantiles[0]) & ((sample > 0).sum(axis=0) >= _FEWEST)
    return is_wide & (skew > _LEAST_SKEW) & (np.abs(log_skew) < 0.7 * skew)
