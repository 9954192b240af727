"""From files or arrays, and a mask, to the pixels to segment."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from softmeans.io.image.arrays import read_array, split_channels
from softmeans.io.image.formats import read_file
from softmeans.io.image.grid import Grid
from softmeans.io.image.picture import RGB, ChannelAxis, Picture, check_size

Source = Any  # a path, an array, or a list of either that act as channels
ZERO = "exactly zero"


@dataclass(frozen=True, eq=False)
class Image:
    name: str
    values: np.ndarray  # the grid's axes, then channels
    inside: np.ndarray  # the pixels to segment
    left_out: dict[str, int]  # how many of the others each cause accounts for
    grid: Grid
    channels: tuple[str, ...]
    white: float | None  # set for photos alone
    files: tuple[Path, ...]  # all that were read, the mask too
    in_memory: bool  # whether the values may be the caller's own array
    is_overlap: bool  # whether the grid is only the part that several files share
    lossy: bool  # a JPEG
    n_sources: int  # the files or arrays that gave its channels
    is_rounded: bool  # whether it was stored as whole numbers
    zeros: np.ndarray | None  # a medical volume's, if they were left out for want of a mask

    @property
    def is_rgb(self) -> bool:
        return self.channels == RGB


def read_image(source: Source, mask: Source = None, channel_axis: ChannelAxis = "auto") -> Image:
    """A pixel is left out if the mask is zero there, or if any of its channels holds no data."""
    sources = list_sources(source)
    if not sources:
        raise ValueError("The list of images is empty. Give a path or an array for each channel.")
    names = [str(each) if is_path(each) else f"array {at}" for at, each in enumerate(sources, 1)]
    name = ", ".join(names) if len(sources) > 1 or is_path(sources[0]) else "the array"
    if len(masks := list_sources(mask)) > 1 and any(map(is_path, masks)):
        raise ValueError(f"There are {len(masks)} masks for one image. Give one, or give --each or --pool for many.")
    mask_shape = () if mask is None or is_path(mask) else np.shape(mask)
    read = partial(_read, channel_axis=channel_axis, mask_shape=mask_shape)
    picture = read(sources[0]) if len(sources) == 1 else _stack(sources, names, read)
    values, grid = _computable(picture.values), picture.grid
    channels = _distinct(picture.channels or _numbered(values.shape[-1]))
    gaps = {} if mask is None else {"outside the mask": ~_read_mask(mask, grid)}
    gaps |= picture.gaps
    if values.dtype.kind == "f":
        gaps["NaN or infinite"] = _not_finite(values, channels)
    if (zeros := picture.zeros if mask is None else None) is not None:
        gaps[ZERO] = zeros
    inside, left_out = _leave_out(name, values, gaps)
    return Image(
        name=name,
        values=values,
        inside=inside,
        left_out=left_out,
        grid=grid,
        channels=channels,
        white=picture.white,
        files=tuple(Path(each).expanduser() for each in (*sources, mask) if is_path(each)),
        in_memory=not all(map(is_path, sources)),
        is_overlap=picture.is_overlap,
        lossy=picture.lossy,
        n_sources=len(sources),
        is_rounded=values.dtype.kind in "iu",
        zeros=zeros,
    )


def _stack(sources: list[Source], names: list[str], read: Callable[[Source], Picture]) -> Picture:
    """Several images as the channels of one, without ever holding two copies of them all."""
    stack = read(sources[0])
    check_size(", ".join(names), stack.grid.shape, stack.values.shape[-1] * len(sources), stack.values.dtype)
    parts: list[np.ndarray] = []
    channels = []
    for at, (source, name) in enumerate(zip(sources, names, strict=True)):
        picture = read(source) if at else stack
        shared = _shared_grid(name, picture.grid, stack.grid)
        if shared.shape != stack.grid.shape or shared.shape != picture.grid.shape:
            parts = [part[stack.grid.window(shared)] for part in parts]
            stack.crop(shared)
            picture.crop(shared)
            stack.is_overlap = True
        if stack.grid.affine is None and picture.grid.affine is not None:
            stack.grid = picture.grid
        stack.gaps |= {cause: gap | stack.gaps.get(cause, False) for cause, gap in picture.gaps.items()}
        if picture.zeros is not None:
            stack.zeros = picture.zeros if stack.zeros is None else stack.zeros | picture.zeros
        stem = Path(Path(source).name.removesuffix(".gz")).stem if is_path(source) else f"band_{at + 1}"
        own = picture.channels or _numbered(picture.values.shape[-1])
        channels += [stem] if len(own) == 1 else [f"{stem}_{each}" for each in own]
        parts.append(picture.values)
    # With the channels outermost, memory is taken no faster than the parts give theirs up.
    planes = np.empty((len(channels), *stack.grid.shape), np.result_type(*parts))
    stack.values, end = np.moveaxis(planes, 0, -1), len(channels)
    while parts:
        part = parts.pop()
        stack.values[..., end - part.shape[-1] : end] = part
        end -= part.shape[-1]
    return replace(stack, channels=tuple(channels), white=None)


def is_path(source: Source) -> bool:
    return isinstance(source, str | PathLike)


def list_sources(source: Source) -> list[Source]:
    """The paths and arrays in a list of them, or else the one source. Nested lists of numbers are one array."""
    is_list = isinstance(source, list | tuple) and all(is_path(each) or np.ndim(each) > 1 for each in source)
    return list(source) if is_list else [source]


def _read(source: Source, channel_axis: ChannelAxis, mask_shape: tuple[int, ...] = ()) -> Picture:
    if not is_path(source):
        return read_array(source, channel_axis, mask_shape)
    picture = read_file(Path(source).expanduser())
    return picture if channel_axis is None or channel_axis == "auto" else split_channels(picture, channel_axis, source)


def _shared_grid(name: str, grid: Grid, wanted: Grid) -> Grid:
    """The wanted grid, or the part of it that an aligned scene covers."""
    if not (difference := wanted.difference(grid)):
        return wanted
    if not (shared := wanted.overlap(grid)):
        raise ValueError(f"{name} is not on the image's grid: {difference}. Resample it onto that grid first.")
    if not all(shared.shape):
        raise ValueError(f"{name} does not overlap the image. Give files that cover the same ground.")
    return shared


def _numbered(count: int) -> tuple[str, ...]:
    return ("intensity",) if count == 1 else tuple(f"band_{k + 1}" for k in range(count))


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(f"{each}_{at}" if names.count(each) > 1 else each for at, each in enumerate(names, 1))


def _computable(values: np.ndarray) -> np.ndarray:
    """Native byte order, and a type that the estimators read in place."""
    if values.dtype.kind == "f" and values.dtype.itemsize not in (4, 8):
        return values.astype(np.float32 if values.dtype.itemsize < 4 else np.float64)
    return values.astype(np.uint8 if values.dtype == bool else values.dtype.newbyteorder("="), copy=False)


def _not_finite(values: np.ndarray, channels: tuple[str, ...]) -> np.ndarray:
    finite = np.ones_like(values[..., 0], bool)
    for at, channel in enumerate(channels):
        present = np.isfinite(values[..., at])
        if len(channels) > 1 and not present.any():
            raise ValueError(f"The channel {channel} holds only NaN. Leave it out of the image.")
        finite &= present
    return ~finite


def _read_mask(mask: Source, grid: Grid) -> np.ndarray:
    name = f"The mask {mask}" if is_path(mask) else "The mask"
    if not is_path(mask) and np.shape(mask) != grid.shape:
        raise ValueError(
            f"The mask has shape {np.shape(mask)}, but the image's grid is {grid.shape}. Give a mask of that shape, "
            "or say which axis holds the image's channels with channel_axis."
        )
    picture = _read(mask, None)
    shared = _shared_grid(name, picture.grid, grid)
    values = picture.values
    if picture.lossy:  # JPEG smears faint values around every edge
        chosen = values > values.max() // 2
    elif picture.zeros is not None and values.shape[-1] == 1:
        chosen = ~picture.zeros[..., None] & (values == values)
    else:
        chosen = values if values.dtype == bool else (values != 0) & (values == values)
    chosen = chosen[..., 0] if chosen.shape[-1] == 1 else chosen.any(axis=-1)
    for gap in picture.gaps.values():
        chosen = chosen & ~gap
    if shared.shape != grid.shape or shared.shape != chosen.shape:
        covered, chosen = chosen[picture.grid.window(shared)], np.zeros(grid.shape, bool)
        chosen[grid.window(shared)] = covered
    if not chosen.any():
        raise ValueError(f"{name} is empty. It must be non-zero on the pixels to segment.")
    return chosen


def _leave_out(name: str, values: np.ndarray, gaps: dict[str, np.ndarray]) -> tuple[np.ndarray, dict[str, int]]:
    inside = np.ones_like(values[..., 0], bool)  # in the same memory order
    left_out: dict[str, int] = {}
    remaining = inside.size
    for cause, gap in gaps.items():
        np.greater(inside, gap, out=inside)
        if lost := remaining - int(np.count_nonzero(inside)):
            left_out[cause] = lost
            remaining -= lost
    if not remaining:
        raise ValueError(f"Every pixel of {name} is {' or '.join(left_out)}. Check the image, and its mask or nodata.")
    return inside, left_out
