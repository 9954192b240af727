"""An image's classes, as plain values."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from softmeans.engine.threads import thread_count
from softmeans.io.image import Image
from softmeans.workflows.image.classes import PixelFit
from softmeans.workflows.image.comparison import compare
from softmeans.workflows.image.maps import Mapper, outlier_map
from softmeans.workflows.image.model import ImageModel
from softmeans.workflows.image.neighbors import Neighborhood
from softmeans.workflows.image.shading import gain_map
from softmeans.workflows.options import Progress


class Segmentation:
    """An image's classes, numbered from 1 and from dark to bright.

    `labels` has the image's shape, without channels, and is 0 outside the mask. `outliers` is true on gross pixels.
    """

    def __init__(
        self,
        model: ImageModel,
        image: Image,
        neighborhood: Neighborhood,
        progress: Progress,
        fit: PixelFit | None = None,
    ) -> None:
        self.model, self.image, self.fit = model, image, fit
        self.shading, self._corrected = neighborhood.shading, neighborhood.image
        progress("Mapping the classes")
        self.neighbors = neighborhood.neighbors
        neighborhood.release()
        self._mapper = Mapper(self._corrected, model, self.neighbors and self.neighbors.term)
        # A caller may change an array later, so its memberships cannot wait; a file's may never be needed whole.
        self.labels, self._memberships, self._tally = self._mapper.whole(self._n_threads, image.in_memory)
        # A fit that saw every value has already found that none is gross.
        is_clean = fit and fit.weights is not None and fit.favored is None and not np.any(fit.estimator.outliers_)
        self.outliers = (
            np.zeros(image.grid.shape, bool) if is_clean else outlier_map(model, self._corrected, self._n_threads)
        )
        self.comparison = compare(model, image, self._corrected, self.labels, self.outliers)

    @property
    def corrected(self) -> np.ndarray | None:
        """The image over its gain, if one was removed: float32, with any channels last, and 0 outside the mask."""
        return None if self._corrected is self.image else self._like_input(self._corrected.values)

    @property
    def gain(self) -> np.ndarray | None:
        """The gain, if one was removed, laid out like `corrected`."""
        if self.shading is None or self.shading.gain is None:
            return None
        return self._like_input(gain_map(self.image, self.shading.gain, self._n_threads))

    @staticmethod
    def _like_input(values: np.ndarray) -> np.ndarray:
        return values[..., 0] if values.shape[-1] == 1 else values

    @property
    def sources(self) -> list[Path]:
        """The files that were read."""
        return list(self.image.files)

    @property
    def memberships(self) -> np.ndarray:
        """float32, with the classes last. They add up to 1 inside the mask, and are 0 outside it."""
        if self._memberships is None:
            _, self._memberships, _ = self._mapper.whole(self._n_threads, keep_memberships=True)
        assert self._memberships is not None
        return self._memberships

    @property
    def estimator(self) -> Any:
        """The fitted estimator, which works on scaled pixels and counts classes from 0."""
        return self.model.estimator

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """Each class's name and its hard and soft size: in pixels, and in real units where the file has them."""
        grid = self.image.grid
        hard, soft, _ = self._tally.sum(axis=0)
        columns = {"name": self.model.cluster_names, "n": hard.astype(np.int64), "soft_n": soft}
        if grid.unit:
            ndim = len(grid.shape)
            measure = f"{'area' if ndim == 2 else 'volume'}_{grid.unit.replace('µ', 'u')}{ndim}"
            real = (self._tally * np.reshape(grid.pixel_size, (-1, 1, 1))).sum(axis=0)
            columns |= {measure: real[0], f"soft_{measure}": real[1]}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(hard) + 1, name="cluster"))

    @cached_property
    def centers(self) -> pd.DataFrame:
        """The sizes, then each class's centre in the image's units, as in centers.csv."""
        taken = {"cluster", *self.sizes}
        names = [f"input_{name}" if name in taken else name for name in self.model.channels]
        return pd.concat([self.sizes, pd.DataFrame(self.model.centers, self.sizes.index, names)], axis=1)

    @property
    def clear_share(self) -> float:
        """The share of the pixels that clearly belong to one class."""
        hard, _, clear = self._tally.sum(axis=(0, 2))
        return float(clear / max(hard, 1))

    @property
    def _n_threads(self) -> int:
        return thread_count(self.estimator.n_jobs)

    def membership_slabs(self, progress: Progress) -> Iterator[np.ndarray]:
        for slab in self._mapper.slabs:
            progress(f"Writing memberships: {slab.start / len(self.labels):.0%}")
            yield (
                self._mapper.memberships(slab, self._n_threads)
                if self._memberships is None
                else self._memberships[slab]
            )
