"""Finds gross cells, such as typos, and tells them from rare groups of far rows, which are findings."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from softmeans.solve.gross import gross_limit
from softmeans.workflows.scaling import column_quantiles
from softmeans.workflows.table.relatedness import shared_deviations

_SUSPECT = 6.0  # robust deviations from a column's median; nothing nearer is judged
_SUSPECT_IN_ROW = 50.0  # times the row's next deviation; a real spike in a profile stays well below
_NORMAL_DECILES = 2.563  # the σs between the first and the last decile of normal values
_MOST_ROWS = 0.1  # the share of rows in which far cells are still the exception
_FEWEST_IN_GROUP, _FEWEST_OF_A_KIND = 3, 20
_WIDEST_GROUP = 6.0  # robust deviations; a slip of the decimal point spreads values ten times as wide


class Suspects(NamedTuple):
    """Cells far enough out to be judged."""

    columns: np.ndarray
    distances: np.ndarray
    scores: np.ndarray  # in robust deviations from the column's median, with a sign
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class GrossRule:
    """Judges any block of rows by itself, so that every piece of a table is judged alike."""

    median: np.ndarray
    deviation: np.ndarray  # infinite for a column whose cells are never gross, as where most are equal
    zero: np.ndarray  # what 0 is after the logarithms; it is never gross
    across_rows: bool
    limits: np.ndarray  # for each column, the distance beyond which a cell is far
    row_limit: float = np.inf
    groups: list[tuple[int, float, float]] = field(default_factory=list)  # a column, and a range of scores
    spares_scale: bool = True

    @classmethod
    def first_look(cls, sample: np.ndarray, zero: np.ndarray, across_rows: bool) -> "GrossRule":
        """A rule under which every suspect is far, from a sample whose columns are sorted."""
        low, median, high = column_quantiles(sample, [0.1, 0.5, 0.9])
        is_flag = (sample == median).sum(axis=0) > 0.5 * (~np.isnan(sample)).sum(axis=0)
        deviation = np.where(is_flag | ~(high > low), np.inf, (high - low) / _NORMAL_DECILES)
        # Small counts are no more precise than their step, so a 6 among 0s and 1s is no slip.
        deviation = np.where((low % 1 == 0) & (high % 1 == 0), np.maximum(deviation, 1), deviation)
        return cls(
            median, deviation, zero, across_rows, np.full(len(zero), _SUSPECT_IN_ROW if across_rows else _SUSPECT)
        )

    def may_find(self, low: np.ndarray, high: np.ndarray) -> bool:
        """Whether columns with these ranges can hold a suspect."""
        return self.across_rows or bool((np.abs(self._scores(np.vstack([low, high]))) > self.limits).any())

    def suspects(self, block: np.ndarray, weights: np.ndarray | None) -> Suspects:
        scores, distances = self._measure(block)
        rows, columns = np.nonzero(distances > self.limits)
        weights = np.ones(len(rows)) if weights is None else weights[rows]
        return Suspects(columns, distances[rows, columns], scores[rows, columns], weights)

    def refined(self, sample: np.ndarray, total_weight: float, found: Iterable[Suspects]) -> "GrossRule":
        """The final rule, from every suspect of the table and a sample of its other cells."""
        suspects = Suspects(*map(np.concatenate, zip(*found, strict=True)))
        scores, distances = self._measure(sample)
        limits, groups, deviation = np.full(len(self.limits), np.inf), [], self.deviation.copy()

        def limit_of(ordinary: np.ndarray, picked: np.ndarray) -> float:
            ordinary = ordinary[ordinary <= self.limits[0]]
            weights = np.r_[np.full(len(ordinary), total_weight / len(sample)), suspects.weights[picked]]
            return max(self.limits[0], gross_limit(np.r_[ordinary, suspects.distances[picked]], weights))

        order = np.argsort(suspects.columns, kind="stable")
        shared = limit_of(np.fmax.reduce(distances, axis=1), order) if self.across_rows else None
        for picked in filter(len, np.split(order, np.flatnonzero(np.diff(suspects.columns[order])) + 1)):
            at = int(suspects.columns[picked[0]])
            limits[at] = shared or limit_of(distances[:, at], picked)
            far = picked[(suspects.distances[picked] > limits[at]) & (suspects.weights[picked] > 0)]
            if shared:
                groups += _shared_spikes(at, suspects, far, shared, len(limits))
            elif _mark_a_kind_of_row(scores, at, limits[at]):
                deviation[at], scores[:, at] = np.inf, 0
            else:
                groups += [(at, *ends) for ends in _groups(suspects.scores[far], suspects.weights[far])]
        row_limit = np.inf if self.across_rows else gross_limit(_lengths(scores))
        return replace(self, deviation=deviation, limits=limits, row_limit=row_limit, groups=groups)._for_few_rows(
            sample
        )

    def _for_few_rows(self, sample: np.ndarray) -> "GrossRule":
        """Where many rows have far cells, as in a wide table with heavy tails, those are the table's nature."""
        most, rule = max(5, _MOST_ROWS * len(sample)), self
        lone, far = rule.judge(sample)
        if np.count_nonzero(lone.any(axis=1) | far) > most:
            rule = replace(rule, limits=10 * rule.limits)
            _, far = rule.judge(sample)
        return replace(rule, spares_scale=bool(far.sum() <= most))

    def judge(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lone gross cells, and the other far rows, which keep their cells but must not inflate a scale.

        A cell is lone if it is in no group, and nine tenths of its row, or all the other cells, are ordinary.
        """
        scores, distances = self._measure(block)
        far = distances > self.limits
        lone = far & (far.sum(axis=1) <= max(1, len(self.limits) // 10))[:, None] & (block != self.zero)
        for at, low, high in self.groups:
            lone[:, at] &= (scores[:, at] < low) | (scores[:, at] > high)
        scores[lone] = 0
        return lone, self.spares_scale & ((far & ~lone).any(axis=1) | (_lengths(scores) > self.row_limit))

    def _scores(self, block: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return (block - self.median) / self.deviation

    def _measure(self, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = self._scores(block)
        return scores, _spikes(block) if self.across_rows else np.abs(scores)


def _lengths(scores: np.ndarray) -> np.ndarray:
    scores = np.where(np.isnan(scores), 0, scores)
    return np.sqrt(np.einsum("ij,ij->i", scores, scores))


def _spikes(block: np.ndarray) -> np.ndarray:
    """Each cell's distance from its row's median, over the row's second largest; 0 in a short or mostly equal row."""
    median = column_quantiles(np.sort(block).T, [0.5]).T
    deviations = np.abs(block - median)
    ranked = np.sort(np.where(np.isnan(deviations), -1, deviations), axis=1)
    n_present = (ranked >= 0).sum(axis=1)
    is_judged = (n_present >= 4) & (2 * (ranked == 0).sum(axis=1) <= n_present)
    return deviations / np.where(is_judged, ranked[:, -min(2, block.shape[1])], np.inf)[:, None]


def _shared_spikes(
    at: int, suspects: Suspects, far: np.ndarray, limit: float, width: int
) -> list[tuple[int, float, float]]:
    """Profiles that spike in one column agree, whatever their levels, if it has far more spikes than the others."""
    elsewhere = suspects.weights[suspects.distances > limit].sum() - suspects.weights[far].sum()
    least = max(_FEWEST_IN_GROUP, 3 * elsewhere / (width - 1))
    sides = {(0.0, np.inf): suspects.scores[far] >= 0, (-np.inf, 0.0): suspects.scores[far] < 0}
    return [(at, *ends) for ends, side in sides.items() if suspects.weights[far][side].sum() >= least]


def _mark_a_kind_of_row(scores: np.ndarray, at: int, limit: float) -> bool:
    """Whether many rows are far in this column, and differ by a deviation in the others too. Slips strike any row."""
    is_far = np.abs(scores[:, at]) > limit
    if is_far.sum() < _FEWEST_OF_A_KIND:
        return False
    marked = scores.clip(-_SUSPECT, _SUSPECT)
    marked[:, at] = is_far
    return bool(shared_deviations(marked, np.arange(marked.shape[1]) == at)[0] > is_far.std())


def _groups(scores: np.ndarray, weights: np.ndarray) -> list[tuple[float, float]]:
    """The ranges of far values that agree: several, apart from the others, and not much wider than the column."""
    order = np.argsort(scores)
    sizes = np.abs(scores[order])
    breaks = np.flatnonzero(np.diff(scores[order]) > 0.5 * np.minimum(sizes[1:], sizes[:-1])) + 1
    groups = []
    for run in np.split(order, breaks):
        size = weights[run].sum()
        # A few typos can lie close together by chance, so a small group must be tighter.
        widest = _WIDEST_GROUP * min(1, size / 10)
        if size >= _FEWEST_IN_GROUP and np.ptp(np.quantile(scores[run], [0.1, 0.9])) / _NORMAL_DECILES <= widest:
            groups.append((float(scores[run[0]]), float(scores[run[-1]])))
    return groups
