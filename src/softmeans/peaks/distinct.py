"""Finds identical rows, so that each is searched for once."""

import numpy as np

from softmeans.engine.compiling import Strided, kernel

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def _first_copies(bits: np.ndarray, slots: np.ndarray, first: np.ndarray) -> None:
    """Fill `first` with the earliest row equal to each. `slots` is a hash table of -1, a power of two long."""
    for row in range(len(bits)):
        code = np.uint64(0)
        for j in range(bits.shape[1]):
            # Round numbers differ only in their high bits, which a product alone would not spread downwards.
            code ^= bits[row, j]
            code = (code ^ code >> np.uint64(32)) * _MIXER
        slot = np.intp(code >> np.uint64(32))
        while True:
            slot = (slot + 1) & (len(slots) - 1)
            if slots[slot] < 0:
                slots[slot] = row
            j = 0
            while j < bits.shape[1] and bits[slots[slot], j] == bits[row, j]:
                j += 1
            if j == bits.shape[1]:
                first[row] = slots[slot]
                break


def first_appearances(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at which a value first appears, in order, and each row's position among those."""
    bits = np.add(X, 0.0, dtype=np.float64).view(np.uint64)  # adding zero makes -0.0 equal to 0.0
    first = np.empty(len(X), np.intp)
    _first_copies(bits.view(Strided), np.full(2 ** (2 * len(X)).bit_length(), -1, np.intp), first)
    is_first = first == np.arange(len(X))
    return np.flatnonzero(is_first), (np.cumsum(is_first) - 1)[first]
