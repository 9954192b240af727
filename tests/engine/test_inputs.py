"""Kinds of input that the estimators convert or refuse."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from softmeans import EllipticalCMeans, FuzzyCMeans


def test_a_polars_frame_behaves_as_a_pandas_one(iris):
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(iris, list("abcd"))
    assert_array_equal(FuzzyCMeans(3).fit_predict(frame), FuzzyCMeans(3).fit_predict(iris))
    with pytest.raises(ValueError, match=r"not numbers: \['day'\]"):
        FuzzyCMeans(3).fit(frame.with_columns(day=date(2020, 1, 1)))
    with pytest.raises(ValueError, match=r"LazyFrame.*collect"):
        FuzzyCMeans(3).fit(frame.lazy())


@pytest.mark.parametrize("make", [pa.table, pa.record_batch])
@pytest.mark.parametrize("cell", ["text", "1", date(2020, 1, 1), [1.0, 2.0]])
def test_an_arrow_table_names_its_columns_that_are_not_numbers(make, cell, iris):
    columns = dict(zip("abcd", iris.T, strict=True)) | {"flag": iris[:, 0] > 6, "count": np.arange(150) % 2}
    expected = FuzzyCMeans(3).fit_predict(pd.DataFrame(columns))
    assert_array_equal(FuzzyCMeans(3).fit_predict(make(columns)), expected)
    with pytest.raises(ValueError, match=r"not numbers: \['other'\]"):
        FuzzyCMeans(3).fit(make(columns | {"other": [cell] * 150}))


def test_a_sparse_pandas_frame_is_refused_with_remedies_that_work(iris):
    frame = pd.DataFrame(iris).astype(pd.SparseDtype(float, 0))
    with pytest.raises(ValueError, match=r"sparse pandas frame.*to_dense.*to_coo"):
        FuzzyCMeans(3).fit(frame)
    for X in (frame.sparse.to_dense(), frame.sparse.to_coo()):
        assert_array_equal(FuzzyCMeans(3).fit_predict(X), FuzzyCMeans(3).fit_predict(iris))


@pytest.mark.parametrize("X", ["rows.csv", Path("rows.csv"), {"a": [1, 2]}, None])
def test_what_holds_no_rows_is_named(X):
    with pytest.raises(ValueError, match=f"array or a data frame, got {type(X).__name__}"):
        FuzzyCMeans(2).fit(X)


def test_a_masked_weight_is_not_read(iris):
    with pytest.raises(ValueError, match="row 7 has nan"):
        FuzzyCMeans(2).fit(iris, sample_weight=np.ma.masked_equal(np.arange(150), 7))


def test_repeated_sparse_entries_add_up_and_the_input_is_left_alone(iris):
    halves = np.repeat(iris, 2, axis=1).ravel() / 2
    X = sparse.csr_array((halves, np.tile(np.int32([0, 0, 1, 1, 2, 2, 3, 3]), 150), np.arange(151, dtype="i4") * 8))
    model = FuzzyCMeans(3).fit(iris)
    np.testing.assert_allclose(model.transform(X), model.transform(iris))
    assert X.nnz == 1200


def test_sparse_input_that_cannot_be_used_is_refused(iris):
    with pytest.raises(TypeError, match="EllipticalCMeans needs dense data"):
        EllipticalCMeans(3).fit(sparse.csr_array(iris))
    for value, cause in [(np.nan, "NaN"), (np.inf, "infinity")]:
        iris[3, 1] = value
        with pytest.raises(ValueError, match=cause):
            FuzzyCMeans(3, metric="cosine").fit(sparse.csr_array(iris))


def test_rows_without_a_direction_are_refused_if_they_are_all():
    with pytest.raises(ValueError, match="direction"):
        FuzzyCMeans(2, metric="cosine").fit(np.zeros((9, 3)))
