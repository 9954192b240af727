"""The choice of the cluster count, and the verdict on whether there are clusters at all.

Two things show clusters: valleys in the density between them, and a silhouette above that of structureless twins.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from scipy import sparse

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import HardPartition
from softmeans.engine.units import unit_length
from softmeans.solve.crisp import gaps_between, merged_down, relax
from softmeans.solve.monitor import Monitor
from softmeans.solve.problem import Problem
from softmeans.solve.seeding import distinct_seeds, sample_rows, too_few_rows
from softmeans.solve.swaps import swap
from softmeans.solve.ties import distinct_rows, dithered
from softmeans.solve.twins import Twins, silhouette
from softmeans.solve.valleys import clouds

Structure = Literal["separate", "overlapping", "none"]
Counts = range | Literal["auto", "catalogue"]

_LEAST_TOP, USUAL_TOP, _HIGHEST_TOP = 6, 64, 256
_SCAN_ROWS, _SCAN_SPARSE_COLUMNS = 8192, 4096
_ROWS_PER_CLOUD, _ROWS_PER_OVERLAP = 6, 20  # overlapping clusters take more rows to show
_SCAN_TOL = 0.05
_SEEDS_SUFFICE = 50  # up to this many features, so many seeds leave no cluster without one
_SMALL = 0.05  # of the mean weight. A smaller cluster counts only behind a valley.
_COUNTED = 0.8  # of the clusters. If more are strays, the count is too high.
_TWINS_IN_DOUBT = 4
_FEW_POINTS = 16
_DISTINCT = 0.62  # the least distance between a catalogue's centres, over the radius of the data


@dataclass(frozen=True)
class CountScan:
    """Each count's crisp centres and scores. It holds no rows, since it is pickled with the estimator."""

    centers: dict[int, Any]  # if the columns were folded, all but the chosen are None
    scores: dict[str, list[float]]  # in the order of `centers`
    chosen: int
    structure: Structure
    best: int  # of all counts, wanted or not; 1 without structure
    others: tuple[int, ...]  # that are also good, where groups nest

    @property
    def separate_centers(self) -> np.ndarray | None:
        """Those of the chosen count, if valleys part them."""
        return self.centers[self.chosen] if self.structure == "separate" and self.best == self.chosen else None


