"""How well a partition follows the gaps and valleys of the graph."""

from typing import Any

import numpy as np
from scipy.special import entr

from softmeans.engine.compiling import lean_kernel
from softmeans.graph.links import Graph

_SWEEPS = 2
_FLOOR = 0.01


@lean_kernel
def _vote(starts: Any, ends: Any, strengths: Any, labels: Any, votes: Any, cut: Any, volume: Any) -> None:
    """Move each node to the cluster that has most of its links, then add to that cluster's `cut` and `volume`."""
    for node in range(len(labels)):
        best, total, inside = labels[node], 0.0, 0.0
        for link in range(starts[node], starts[node + 1]):
            total += strengths[link]
            inside += strengths[link] * (labels[ends[link]] == best)
        if 2 * inside < total:  # few nodes lie on a boundary, and only they need a count of the votes
            for cluster in range(len(votes)):
                votes[cluster] = 0.0
            for link in range(starts[node], starts[node + 1]):
                votes[labels[ends[link]]] += strengths[link]
            for cluster in range(len(votes)):
                if votes[cluster] > votes[best]:
                    best = cluster
            labels[node], inside = best, votes[best]
        cut[best] += total - inside
        volume[best] += total


def leak_of(graph: Graph, labels: np.ndarray, count: int, radius: float, overlap: float = 1.0) -> float:
    """The mean share of a cluster's links that leave it, plus a floor, over the entropy of the clusters' weights.

    The boundaries are first smoothed by votes. Otherwise a partition drawn from the graph would win just by dodging
    single links. The entropy keeps a lopsided partition, which has little boundary, from winning. The
    floor is a leak too small to matter: a small part of what it would cost to slice a cluster of this `radius`.
    A mixture's `overlap` stands in for the share if it is less.
    """
    links, labels = graph.links, labels.astype(np.intp)
    for _ in range(_SWEEPS):
        votes, cut, volume = np.zeros((3, count))
        _vote(links.indptr, links.indices, links.data, labels, votes, cut, volume)
    floor = _FLOOR * graph.usual_length / max(radius, graph.usual_length)
    shares = np.divide(cut, volume, out=np.ones(count), where=volume > 0)
    entropy = entr(np.bincount(labels, graph.weights) / graph.weights.sum()).sum()
    return float((min(shares.mean(), overlap) + floor) / max(entropy, 1e-9))
