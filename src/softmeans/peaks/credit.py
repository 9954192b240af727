"""The share of the greatest density that a row may claim as a peak, judged by the rows that it leads.

Means of `exp(-distance)` vary so little that density × separation is nearly the separation, which favours strays.
A row's step is its separation, in units of the median one. Its group is itself and all rows whose chains pass it.
"""

import numpy as np

from softmeans.peaks.chains import led_sums

_FEWEST, _FEWEST_SHARE = 5, 0.25  # rows to lead, or this share of the mean cluster if that is less
_SHORTEST_STEP = 0.25
_DENSE_STEP = 2.0  # a group is dense if its followers' mean step is at most this
_APART = 4.0  # a group stands apart if its leader's step is this many times its followers'
_FAR_APART = 5.0  # it then has full credit once that ratio reaches this many times √rows
_FRINGE_GAP, _FRINGE_QUANTILE = 2.0, 0.95  # a row is far if its step is twice this quantile, or `_APART`


def credits(
    separations: np.ndarray, parents: np.ndarray, weights: np.ndarray, n_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's credit, and whether it is scattered: far from the rest, and alone or in a loose group.

    Credit runs from 1, for a row that leads a dense group or one that stands apart, to 0 for a row that leads too few.
    The rows are distinct, and the densest is its own parent.
    """
    steps = np.maximum(separations / (np.median(separations) or 1.0), _SHORTEST_STEP)
    # Only copies beyond the usual number count, as shortest steps: a typo stays one row under population weights.
    logs, copies = np.log(steps), np.maximum(weights / np.median(weights) - 1, 0)
    n_steps, summed = led_sums(parents, [1 + copies, logs + copies * np.log(_SHORTEST_STEP)])
    # A geometric mean, which a few far followers hardly move. It leaves out the leader's own step.
    spacing = np.exp((summed - logs) / np.maximum(n_steps - 1, 1))
    is_apart = steps > _APART * spacing
    # A patch of even background is about √rows steps across, and no farther than that from a denser patch.
    apart = np.where(is_apart, steps / (_FAR_APART * np.sqrt(n_steps)), 0)
    # With many features a stray's separation is little more than its followers' steps, so only the excess counts.
    excess = np.clip(1 - (spacing - _DENSE_STEP) / steps, 0, 1)
    credit = np.minimum(np.maximum(_DENSE_STEP * excess, apart) / spacing, 1)
    credit[n_steps < min(_FEWEST, _FEWEST_SHARE * n_steps.max() / n_clusters)] = 0
    is_far = steps > min(_APART, _FRINGE_GAP * np.quantile(steps, _FRINGE_QUANTILE))
    is_compact = (n_steps >= 2) & (is_apart | (spacing <= _DENSE_STEP))
    return credit, is_far & ~is_compact
