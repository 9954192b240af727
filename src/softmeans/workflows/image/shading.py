"""Finds an image's gain, and removes it."""

from dataclasses import replace

import numpy as np

from softmeans.engine.spatial.gain import Gain
from softmeans.engine.threads import run_blocks
from softmeans.io.image import Image
from softmeans.solve.spatial.shading import Reference, Shading, estimate_shading
from softmeans.workflows.image.content import Content
from softmeans.workflows.image.kinds import is_color_photo, is_scene, is_signed
from softmeans.workflows.image.pixels import pixel_rows, reversed_axes, slabs, windows_of
from softmeans.workflows.scaling import Scaling

_SLAB_PIXELS = 1 << 19
_MOST_SHADING = 5.0  # a stronger gain would turn the noise in its dark parts into objects
# Past these, an image is a spectrum, a time series or a quantised picture, and the search for shading is slow.
_MOST_CHANNELS, _MOST_CLASSES = 8, 16


def shading_for(image: Image, choice: str, scale: str, n_classes: int) -> str:
    """`--shading`, with `auto` turned off where values have fixed units or a gain would be the picture's content."""
    if choice != "auto":
        return choice
    is_large = len(image.channels) > _MOST_CHANNELS or n_classes > _MOST_CLASSES
    is_unfit = is_large or n_classes < 2 or scale == "rows" or is_color_photo(image) or is_scene(image)
    return "off" if is_unfit or is_signed(image) else "auto"


def find_shading(
    image: Image, choice: str, scaling: Scaling, centers: np.ndarray, reference: Reference | None = None
) -> Shading | None:
    """`centers` are in the image's units."""
    if choice == "off":
        return None
    unit = np.ones(len(image.channels)) if scaling.unit is None else scaling.unit
    return estimate_shading(windows_of(image), image.grid.spacing, unit, centers, choice == "on", reference)


def background_shading(content: Content, choice: str, n_threads: int) -> Shading | None:
    """The gain, for objects on a shaded background. A fit's classes would only slice it."""
    image = content.image
    if choice == "off" or not content.regions.is_one_surface:
        return None
    level = np.median(windows_of(image).middles, axis=0)
    shading = find_shading(image, choice, content.scaling, level[None]) if level.all() else None
    if not (shading and shading.gain) or shading.is_chance or (shading.high > _MOST_SHADING * shading.low).any():
        return None
    # The objects are looked for with the background subtracted. Dividing would make some wherever the gain is low.
    values = gain_map(image, shading.gain, n_threads)
    values -= 1
    values *= -shading.reference["levels"][0]
    values += image.values
    return shading if Content(replace(image, values=values), content.scaling, content.count).shows_objects else None


def corrected(image: Image, shading: Shading | None, n_threads: int) -> Image:
    """The image over its gain, and 0 outside the mask."""
    if shading is None or shading.gain is None:
        return image
    return replace(image, values=_filled(image, shading.gain, n_threads, divide=True))


def gain_map(image: Image, gain: Gain, n_threads: int) -> np.ndarray:
    """The gain on the image's grid, with the channels last, and 0 outside the mask."""
    return _filled(image, gain, n_threads, divide=False)


def _filled(image: Image, gain: Gain, n_threads: int, divide: bool) -> np.ndarray:
    if turned := reversed_axes(image):
        return _filled(turned, gain.with_axes_reversed(), n_threads, divide).transpose(2, 1, 0, 3)
    out = np.zeros(image.values.shape, np.float32)

    def work(slab: slice) -> None:
        inside = image.inside[slab]
        rows = gain.at(inside, (slab.start, *[0] * (inside.ndim - 1)))
        if divide:
            with np.errstate(all="ignore"):  # a blank channel has a gain of zero
                rows = np.nan_to_num(np.divide(pixel_rows(image.values[slab], inside), rows, out=rows), copy=False)
        for channel, column in enumerate(rows.T):
            out[slab, ..., channel][inside] = column

    run_blocks(work, slabs(image.grid.shape, _SLAB_PIXELS), n_threads)
    return out
