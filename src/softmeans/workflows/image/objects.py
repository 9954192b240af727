"""Finds sparse objects, such as cells, stars and lesions. A plain fit would sooner slice the background's noise."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import ndtri

from softmeans.io.image import Image
from softmeans.solve.gross import is_code
from softmeans.solve.spatial.windows import draw_places
from softmeans.workflows.image.pixels import sample_of

_MOST_PIXELS, _FEWEST_PIXELS = 20_000, 5
_MOST_KINDS = 4
_ALIKE = 0.6  # the cosine between two directions
_CLEAR = 1.2  # a height; the tail of a skewed noise stays lower
_LEAST_RIM = 0.2  # of their pixels
_SHARE = 0.15  # of a fit's weight


class Span(NamedTuple):
    """For each channel, the values that an image's large groups reach. Mixtures of them lie within it too."""

    ends: np.ndarray  # 2 × channels
    widths: np.ndarray  # from each end to the middle of the group that sets it

    @classmethod
    def around(cls, groups: Sequence[np.ndarray], image: Image) -> "Span":
        """A normal tail is followed until hardly one of the image's values would lie beyond it."""
        quantiles = np.stack([np.quantile(each, [0.2, 0.5, 0.8, 0.9], axis=0) for each in groups], axis=1)
        low, middles, high, higher = quantiles
        deviations = np.array([middles - low, high - middles]) / ndtri(0.8)
        # Noise that was clipped from below shows its width only further up.
        above = (higher - high - image.is_rounded) / (ndtri(0.9) - ndtri(0.8))
        deviations[1] = np.where(low == middles, np.maximum(above, deviations[1]), deviations[1])
        # Pixels that are mostly equal still have the error of rounding, or of a gain.
        least = np.maximum(1e-3 * np.abs(middles), 0.8 if image.is_rounded else 1e-30)
        widths = np.maximum(deviations, least) * math.sqrt(2 * math.log(image.values.size))
        ends = np.array([middles - widths[0], middles + widths[1]])
        outermost = np.array([ends[0].argmin(axis=0), ends[1].argmax(axis=0)])[:, None]
        return cls(*(np.take_along_axis(each, outermost, axis=1)[:, 0] for each in (ends, widths)))

    def holds(self, pixels: np.ndarray) -> np.ndarray:
        """The pixels have their channels last."""
        within = np.ones_like(pixels[..., 0], bool)
        for channel, (low, high) in zip(np.moveaxis(pixels, -1, 0), self.ends.T.tolist(), strict=True):
            within &= channel >= low
            within &= channel <= high
        return within

    def excess(self, pixels: np.ndarray) -> np.ndarray:
        """How far each value lies beyond the span, in widths, with its sign."""
        beyond = pixels - np.clip(pixels, *self.ends)
        return beyond / np.where(beyond < 0, *self.widths)


class Objects(NamedTuple):
    """Pixels that stand out in the same channels and the same direction."""

    pixels: np.ndarray
    weights: np.ndarray  # they add up to 1
    height: float  # of a typical one, where the span ends at 1


class _Candidates(NamedTuple):
    """A sample of the pixels beyond a span."""

    places: np.ndarray  # pixels × axes
    excess: np.ndarray  # pixels × channels
    highest_beside: np.ndarray  # the largest excess of any neighbour, without its sign
    share: float  # of the image's pixels, that lie beyond

    @classmethod
    def draw(cls, image: Image, span: Span) -> "_Candidates | None":
        beyond = np.greater(image.inside, span.holds(image.values))
        if (count := np.count_nonzero(beyond)) < _FEWEST_PIXELS:
            return None
        places = draw_places(beyond, _MOST_PIXELS)
        highest = np.zeros(len(places))
        for step in product((-1, 0, 1), repeat=beyond.ndim):
            beside = np.clip(places + step, 0, np.array(beyond.shape) - 1)
            chosen = beyond[*beside.T] & (beside != places).any(axis=1)
            heights = np.abs(span.excess(image.values[*beside[chosen].T])).max(axis=1)
            highest[chosen] = np.maximum(highest[chosen], heights)
        return cls(places, span.excess(image.values[*places.T]), highest, count / np.count_nonzero(image.inside))

    def by_kind(self, image: Image, chosen: np.ndarray | slice = slice(None)) -> list[Objects]:
        pixels, excess = image.values[*self.places[chosen].T], self.excess[chosen]
        # Codes mark missing values. But saturated objects have rims.
        is_value = ~is_code(pixels).any(axis=1)
        if np.count_nonzero(is_value) > _LEAST_RIM * len(pixels):
            is_value |= (pixels > 0).all(axis=1)
        pixels, excess = pixels[is_value], excess[is_value]
        heights, beside = np.abs(excess).max(axis=1), self.highest_beside[chosen][is_value]
        # The rims of higher objects may stand out in another direction, but are no kind of their own.
        kinds = (at for at in islice(_kinds(excess), _MOST_KINDS) if np.median(beside[at]) <= heights[at].max())
        found = (_weighed(pixels[at], 1 + heights[at], heights[at] >= beside[at]) for at in kinds)
        clear = (objects for objects in found if objects.height >= _CLEAR)
        return sorted(clear, key=lambda objects: -len(objects.pixels) * objects.height**2)


