"""Gross values: a few percent at most, far beyond anything that the rest would lead one to expect."""

import math

import numpy as np

MOST_GROSS = 0.05  # of the weight
_FEWEST = 12  # with fewer values, none is gross
_MOST = 1e15  # more values count as this many, which keeps a tail's reach finite
_GAP, _HEAVY_TAILS_GAP = 2.0, 5.0  # the ratio of the distances on either side
_CODES = np.array(
    [
        *(sign * (10.0**digits - 1) for digits in range(3, 11) for sign in (-1, 1)),
        *(-(10.0**digits) + fraction for digits in (2, 3, 4) for fraction in (1, 0.1, 0.01, 0.001)),
        *(-999.25, -9999.25, -888, -8888, -777, -7777, -6999, -7999, 999.9, 999.99, 9999.9, 9999.99),
        *(-(2.0**15), 1 - 2.0**15, 2.0**15 - 1, 2.0**16 - 1, -(2.0**31), 2.0**31 - 1, 2.0**32 - 1),
        *(-(2.0**63), 2.0**63, 1e20, -1e20, 1e30, -1e30, 9.96921e36),
    ]
)
_FLOAT32_LIMIT = 3.39e38  # writers round it in many ways


def is_code(values: np.ndarray) -> np.ndarray:
    """Whether each value is one that programs write for "missing". It is a code only if it is also far out."""
    values = np.asarray(values, np.float64)
    return (np.abs(values[..., None] - _CODES) <= 2e-7 * np.abs(_CODES)).any(axis=-1) | (abs(values) > _FLOAT32_LIMIT)


def gross_limit(distances: np.ndarray, weights: np.ndarray | None = None) -> float:
    """The distance from a robust centre beyond which a value is gross. A weight is a repeat count.

    Walking outward through the last few percent, that is where a gap is as wide as all that lies inside it, or wider
    in a heavy tail. Scattered values leave no such gap, so the limit is never farther than a power-law tail through
    the quantiles would reach. Values on the centre do not count, or data that are mostly one value would have no scale.
    """
    weights = np.ones(len(distances)) if weights is None else weights
    used = np.flatnonzero((distances > 0) & (weights > 0))
    used = used[distances[used].argsort()]
    ordered, cumulative = distances[used].astype(np.float64), weights[used].cumsum()
    if not len(used) or (size := min(max(cumulative[-1], len(used)), _MOST)) < _FEWEST:
        return math.inf
    tail = max(MOST_GROSS, min(3 / size, 0.12))
    inner, outer = cumulative.searchsorted(cumulative[-1] * (np.array([0.7, 1 - tail]) - 1e-12))
    shoulder, edge = ordered[inner], ordered[outer]
    # Few values give an uncertain edge, so they must be farther out.
    least = edge + (edge - shoulder) * 5 + edge * 60 / size
    limits = np.maximum(min(max(edge / shoulder, _GAP), _HEAVY_TAILS_GAP) * ordered[outer:], least)
    before_gap = np.append(ordered[outer + 1 :], np.inf) > limits
    # The tail is followed until only one sample in a hundred would have a value beyond it.
    reach = min(edge / shoulder, 1e3) ** (math.log(100 * tail * size) / math.log(0.3 / tail))
    return float(min(limits[before_gap.argmax()], max(max(reach, 3) * edge, least)))
