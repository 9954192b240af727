"""Starting centres picked among the rows, and the weighted sample that searches run on."""

import numpy as np

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.rows import Rows
from softmeans.engine.sampling import Odds

SAMPLE_ROWS = 20_000
_ROWS_PER_CLUSTER = 100
_PILOT_ROWS = 2048
_ROUGH_CENTERS, _ROUGH_CELLS = 32, 4096  # among wide rows, more centres would not be much nearer
_DRAWS = 11
_SEEDING_CELLS = 2e7
_SAMPLE_CELLS, _FEWEST_WIDE_ROWS = 3e6, 5000


class TooFewRows(ValueError):
    """There are fewer distinct rows than clusters."""


def pick_rows(odds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows drawn in proportion to their odds; none if all are 0."""
    cumulative = odds.cumsum()
    if not cumulative[-1] > 0:
        return np.empty(0, np.intp)
    return cumulative.searchsorted((1 - rng.random(count)) * cumulative[-1])


def even_picks(weights: np.ndarray, count: int) -> np.ndarray:
    """Rows at even steps through the weight, so that a weight acts as a repeat count."""
    cumulative = weights.cumsum()
    return cumulative.searchsorted((np.arange(count) + 0.5) * (cumulative[-1] / count))


def add_centers(
    rows: ArrayRows, centers: np.ndarray | None, count: int, rng: np.random.Generator, greedy: bool = True
) -> np.ndarray:
    """Add rows as centres, by greedy k-means++ or else at random. Adds fewer if every row lies on a centre."""
    weights = rows.weights * rows.units.weight_scale
    if centers is None:
        centers, count = rows.take(pick_rows(weights, 1, rng)), count - 1
    parts, squares = [centers], None
    for _ in range(count):
        squares = rows.least_squares(parts[-1], squares)
        odds = weights * (squares if greedy else squares > 0)
        picks = pick_rows(odds, _DRAWS + 1 if greedy else 1, rng)
        if not len(picks):
            break
        if greedy:
            picks[-1] = odds.argmax()  # a rare, far cluster always gets a candidate
            best = rows.trial_costs(rows.take(picks), squares).argmin()
            picks = picks[best : best + 1]
        parts.append(rows.take(picks))
    return np.concatenate(parts)


def distinct_seeds(rows: ArrayRows, n_clusters: int, rng: np.random.Generator, greedy: bool = True) -> np.ndarray:
    """Up to so many distinct rows. Each takes two passes, so where those are costly they are over fewer rows."""
    size = int(max(_SEEDING_CELLS / (rows.cells_per_row + 6) / n_clusters, 4 * n_clusters))
    few = rows if rows.n_rows <= size else rows.sample(size, int(rng.integers(2**63)))
    centers = add_centers(few, None, n_clusters, rng, greedy)
    if len(centers) < n_clusters:
        centers = add_centers(rows, centers, n_clusters - len(centers), rng, greedy)
    return centers


def seed_centers(rows: ArrayRows, n_clusters: int, rng: np.random.Generator, greedy: bool = True) -> np.ndarray:
    """`n_clusters` distinct rows."""
    if len(centers := distinct_seeds(rows, n_clusters, rng, greedy)) < n_clusters:
        raise too_few_rows(rows, len(centers), n_clusters)
    return centers


def too_few_rows(rows: Rows, n_distinct: int, n_clusters: int) -> TooFewRows:
    found = f"{n_distinct} distinct row{'s' * (n_distinct > 1)}"
    if rows.n_rows < n_clusters:
        found += f" (n_samples={rows.n_rows})"
    message = f"X has only {found}, fewer than n_clusters={n_clusters}. Ask for fewer clusters."
    if rows.n_features > rows.n_rows:
        message += f" Is X transposed? Its shape is {rows.n_rows} × {rows.n_features}, and rows must be samples."
    return TooFewRows(message)


def sample_size(rows: Rows, n_clusters: int, usual: int = SAMPLE_ROWS) -> int:
    """Fewer rows than usual if they are wide, and more if there are many clusters."""
    return max(
        min(usual, max(int(_SAMPLE_CELLS / getattr(rows, "cells_per_row", rows.n_features)), _FEWEST_WIDE_ROWS)),
        _ROWS_PER_CLUSTER * n_clusters,
    )


def sample_rows(rows: Rows, n_clusters: int, rng: np.random.Generator, size: int = SAMPLE_ROWS) -> ArrayRows:
    """A weighted sample that keeps small, far clusters; the rows themselves if they are few and in NumPy.

    Rough centres come from a small uniform sample, and a row's odds grow with its distance from them.
    """
    size = sample_size(rows, n_clusters, size)
    pilot_seed, seed = rng.integers(2**63, size=2).tolist()
    if rows.n_rows <= size:
        return rows if isinstance(rows, ArrayRows) else rows.sample(size, seed)
    pilot = rows.sample(max(_PILOT_ROWS, size // 10), pilot_seed)
    rough = add_centers(pilot, None, int(np.clip(_ROUGH_CELLS // rows.n_features, 8, _ROUGH_CENTERS)), rng)
    # A centre on a stray row or two would hide the rare cluster that they come from.
    sizes = np.bincount(np.asarray(pilot.labels(rough)) + 1, minlength=len(rough) + 1)[1:]
    rough = rough[sizes >= min(3, sizes.max())]
    partition = pilot.partition(rough)
    usual = max(partition.cost.sum() / partition.weight.sum(), 1e-24 * rows.stats.length_scale**2)
    return rows.sample(size, seed, Odds(rough, usual or 1.0))
