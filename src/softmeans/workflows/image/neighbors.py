"""Finds an image's noise, and the neighbour term that answers it."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from softmeans.engine.spatial.neighbors import NeighborTerm
from softmeans.engine.threads import thread_count
from softmeans.io.image import Image
from softmeans.solve.iterate import Loop
from softmeans.solve.spatial import penalties
from softmeans.solve.spatial.shading import Shading
from softmeans.solve.spatial.windows import Windows, neighbor_weights
from softmeans.workflows.image.kinds import is_color_photo
from softmeans.workflows.image.pixels import pixel_rows, windows_of
from softmeans.workflows.methods import METHODS
from softmeans.workflows.scaling import Scaling

_LOOP = Loop(max_iter=30, tol=1e-3, accelerate=True)
_M = 1.5  # at 2, the noise of a large class drags a small one's centre toward it, and swells that class
_MOST_CLASSES = 32  # the term's cost grows as their square
_LEAST_FITTED_TILES = 32
_LEAST_PIXELS = 400  # fewer do not show the noise


def takes_neighbors(method: str, estimator: Any) -> bool:
    """The term extends plain fuzzy c-means."""
    given = estimator.get_params(deep=False)
    is_plain = given.get("noise") is None and given.get("metric", "euclidean") == "euclidean"
    return METHODS[method].estimator == "FuzzyCMeans" and is_plain


def spatial_for(image: Image, choice: str, method: str, estimator: Any) -> str:
    """`--spatial`, with `auto` turned off for a photo, whose texture is no noise."""
    if choice != "auto":
        return choice
    is_fit = takes_neighbors(method, estimator) and estimator.n_clusters_ <= _MOST_CLASSES
    return "auto" if is_fit and not is_color_photo(image) else "off"


def noise_outnumbers_objects(image: Image, scaling: Scaling, estimator: Any) -> bool:
    """Whether noise alone would put a pixel of the background in another class. Beside sparse objects, few matter."""
    contrast = penalties.least_contrast(estimator.cluster_centers_, windows_of(image).noise(scaling.apply))
    return bool(np.count_nonzero(image.inside) * ndtr(-contrast / 2) > 1)


class Neighbors(NamedTuple):
    term: NeighborTerm
    contrast: float  # between the two closest classes, in deviations of the noise
    spares_thin: bool  # whether the term was weakened to keep spots or lines


class Neighborhood:
    """A corrected image, as the neighbour term of a fitted estimator sees it."""

    def __init__(self, image: Image, choice: str, scaling: Scaling, estimator: Any, shading: Shading | None) -> None:
        self.image, self.shading, self._scaling, self._estimator = image, shading, scaling, estimator
        self._choice, self._n_threads = choice, thread_count(estimator.n_jobs)
        self._weights = neighbor_weights(image.grid.shape, image.grid.spacing)

    def refit(self) -> None:
        """Move the estimator's centres to where the neighbour term has them."""
        if not self._applies():
            return
        if self._estimator.m == "auto":
            self._restore(m_=min(self._estimator.m_, _M))
        # Noise drags plain centres so far that a small class may look like spots, so the full term goes first.
        start = self._centers
        self._refit(self._full_term(), start)
        if self.neighbors and self.neighbors.spares_thin:
            self._set_centers(start)
            if self.neighbors:
                self._refit(self.neighbors.term, start)

    @cached_property
    def neighbors(self) -> Neighbors | None:
        """`on` gives the full term. `auto` gives one only against real confusion, and spares thin structures."""
        if not self._applies():
            return None
        term = full = self._full_term()
        if self._choice == "auto":
            term = penalties.sparing_term(
                full, self._tiles, self._centers, self._noise, self._estimator.m_, self._n_threads
            )
        contrast = penalties.least_contrast(self._centers, self._noise)
        return Neighbors(term, contrast, bool((term.penalties < full.penalties).any()))

    def release(self) -> None:
        """Give up the pixels that `neighbors` was found from."""
        vars(self).pop("_tiles", None)

    def _applies(self) -> bool:
        if self._choice != "auto":
            return self._choice == "on" and bool(self._tiles)
        if len(self._windows.places) < _LEAST_PIXELS:
            return False
        helps = penalties.term_helps(self._windows, self._scaling.apply, self._centers, self._noise)
        return helps and bool(self._tiles)

    def _full_term(self) -> NeighborTerm:
        return penalties.full_term(self._centers, self._noise, self._weights, self._pixels, self._estimator.m_)

    def _refit(self, term: NeighborTerm, start: np.ndarray) -> None:
        # The tiles are in random order, and a third of many fixes the centres well enough.
        tiles = self._tiles[: max(len(self._tiles) // 3, _LEAST_FITTED_TILES)]
        movable = penalties.well_sampled(tiles, self._pixels, start)
        centers = penalties.fit_centers(term, tiles, start, movable, self._estimator.m_, _LOOP, self._n_threads)
        # Two classes of like brightness may have passed each other.
        brightness = self._scaling.invert(centers).mean(axis=1)
        self._set_centers(centers)
        if self._scaling.kind != "rows":
            self._estimator.renumber(np.argsort(brightness, kind="stable"))

    def _set_centers(self, centers: np.ndarray) -> None:
        self._restore(cluster_centers_=centers.astype(self._estimator.cluster_centers_.dtype))

    def _restore(self, **changes: Any) -> None:
        self._estimator.restore(self._estimator.fitted_state() | changes)
        vars(self).pop("neighbors", None)

    @property
    def _centers(self) -> np.ndarray:
        return self._estimator.cluster_centers_.astype(np.float64)

    @cached_property
    def _windows(self) -> Windows:
        return windows_of(self.image)

    @cached_property
    def _pixels(self) -> np.ndarray:
        """A random sample, scaled."""
        pixels = self._scaling.apply(self._windows.middles)
        return pixels[~np.isnan(pixels[:, 0])]

    @cached_property
    def _noise(self) -> np.ndarray:
        return self._windows.noise(self._scaling.apply)

    @cached_property
    def _tiles(self) -> list[penalties.Tile]:
        """Without the pixels that have no class, or that are gross."""
        image, shading, tiles = self.image, self.shading, []
        windows = penalties.draw_tiles(image.inside, len(image.channels))
        parts = [pixel_rows(image.values[window], image.inside[window]) for window in windows]
        rows = self._scaling.apply(np.concatenate(parts))
        is_usable = ~np.isnan(rows[:, 0]) & ~self._estimator.flag_outliers(np.nan_to_num(rows))
        ends = np.cumsum([len(part) for part in parts[:-1]], dtype=int)
        for window, part, usable in zip(windows, np.split(rows, ends), np.split(is_usable, ends), strict=True):
            inside = np.array(image.inside[window], order="C")
            inside[inside] = usable
            gains = np.ones(np.count_nonzero(usable), np.float32)
            if shading and shading.gain:
                corner = tuple(each.start for each in window)
                gains = (shading.gain.at(inside, corner) / shading.scale).mean(axis=1, dtype=np.float32)
            tiles.append(penalties.Tile(part.compress(usable, axis=0), inside, gains))
        return [tile for tile in tiles if len(tile.rows)]
