"""The share of the greatest density that a row may claim as a peak, judged by the rows that it leads.

Means of `exp(-distance)` vary so little that density × separation is nearly the separation, which favours strays.
"""

import numpy as np

from softmeans.peaks.chains import led_sums

_FEWEST, _FEWEST_SHARE = 5, 0.25  # rows to lead, or this share of the mean cluster if that is less
# Steps from a row to its nearest denser one, in units of the median step.
_SHORTEST_STEP, _DENSE_STEP = 0.25, 2.0
# A sparse group's separation, in its own steps: where its credit starts, and where it is full, over √rows.
_APART, _FAR_APART = 4.0, 5.0


def credits(separations: np.ndarray, parents: np.ndarray, weights: np.ndarray, n_clusters: int) -> np.ndarray:
    """From 1, for a row that leads a dense group or one that stands apart, to 0 for a row that leads too few.

    The rows are distinct, and the densest is its own parent.
    """
    steps = np.maximum(separations / (np.median(separations) or 1.0), _SHORTEST_STEP)
    # Copies beyond the usual number count as shortest steps.
    logs, copies = np.log(steps), np.maximum(weights / np.median(weights) - 1, 0)
    led, n_steps, summed = led_sums(parents, [weights, 1 + copies, logs + copies * np.log(_SHORTEST_STEP)])
    # A geometric mean, which a few far followers hardly move. It leaves out the leader's own step.
    spacing = np.exp((summed - logs) / np.maximum(n_steps - 1, 1))
    # A patch of even background is about √rows steps across, and no farther than that from a denser patch.
    apart = np.where(steps > _APART * spacing, steps / (_FAR_APART * np.sqrt(n_steps)), 0)
    # With many features a stray's separation is little more than its followers' steps, so only the excess counts.
    excess = np.clip(1 - (spacing - _DENSE_STEP) / steps, 0, 1)
    credit = np.minimum(np.maximum(_DENSE_STEP * excess, apart) / spacing, 1)
    return np.where(led >= min(_FEWEST, _FEWEST_SHARE * weights.sum() / n_clusters), credit, 0)
