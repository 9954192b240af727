"""The figures of a segmentation."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from softmeans.report.figures import Figures, method_figures
from softmeans.workflows.image.result import Segmentation
from softmeans.workflows.options import quiet

_PREVIEW_SIDE = 640
_PREVIEW_VALUES = 1 << 25


class Preview:
    """Draws the figure from every few pixels."""

    def __init__(self, result: Segmentation) -> None:
        self.result = result
        shape = result.labels.shape
        self.steps = [math.ceil(length / _PREVIEW_SIDE) for length in shape]
        if len(shape) == 2:
            self.steps = [max(self.steps)] * 2
        while math.prod(self._lengths()) * len(result.sizes) > _PREVIEW_VALUES:
            self.steps[np.argmax(self._lengths())] += 1
        self.memberships = np.zeros((*self._lengths(), len(result.sizes)), np.float16)

    def _lengths(self) -> list[int]:
        return [math.ceil(length / step) for length, step in zip(self.result.labels.shape, self.steps, strict=True)]

    def tap(self, slabs: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
        start = filled = 0
        step, *others = self.steps
        for slab in slabs:
            kept = slab[-start % step :: step, *(slice(None, None, each) for each in others)]
            self.memberships[filled : filled + len(kept)] = kept
            start, filled = start + len(slab), filled + len(kept)
            yield slab

    def draw(self, **options: Any) -> Any:
        from softmeans.plot.images import segmentation

        # 16-bit grey seldom comes near its white, so it would look black.
        result = self.result
        colors = photo_colors(result) if result.image.is_rgb or result.image.white == 255 else None
        return segmentation(
            self._thinned(result.image.values),
            self._thinned(result.labels),
            result.image.grid.for_display(self.memberships),
            cluster_names=_numbered(result.model.cluster_names),
            quantized=None if colors is None else colors / np.iinfo(colors.dtype).max,
            **self._layout() | options,
        )

    def draw_shading(self, **options: Any) -> Any:
        from softmeans.plot.images import shading

        result = self.result
        arrays: Any = result.image.values, result.corrected, result.labels
        return shading(*map(self._thinned, arrays), **self._layout() | options)

    def _thinned(self, array: np.ndarray) -> np.ndarray:
        return self.result.image.grid.for_display(array[tuple(slice(None, None, step) for step in self.steps)])

    def _layout(self) -> dict[str, Any]:
        grid = self.result.image.grid
        spacing = np.multiply(self.steps, grid.spacing or 1.0)
        # Only a volume whose header places it in the subject has a known left and right.
        return {"spacing": tuple(spacing[grid.display_axes]), "sides": bool(grid.display) and grid.affine is not None}


def photo_colors(result: Segmentation) -> np.ndarray | None:
    """For a photo, each class's colour in 8 or 16 bits."""
    white = result.image.white
    if not white or result.model.scaling.kind == "rows":
        return None
    dtype = np.uint16 if white > 255 else np.uint8
    top = np.iinfo(dtype).max
    return np.clip(result.model.centers * (top / white), 0, top).round().astype(dtype)


def _numbered(names: list[str]) -> list[str]:
    return [name if name == str(k) else f"{k} {name}" for k, name in enumerate(names, 1)]


def list_figures(result: Segmentation, preview: Preview | None = None) -> Figures:
    """`preview` is one that has seen the memberships already."""
    if preview is None:
        preview = Preview(result)
        for _ in preview.tap(result.membership_slabs(quiet)):
            pass
    figures: Figures = {"preview": preview.draw}
    if result.shading and result.shading.is_smooth:
        figures["shading"] = preview.draw_shading
    model = result.model
    if len(model.channels) > 1 and not result.image.white:
        from softmeans.plot.images import spectra

        figures["spectra"] = partial(spectra, model.centers, model.channels, _numbered(model.cluster_names))
    return figures | method_figures(result.fit, model.channels)
