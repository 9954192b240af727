"""Finds the gross rows in a sample, and the rare clusters among them."""

import math
from typing import NamedTuple

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import Fence
from softmeans.solve.crisp import nearest_lengths
from softmeans.solve.gross import MOST_GROSS, gross_limit, is_code
from softmeans.solve.seeding import even_picks

_MEDIAN_ROWS = 127
FEWEST_IN_GROUP = 5
_FLAG = 0.9
_GROUP_SEEDS = 32
_CHANCE, _GAP = 1e-4, 1.5
_WIDEST = 20  # a group's width, in fences. A column times 1000 is far wider.


class FarRows(NamedTuple):
    fence: Fence  # round the other rows
    any_beyond: bool
    groups: list[Fence]  # round each compact group beyond it, the weightiest first

    def admitting(self) -> Fence:
        """The fence round the other rows and the groups."""
        fences = [self.fence, *self.groups]
        return Fence(np.concatenate([each.anchors for each in fences]), max(each.radius for each in fences))


def find_far_rows(sample: ArrayRows) -> FarRows | None:
    """None if no row can be gross: they are too few or too alike, mostly zeros, or only directions."""
    if sample.units.cosine or sample.cells_per_row < sample.n_features / 2:
        return None
    typical = np.sort(sample.take(even_picks(sample.weights, _MEDIAN_ROWS)), axis=0)
    center = typical[_MEDIAN_ROWS // 2]
    lengths, reach = (
        nearest_lengths(sample, center[None]),
        np.maximum(sample.stats.high - center, center - sample.stats.low),
    )
    # In a column that is nearly all one value, such as a flag, the others are findings however far they lie.
    flags = (typical == center).mean(axis=0) > _FLAG
    limit = gross_limit(lengths, sample.weights * ~_has_code(sample))
    fence = Fence(center[None], math.hypot(limit, reach[flags].max(initial=0)))
    if fence.radius == math.inf:
        return None
    # The columns' ranges show a gross cell that the sample has missed.
    farthest = max(lengths.max(), reach.max())
    return FarRows(fence, farthest > fence.radius, _groups(sample, fence, lengths))


def scattered_far_rows(rows: ArrayRows) -> np.ndarray:
    """Whether each row is gross, and in no compact group."""
    far = find_far_rows(rows)
    return np.asarray(rows.beyond(far.admitting())) if far and far.any_beyond else np.zeros(rows.n_rows, bool)


def _has_code(sample: ArrayRows) -> np.ndarray:
    """The rows whose column has a code such as -999 as its least value. However many they are, they set no scale."""
    low = sample.stats.low
    if not len(columns := np.flatnonzero((low < 0) & is_code(low))):
        return np.zeros(sample.n_rows, bool)
    return (sample.take_with_gaps(np.arange(sample.n_rows))[:, columns] == low[columns]).any(axis=1)


def _groups(sample: ArrayRows, fence: Fence, lengths: np.ndarray) -> list[Fence]:
    """`lengths` are the rows' distances from the fence's anchor."""
    remaining = (lengths > fence.radius) * sample.weights
    if not (n_far := int(np.count_nonzero(remaining))):
        return []
    used, groups = np.flatnonzero(sample.weights), []
    if sample.units.has_gaps:  # a row that lacks the far column would seem close to the group
        used = used[(remaining[used] > 0) | ~np.isnan(sample.take_with_gaps(used)).any(axis=1)]
    for seed in np.unique(even_picks(remaining, _GROUP_SEEDS)):
        if not remaining[seed]:
            continue
        widest = max(fence.radius, min(_WIDEST * fence.radius, lengths[seed] / _GAP))
        members, width = _group_round(sample, used, seed, widest, n_far)
        if not len(members):
            continue
        remaining[members] = 0
        values, weights = np.ma.masked_invalid(sample.take_with_gaps(members)), sample.weights[members]
        # Rows that share a missing-value code agree with each other too.
        if not is_code(np.ma.median(values, axis=0).filled(0)).any():
            mean = np.ma.average(values, axis=0, weights=weights)
            mean = np.where(np.ma.getmaskarray(mean), fence.anchors[0], mean.data)
            groups.append((weights.sum() * lengths[seed] ** 2, Fence(mean[None], width)))
    return [group for _, group in sorted(groups, key=lambda each: -each[0])]


def _group_round(sample: ArrayRows, used: np.ndarray, seed: int, widest: float, n_far: int) -> tuple[np.ndarray, float]:
    """The rows that crowd round one far row, more closely than scattered ones would by chance, and their reach."""
    lengths = nearest_lengths(sample, sample.take([seed]))[used]
    order = lengths.argsort()
    lengths, cumulative = lengths[order], sample.weights[used[order]].cumsum()
    # A row counts as several only if it outweighs the usual one: a typo stays one row under population weights.
    sizes = np.maximum(cumulative / np.median(sample.weights[used]), np.arange(1, len(used) + 1))[:-1]
    possible = (lengths[:-1] <= widest) & (cumulative[:-1] <= 2 * MOST_GROSS * cumulative[-1])
    possible &= (sizes >= FEWEST_IN_GROUP) & (lengths[1:] > _GAP * lengths[:-1])
    with np.errstate(divide="ignore", invalid="ignore"):
        # The chance that so many of the rows within one distance all lie within the lesser one.
        log_chance = (sizes - 1) * np.log(lengths[:-1] / lengths[1:])
    if not len(found := np.flatnonzero(possible & (log_chance < math.log(_CHANCE / n_far)))):
        return used[:0], 0.0
    return used[order[: found[-1] + 1]], 1.2 * float(lengths[found[-1]])
