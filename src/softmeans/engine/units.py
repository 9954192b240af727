"""The shifted, scaled units in which kernels compute."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Per precision: the power of two that the largest value is scaled to, and the range left to squares.
_PEAK_EXPONENT = {4: 24, 8: 400}
_SQUARES = {4: (2.0**-110, 2.0**105), 8: (2.0**-1000, 2.0**980)}
# Past this ratio of the largest value to a usual one, usual squares would underflow in float32.
_FLOAT32_SPAN = 2.0**40


def result_dtype(dtype: np.dtype) -> np.dtype:
    """float32 stays float32; everything else gives float64."""
    return np.dtype(np.float32 if dtype == np.float32 else np.float64)


def _scale_to(peak: float, exponent: int, limit: int) -> float:
    """The power of two, so exact to multiply by, that brings `peak` just under `2**exponent`."""
    return 2.0 ** min(exponent - math.frexp(peak)[1], limit)


def lengths_of(points: np.ndarray) -> np.ndarray:
    """What divides points to unit length: 1 for a point at 0. With gaps, the cells get their share of the length."""
    points = np.asarray(points, np.float64)
    squares = np.einsum("...j,...j", points, points)
    if np.isnan(squares).any():
        seen = points == points
        squares = np.nansum(points * points, axis=-1) * (points.shape[-1] / np.maximum(seen.sum(axis=-1), 1))
    return np.sqrt(np.where(squares > 0, squares, 1))


def unit_length(points: np.ndarray) -> np.ndarray:
    """Points as float64 directions. A point at 0 stays there."""
    points = np.asarray(points, np.float64)
    return points / lengths_of(points)[..., None]


@dataclass(frozen=True)
class Units:
    """A kernel sees `(x - origin) * scale` as `dtype`, and sample weights times `weight_scale`: both powers of two.

    Under the `cosine` metric the origin is 0, and every row and centre is first scaled to unit length.
    """

    origin: np.ndarray
    scale: float
    weight_scale: float
    dtype: np.dtype
    has_gaps: bool
    cosine: bool = False

    @classmethod
    def covering(
        cls, origin: np.ndarray, peak: float, usual: float, dtype: np.dtype, has_gaps: bool, heaviest: float = 1.0
    ) -> "Units":
        """The units for values up to `peak` from the origin, among which distances like `usual` matter."""
        narrow = dtype == np.float32 and 2.0**-90 < peak <= _FLOAT32_SPAN * usual
        dtype = np.dtype(np.float32 if narrow else np.float64)
        scale = _scale_to(peak, _PEAK_EXPONENT[dtype.itemsize], 1000)
        return cls(origin, scale, _scale_to(heaviest, 1, 1000), dtype, has_gaps)

    def for_loading(self) -> tuple[float, float, float]:
        """A source's `scale`, `weight_scale` and `row_length`."""
        return (1.0, self.weight_scale, self.scale) if self.cosine else (self.scale, self.weight_scale, 0.0)

    @property
    def least_square(self) -> float:
        return _SQUARES[self.dtype.itemsize][0]

    def scaled(self, points: np.ndarray) -> np.ndarray:
        shifted = unit_length(points) if self.cosine else points - self.origin
        return (shifted * self.scale).astype(self.dtype, order="C", copy=False)

    def scaled_square(self, square: float) -> float:
        """A squared length, such as a temperature, kept inside the range that kernels can invert and sum."""
        least, most = _SQUARES[self.dtype.itemsize]
        return min(max(float(square) * self.scale * self.scale, least), most)

    @cached_property
    def _cost_exponent(self) -> np.ndarray:
        return np.array(-2 * math.log2(self.scale) - math.log2(self.weight_scale), np.intc)

    def unscaled_cost(self, cost: np.ndarray) -> np.ndarray:
        """A weighted sum of squared lengths, back in the input's units."""
        return np.ldexp(cost, self._cost_exponent)  # the product of the scales may not fit in a float

    def rounding(self, points: np.ndarray) -> np.ndarray:
        """How far each coordinate of a mean may move through rounding alone."""
        eps = 2.0**-23 if self.dtype.itemsize == 4 else 2.0**-52
        return 4 * eps * np.abs(points - self.origin) + 2.0**-51 * np.abs(points)