@dataclass
class _Ladder:
    """A partition of the distinct rows for every count from 1, and how each scores."""

    partitions: list[HardPartition]
    silhouettes: np.ndarray
    n_counted: np.ndarray  # the clusters that are more than a few stray rows
    excess: np.ndarray  # over the best twin's silhouette
    noise: float  # the excess that a single cloud reaches by chance
    clouds: HardPartition  # parted by valleys

    def peaks(self) -> list[int]:
        """The counts, best first, whose excess stands out: it is clearly lower on both sides before it is higher."""

        def falls(side: np.ndarray, height: float) -> bool:
            lower = np.flatnonzero(side < height - max(height / 5, self.noise / 2))
            return bool(len(lower)) and side[: lower[0]].max(initial=0) < height

        excess = self.excess
        return [
            i + 1
            for i in np.argsort(-excess, kind="stable").tolist()
            if excess[i] > max(0.6 * excess.max(), 0)
            and falls(excess[:i][::-1], excess[i])
            and falls(excess[i + 1 : (3 * i + 7) // 2], excess[i])
        ]

    def is_rising(self) -> bool:
        """Whether the excess ends at about its highest, and still climbing."""
        last_third = self.excess[2 * (len(self.excess) - 1) // 3 :]
        if len(last_third) < 2:
            return False
        rise = np.polyfit(np.linspace(0, 1, len(last_third)), last_third, 1)[0]
        is_highest = last_third[len(last_third) // 2 :].max() > self.excess.max() - self.noise / 2
        return bool(rise > self.noise / 2 and is_highest)

    def best(self, counts: np.ndarray) -> int:
        """The finest high peak. Faint structure and structure at every scale have none: each cluster must earn more."""
        excess = self.excess[counts - 1]
        high, peaks = counts[excess >= 0.85 * excess.max()], self.peaks()
        if counts[excess.argmax()] in peaks and excess.max() > 2 * self.noise:
            return max(count for count in peaks if count in high)
        return int(counts[(excess / np.sqrt(counts)).argmax()])


def _climb(rows: ArrayRows, top: int, twins: Twins, rng: np.random.Generator, monitor: Monitor) -> _Ladder:
    """Search the top count, and reach each smaller one by joining two clusters. That spares a search of each."""
    partitions = [relax(rows, distinct_seeds(rows, top, rng), _SCAN_TOL)]
    top = len(partitions[0].means)  # a row with gaps may match others, and so give no seed
    if rows.n_features > _SEEDS_SUFFICE:
        partitions = [swap(rows, partitions[0], prefer_gaps=False)]
    parted = relax(rows, clouds(rows, partitions[0]), most_steps=2)
    for count in range(top - 1, 0, -1):
        steps = 2 + 40 // count  # among many clusters, a join disturbs only its neighbours
        partitions.append(relax(rows, merged_down(partitions[-1], count), _SCAN_TOL, steps))
        monitor.report("count", top - count, partitions[-1].means, float(partitions[-1].cost.sum()))
    partitions.reverse()
    sure_share = 0.7 * parted.weight.min() / parted.weight.sum()  # a valley shows that clusters so small are real
    silhouettes, n_counted = np.transpose([silhouette(rows, each, sure_share) for each in partitions])
    is_eligible = n_counted >= _COUNTED * np.arange(1, top + 1)
    is_eligible[max(rows.n_rows // 4, math.isqrt(rows.n_rows), 2) :] = False  # two or three rows cluster by chance

    def excess_over(n_twins: int) -> np.ndarray:
        return (silhouettes - twins.silhouettes(top, n_twins)).clip(max=np.where(is_eligible, np.inf, 0))

    excess = excess_over(1)
    if len(parted.means) == 1 and excess.max() > twins.noise / 2:  # the twins alone decide
        excess = excess_over(_TWINS_IN_DOUBT)
    return _Ladder(partitions, silhouettes, n_counted, excess, twins.noise, parted)


def _ladder(rows: ArrayRows, least_top: int, twins: Twins, rng: np.random.Generator, monitor: Monitor) -> _Ladder:
    """Scan to √n, and further while the clusters are still getting clearer at the end."""
    top = min(max(min(math.isqrt(rows.n_rows), USUAL_TOP), least_top, _LEAST_TOP), rows.n_rows)
    while True:
        ladder = _climb(rows, top, twins, rng, monitor)
        parted, rising = len(ladder.clouds.means) > top * 2 // 3, ladder.is_rising()
        further = min(2 * top, rows.n_rows // _ROWS_PER_CLOUD, _HIGHEST_TOP)
        further = further if parted else min(further, int(max(rows.weights.sum(), rows.n_rows)) // _ROWS_PER_OVERLAP)
        if further <= top or monitor.stopped or not (parted or rising):
            return ladder
        top = further


def _verdict(rows: ArrayRows, ladder: _Ladder) -> tuple[Structure, int]:
    count, n_clouds = ladder.best(np.arange(2, len(ladder.excess) + 1)), len(ladder.clouds.means)
    # The silhouette hardly notices small clusters, and prefers the coarser grouping where groups nest.
    weight = ladder.partitions[count - 1].weight
    n_large = int(np.count_nonzero(weight > _SMALL * weight.mean()))
    parted = silhouette(rows, ladder.clouds, sure_share=0)[0]
    if n_clouds >= max(n_large, 2) and parted > 0.7 * ladder.silhouettes[count - 1]:
        return "separate", n_clouds
    # Among more counts, one passes more easily by chance.
    if (ladder.excess[1:] > ladder.noise * (np.arange(2, len(ladder.excess) + 1) / 2) ** 0.15).any():
        return "overlapping", max(int(ladder.n_counted[count - 1]), 2)
    return ("separate" if n_clouds > 1 else "none"), n_clouds


def _catalogue(ladder: _Ladder, radius: float) -> int:
    """The count after which the next three each have two centres that are alike."""
    alike = [gaps_between(each.means).min() < _DISTINCT * radius for each in ladder.partitions] + [True] * 3
    return max(2, next(i for i in range(len(alike)) if all(alike[i : i + 3])))


def _are_levels(rows: ArrayRows, most: int) -> bool:
    """Whether the data are a few points that each occur often. Rounded values have rare ones in their tails."""
    return 1 < rows.n_rows <= max(_FEW_POINTS, most) and rows.weights.min() >= max(4, rows.weights.mean() / 20)


def _without_partial_copies(rows: ArrayRows, most: int) -> ArrayRows:
    """Only the complete rows, if they are a few points that occur often and every row with gaps matches one."""
    if not rows.units.has_gaps:
        return rows
    complete = np.flatnonzero(rows.weights * ~np.isnan(rows.take_with_gaps(np.arange(rows.n_rows))).any(axis=1))
    if not len(complete) or not _are_levels(points := rows.subset(complete), most):
        return rows
    mean_square = rows.partition(rows.take(complete)).cost.sum() / rows.weights.sum()
    return points if mean_square <= 1e-9 * rows.stats.length_scale**2 else rows


def _folded(rows: ArrayRows, rng: np.random.Generator) -> ArrayRows:
    """Very wide sparse rows with their columns added into fewer, under random signs (Weinberger et al. 2009).

    Distances hardly change, and the dense centres of every count no longer dwarf the input.
    """
    if not sparse.issparse(rows.X) or (width := rows.n_features) <= _SCAN_SPARSE_COLUMNS:
        return rows
    places = np.arange(width), rng.permutation(width) % _SCAN_SPARSE_COLUMNS
    X = rows.block(np.arange(rows.n_rows)) @ sparse.csr_array((rng.choice([-1.0, 1.0], width), places))
    X.sum_duplicates()
    return rows.for_fit(X, rows.weights, rows.n_threads, cosine=rows.units.cosine)


def _means_of(rows: ArrayRows, labels: np.ndarray, count: int) -> np.ndarray:
    """Of the clusters of sparse rows."""
    used = np.flatnonzero(rows.weights * (labels >= 0))
    weights = sparse.csr_array((rows.weights[used], (labels[used], np.arange(len(used)))), (count, len(used)))
    means = (weights @ rows.block(used)).toarray() / np.maximum(weights.sum(axis=1), 1e-300)[:, None]
    return unit_length(means) if rows.units.cosine else means


def _other_counts(ladder: _Ladder, ratios: list[float], best: int) -> list[int]:
    """The counts that are also good, and not near the best: the peaks of the excess, and that of the `ratios`."""
    by_ratio = int(np.argmax(ratios)) + 1
    good = dict.fromkeys(ladder.peaks() + [by_ratio] * (by_ratio > 2))  # the ratio often just falls from 2
    return [
        count
        for count in good
        if count < len(ladder.excess) and ladder.excess[count - 1] > ladder.noise and not 0.8 < count / best < 1.25
    ]


def scan_counts(problem: Problem, wanted: Counts) -> CountScan:
    """Score the wanted counts that the data can hold. Each rare, far cluster adds one to the count of the rest."""
    rng, rare = problem.rng("count"), problem.rare_centers
    ends = sorted([wanted[0], wanted[-1]]) if isinstance(wanted, range) else [2, 2]
    least, most = ends[0], min(ends[1], problem.rows.n_rows)
    unfolded = sample_rows(problem.bulk, most, rng, _SCAN_ROWS)
    sample = _folded(unfolded, rng)
    rows = distinct = _without_partial_copies(distinct_rows(sample, rng), most)

    def require_least(n_points: int) -> None:
        if n_points + len(rare) < least:
            raise too_few_rows(problem.rows, n_points + len(rare), least)

    require_least(distinct.n_rows)
    levels, most = _are_levels(rows, most), min(most, rows.n_rows)
    if rows.n_rows > _FEW_POINTS and not levels and (smooth := dithered(sample, rng)) is not sample:
        rows = distinct_rows(smooth, rng)
    twins = Twins(rows, rng)
    ladder = _ladder(rows, rows.n_rows if levels else most, twins, rng, problem.loop.monitor)
    top = min(len(ladder.partitions), distinct.n_rows)
    require_least(top)  # rows with gaps may have given fewer seeds
    structure, best = _verdict(rows, ladder) if top > 1 else ("none", 1)
    if levels and structure == "none":
        structure, best = "separate", top
    if structure == "separate" and best == len(ladder.clouds.means):
        ladder.partitions[best - 1] = ladder.clouds  # the least sum of squares might cut up a large one instead
    if rows is not distinct:  # the user sees the centres and scores of the values as they are
        ladder.partitions = [relax(distinct, each.means, most_steps=2) for each in ladder.partitions]
    classic = _classic_scores(ladder.partitions, distinct)
    others = _other_counts(ladder, classic["calinski_harabasz"], best)[:3] if structure != "none" else []

    def of_rest(count: int) -> int:
        return max(count - len(rare), 1)

    every = range(1, top + len(rare) + 1)
    counts = [count for count in every if (count in wanted if isinstance(wanted, range) else count > 1)]
    chosen = best + len(rare)
    if wanted == "catalogue":
        chosen = max(best, _catalogue(ladder, rows.stats.rms_radius)) + len(rare)
    if chosen not in counts:
        allowed = np.array([of_rest(count) for count in counts])
        rest = allowed[0] if structure == "none" else ladder.best(allowed)
        chosen = max(count for count in counts if of_rest(count) == rest)
    every_score = classic | {"excess_silhouette": ladder.excess.round(6).tolist()}
    scores = {name: [values[of_rest(count) - 1] for count in counts] for name, values in every_score.items()}

    def centers_at(count: int) -> np.ndarray | None:
        means = ladder.partitions[of_rest(count) - 1].means
        if sample is not unfolded:
            if count != chosen:
                return None
            means = _means_of(unfolded, sample.labels(means), len(means))
        return np.concatenate([means, rare])[:count] if len(rare) else means

    centers = {count: centers_at(count) for count in counts}
    structure = "separate" if len(rare) and structure == "none" else structure
    return CountScan(centers, scores, chosen, structure, best + len(rare), tuple(count + len(rare) for count in others))


def _classic_scores(partitions: list[HardPartition], rows: ArrayRows) -> dict[str, list[float]]:
    total_cost = float(partitions[0].cost[0])
    size = max(float(rows.weights.sum()), rows.n_rows)  # a weight is a repeat count

    def ratio(count: int, cost: float) -> float:
        if count == 1:
            return 0.0
        return (total_cost - cost) / cost * (size - count) / (count - 1) if cost > 0 else math.inf

    return {
        "calinski_harabasz": [ratio(len(each.means), float(each.cost.sum())) for each in partitions],
        "silhouette": [float(each.silhouette.sum() / each.weight.sum()) for each in partitions],
    }
