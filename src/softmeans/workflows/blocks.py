"""Works through rows a block at a time, with large arrays on disk, so that a memory map is never loaded whole."""

import math
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np

_BLOCK_CELLS = 1 << 19
_MEMORY_BYTES = 1 << 25


def row_blocks(n_rows: int, width: int) -> Iterator[slice]:
    """Runs of rows small enough to copy freely."""
    step = max(1, _BLOCK_CELLS // max(1, width))
    return (slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step))


def sample_positions(n_rows: int, size: int) -> np.ndarray:
    """All rows, or the same random `size` of them on every call, in order."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False, shuffle=False))


def sample_where(mask: np.ndarray, size: int) -> np.ndarray:
    """The positions at which the mask is true, or a random `size` of them."""
    rows = np.flatnonzero(mask)
    return rows[sample_positions(len(rows), size)]


def allocate(shape: tuple[int, ...], dtype: Any, on_disk: bool) -> np.ndarray:
    """An empty array. With `on_disk`, a large one lies in a temporary file."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if not on_disk or n_bytes <= _MEMORY_BYTES:
        return np.empty(shape, dtype)
    try:
        with tempfile.TemporaryFile() as file:
            # Claiming the space now makes a full disk an error here, not a crash later.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file.fileno(), 0, n_bytes)
            return np.asarray(np.memmap(file, dtype, "r+", shape=shape))
    except OSError as error:
        raise OSError(
            f"Cannot make a temporary file of {n_bytes / 1e9:.2f} GB in {tempfile.gettempdir()}: {error.strerror}. "
            "Point TMPDIR at a folder with room."
        ) from error
