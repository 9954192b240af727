"""Checks of users' data and weights, and the choice of a back end for them."""

import sys
from collections.abc import Callable, Iterable, Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils import get_tags
from sklearn.utils.validation import check_array, validate_data

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.backends.sparse_rows import SparseRows
from softmeans.engine.rows import Rows
from softmeans.engine.units import result_dtype
from softmeans.estimators.validation import check_choice


def _library_of(X: Any) -> str:
    return type(X).__module__.partition(".")[0]


def is_dask(X: Any) -> bool:
    return _library_of(X) == "dask"


def _is_tensor(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("torch"), "Tensor", ()))


def _on_gpu(X: Any) -> bool:
    return _is_tensor(X) and X.is_cuda


def _from_tensor(values: Any) -> Any:
    """A tensor as a NumPy array; anything else as it is."""
    if not _is_tensor(values):
        return values
    from softmeans.engine.backends.tensor_rows import to_numpy

    return to_numpy(values)


def is_in_memory(X: Any) -> bool:
    return not (is_dask(X) or _on_gpu(X))


def check_in_memory(X: Any, needer: str, remedy: str = "") -> None:
    if not is_in_memory(X):
        place, gather = ("in Dask", "X.compute()") if is_dask(X) else ("on a GPU", "X.cpu()")
        raise ValueError(f"{needer} needs the rows in main memory, and X is {place}. Pass {gather}{remedy}.")


def check_off_gpu(X: Any, needer: str) -> None:
    if _on_gpu(X):
        raise ValueError(f"{needer} does not run on a GPU. Pass X.cpu().")


def check_output(estimator: Any, X: Any) -> None:
    """Refuse to let scikit-learn gather a lazy or GPU result into a data frame."""
    output = getattr(estimator, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
    if output != "default":
        check_in_memory(X, f"set_output(transform={output!r})", ", or use set_output(transform='default')")


def _is_number_type(kind: Any) -> bool:
    """Whether a Polars or Arrow column of this type holds numbers or flags."""
    if hasattr(kind, "is_numeric"):
        return kind.is_numeric() or str(kind) == "Boolean"
    from pyarrow import types

    return types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind) or types.is_boolean(kind)


def _typed_columns(X: Any) -> Iterable[tuple[str, Any]]:
    """The names and types of a Polars or Arrow table's columns; none for anything else."""
    if _library_of(X) not in ("polars", "pyarrow") or not hasattr(X, "schema"):
        return ()
    return X.schema.items() if isinstance(X.schema, Mapping) else zip(X.schema.names, X.schema.types, strict=True)


def _not_numbers(columns: list[Any]) -> ValueError:
    return ValueError(
        f"X has columns that are not numbers: {columns[:10]}. Drop them, or let softmeans.cluster_table choose."
    )


def _check_holds_values(X: Any) -> None:
    """Refuse what NumPy would take for a single object, such as a file's name or a lazy frame."""
    if isinstance(X, str | Mapping) or not (hasattr(X, "__len__") or hasattr(X, "__array__")):
        remedy = "Call X.collect() first" if hasattr(X, "collect") else "softmeans.cluster_table also reads files"
        raise ValueError(f"X must be an array or a data frame, got {type(X).__name__}. {remedy}.")


def as_numbers(X: Any, estimator: Any = None) -> np.ndarray:
    """Dense X as a two-dimensional array of numbers, with NaN for missing cells. It is not copied if it is one."""
    _check_holds_values(X)
    X = _from_tensor(X)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.result_type(X.dtype, np.float32)), np.nan)
    kinds: Any = getattr(getattr(X, "dtypes", None), "items", tuple)()
    others = {name: dtype for name, dtype in kinds if not (isinstance(dtype, np.dtype) and dtype.kind in "biuf")}
    # Dates would pass as day counts, so these tables are checked before they are converted.
    if named := [name for name, kind in _typed_columns(X) if not _is_number_type(kind)]:
        raise _not_numbers(named)
    if _library_of(X) == "pandas" and hasattr(X, "sparse"):  # only if every column is sparse
        raise ValueError(
            "X is a sparse pandas frame. Pass X.sparse.to_dense() or, if the cells left out are zeros, "
            "X.sparse.to_coo(), which stays sparse."
        )
    try:
        # A frame of plain numbers skips scikit-learn's slow look at each column.
        plain = X.to_numpy() if hasattr(X, "iloc") and X.ndim == 2 and not others else X
        numbers = check_array(plain, ensure_all_finite=False, estimator=estimator, input_name="X")
        if numbers.dtype.kind in "mM":
            raise ValueError("X holds dates or durations. Convert them to numbers, such as days.")
        return numbers if numbers.dtype.kind in "biuf" else check_array(numbers, ensure_all_finite=False)
    except (TypeError, ValueError) as error:
        if not (named := [name for name, dtype in others.items() if dtype.kind not in "biuf"]):
            raise
        raise _not_numbers(named) from error


def as_csr(X: Any, estimator: Any = None) -> Any:
    """Sparse X as `SparseRows` takes it. It is not copied if it is already so."""
    X = check_array(X, accept_sparse="csr", ensure_all_finite=False, estimator=estimator, input_name="X")
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    if X.dtype.kind == "f" and np.isnan(X.data.min(initial=0)):
        raise ValueError("X is sparse and contains NaN. Only dense data may have missing values: fill or drop them.")
    return X


