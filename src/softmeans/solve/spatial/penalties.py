"""Chooses the neighbour term's strength, and fits centres under it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from operator import add
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist, pdist
from scipy.special import ndtr, ndtri, pdtrc

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.laws import Power
from softmeans.engine.spatial.neighbors import NeighborTerm
from softmeans.engine.threads import run_blocks
from softmeans.solve.iterate import Loop, Step, largest_move
from softmeans.solve.spatial.windows import Scale, Windows, close_axes

_STRENGTH = 3.0  # times the noise's variance
_USUAL_SAY, _MOST_BOOST = 0.65, 4.0
_CLEAR_CONTRAST = 6.0  # noise hardly confuses classes that lie this many of its deviations apart
_LEAST_AGREEMENT = 0.08  # between neighbours' classes, beyond chance (Cohen's kappa)
_MOST_NOISE = 8.0  # over the variance within classes
_TILE_SIDE = {2: 256, 3: 32}
_LEAST_TILES = 64
_LEAST_MEMBERS = 50
_LEAST_GAP_KEPT = 0.7
_MOST_TILE_VALUES = 600_000
# Thin structures are those that stand out by at least this many deviations, and this share of them may be lost.
_THIN_CONTRAST = 3.0
_THIN_LOSS = 0.03
_LEAST_THIN_SHARE, _LEAST_LONE_SHARE = 8e-4, 5e-5  # of the pixels inside a class
_LEAST_SURROUNDED = 100
_PATCH_SIDE = {2: 32, 3: 16}  # within which the noise is taken to be even
_TAILS = np.array([3.0, 3.5, 4.0])  # where they are counted, in deviations


class Tile(NamedTuple):
    rows: np.ndarray
    inside: np.ndarray
    gains: np.ndarray  # relative, for each row: removing a low gain has amplified the noise


class _Surrounded(NamedTuple):
    """Pixels that lie within one class."""

    rows: np.ndarray
    rings: np.ndarray  # the mean of the pixels round each
    gains: np.ndarray
    n_near: np.ndarray  # how many of them lie in the patch of each
    misses: np.ndarray  # and how far those lie from their rings, in all

    @classmethod
    def of(cls, rows: np.ndarray, rings: np.ndarray, gains: np.ndarray, patches: np.ndarray) -> "_Surrounded":
        misses = np.bincount(patches, np.abs(rows - rings).sum(axis=1) * gains).astype(np.float32)
        return cls(rows, rings, gains, np.bincount(patches).astype(np.float32)[patches], misses[patches])

    def hold_thin(self, step: np.ndarray, deviation: float, n_around: int) -> bool:
        """Whether some belong to the class that lies this step away.

        Faint folds of that class, such as sulci, give a slight tail too, and are not worth the noise that would come
        back with them. They shift the pixels round them, so where those are calm, far fewer pixels are evidence.
        """
        if len(self.rows) < _LEAST_SURROUNDED:
            return False
        gap = float(np.linalg.norm(step))
        own, around = (np.einsum("nc,c->n", each, step / gap) for each in (self.rows, self.rings))
        middle = np.median(own[:: -(-len(own) // 5_000)])
        # Uneven noise, as another tool's gain leaves, would give a tail too. A patch's few pixels hardly show it.
        usual = float(np.mean(self.misses / self.n_near)) or 1.0
        local = (self.misses / usual + _LEAST_SURROUNDED) / (self.n_near + _LEAST_SURROUNDED)
        offsets = (own - middle) * self.gains / local
        is_calm = around - middle < 0.5 * deviation / n_around**0.5
        return _has_tail(offsets, deviation, gap, _LEAST_THIN_SHARE) or _has_tail(
            offsets[is_calm], deviation, gap, _LEAST_LONE_SHARE
        )


def draw_tiles(inside: np.ndarray, n_channels: int) -> list[tuple[slice, ...]]:
    """Windows that cover the mask, or a random part of a large one. An image always gives the same tiles."""
    ndim, most = 3 if sum(length > 1 for length in inside.shape) == 3 else 2, _MOST_TILE_VALUES // min(n_channels, 4)
    # A part must be of many small tiles, to meet every class.
    side = _TILE_SIDE[ndim] if np.count_nonzero(inside) <= most else round((most / _LEAST_TILES) ** (1 / ndim))
    cuts = [np.linspace(0, length, -(-length // side) + 1).astype(int).tolist() for length in inside.shape]
    counts = [len(each) - 1 for each in cuts]
    chosen, n_pixels = [], 0
    for at in np.random.default_rng(0).permutation(math.prod(counts)):
        tile = tuple(slice(*each[i : i + 2]) for each, i in zip(cuts, np.unravel_index(at, counts), strict=True))
        if count := int(np.count_nonzero(inside[tile])):
            chosen.append(tile)
            n_pixels += count
        if n_pixels > most:
            break
    return chosen


def least_contrast(centers: np.ndarray, noise: np.ndarray) -> float:
    """The least distance between two classes, in deviations of a noise with this covariance."""
    gaps, variances = _pairs(centers, noise)
    return float(np.sqrt(gaps[variances > 0] / variances[variances > 0]).min(initial=np.inf))


def term_helps(windows: Windows, scale: Scale, centers: np.ndarray, noise: np.ndarray) -> bool:
    """Whether noise confuses classes that form regions. Fine texture looks like noise, but is not."""
    if least_contrast(centers, noise) >= _CLEAR_CONTRAST:
        return False
    least = cdist(scale(windows.middles), centers, "sqeuclidean").min(axis=1)
    if not noise.trace() < _MOST_NOISE * float(np.minimum(least, np.nanquantile(least, 0.95))[least >= 0].mean()):
        return False
    return form_regions(windows, scale, centers)


def form_regions(windows: Windows, scale: Scale, centers: np.ndarray) -> bool:
    """Whether neighbours share a class more often than by chance."""
    middles, besides = windows.neighbor_pairs(scale)
    labels, others = (cdist(rows, centers, "sqeuclidean").argmin(axis=1) for rows in (middles, besides))
    if not len(labels):
        return False
    chance = float(np.square(np.bincount(labels) / len(labels)).sum())
    return float(np.mean(labels == others)) > chance + _LEAST_AGREEMENT * (1 - chance)


def full_term(
    centers: np.ndarray, noise: np.ndarray, weights: np.ndarray, pixels: np.ndarray, m: float
) -> NeighborTerm:
    """Many channels make memberships soft, and so a neighbour's say faint. A sample of `pixels` shows how faint."""
    largest = ArrayRows.for_centers(pixels, centers, None, 1).memberships(centers, Power(m)).max(axis=1)
    boost = np.clip(_USUAL_SAY / np.mean(largest**m), 1, _MOST_BOOST)
    return NeighborTerm(_STRENGTH * boost * _pairs(centers, noise)[1], weights)


