"""How many classes an image needs.

There is one for each separate group of uniform regions, and more until they explain most of the image. Sparse objects
that stand out from all of those get their own.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from softmeans.io.image import Image
from softmeans.solve.crisp import gaps_between
from softmeans.workflows.image.kinds import is_color_photo, is_mri
from softmeans.workflows.image.objects import Objects, find_faint_objects, find_objects
from softmeans.workflows.image.pixels import windows_of
from softmeans.workflows.image.regions import MOST_SLICES, Regions
from softmeans.workflows.scaling import Scaling

_LEAST_ZEROS = 0.1  # of the pixels
_MOST_OBJECTS = 0.2  # of the pixels of a background
_MIXED = 0.05  # of the squared distance to the nearest class
_FAINT = 2.0  # objects below this height may be only the brightest of many


class Content:
    """An image's regions and objects. `count` is the number of classes asked for, if one is."""

    def __init__(self, image: Image, scaling: Scaling, count: int | None) -> None:
        self.image, self.scaling, self.count = image, scaling, count

    @cached_property
    def regions(self) -> Regions:
        return Regions(self.image, self.scaling, self.count)

    @cached_property
    def objects(self) -> list[Objects]:
        """Each kind of sparse object, the strongest first. Lone pixels count only where the rest is mere noise."""
        if not (span := self.regions.span):
            return []
        found = find_objects(self.image, span, lambda: self.regions.is_plain)
        if any(each.height > _FAINT for each in found) or not self.regions.is_plain:
            return found
        # Single pixels show only the brighter part of faint objects, and averages lose the smallest.
        faint = find_faint_objects(self.image, span)
        return max(found, faint, key=lambda kinds: sum(len(each.pixels) for each in kinds))

    @property
    def is_background(self) -> bool:
        """Whether one class is enough for all but any objects, however uneven it is.

        Within a mask, or in a volume that is to have three classes or more, the unevenness is the subject.
        """
        if not self.regions.is_one_surface:
            return False
        may_be_anatomy = self.image.inside.mean() < 0.9 or ((self.count or 0) > 2 and is_mri(self.image))
        return not may_be_anatomy or self.regions.is_plain

    @property
    def shows_objects(self) -> bool:
        """Whether it is a background with objects, be they sparse or a group of their own."""
        if len(sizes := [*map(len, self.regions.large_groups)]) > 1:
            return max(sizes) > (1 - _MOST_OBJECTS) * sum(sizes)
        return self.is_background and bool(self.objects)

    @property
    def n_classes(self) -> int:
        """The classes that the image needs besides its objects."""
        if self.is_background and self.objects:
            return 1
        groups, span = self.regions.groups, self.regions.span
        n_groups = int(np.count_nonzero(span.holds(self.scaling.invert(groups)))) if span else len(groups)
        return max(n_groups, self.regions.n_slices)

    @property
    def is_sliced(self) -> bool:
        """Whether some of those classes only slice a group."""
        return 0 < len(self.regions.groups) < self.n_classes

    def better_count(self, scanned: Any) -> int | None:
        """What to fit in place of the count that an estimator chose from single pixels; None if that one stands."""
        structure, regions, image = getattr(scanned, "structure_", None), self.regions, self.image
        if structure is None or not len(regions.groups) or (self.n_classes == 1 and not self.objects):
            return None
        count = self.n_classes + (len(self.objects) or count_far_groups(scanned))
        # An image that was masked with zeros has nearly all its variance between them and its subject.
        if _is_masked_with_zeros(image) and not self.is_background:
            subject = replace(image, inside=image.inside & image.values.any(axis=-1))
            count = max(count, 1 + Content(subject, self.scaling, None).n_classes)
        if is_color_photo(image):
            count = min(count, MOST_SLICES)
        # Thin classes fill no window, but single pixels may show them.
        is_rounding = gaps_between(scanned.cluster_centers_).min() < 1.5 * np.min(regions.step)
        if structure == "separate" and not (regions.is_one_surface or is_rounding):
            count = max(count, self._count_unmixed(scanned.cluster_centers_))
        return None if count == scanned.n_clusters_ else count

    def _count_unmixed(self, centers: np.ndarray) -> int:
        """The classes that hold more than the mixed pixels along an edge."""
        windows, gaps = windows_of(self.image), gaps_between(centers).min(axis=1)
        labels = cdist(self.scaling.apply(windows.middles), centers).argmin(axis=1)
        between = windows.betweenness(self.scaling.apply)
        return sum(np.median(between[labels == k]) < _MIXED * gaps[k] ** 2 for k in np.unique(labels))


def _is_masked_with_zeros(image: Image) -> bool:
    """A subject that is mostly one value, and fades from it to zero, is itself a mask."""
    levels = np.abs(windows_of(image).middles).sum(axis=1)
    subject = levels[levels > 0]
    return 0 < len(subject) < (1 - _LEAST_ZEROS) * len(levels) and np.median(subject) < subject.max()


def count_far_groups(fitted: Any) -> int:
    """How many of a fit's classes went to compact groups of pixels that would else be gross."""
    return len(fitted.fence_["anchors"]) - 1 if fitted.fence_ else 0
