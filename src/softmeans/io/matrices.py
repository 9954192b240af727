"""Reads bare matrices, dense or sparse: arrays in memory, .npy, .npz and Matrix Market files."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from softmeans.io.damage import naming_damage
from softmeans.io.table import Table, some_of

MATRIX_SUFFIXES = (".npy", ".npz", ".mtx", ".mtx.gz")


class _SparseColumns(Sequence):
    """The columns of a sparse matrix. Each is made dense only when it is asked for."""

    def __init__(self, matrix: Any) -> None:
        self._matrix = matrix

    def __len__(self) -> int:
        return int(self._matrix.shape[1])

    def __getitem__(self, position: Any) -> Any:
        return self._matrix[:, [position]].toarray().ravel()


def load_matrix(path: Path) -> Any:
    """The file's array. A .npy file is mapped, not loaded, and a sparse matrix stays sparse."""
    kind = ".mtx" if path.suffix.lower() == ".gz" else path.suffix.lower()
    with naming_damage(path, f"is damaged, or is not a {kind} matrix of numbers"):
        if kind == ".npy":
            return np.lib.format.open_memmap(path, mode="r")
        if kind == ".mtx":
            return _read_matrix_market(path)
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            names = archive.files
            if len(names) == 1:
                return archive[names[0]]
        if "format" in names:
            matrix = sparse.load_npz(path)
            if hasattr(matrix, "check_format"):
                matrix.check_format(full_check=True)  # an index out of range would crash SciPy later
            return matrix
    raise ValueError(f"{path} holds several arrays ({some_of(names)}). Save the one to cluster with numpy.save.")


def _read_matrix_market(path: Path) -> Any:
    from scipy.io import mmread

    with path.open("rb") as file:
        file.seek(-1, io.SEEK_END)
        is_ended = path.suffix.lower() == ".gz" or file.read() == b"\n"
    # SciPy crashes on a file that was cut within a number, unless a line break follows.
    return mmread(path if is_ended else io.BytesIO(path.read_bytes() + b"\n"))


def from_matrix(name: str, array: Any) -> Table:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise ValueError(
            f"{name} has shape {array.shape} and type {array.dtype}. Give rows × features of real numbers, "
            "a data frame or a file's path."
        )
    if sparse.issparse(array):
        matrix = sparse.csr_array(array.reshape(-1, 1) if array.ndim == 1 else array)
        return Table(name, None, _SparseColumns(matrix), matrix=matrix)  # type: ignore[arg-type]
    if isinstance(array, np.ma.MaskedArray):
        array = np.ma.filled(array.astype(float), np.nan)
    matrix = array[:, None] if array.ndim == 1 else array
    return Table(name, None, list(np.asarray(matrix).T), matrix=matrix)