def sparing_term(
    term: NeighborTerm, tiles: Sequence[Tile], centers: np.ndarray, noise: np.ndarray, m: float, n_threads: int
) -> NeighborTerm:
    """The term, weakened between any two classes of which one has spots or lines within the other.

    No rule can tell one such pixel from noise. But together they show as a tail that noise would not have.
    """

    axes = np.flatnonzero(close_axes(term.weights))
    n_around, origin = 3 ** len(axes) - 1, centers.mean(axis=0)

    def surrounded(tile: Tile) -> list[list[_Surrounded]]:
        """For each class, the pixels of whose ring all are members, but for two through which a line may pass."""
        labels = np.zeros(tile.inside.shape, np.min_scalar_type(len(centers)))
        labels[tile.inside] = term.memberships(tile.rows, tile.inside, centers, m).argmax(axis=1) + 1
        rows = (tile.rows - origin).astype(np.float32)
        values = np.zeros((*tile.inside.shape, len(origin)), np.float32)
        flat = values.reshape(-1, len(origin))
        flat[places := np.flatnonzero(tile.inside)] = rows
        rings = _ring_sums(values, axes).reshape(flat.shape).take(places, axis=0) / n_around
        counts = (_ring_sums((labels == k + 1).view(np.uint8), axes).take(places) for k in range(len(centers)))
        chosen = (np.flatnonzero(each >= max(n_around - 2, 2)) for each in counts)
        columns = rows, rings, tile.gains, _patches(tile.inside.shape).take(places)
        return [[_Surrounded.of(*(each.take(at, axis=0) for each in columns)) for at in chosen]]

    penalties, variances = term.penalties.copy(), _pairs(centers, noise)[1]
    for host, parts in enumerate(zip(*run_blocks(surrounded, tiles, n_threads, add), strict=True)):
        pixels = _Surrounded(*map(np.concatenate, zip(*parts, strict=True)))
        for guest in np.flatnonzero(term.penalties[host]):
            step, deviation = centers[guest] - centers[host], variances[host, guest] ** 0.5
            gentle = _gentle_strength(np.linalg.norm(step) / deviation) * deviation**2 / (2 * term.weights.sum())
            if gentle < penalties[host, guest] and pixels.hold_thin(step, deviation, n_around):
                penalties[host, guest] = penalties[guest, host] = gentle
    return replace(term, penalties=penalties)