def check_data(estimator: Any, X: Any, reset: bool) -> np.ndarray:
    """`as_numbers`, for dense rows in memory. It records their columns in the estimator, or compares them."""
    check_in_memory(X, type(estimator).__name__)
    if sparse.issparse(X):
        raise TypeError(
            f"X is sparse, and {type(estimator).__name__} needs dense data. Use FuzzyCMeans or AnnealedCMeans, reduce "
            "it with sklearn.decomposition.TruncatedSVD, or call X.toarray() if it is small."
        )
    numbers = as_numbers(X, estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return numbers


def _float_array(values: Any) -> np.ndarray:
    return np.asarray(np.ma.filled(np.asanyarray(_from_tensor(values), np.float64), np.nan))


def check_complete(estimator: Any, X: Any, reset: bool) -> np.ndarray:
    """`check_data`, for the methods that need every cell, in memory and on the CPU."""
    name = type(estimator).__name__
    X = check_data(estimator, X, reset)
    if X.dtype.kind == "f" and np.isnan(X.min()):
        row, column = np.argwhere(np.isnan(X))[0]
        raise ValueError(
            f"{name} does not accept missing values, and X contains NaN (first at row {row}, column {column}). "
            "Fill or drop them, or use FuzzyCMeans or AnnealedCMeans, which handle them."
        )
    return X


def check_weights(sample_weight: Any, n_rows: int, convert: Callable[[Any], Any] = _float_array) -> Any:
    """None, or a weight for each row, in the kind of float64 array that `convert` makes."""
    if sample_weight is None:
        return None
    weights = convert(sample_weight)
    if weights.ndim == 0:
        weights = convert(np.full(n_rows, float(weights)))
    if (shape := tuple(weights.shape)) != (n_rows,):
        raise ValueError(f"sample_weight has shape {shape}, but X has {n_rows} rows. Give one weight a row.")
    valid = (weights >= 0) & (weights < np.inf)
    if not valid.all():
        row = int(_float_array(valid).argmin())
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {float(weights[row])}. "
            "Use 0 to leave a row out."
        )
    return weights


def _prepare_dask(estimator: Any, X: Any, sample_weight: Any, reset: bool) -> tuple[type[Rows], Any, Any]:
    from softmeans.engine.backends.dask_rows import DaskRows, as_dask_array, stand_in, with_known_length

    def convert(weights: Any) -> Any:
        if not is_dask(weights):
            return _float_array(weights)
        return with_known_length(as_dask_array(weights, np.dtype(np.float64))).astype(np.float64)

    X = as_dask_array(X, result_dtype(check_data(estimator, stand_in(X), reset).dtype))
    if sample_weight is not None:
        X = with_known_length(X)
    return DaskRows, X, check_weights(sample_weight, X.shape[0], convert)


def _prepare_gpu(estimator: Any, X: Any, sample_weight: Any, reset: bool) -> tuple[type[Rows], Any, Any]:
    import torch

    if find_spec("triton") is None:
        raise ValueError(
            "A CUDA tensor needs Triton, which runs on Linux (and in WSL). Run pip install 'softmeans[gpu]' there, "
            "or pass X.cpu()."
        )
    from softmeans.engine.backends.gpu_rows import GpuRows

    def convert(weights: Any) -> Any:
        tensor = weights.detach() if _is_tensor(weights) else torch.from_numpy(_float_array(weights).copy())
        return tensor.to(X.device, torch.float64)

    check_data(estimator, _from_tensor(X[:1] if X.ndim and X.layout == torch.strided else X), reset)
    return GpuRows, X.detach(), check_weights(sample_weight, len(X), convert)


def _prepare_sparse(estimator: Any, X: Any, sample_weight: Any, reset: bool) -> tuple[type[Rows], Any, Any]:
    X = as_csr(X, estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return SparseRows, X, check_weights(sample_weight, X.shape[0])


def _prepare(estimator: Any, X: Any, sample_weight: Any, reset: bool) -> tuple[type[Rows], Any, Any]:
    """The back end for this kind of input, with the checked rows and weights."""
    if is_dask(X):
        return _prepare_dask(estimator, X, sample_weight, reset)
    if _on_gpu(X):
        return _prepare_gpu(estimator, X, sample_weight, reset)
    if sparse.issparse(X) and get_tags(estimator).input_tags.sparse:
        return _prepare_sparse(estimator, X, sample_weight, reset)
    backend: type[Rows] = ArrayRows
    if _is_tensor(X):
        from softmeans.engine.backends.tensor_rows import TensorRows

        backend = TensorRows
    X = check_data(estimator, X, reset)
    return backend, X, check_weights(sample_weight, len(X))


def _metric_options(metric: Any, X: Any) -> dict[str, Any]:
    check_choice("metric", metric, ("euclidean", "cosine"))
    if metric == "euclidean":
        return {}
    check_off_gpu(X, "metric='cosine'")
    return {"cosine": True}


def rows_to_fit(estimator: Any, X: Any, sample_weight: Any) -> Rows:
    options = _metric_options(getattr(estimator, "metric", "euclidean"), X)
    backend, X, weights = _prepare(estimator, X, sample_weight, reset=True)
    return backend.for_fit(X, weights, estimator.n_jobs, getattr(estimator, "feature_names_in_", None), **options)


def rows_to_measure(estimator: Any, X: Any, sample_weight: Any = None, centers: np.ndarray | None = None) -> Rows:
    options = _metric_options(getattr(estimator, "metric_", "euclidean"), X)
    backend, X, weights = _prepare(estimator, X, sample_weight, reset=False)
    centers = estimator.cluster_centers_ if centers is None else centers
    return backend.for_centers(X, centers, weights, estimator.n_jobs, **options)
