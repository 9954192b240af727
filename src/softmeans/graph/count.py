"""The count that the graph shows. The scan of round clusters slices a ring or a needle, and may miss a spiral."""

import math
from dataclasses import replace

import numpy as np

from softmeans.graph.leak import leak_of
from softmeans.graph.sample import GraphSample
from softmeans.solve.count import USUAL_TOP, CountScan, Structure
from softmeans.solve.problem import Problem

_CHANCE_LINKS = 2  # a cut this much cheaper, as a share of all nodes, is chance
_AHEAD = 2
_BAR_GAP = 3  # halving an even bar scores a little less
_HIGH_GAP = 3.5
_PLAIN_GAP = 15  # no tail of a cloud scores so high, so even a small group counts
_EMPTY_CUT, _SURE_JUMP = 0.01, 10
_LESS, _SAME, _FAR_LESS = 0.98, 0.9, 0.35  # as ratios of leaks
_LEAST_SHARE = 0.15  # of the weight outside the largest cluster, so that a cloud's tail does not count as structure
_RIBBON = 0.07  # a width over a length
_APART = 0.01  # the share of its links that leaves a separate cluster


def cost_gaps(costs: np.ndarray, n_nodes: int) -> dict[int, float]:
    """For each count from 2: how many times more the next clusters add to the total leak than its own last one.

    It is large where every boundary so far follows a valley, and the next must slice a cloud.
    """
    added, chance, gaps = np.maximum(np.diff(costs), 0), _CHANCE_LINKS / n_nodes, {}
    for count in range(2, len(costs) - _AHEAD + 1):
        ahead = added[count - 1 : count - 1 + _AHEAD]
        if ahead.max() < 0.9:  # beyond that, only groups too small to count are left
            gaps[count] = float(ahead.mean() + chance) / (max(added[count - 2], costs[count - 1] / count) + chance)
    return gaps


def _best_count(gaps: dict[int, float], costs: np.ndarray) -> int:
    """The finest count with a high gap, or else that of the highest. `costs` are multiplied by the number of nodes."""
    if high := [count for count, gap in gaps.items() if gap >= _HIGH_GAP]:
        return max(high)
    # A thin curve has cheap cuts by chance. They still cost many times more than a cut through empty space.
    count, added = max(gaps, key=gaps.__getitem__), np.maximum(np.diff(costs), 0) + _EMPTY_CUT
    jumps = added[1:count] / added[: count - 1]
    return int(jumps.argmax()) + 2 if jumps.max(initial=0) > _SURE_JUMP else count


def rescan(scan: CountScan, problem: Problem, sample: GraphSample, trusted: bool) -> CountScan:
    """The scan with the graph's scores, and with its count where that is clearly better or the graph is `trusted`."""
    n_nodes = sample.graph.n_nodes
    most = min(max(min(math.isqrt(n_nodes), USUAL_TOP), *scan.centers) + _AHEAD, n_nodes)
    partitions = sample.hierarchy.partitions(most, max(5, math.sqrt(n_nodes) / 4) / n_nodes)
    gaps = cost_gaps(partitions.costs, n_nodes)
    scan = replace(scan, scores=scan.scores | {"graph_gap": [gaps.get(count, math.nan) for count in scan.centers]})
    if not gaps:
        return scan
    count = _best_count(gaps, partitions.costs * n_nodes)
    sure = [other for other, gap in gaps.items() if gap > _BAR_GAP + 10 / math.sqrt(n_nodes)]
    structure: Structure = "separate" if partitions.costs[count - 1] / count < _APART else "overlapping"
    is_wanted = trusted and scan.structure != "none" and (count in sure or structure == "separate")
    is_wanted |= scan.structure == "none" and structure == "separate" and gaps.get(count, 0) > _PLAIN_GAP
    if not (is_wanted or _beats_scan(partitions.labels(count), count in sure, structure, scan, problem, sample)):
        return scan
    others = sorted({*sure} - {count}, key=lambda other: -gaps[other])
    chosen = count if count in scan.centers else max(scan.centers, key=lambda wanted: gaps.get(wanted, 0))
    return replace(scan, chosen=chosen, best=count, structure=structure, others=tuple(others[:3]))


def _beats_scan(
    labels: np.ndarray, is_sure: bool, structure: Structure, scan: CountScan, problem: Problem, sample: GraphSample
) -> bool:
    """Whether a partition of the graph is better than the scan's round one. `is_sure` if its gap is beyond chance."""
    graph, count, best = sample.graph, int(labels.max()) + 1, max(scan.best, 2)

    def centers(other: int) -> np.ndarray:
        return scan.centers[other] if other in scan.centers else problem.changed(n_clusters=other).searched.means

    def against(other: int) -> float:
        """Its leak, over that of so many round clusters."""
        radius, round_labels = sample.nearest(centers(min(count, best))).radius, sample.nearest(centers(other)).labels
        return leak_of(graph, labels, count, radius) / leak_of(graph, round_labels[graph.first_rows], other, radius)

    if scan.structure == "none":
        is_tail = np.bincount(labels, graph.weights).max() > (1 - _LEAST_SHARE) * graph.n_nodes
        is_ribbon = sample.width < _RIBBON * sample.length  # it has wide gaps by chance
        return not (is_tail or is_ribbon) and (is_sure or (structure == "separate" and against(count) < _FAR_LESS))
    if count >= best:
        return against(best) < (_LESS if is_sure and count > best else _FAR_LESS)
    # Clusters that touch always leak more than the round groups that they form. Among many features, most touch.
    return against(best) < _FAR_LESS and (sample.has_density or against(count) < _SAME)
