from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from softmeans import metrics

pytestmark = pytest.mark.filterwarnings("error")
quick = settings(max_examples=25, deadline=None, derandomize=True)


def textbook(X, U, V, m):
    n, c = U.shape
    d = np.nanmean((X[:, None] - V) ** 2, axis=2) * X.shape[1]
    gap = min(((V[i] - V[j]) ** 2).sum() for i in range(c) for j in range(i))
    J, coefficient = (U**m * d).sum(), (U**2).sum() / n
    near, top = np.sort(d, axis=1), np.sort(U, axis=1)
    return {
        "partition_coefficient": coefficient,
        "modified_partition_coefficient": 1 - c * (1 - coefficient) / (c - 1),
        "partition_entropy": -(U * np.log(U)).sum() / n,
        "xie_beni": J / (n * gap),
        "fukuyama_sugeno": J - (U**m * ((V - V.mean(axis=0)) ** 2).sum(axis=1)).sum(),
        "kwon": ((U**2 * d).sum() + ((V - np.nanmean(X, axis=0)) ** 2).sum() / c) / gap,
        "fuzzy_silhouette": np.average(1 - np.sqrt(near[:, 0] / near[:, 1]), weights=top[:, -1] - top[:, -2]),
    }


def partition(n=40, d=3, c=4, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.dirichlet(np.ones(c), n), rng.normal(size=(c, d))


INDICES = list(textbook(*partition(), 2))


def scores(*arguments, **options):
    return {name: getattr(metrics, name)(*arguments, **options) for name in INDICES}


@quick
@given(st.integers(1, 80), st.integers(1, 20), st.integers(2, 9), st.floats(1, 4), st.integers(0, 99))
def test_indices_match_their_formulas(n, d, c, m, seed):
    X, U, V = partition(n, d, c, seed)
    assert scores(X, U, V, m=m) == pytest.approx(textbook(X, U, V, m), rel=1e-9)


def test_many_blocks_with_gaps_empty_rows_and_weights():
    X, U, V = partition(30_000, 3, 12)
    X[::7, 0] = X[1::7, 2] = X[5] = X[20_000] = U[20_000] = U[9] = np.nan
    weights = np.random.default_rng(0).integers(4, size=len(X)).astype(float)
    weights[[5, 9, 20_000]] = 2
    given_weights = weights.copy()
    kept = np.repeat(np.arange(len(X)), np.where(np.isin(range(len(X)), [5, 9, 20_000]), 0, weights).astype(int))
    assert scores(X, U, V, m=1.7, sample_weight=weights) == pytest.approx(textbook(X[kept], U[kept], V, 1.7), rel=1e-9)
    np.testing.assert_array_equal(weights, given_weights)


def test_frames_float32_and_offsets():
    X, U, V = partition()
    expected = textbook(X, U, V, 2)
    assert scores(pd.DataFrame(X), pd.DataFrame(U), V.tolist()) == pytest.approx(expected)
    assert scores(*(part.astype(np.float32) for part in (X, U, V))) == pytest.approx(expected, rel=1e-4)
    assert scores(X + 1e9, U, V + 1e9) == pytest.approx(expected, rel=1e-5)
    X[0, 0] = np.nan
    assert scores(pd.DataFrame(X).astype("Float64"), U, V) == pytest.approx(textbook(X, U, V, 2))


def test_sparse_rows():
    X, U, V = partition()
    X[X < 0] = 0
    assert scores(sparse.csc_array(X), U, V) == pytest.approx(textbook(X, U, V, 2))


def test_a_masked_cell_is_missing_and_a_sparse_one_cannot_be():
    X, U, V = partition()
    X[::5, 1] = -9999
    masked = np.ma.masked_equal(X, -9999)
    assert scores(masked, U, V) == pytest.approx(textbook(masked.filled(np.nan), U, V, 2))
    with pytest.raises(ValueError, match="sparse and contains NaN"):
        metrics.xie_beni(sparse.csr_array(masked.filled(np.nan)), U, V)


def test_a_perfect_crisp_partition():
    X = [[0], [0], [4]]
    assert list(scores(X, [[1, 0], [1, 0], [0, 1]], [[0], [4]]).values()) == pytest.approx([1, 1, 0, 0, -12, 5 / 18, 1])


def test_coinciding_centres_score_worst():
    result = scores([[0.0], [1.0]], np.full((2, 2), 0.5), [[0.0], [0.0]])
    assert (result["xie_beni"], result["kwon"], result["fuzzy_silhouette"]) == (np.inf, np.inf, 0)


@pytest.mark.parametrize("name", INDICES)
def test_bad_input_names_its_cause(name):
    index, (X, U, V) = getattr(metrics, name), partition()
    square = partition(4, 3, 4)
    for message, arguments, options in [
        ("Transpose", (X, U.T, V), {}),
        ("Transpose", (X.T, U, V), {}),
        (r"memberships\.T", (square[0], square[1].T, square[2]), {}),
        ("sum to 1", (X, U * 100, V), {}),
        ("centers contains NaN", (X, U, V * np.nan), {}),
        ("model.m_", (X, U, V), {"m": "auto"}),
        ("finite and not negative", (X, U, V), {"sample_weight": -np.ones(40)}),
        ("nothing to score", (X * np.nan, U, V), {}),
    ]:
        with pytest.raises(ValueError, match=message):
            index(*arguments, **options)


@pytest.mark.parametrize("name", ["modified_partition_coefficient", "xie_beni", "kwon", "fuzzy_silhouette"])
def test_comparing_clusters_needs_two(name):
    with pytest.raises(ValueError, match="at least two"):
        getattr(metrics, name)([[0.0], [1.0]], [[1.0], [1.0]], [[0.5]])


@quick
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=30))
def test_accuracy_is_that_of_the_best_matching(pairs):
    true, predicted = np.transpose(pairs)
    best = max(np.mean(np.array(matching)[predicted] == true) for matching in permutations(range(4)))
    assert metrics.clustering_accuracy(true, predicted) == pytest.approx(best)


def test_accuracy_takes_text_and_counts_rows_without_a_cluster_as_wrong():
    assert metrics.clustering_accuracy(["a", "a", "b", "b"], [7, 7, -1, -1]) == 0.5
    assert metrics.clustering_accuracy(pd.Series(["a", "a", "b"], dtype="category"), ["x", "y", "y"]) == 2 / 3


@pytest.mark.parametrize(
    ("true", "predicted", "message"),
    [([0, 1], [0], "one true"), ([0, np.nan], [0, 1], "missing"), (range(9000), range(9000), "too many")],
)
def test_accuracy_refuses_what_is_not_a_labelling(true, predicted, message):
    with pytest.raises(ValueError, match=message):
        metrics.clustering_accuracy(true, predicted)


def test_the_centroid_index_counts_missed_clusters_both_ways():
    true = [[0], [10], [20], [30]]
    assert metrics.centroid_index([[31], [1], [19], [12]], true) == 0
    for found, missed in [([[-1], [1], [10], [24]], 1), ([[0], [1], [2], [3]], 3), ([*true, [50]], 1)]:
        assert metrics.centroid_index(found, true) == metrics.centroid_index(true, found) == missed
    with pytest.raises(ValueError, match="clusters × features"):
        metrics.centroid_index(true, np.transpose(true))