def find_objects(image: Image, span: Span, takes_lone_pixels: Callable[[], bool]) -> list[Objects]:
    """Each kind, from the one that adds most to the image's variance."""
    if not (found := _Candidates.draw(image, span)):
        return []
    # Faulty pixels touch only by chance.
    is_joined, chance = found.highest_beside > 0, (3**image.inside.ndim - 1) * found.share
    if np.count_nonzero(is_joined) >= min(3 * chance, 0.8) * len(is_joined) + _FEWEST_PIXELS:
        return found.by_kind(image, is_joined)
    return found.by_kind(image) if takes_lone_pixels() else []


def find_faint_objects(image: Image, span: Span) -> list[Objects]:
    """Those on a plain background that stand out only when neighbours are averaged."""
    sample = sample_of(image, _MOST_PIXELS)
    means = np.clip(image.values, *span.ends.astype(np.float32), dtype=np.float32)
    means -= (level := np.median(means[sample], axis=0))
    means[~image.inside] = 0
    ndimage.uniform_filter(means, 3, means, "constant", axes=range(image.inside.ndim))
    means += level
    smooth = replace(image, values=means, is_rounded=False)
    found = _Candidates.draw(smooth, Span.around([means[sample]], smooth))
    return found.by_kind(image) if found else []


def with_objects(
    rows: np.ndarray, weights: np.ndarray | None, span: Span, kinds: Sequence[Objects], may_split: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The rows within the span, and these objects with enough weight to hold a class for each kind.

    Far objects, such as clouds, spread so widely that they would take more. Unless they may, each kind is one row.
    """
    if not may_split:
        kinds = [Objects((each.weights @ each.pixels)[None], np.ones(1), each.height) for each in kinds]
    within = span.holds(rows)
    weights = (np.ones(len(rows)) if weights is None else weights)[within]
    each_kind = _SHARE * weights.sum()
    return (
        np.concatenate([rows[within], *(each.pixels for each in kinds)]),
        np.concatenate([weights, *(each_kind * each.weights for each in kinds)]),
    )


def _kinds(excess: np.ndarray) -> Iterator[np.ndarray]:
    """The rows that stand out most in the commonest channel and sign, with all of like direction; and so on."""
    channels = np.abs(excess).argmax(axis=1)
    ways = 2 * channels + (excess[np.arange(len(excess)), channels] > 0)
    lengths, is_left = np.linalg.norm(excess, axis=1), np.ones(len(excess), bool)
    while (counts := np.bincount(ways[is_left], minlength=1)).max() >= _FEWEST_PIXELS:
        members = is_left & (ways == counts.argmax())
        mean = excess[members].mean(axis=0)
        members |= is_left & (excess @ mean > _ALIKE * lengths * np.linalg.norm(mean))
        is_left &= ~members
        yield members


def _weighed(pixels: np.ndarray, heights: np.ndarray, is_peak: np.ndarray) -> Objects:
    """Rims get no weight. The brightest get little, or they would draw the class away from the fainter objects."""
    typical = float(np.median(heights))
    for _ in range(10):
        typical = float(np.median(heights[heights > typical / 2]))
    level = min(typical, np.quantile(heights[is_peak], 0.25)) if is_peak.any() else typical
    kept = heights > level / 2
    weights = np.minimum(1.5 * level / heights[kept], 1) ** 2
    return Objects(pixels[kept], weights / weights.sum(), typical)
