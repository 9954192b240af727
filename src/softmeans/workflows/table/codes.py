"""Missing-value codes: conventional values, such as -999, that lie far from the rest of their column."""

import numpy as np

from softmeans.solve.gross import gross_limit, is_code
from softmeans.workflows.scaling import column_quantiles

_TAIL_SHARES = np.array([0, 0.002, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.3])
_FEWEST_OTHERS = 5
# Surveys write these for "refused" or "not known". They are common values too, so more is asked of them.
_SURVEY_CODES = (-9, -8, -7, 77, 88, 97, 98, 99, 777, 888, 997, 998, 9997, 9998)


def find_codes(sample: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Codes × columns, with NaN where a code is an ordinary value of a column.

    The sample's columns are sorted. `low` and `high` are of all rows.
    """
    tails = np.vstack([low, high, column_quantiles(sample, [*_TAIL_SHARES, *(1 - _TAIL_SHARES)])])
    candidates = np.unique(tails[np.isfinite(tails) & (np.abs(tails) >= 99)])
    candidates = candidates[is_code(candidates)]
    # Such codes come in families, and one may hide another.
    surveys = np.array(_SURVEY_CODES if np.isin(tails, _SURVEY_CODES).any() else (), float)
    usual, candidates = candidates, np.concatenate([candidates, surveys])
    codes = np.full((len(candidates), sample.shape[1]), np.nan)
    for at, values in enumerate(sample.T if len(candidates) else ()):
        others = values[~np.isnan(values) & ~np.isin(values, candidates)]
        if len(others) >= _FEWEST_OTHERS:
            is_far = np.concatenate([_are_far(usual, others), _are_far_from_answers(surveys, others)])
            codes[:, at] = np.where(is_far, candidates, np.nan)
    # A code that one column shows also holds wherever it would be as far out, for the sake of new rows.
    shown = [(tails == row).any() or (sample == row).any() for row in codes]
    return codes[np.array(shown, bool)]


def _are_far(candidates: np.ndarray, others: np.ndarray) -> np.ndarray:
    median = np.median(others)
    if np.mean(others == median) > 0.5:
        # The few other values of such a column may mark a rare class, so a code must dwarf them all.
        low, high = others.min(), others.max()
        if low == high:
            return np.zeros(len(candidates), bool)
        below = above = 10 * (high - low)
    else:
        distances = np.abs(others - median)
        bulk = others[distances <= gross_limit(distances)]
        low, high = bulk.min(), bulk.max()
        below, above = 2 * (median - low), 2 * (high - median)
    return (candidates < low - below) | (candidates > high + above) | ((candidates < 0) & (low >= 0))


def _are_far_from_answers(candidates: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Well below values that are never negative, or three ranges above the others, which for 99 must be whole."""
    low, high = others.min(), others.max()
    is_above = (candidates > high + 3 * (high - low)) & ((others == others.round()).all() | (candidates > 100))
    is_below = (candidates < min(0, low - (high - low) / 4)) & (low >= 0)
    return (is_above | is_below) & (high > low)


def are_codes(block: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Codes × rows × columns: where each stands. A code is the same in float32, whichever of the two was saved."""
    with np.errstate(over="ignore"):
        return (block == codes[:, None]) | (block == codes[:, None].astype(np.float32))
