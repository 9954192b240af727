"""What a sample of windows shows of an image's large regions. Noise and mixed pixels hide them from single pixels."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from softmeans.io.image import Image
from softmeans.solve.gross import MOST_GROSS
from softmeans.solve.spatial.groups import count_slices, distinct_groups, separate_groups
from softmeans.solve.spatial.windows import Windows, denoised
from softmeans.workflows.image.kinds import is_color_photo
from softmeans.workflows.image.objects import Span
from softmeans.workflows.image.pixels import windows_of
from softmeans.workflows.scaling import Scaling

MOST_SLICES = 8  # of values that form no separate groups
_MOST_GROUPS = 32
_UNEXPLAINED, _UNEXPLAINED_IN_PHOTO = 0.22, 0.01  # of the variance; two halves of an even spread leave 0.25
_NOISE_LEFT = 0.25  # of its variance, at most, after denoising
_LEAST_WINDOWS = 200
_MOST_MIXING = 0.02  # in a uniform window, of the image's variance


class Regions:
    """`count` is the number of classes asked for, if one is. Far more groups than that are not looked for."""

    def __init__(self, image: Image, scaling: Scaling, count: int | None) -> None:
        self._image, self._scaling, self._windows = image, scaling, windows_of(image)
        self._most_groups = min(2 * (count or _MOST_GROUPS) + 2, _MOST_GROUPS)
        self._most_slices = max(count or 0, MOST_SLICES)
        self._means, roughness = self._windows.moments(scaling.apply)
        self._is_whole = (self._windows.fullness == 1) & np.isfinite(roughness)
        self._roughness = roughness[self._is_whole]
        self._noise = float(self._windows.noise(scaling.apply).trace())
        # What whole numbers are rounded to, scaled. The gaps between them are no valleys.
        self.step = (image.is_rounded and scaling.kind != "rows") / (1.0 if scaling.unit is None else scaling.unit)

    @cached_property
    def groups(self) -> np.ndarray:
        """The scaled centres of the separate groups among the uniform windows; none if the image is tiny."""
        if len(self._roughness) < _LEAST_WINDOWS:
            return self._means[:0]
        means = self._means[self._is_whole][self._are_uniform(1.5)]
        # A level that is always exactly the same would have no width to measure a valley by.
        blur = np.maximum(0.02 * self._deviations, 0.1 * self.step)
        return distinct_groups(means, separate_groups(means, blur, self._most_groups))

    @cached_property
    def large_groups(self) -> list[np.ndarray]:
        """The sampled pixels of each group that is too large to be sparse objects. Bare spectra have none."""
        if not len(self.groups) or self._scaling.kind == "rows":
            return []
        pixels = self._windows.middles
        sizes = np.bincount(cdist(self._means, self.groups).argmin(axis=1), minlength=len(self.groups))
        large = self.groups[sizes >= min(MOST_GROSS * len(pixels), sizes.max())]
        labels = cdist(self._scaling.apply(pixels), large).argmin(axis=1)
        return [pixels[labels == k] for k in np.unique(labels)]

    @cached_property
    def span(self) -> Span | None:
        return Span.around(self.large_groups, self._image) if self.large_groups else None

    @cached_property
    def is_one_surface(self) -> bool:
        """Whether there is one large group, and it has few edges, or was clipped to zero."""
        if len(self.large_groups) != 1:
            return False
        if max(self._are_uniform(3).mean(), np.mean(self._windows.middles == 0)) < 0.5:
            return False
        # Classes that are mixed as finely as noise show only in single pixels.
        blur = np.maximum(0.1 * self._deviations, 0.5 * self.step)
        return len(separate_groups(self._scaling.apply(self._body.middles), blur, self._most_groups)) == 1

    @property
    def is_plain(self) -> bool:
        """Whether that surface is level, but for its noise."""
        return self.is_one_surface and self.n_slices == 1

    @cached_property
    def n_slices(self) -> int:
        """The fewest classes that explain most of the variance, but for the noise's."""
        scale = self._scaling.apply
        pixels = denoised(scale(self._body.middles), *self._body.moments(scale), self._noise)
        if not len(pixels := pixels[np.isfinite(pixels[:, 0])]):
            return 1
        share = _UNEXPLAINED_IN_PHOTO if is_color_photo(self._image) else _UNEXPLAINED
        return count_slices(pixels, share * pixels.var(axis=0).sum() + _NOISE_LEFT * self._noise, self._most_slices)

    @cached_property
    def _body(self) -> Windows:
        """The windows without objects or gross pixels, if that leaves enough."""
        span = self.span
        body = self._windows.without(lambda pixels: ~span.holds(pixels)) if span else self._windows
        return body if len(body.places) >= _LEAST_WINDOWS / 2 else self._windows

    @cached_property
    def _deviations(self) -> np.ndarray:
        """Of each scaled channel. Objects and gross pixels do not inflate them."""
        pixels = self._scaling.apply(self._windows.middles)
        pixels = pixels[~np.isnan(pixels[:, 0])]
        return np.clip(pixels, *np.quantile(pixels, [MOST_GROSS, 1 - MOST_GROSS], axis=0)).std(axis=0)

    def _are_uniform(self, slack: float) -> np.ndarray:
        """Which whole windows are little rougher than noise, or than the smoothest if the noise is not white."""
        least = max(self._noise, np.quantile(self._roughness, 0.1))
        return self._roughness <= slack * least + _MOST_MIXING * np.square(self._deviations).sum()
