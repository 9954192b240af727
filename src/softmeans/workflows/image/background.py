"""Finds the pixels that hold no data, though the file does not say so: codes, a scene's fill, and air."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from softmeans.io.image import ZERO, Image
from softmeans.solve.gross import MOST_GROSS, is_code
from softmeans.workflows.image.kinds import is_mri, is_scene, is_signed
from softmeans.workflows.image.pixels import sample_of
from softmeans.workflows.options import Codes, split_codes

CODED, FILL, AIR = "with a missing-value code", "undeclared fill", "air"
_SAMPLE = 5_000
_LEAST_EDGE_SHARE = 0.02
_LEAST_AT_EDGE = 0.8
_MOST_CROSSINGS = 2.1  # of the fill's outline, by an average row
_SHARP = 3  # the step out of fill, in usual steps between neighbours
# The magnitude of pure noise has a mean of 1.9 deviations from one coil, and more from several.
_NOISE_RATIO, _MANY_COIL_RATIO = 3.0, 12.0
_DARK, _VERY_DARK = 0.3, 0.1  # of the rest's median


def parse_codes(missing: Codes) -> list[float]:
    numbers, words = split_codes(missing)
    if words:
        raise ValueError(f"For an image, --missing takes numbers, such as -9999; got {words[0]!r}.")
    return numbers


def find_codes(image: Image, count_is_open: bool) -> list[float]:
    """Conventional codes, beyond a wide gap, that are too many to be set aside as gross.

    With the count open even a few would get a class, so any negative code is taken. A positive one may be saturation.
    """
    codes = set()
    for values in image.values[sample_of(image, _SAMPLE)].T:
        for end in map(float, {values.min(), values.max()}):
            rest = values[values != values.dtype.type(end)].astype(float)
            least = 0 if count_is_open and end < 0 else 0.8 * MOST_GROSS
            if is_code(np.array(end)) and 0 < len(rest) < (1 - least) * len(values):
                low, high = np.quantile(rest, [0.01, 0.99])
                if max(low - end, end - high) > 2 * (high - low) > 0:
                    codes.add(end)
    return sorted(codes)


def without_codes(image: Image, codes: Sequence[float]) -> Image:
    if not codes:
        return image
    coded = np.zeros_like(image.inside)
    for channel in np.moveaxis(image.values, -1, 0):
        for code in codes:
            with np.errstate(over="ignore"):
                coded |= channel == code
            if channel.dtype.kind == "f" and abs(code) > 3.39e38:  # writers round float32's limit in many ways
                coded |= channel * np.sign(code) > 3.39e38
    return _without(image, CODED, coded)


def with_measured_zeros(image: Image) -> Image:
    """Zero is a value like any other in CT, where it is water. It is a background only if it lines the edge."""
    if image.zeros is None or ZERO not in image.left_out or _edge(image.zeros).mean() > 0.1 or not is_signed(image):
        return image
    inside = image.inside | (image.zeros & np.isfinite(image.values).all(axis=-1))
    return replace(image, inside=inside, left_out={cause: n for cause, n in image.left_out.items() if cause != ZERO})


def _without_fill(image: Image) -> Image:
    """Fill is one exact value in every band of a scene, beyond the data's, in a region that touches the edge."""
    if not is_scene(image):
        return image
    edge = _edge(image.values)[_edge(image.inside)]
    levels, counts = np.unique(edge[(edge == edge[:, :1]).all(axis=1), 0], return_counts=True)
    if not len(levels) or counts.max() < max(4, _LEAST_EDGE_SHARE * 2 * sum(image.grid.shape)):
        return image
    level, equal = levels[counts.argmax()], image.inside.copy()
    for band in np.moveaxis(image.values, -1, 0):
        equal &= band == level
    sample = sample_of(image, _SAMPLE)
    data = image.values[sample][~equal[sample]].astype(float)
    if not len(data) or np.quantile(data, 0.01) < level < np.quantile(data, 0.99):
        return image
    n_equal, fill = np.count_nonzero(equal), _touching_edge(equal)
    # A value that is common inland too is data. So are saturated clouds, whose outline winds, unlike a footprint's.
    lines = fill[:: -(-len(fill) // 200)]
    is_winding = np.count_nonzero(lines[:, 1:] != lines[:, :-1]) > _MOST_CROSSINGS * len(lines)
    if np.count_nonzero(fill) < _LEAST_AT_EDGE * n_equal or (level > 0 and is_winding):
        return image
    # Zeros in several bands at once are never measured. Rainfall, or a saturated cloud, reaches its limit by degrees.
    is_plain = len(image.channels) > 2 and level <= 0
    return _without(image, FILL, fill) if is_plain or _ends_sharply(image, fill) else image


def air_limits(image: Image) -> tuple[float, float] | None:
    """The mean and deviation of a magnitude image's noise-only background, if its edge is one."""
    if not is_mri(image):
        return None
    edge = _edge(image.values)[_edge(image.inside)].mean(axis=1)
    if len(edge) < max(100, _edge(image.inside).size / 4):
        return None
    # A neck or a shoulder may cross the edge.
    low, middle = np.quantile(edge, [0.1, 0.5])
    noise = edge[edge <= (limit := middle + 5 * (middle - low))]
    # A porous sample crosses every face.
    if np.median([np.mean(image.values[face].mean(axis=-1) > limit) for face in _faces(image.grid.shape)]) > 0.15:
        return None
    if not len(noise) or not (deviation := float(noise.std())):
        return None
    mean, sample = float(noise.mean()), image.values[sample_of(image, _SAMPLE)].mean(axis=1)
    rest = sample[sample > mean + 4 * deviation]
    if not 0.02 * len(sample) < len(rest) < 0.9 * len(sample):
        return None
    darkness, ratio = mean / float(np.median(rest)), mean / deviation
    is_air = (darkness < _DARK and ratio < _NOISE_RATIO) or (darkness < _VERY_DARK and ratio < _MANY_COIL_RATIO)
    return (mean, deviation) if is_air else None


def _without_air(image: Image) -> Image:
    """Air is what stays near the noise's level all the way to the edge. Dark tissue within the head is kept."""
    if image.grid.format != "nifti" or not (limits := air_limits(image)):
        return image
    mean, deviation = limits
    values = image.values.mean(axis=-1, dtype=np.float32)
    values[~image.inside] = mean
    # Single voxels of a dark tissue are as dark as air, but their neighbourhoods are not.
    core = _touching_edge(ndimage.uniform_filter(values, 3) < mean + 1.5 * deviation)
    return _without(image, AIR, core | (ndimage.maximum_filter(core, 3) & (values < mean + 3 * deviation)))


def without_background(image: Image, codes: Sequence[float], fill: bool, air: bool) -> Image:
    image = without_codes(replace(image, zeros=None), codes)
    image = _without_fill(image) if fill else image
    return _without_air(image) if air else image


def _without(image: Image, cause: str, gap: np.ndarray) -> Image:
    inside = np.greater(image.inside, gap, out=np.empty_like(image.inside))
    if not inside.any():
        raise ValueError(f"Every pixel of {image.name} is left out ({cause}). Check the image, and --missing.")
    lost = int(np.count_nonzero(image.inside) - np.count_nonzero(inside))
    left_out = image.left_out | {cause: image.left_out.get(cause, 0) + lost}
    return replace(image, inside=inside, left_out=left_out) if lost else image


def _faces(shape: tuple[int, ...]) -> list[tuple[slice | int, ...]]:
    """The grid's faces, but for those of a thin slab, which cut through the subject."""
    axes = [axis for axis, length in enumerate(shape) if len(shape) == 2 or length > max(shape) / 4]
    return [(*[slice(None)] * axis, end) for axis in axes for end in (0, -1)]


def _edge(array: np.ndarray) -> np.ndarray:
    """The pixels of the faces: of a mask, or of values with their channels last."""
    shape = array.shape if array.dtype == bool else array.shape[:-1]
    return np.concatenate([array[face].reshape(-1, *array.shape[len(shape) :]) for face in _faces(shape)])


def _touching_edge(chosen: np.ndarray) -> np.ndarray:
    regions, count = ndimage.label(chosen)
    touches = np.zeros(count + 1, bool)
    for face in _faces(chosen.shape):
        touches[regions[face]] = True
    touches[0] = False
    for at, plane in enumerate(regions):  # indexing with them all would make a wider copy
        chosen[at] = touches[plane]
    return chosen


def _ends_sharply(image: Image, fill: np.ndarray) -> bool:
    """Whether values jump where the region ends, far more than they do between neighbours elsewhere."""
    jumps, steps = [], []
    for axis in range(2):
        lines = (*[slice(None)] * axis, slice(None, None, -(-image.grid.shape[axis] // 100)))
        values, filled, inside = (np.moveaxis(each[lines], axis, 0) for each in (image.values, fill, image.inside))
        present = inside[:, 1:] & inside[:, :-1]
        with np.errstate(invalid="ignore"):
            changes = np.abs(np.diff(values.astype(float), axis=1)).mean(axis=-1)
        jumps.append(changes[present & (filled[:, 1:] != filled[:, :-1])])
        steps.append(changes[present & ~filled[:, 1:] & ~filled[:, :-1]])
    jump, step = (np.median(each) if len(each) else 0 for each in map(np.concatenate, (jumps, steps)))
    return bool(jump > _SHARP * step > 0)