def well_sampled(tiles: Sequence[Tile], pixels: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Whether the tiles hold enough of each class, and at least half the share that random `pixels` do."""

    def sizes(rows: np.ndarray) -> np.ndarray:
        return np.bincount(cdist(rows, centers, "sqeuclidean").argmin(axis=1), minlength=len(centers))

    found = 8 * sizes(np.concatenate([tile.rows[::8] for tile in tiles]))
    return (found >= _LEAST_MEMBERS) & (found / found.sum() >= sizes(pixels) / len(pixels) / 2)


def fit_centers(
    term: NeighborTerm,
    tiles: Sequence[Tile],
    start: np.ndarray,
    movable: np.ndarray,
    m: float,
    loop: Loop,
    n_threads: int,
) -> np.ndarray:
    """Fuzzy c-means under the neighbour term, for the `movable` centres. If two would draw together, none moves."""
    scale = ArrayRows.for_fit(start, n_jobs=1)

    def step(centers: np.ndarray) -> Step:
        def sums(tile: Tile) -> np.ndarray:
            weights = np.ascontiguousarray(term.memberships(tile.rows, tile.inside, centers, m).T) ** np.float32(m)
            moments = np.einsum("kn,cn->kc", weights, np.subtract(tile.rows.T, start[0, :, None], order="C"))
            return np.column_stack([moments, weights.sum(axis=1, dtype=np.float64)])

        total = run_blocks(sums, tiles, n_threads, add)
        moved = np.divide(total[:, :-1], total[:, -1:], out=centers - start[0], where=total[:, -1:] > 0) + start[0]
        moved[~movable] = start[~movable]
        # A fixed number of sweeps minimises no objective, so there is none to guard the acceleration with.
        return Step(moved, 0.0, largest_move(scale, centers, moved))

    centers = loop.run(step, start, scale).centers
    return centers if (pdist(centers) >= _LEAST_GAP_KEPT * pdist(start)).all() else start


def _pairs(centers: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each two classes, their squared distance, and the noise's variance along the line between them."""
    steps = centers[:, None] - centers
    gaps = np.einsum("klc,klc->kl", steps, steps)
    directions = steps / np.sqrt(np.where(gaps > 0, gaps, np.inf))[..., None]
    return gaps, np.einsum("klc,klc->kl", np.einsum("klc,cd->kld", directions, noise), directions).clip(0)


def _patches(shape: tuple[int, ...]) -> np.ndarray:
    """For each cell of a tile, the number of its patch."""
    side = _PATCH_SIDE[3 if sum(length > 1 for length in shape) == 3 else 2]
    counts = [max(round(length / side), 1) for length in shape]
    along = (np.arange(length) * count // length for length, count in zip(shape, counts, strict=True))
    return np.ravel_multi_index(np.ix_(*along), counts)


def _ring_sums(array: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """For each cell, the sum of those that touch it along these axes, corners included."""
    sums = array
    for axis in axes:
        source, sums = sums.swapaxes(0, axis), sums.copy()
        sums.swapaxes(0, axis)[1:] += source[:-1]
        sums.swapaxes(0, axis)[:-1] += source[1:]
    return sums - array


def _gentle_strength(gap: float) -> float:
    """The whole penalty, in variances, under which a lone pixel is nearly as likely to keep its class as without."""
    margin = max(gap, _THIN_CONTRAST) - gap / 2
    return 2 * gap * (margin - float(ndtri(ndtr(margin) - _THIN_LOSS)))


def _has_tail(offsets: np.ndarray, deviation: float, gap: float, least_share: float) -> bool:
    """Whether more offsets lie near `gap` than a normal distribution that fits their bulk can account for."""
    for _ in range(2):
        bulk = offsets[np.abs(offsets) <= 3 * deviation]
        if not len(bulk):
            return False
        # Cutting a normal distribution at three deviations narrows it by 1.3%.
        middle, deviation = float(bulk.mean()), max(float(bulk.std()) / 0.987, deviation / 2)
    contrast = max(gap / deviation, _THIN_CONTRAST)
    limits = np.maximum(_TAILS, contrast - 1)
    found = np.array([np.count_nonzero(offsets > middle + limit * deviation) for limit in limits])
    expected = len(offsets) * ndtr(-limits)
    # Real noise is not quite normal.
    allowed = np.maximum(1.3 * expected, expected + least_share * len(offsets) * ndtr(contrast - limits))
    return bool(((found > allowed) & (pdtrc(np.maximum(found - 1, 0), 1.3 * expected + 0.5) < 0.01)).any())
