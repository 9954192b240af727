"""How many classes an image has. Noise and mixed pixels hide the valleys between them from a scan of single pixels.

There is a class for each separate group of uniform regions, and more until they explain most of the image. Sparse
objects that stand out from all of those get their own.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from softmeans.io.image import Image
from softmeans.solve.crisp import gaps_between
from softmeans.solve.gross import MOST_GROSS
from softmeans.solve.spatial.groups import count_slices, distinct_groups, separate_groups
from softmeans.solve.spatial.windows import Windows, denoised
from softmeans.workflows.image.kinds import is_color_photo, is_mri
from softmeans.workflows.image.objects import Objects, Span, find_faint_objects, find_objects
from softmeans.workflows.image.pixels import windows_of
from softmeans.workflows.scaling import Scaling

_MOST_GROUPS = 32
_MOST_SLICES = 8  # of values that form no separate groups
_UNEXPLAINED, _UNEXPLAINED_IN_PHOTO = 0.22, 0.01  # of the variance
_NOISE_LEFT = 0.25  # of its variance, at most, after denoising
_LEAST_WINDOWS = 200
_LEAST_ZEROS = 0.1  # of the pixels
_MOST_MIXING = 0.02  # in a uniform window, of the image's variance
_MOST_OBJECTS = 0.2  # of the pixels of a background


class Content:
    """What a sample of windows shows of an image. `count` is the number of classes asked for, if one is."""

    def __init__(self, image: Image, scaling: Scaling, count: int | None) -> None:
        self.image, self.scaling, self.count = image, scaling, count
        self._windows = windows_of(image)

    @cached_property
    def objects(self) -> list[Objects]:
        """Each kind of sparse object, the commonest first. Lone pixels count only where the rest is mere noise."""
        if not self.span:
            return []
        found = find_objects(self.image, self.span, lambda: self._is_plain)
        if any(each.height > 2 for each in found) or not self._is_plain:
            return found
        faint = find_faint_objects(self.image, self.span)
        # Averaging widens any object. Only far more pixels show that single ones missed most of the objects.
        n_faint, n_found = (sum(len(each.pixels) for each in kinds) for kinds in (faint, found))
        return faint if n_faint > 5 * n_found else found

    @property
    def shows_objects(self) -> bool:
        """Whether it is a background with objects, be they sparse or a group of their own."""
        if self.span and len(sizes := [*map(len, self._large_groups)]) > 1:
            return max(sizes) > (1 - _MOST_OBJECTS) * sum(sizes)
        return self.is_background and bool(self.objects)

    @property
    def is_background(self) -> bool:
        """Whether one class is enough for all but any objects, however uneven it is.

        Within a mask, or in a volume that is to have three classes or more, the unevenness is the subject.
        """
        if not self.is_one_surface or self._is_plain:
            return self.is_one_surface
        return self.image.inside.mean() > 0.9 and not ((self.count or 0) > 2 and is_mri(self.image))

    @property
    def n_classes(self) -> int:
        """The classes that the image needs besides its objects."""
        if not self.span:
            return max(len(self._groups), self._n_slices)
        if self.is_background and self.objects:
            return 1
        return max(int(np.count_nonzero(self.span.holds(self.scaling.invert(self._groups)))), self._n_slices)

    @property
    def is_sliced(self) -> bool:
        """Whether some of those classes only slice a group."""
        return 0 < len(self._groups) < self.n_classes

    def better_count(self, scanned: Any) -> int | None:
        """What to fit in place of the count that an estimator chose from single pixels; None if that one stands."""
        structure, n_rare = getattr(scanned, "structure_", None), count_far_groups(scanned)
        if structure is None or not len(self._groups) or (self.n_classes == 1 and not self.objects):
            return None
        count = self.n_classes + (len(self.objects) or n_rare)
        # An image that was masked with zeros has nearly all its variance between them and its subject.
        if np.mean(~self._windows.middles.any(axis=1)) > _LEAST_ZEROS and not self.is_background:
            subject = replace(self.image, inside=self.image.inside & self.image.values.any(axis=-1))
            count = max(count, 1 + Content(subject, self.scaling, None).n_classes)
        if is_color_photo(self.image):
            count = min(count, _MOST_SLICES)
        # Thin classes fill no window, but single pixels may show them.
        is_rounding = gaps_between(scanned.cluster_centers_).min() < 1.5 * np.min(self._step)
        if structure == "separate" and not (self.is_one_surface or is_rounding):
            count = max(count, scanned.n_clusters_)
        return None if count == scanned.n_clusters_ else count

    @cached_property
    def span(self) -> Span | None:
        """The values that the large groups reach. There is none for a tiny image, or if brightness does not count."""
        if not len(self._groups) or self.scaling.kind == "rows":
            return None
        return Span.around(self._large_groups, self.image)

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and the roughness of the windows that lie wholly inside the mask."""
        means, roughness = self._moments
        is_whole = (self._windows.fullness == 1) & np.isfinite(roughness)
        return means[is_whole], roughness[is_whole]

    @cached_property
    def _deviations(self) -> np.ndarray:
        """Of each scaled channel. Objects and gross pixels do not inflate them."""
        pixels = self.scaling.apply(self._windows.middles)
        pixels = pixels[~np.isnan(pixels[:, 0])]
        return np.clip(pixels, *np.quantile(pixels, [MOST_GROSS, 1 - MOST_GROSS], axis=0)).std(axis=0)

    def _is_uniform(self, slack: float) -> np.ndarray:
        """Which whole windows are little rougher than noise, or than the smoothest if the noise is not white."""
        roughness = self._whole[1]
        least = max(self._noise, np.quantile(roughness, 0.1))
        return roughness <= slack * least + _MOST_MIXING * np.square(self._deviations).sum()

    @cached_property
    def _groups(self) -> np.ndarray:
        """The centres of the separate groups among the uniform windows; none if the image is tiny."""
        means = self._whole[0]
        if len(means) < _LEAST_WINDOWS:
            return means[:0]
        # A level that is always exactly the same would have no width to measure a valley by.
        blur = np.maximum(0.02 * self._deviations, 0.1 * self._step)
        means = means[self._is_uniform(1.5)]
        return distinct_groups(means, separate_groups(means, blur, self._most_groups))

    @cached_property
    def _large_groups(self) -> list[np.ndarray]:
        """The sampled pixels of each group that is too large to be sparse objects."""
        pixels, means = self._windows.middles, self._moments[0]
        sizes = np.bincount(cdist(means, self._groups).argmin(axis=1), minlength=len(self._groups))
        large = self._groups[sizes >= min(MOST_GROSS * len(pixels), sizes.max())]
        labels = cdist(self.scaling.apply(pixels), large).argmin(axis=1)
        return [pixels[labels == k] for k in np.unique(labels)]

    @cached_property
    def is_one_surface(self) -> bool:
        if not self.span or len(self._large_groups) > 1 or self._is_uniform(3).mean() < 0.5:
            return False
        # Classes that are mixed as finely as noise show only in single pixels.
        pixels = self.scaling.apply(self._body.middles)
        blur = np.maximum(0.1 * self._deviations, 0.5 * self._step)
        return len(separate_groups(pixels, blur, self._most_groups)) == 1

    @property
    def _is_plain(self) -> bool:
        return self.is_one_surface and self._n_slices == 1

    @cached_property
    def _n_slices(self) -> int:
        """The fewest classes that explain most of the image, but for its noise."""
        pixels = self.scaling.apply(self._body.middles)
        pixels = denoised(pixels, *self._body.moments(self.scaling.apply), self._noise)
        if not len(pixels := pixels[np.isfinite(pixels[:, 0])]):
            return 1
        share = _UNEXPLAINED_IN_PHOTO if is_color_photo(self.image) else _UNEXPLAINED
        allowed = share * pixels.var(axis=0).sum() + _NOISE_LEFT * self._noise
        return count_slices(pixels, allowed, max(self.count or 0, _MOST_SLICES))

    @cached_property
    def _body(self) -> Windows:
        """The windows without objects or gross pixels."""
        span = self.span
        return self._windows.without(lambda pixels: ~span.holds(pixels)) if span else self._windows

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        return self._windows.moments(self.scaling.apply)

    @cached_property
    def _noise(self) -> float:
        return float(self._windows.noise(self.scaling.apply).trace())

    @property
    def _step(self) -> np.ndarray | float:
        """What whole numbers are rounded to, scaled. The gaps between them are no valleys."""
        is_whole = self.image.is_rounded and self.scaling.kind != "rows"
        return is_whole / (1.0 if self.scaling.unit is None else self.scaling.unit)

    @property
    def _most_groups(self) -> int:
        return min(2 * (self.count or _MOST_GROUPS) + 2, _MOST_GROUPS)


def count_far_groups(fitted: Any) -> int:
    """How many of a fit's classes went to compact groups of pixels that would else be gross."""
    return len(fitted.fence_["anchors"]) - 1 if fitted.fence_ else 0
