"""Small windows around a sample of pixels. They show an image's noise and its shading, whatever its size."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

_COUNT, _LEAST_COUNT = 8_000, 1_000
_MOST_VALUES = 1 << 21
_MAD_TO_DEVIATION = 1.4826
_CLIP = 2.5  # deviations; larger differences are edges

Scale = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Windows:
    """Squares of 5 × 5 pixels, or cubes of 3 × 3 × 3. They are flat along an axis of thick slices."""

    places: np.ndarray  # windows × axes: the indices of their middles
    offsets: np.ndarray  # cells × axes
    values: np.ndarray  # cells × windows × channels; NaN outside the mask

    @classmethod
    def draw(cls, values: np.ndarray, inside: np.ndarray, close_axes: np.ndarray) -> "Windows":
        """`values` has the channels last. An image always gives the same windows."""
        radius = 1 if close_axes.sum() == 3 else 2
        ranges = [np.arange(-radius * close, radius * close + 1) for close in close_axes]
        offsets = np.array(list(product(*ranges)))
        count = np.clip(_MOST_VALUES // (len(offsets) * values.shape[-1]), _LEAST_COUNT, _COUNT)
        places = draw_places(inside, int(count))
        # Each axis indexes a dimension of its own, and the windows come last.
        index, present = [], np.ones(len(places), bool)
        for steps, along, length in zip(np.ix_(*ranges), places.T, inside.shape, strict=True):
            cells = steps[..., None] + along
            index.append(cells.clip(0, length - 1))
            present = present & (cells == index[-1])
        cells = np.where((present & inside[*index])[..., None], values[*index], np.float64("nan"))
        return cls(places, offsets, cells.reshape(len(offsets), len(places), -1))

    @property
    def middles(self) -> np.ndarray:
        """The sampled pixels themselves."""
        return self.values[len(self.offsets) // 2]

    @property
    def fullness(self) -> np.ndarray:
        """The share of each window that lies inside the mask."""
        return (~np.isnan(self.values[..., 0])).mean(axis=0)

    def moments(self, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
        """Each window's scaled mean, and its roughness: the variance of its pixels, summed over the channels."""
        values = np.array([scale(cell) for cell in self.values])
        present = ~np.isnan(values[..., 0])
        values[~present], counts = 0, present.sum(axis=0)
        with np.errstate(invalid="ignore"):
            means = values.sum(axis=0) / counts[:, None]
            values -= means
            return means, np.einsum("kn,kn->n", np.einsum("knc,knc->kn", values, values), present) / counts

    def betweenness(self, scale: Scale) -> np.ndarray:
        """How far each middle lies between the pixels on opposite sides of it, as a variance. An edge's pixels do."""
        steps = np.array([scale(cell) for cell in self.values]) - scale(self.middles)
        return -np.nan_to_num(np.einsum("knc,knc->kn", steps, steps[::-1])).mean(axis=0)

    def neighbor_pairs(self, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
        """Scaled pixels, and for each the next one along some axis."""
        besides = self.values[(self.offsets.sum(axis=1) == 1) & (self.offsets.min(axis=1) >= 0)]
        first, second = scale(np.tile(self.middles, (len(besides), 1))), scale(besides.reshape(-1, besides.shape[-1]))
        present = np.isfinite(first[:, 0]) & np.isfinite(second[:, 0])
        return first[present], second[present]

    def without(self, unwanted: Callable[[np.ndarray], np.ndarray]) -> "Windows":
        """The windows that hold no unwanted pixel."""
        flags = unwanted(np.nan_to_num(self.values.reshape(-1, self.values.shape[-1]))).reshape(self.values.shape[:2])
        kept = ~(flags & ~np.isnan(self.values[..., 0])).any(axis=0)
        return Windows(self.places[kept], self.offsets, self.values[:, kept])

    def noise(self, scale: Scale) -> np.ndarray:
        """The noise's covariance between scaled channels. Differencing along every axis removes all but corners."""
        corners = ((self.offsets == 0) | (self.offsets == 1)).all(axis=1)
        signs = (-1.0) ** self.offsets[corners].sum(axis=1)
        differences: Any = sum(sign * scale(cell) for sign, cell in zip(signs, self.values[corners], strict=True))
        differences = differences[np.isfinite(differences).all(axis=1)] / len(signs) ** 0.5
        if len(signs) == 1 or not len(differences):
            return np.zeros((self.values.shape[-1],) * 2)
        deviations = _MAD_TO_DEVIATION * np.median(np.abs(differences), axis=0)
        scores = np.clip(differences / np.where(deviations > 0, deviations, np.inf), -_CLIP, _CLIP)
        products = np.einsum("ni,nj->ij", scores, scores)
        factors = deviations / np.sqrt(np.maximum(products.diagonal(), 1))
        return products * np.outer(factors, factors)


def denoised(pixels: np.ndarray, means: np.ndarray, roughness: np.ndarray, noise: float) -> np.ndarray:
    """Lee's (1980) filter: the window's mean where it holds only noise, and the pixel itself at an edge."""
    return pixels + (means - pixels) * (noise / np.maximum(roughness, noise or 1.0))[:, None]


def neighbor_weights(shape: tuple[int, ...], spacing: tuple[float, ...] | None) -> np.ndarray:
    """How much a neighbour along each axis counts: 1 for the nearest, and falling as the squared spacing."""
    lengths = np.where(np.array(shape) > 1, spacing or 1.0, np.inf)
    return (lengths.min() / lengths) ** 2 if max(shape) > 1 else np.zeros(len(shape))


def close_axes(weights: np.ndarray) -> np.ndarray:
    """The axes along which a neighbour is near enough to show the same structure."""
    return weights > 0.2


def draw_places(inside: np.ndarray, count: int) -> np.ndarray:
    """Pixels × axes: the indices of all pixels inside, or of about `count` random ones."""
    rng, n_inside = np.random.default_rng(0), np.count_nonzero(inside)
    if n_inside < 4 * count or n_inside**2 < count * inside.size:
        places = np.argwhere(inside)
        return places[np.sort(rng.permutation(n_inside)[:count])]
    # Listing every pixel of a large image would take more memory than the image.
    tried = np.unravel_index(np.sort(rng.integers(inside.size, size=count * inside.size // n_inside)), inside.shape)
    return np.column_stack(tried)[inside[tried]]
