import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from softmeans.engine.array_rows import ArrayRows
from softmeans.engine.ellipses import Mahalanobis, Unitless
from softmeans.engine.laws import Shannon

LAW = Unitless(Shannon(2.0))


def make_case(rng, n, d, apart):
    """Rows round four centres. A fifth lies so far off that all its memberships are tiny."""
    centers = rng.normal(size=(5, d)) * apart
    X = centers[rng.integers(4, size=n)] + rng.normal(size=(n, d))
    centers[4] = centers[0] + 20 / d**0.5
    mixing = rng.normal(size=(5, d, d)) / d
    return X, centers, np.eye(d) + mixing @ mixing.transpose(0, 2, 1)


@pytest.mark.parametrize("apart", [0.2, 10])  # far apart, most rows are skipped
@pytest.mark.parametrize("d", [1, 2, 7, 8, 9, 10, 35])
def test_the_sums_match_the_textbook(rng, d, apart):
    X, centers, covariances = make_case(rng, 701, d, apart)
    offsets, weights = X[:, None] - centers, rng.uniform(1, 1.9, len(X))
    D = np.einsum("kia,iab,kib->ki", offsets, np.linalg.inv(covariances), offsets) + np.linalg.slogdet(covariances)[1]
    W, metric = softmax(-D / 2, axis=1) * weights[:, None], Mahalanobis.of(centers, covariances)
    sums, Z = ArrayRows.for_fit(X, weights).scatter_sums(metric, LAW, 1.0), offsets * metric.scales
    mass = W.sum(axis=0)
    assert_allclose(sums.mass, mass, rtol=1e-9)
    assert_allclose(sums.moment / mass[:, None], np.einsum("ki,kia->ia", W / mass, Z), atol=1e-8)
    expected = np.einsum("ki,kia,kib->iab", W / mass, Z, Z)
    assert_allclose(np.tril(sums.squares[:, :d, :d]) / mass[:, None, None], np.tril(expected), atol=1e-7)


def test_skipped_rows_do_not_depend_on_the_threads(rng):
    X, centers, covariances = make_case(rng, 30_000, 12, 2)
    metric = Mahalanobis.of(centers, covariances)
    one, three = (ArrayRows.for_fit(X, n_jobs=n).scatter_sums(metric, LAW, 1.0) for n in (1, 3))
    assert_array_equal(one.moment, three.moment)
    assert_array_equal(np.tril(one.squares), np.tril(three.squares))


def test_a_covariance_that_is_not_positive_definite_is_refused():
    with pytest.raises(np.linalg.LinAlgError):
        Mahalanobis.of(np.zeros((1, 2)), np.array([[[1.0, 2.0], [2.0, 1.0]]]))
