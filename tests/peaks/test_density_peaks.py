import math
import tracemalloc

import naive_peaks
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from softmeans import DensityPeaks
from softmeans.peaks import chains, pairs, tree, walk
from softmeans.peaks.density import SETTINGS
from softmeans.solve.gross import gross_limit

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_density = pytest.mark.parametrize("density", SETTINGS)
rng = np.random.default_rng(0)
DATA = {
    "blobs": make_blobs(700, 3, centers=4, random_state=0)[0],
    "sorted line": np.sort(rng.normal(size=(600, 1)), axis=0),
    "even line": np.arange(400.0)[:, None],
    "lattice": np.indices((17, 19)).reshape(2, -1).T.astype(float),
    "duplicates": rng.integers(12, size=(500, 2)).astype(float),
    "heavy duplicates": rng.integers(2, size=(1200, 2)).astype(float),
    "binary": rng.integers(2, size=(300, 12)).astype(float),
    "constant column": np.column_stack([rng.normal(size=100), np.full(100, 7.0)]),
    "wide": rng.normal(size=(200, 60)),
    "wide ties and duplicates": rng.integers(2, size=(90, 30)).astype(float)[rng.integers(90, size=250)],
    "wide, tight and far apart": rng.normal(size=(120, 30)) + 1e4 * rng.normal(size=(3, 30)).repeat(40, axis=0),
    "outlier": np.vstack([rng.normal(size=(400, 2)), [1e4, 0]]),
    "three rows": rng.normal(size=(3, 2)),
}


def assert_equals_brute_force(X, n_clusters, **options):
    model = DensityPeaks(n_clusters, outliers="keep", **options).fit(X)
    np.testing.assert_allclose(model.density_, naive_peaks.densities(X, **options), rtol=1e-9, atol=1e-200)
    neighbors = min(options.get("n_neighbors") or math.ceil(len(X) / 50), len(X) - 1)
    greatest = {"knn": neighbors, "adaptive": 1, "adaptive-radius": 1}.get(model.density)
    # Ranked by the checked densities, since rounding would break the reference's own ties at random.
    separation, peaks, labels = naive_peaks.cluster(X, model.density_, n_clusters, greatest)
    np.testing.assert_allclose(model.separation_, separation, rtol=1e-12)
    np.testing.assert_array_equal(model.peak_indices_, peaks)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_array_equal(model.cluster_centers_, X[peaks])


@every_density
@pytest.mark.parametrize("name", DATA)
def test_equals_brute_force(name, density):
    assert_equals_brute_force(DATA[name], 3, density=density)


@pytest.mark.parametrize(
    "options",
    [
        {"n_neighbors": 1},
        {"n_neighbors": 300},
        {"kappa": 30},
        {"density": "adaptive-radius", "kappa": 500},
        {"density": "knn", "n_neighbors": 256},
        {"density": "knn", "n_neighbors": 10_000},
        {"density": "cutoff", "cutoff": 2.0},
        {"density": "gaussian", "cutoff": 0.7},
    ],
)
@pytest.mark.parametrize("name", ["blobs", "duplicates", "wide ties and duplicates"])
def test_settings_equal_brute_force(name, options):
    assert_equals_brute_force(DATA[name], 5, **options)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.integers(2, 150),
    st.integers(1, 4),
    st.sampled_from([2, 5, 40]),
    st.sampled_from(list(SETTINGS)),
    st.integers(0, 999),
)
def test_any_grid_of_rows_equals_brute_force(n, d, levels, density, seed):
    X = np.random.default_rng(seed).integers(levels, size=(n, d)).astype(float)
    X[0] = levels
    assert_equals_brute_force(X, 2, density=density)


@every_density
def test_rows_that_lie_alike_tie_exactly_even_on_a_decimal_grid(density):
    grid = DATA["lattice"]
    whole, decimal = (DensityPeaks(density=density).fit(X).density_ for X in (grid, grid * 0.1 + 3))
    np.testing.assert_array_equal(whole, whole[::-1])
    np.testing.assert_array_equal(np.unique(whole, return_inverse=True)[1], np.unique(decimal, return_inverse=True)[1])


@every_density
def test_a_weight_is_a_repeat_count(density):
    X = DATA["blobs"][:200]
    weights = np.random.default_rng(0).integers(4, size=200)
    weighted = DensityPeaks(4, density=density).fit(X, sample_weight=weights)
    repeated = DensityPeaks(4, density=density).fit(X.repeat(weights, axis=0))
    np.testing.assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    np.testing.assert_allclose(weighted.density_.repeat(weights), repeated.density_)
    distances = cdist(X[weights == 0], X[weights > 0])
    np.testing.assert_array_equal(
        weighted.labels_[weights == 0], weighted.labels_[weights > 0][distances.argmin(axis=1)]
    )
    np.testing.assert_allclose(weighted.separation_[weights == 0], distances.min(axis=1))


@every_density
def test_weights_may_be_shares(density):
    X, truth = make_blobs(600, centers=[[0, 0], [12, 0], [0, 12]], random_state=0)
    model = DensityPeaks(3, density=density)
    np.testing.assert_array_equal(model.fit(X, sample_weight=np.full(600, 1 / 600)).density_, model.fit(X).density_)
    uneven = np.random.default_rng(0).dirichlet(np.full(600, 0.3))
    assert len(set(truth[model.fit(X, sample_weight=uneven).peak_indices_])) == 3


@every_density
@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1e6)])
def test_units_do_not_matter(density, scale, offset):
    X, model = DATA["blobs"], DensityPeaks(4, density=density)
    np.testing.assert_array_equal(model.fit_predict(X * scale + offset), model.fit_predict(X))


@every_density
@pytest.mark.parametrize("n", [1, 2, 500])
def test_identical_rows_make_one_cluster(density, n):
    X = np.zeros((n, 2))
    X[0] = -0.0
    model = DensityPeaks(1, density=density).fit(X)
    assert not model.labels_.any()
    assert not model.separation_.any()
    assert np.isfinite(model.density_).all()
    with pytest.raises(ValueError, match="1 distinct rows"):
        DensityPeaks(2, density=density).fit(X)


@pytest.mark.parametrize(("copies", "first_peak"), [(16, 0), (17, 10)])
def test_tied_rows_go_by_row_order_unless_copies_are_many(copies, first_peak):
    X = np.repeat([0.0, 1, 9], [10, copies, 10])[:, None]
    assert DensityPeaks(2).fit(X).peak_indices_.tolist() == [first_peak, 10 + copies]


@pytest.mark.parametrize("density", ["adaptive", "knn"])
def test_sorted_rounded_rows_keep_their_modes(density):
    values = np.sort(np.random.default_rng(0).normal([20, 40, 60], 4, (100_000, 3)).round().ravel())
    centers = DensityPeaks(3, density=density).fit(values[:, None]).cluster_centers_
    np.testing.assert_allclose(centers.ravel(), [20, 40, 60], atol=1)


def test_a_far_row_does_not_flatten_the_densities():
    X, truth = make_blobs(900, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    labels = DensityPeaks(4, density="knn", outliers="keep").fit_predict(np.vstack([X, [1e13, 0]]))
    assert adjusted_rand_score(truth, labels[:-1]) > 0.99


@pytest.mark.parametrize("density", ["adaptive", "knn"])
@pytest.mark.parametrize("n_features", [2, 5, 30])
@pytest.mark.parametrize("seed", range(5))
def test_lone_far_rows_are_not_peaks_but_a_compact_far_group_is(density, n_features, seed):
    X, truth = make_blobs(600, centers=12 * np.eye(3, n_features), random_state=seed)
    far = np.random.default_rng(seed).normal(size=(3, n_features))
    far *= [[60], [300], [1e4]] / np.linalg.norm(far, axis=1, keepdims=True)
    model = DensityPeaks(3, density=density).fit(np.vstack([X, far]))
    assert adjusted_rand_score(truth, model.labels_[:600]) > 0.99
    assert model.outliers_[600:].all()
    assert not model.outliers_[:600].any()
    with_group = DensityPeaks(4, density=density).fit(np.vstack([X, X[truth == 0][:8] + 500]))
    assert with_group.peak_indices_.max() >= 600


@pytest.mark.parametrize("n_features", [2, 3, 8, 20])
@pytest.mark.parametrize(("share", "copies"), [(0.05, 1), (0.3, 1), (0.05, 3)])
def test_a_uniform_background_takes_no_peak(n_features, share, copies):
    centers = np.pad([[0, 0], [8, 0], [0, 8], [8, 8]], [(0, 0), (0, n_features - 2)])
    for seed in range(8):
        X, truth = make_blobs(800, centers=centers, random_state=seed)
        noise = np.random.default_rng(seed).uniform(-10, 18, (int(800 * share), n_features))
        weights = np.full(len(X) + len(noise), copies)
        labels = DensityPeaks(4).fit(np.vstack([X, noise]), sample_weight=weights).labels_
        assert adjusted_rand_score(truth, labels[:800]) > 0.95


@pytest.mark.parametrize("n_features", [2, 5, 20])
@pytest.mark.parametrize(("size", "spread"), [(5, 1), (20, 1), (12, 3), (60, 5)])
def test_a_small_or_sparse_cluster_beside_dense_ones_keeps_its_peak(n_features, size, spread):
    centers = np.eye(3, n_features, -1) * [[0], [12], [10 * (1 + spread)]]
    for seed in range(8):
        X, truth = make_blobs([600, 600, size], centers=centers, cluster_std=[1, 1, spread], random_state=seed)
        model = DensityPeaks(3).fit(X)
        assert sorted(truth[model.peak_indices_]) == [0, 1, 2]


@pytest.mark.parametrize("n_features", [2, 5, 20])
@pytest.mark.parametrize("size", [3, 4])
def test_a_few_tight_far_rows_yield_to_a_real_cluster_but_not_to_a_slice_of_one(n_features, size):
    centers = np.eye(3, n_features, -1) * [[0], [12], [60]]
    for seed in range(8):
        X, truth = make_blobs([300, 300, size], centers=centers, cluster_std=[1, 1, 0.5], random_state=seed)
        for count in (2, 3):
            assert sorted(truth[DensityPeaks(count).fit(X).peak_indices_]) == [*range(count)]


def test_spare_peaks_stay_on_a_clean_fringe():
    for seed in range(8):
        X = make_blobs(400, centers=12 * np.eye(3, 8), random_state=seed)[0]
        np.testing.assert_array_equal(DensityPeaks(6).fit_predict(X), DensityPeaks(6, outliers="keep").fit_predict(X))


@pytest.mark.parametrize(("n_features", "distance"), [(2, 15), (20, 30), (100, 40)])
@pytest.mark.parametrize("weight", [1, 1000])
def test_a_lone_far_row_takes_no_spare_peak(n_features, distance, weight):
    for seed in range(8):
        X = make_blobs(400, centers=12 * np.eye(2, n_features), random_state=seed)[0]
        X = np.vstack([X, -distance * np.eye(1, n_features)])
        assert DensityPeaks(3).fit(X, sample_weight=np.full(401, weight)).peak_indices_.max() < 400


@every_density
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_give_finite_densities(density, scale):
    weights = np.random.default_rng(0).uniform(1, 3, 200) * scale
    assert np.isfinite(DensityPeaks(4, density=density).fit(DATA["blobs"][:200], sample_weight=weights).density_).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_leave_a_heavy_tail_a_finite_limit(scale):
    assert gross_limit(np.random.default_rng(0).lognormal(0, 4, 300), np.full(300, scale)) < np.inf


@pytest.mark.parametrize("density", ["adaptive", "knn", "gaussian"])
def test_a_few_copies_of_a_missing_value_code_are_no_peak(density):
    X, _ = make_blobs(900, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    X = np.vstack([X, np.full((3, 2), -999)])
    model = DensityPeaks(3, density=density).fit(X)
    assert model.peak_indices_.max() < 900
    assert np.flatnonzero(model.outliers_).tolist() == [900, 901, 902]
    assert not DensityPeaks(3, density=density, outliers="keep").fit(X).outliers_.any()


def test_in_a_tiny_table_a_pair_of_rows_is_a_cluster():
    X = np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 40, 41, 80, 81.5])[:, None]
    assert np.bincount(DensityPeaks(3).fit_predict(X)).tolist() == [10, 2, 2]


@pytest.mark.parametrize("reach", [1, 5, 300])
def test_sums_over_followers_equal_a_walk_up_each_chain(reach):
    random = np.random.default_rng(reach)
    parents, values = np.maximum(np.arange(300) - random.integers(1, reach + 1, 300), 0), random.random(300)
    expected = values.copy()
    for item in range(299, 0, -1):
        expected[parents[item]] += expected[item]
    np.testing.assert_allclose(chains.led_sums(parents, [values])[0], expected)


@every_density
def test_many_rows_take_linear_memory_and_any_number_of_threads(density):
    X, truth = make_blobs(12_000, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    alone = DensityPeaks(3, density=density, n_jobs=1).fit(X)
    tracemalloc.start()
    threaded = DensityPeaks(3, density=density, n_jobs=3).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500 * len(X)
    np.testing.assert_array_equal(alone.density_, threaded.density_)
    np.testing.assert_array_equal(alone.labels_, threaded.labels_)
    assert len(set(truth[alone.peak_indices_])) == 3


def test_a_tree_built_on_threads_is_the_same():
    X = np.random.default_rng(0).normal(size=(140_000, 2))
    one, many = (tree.build(X, np.ones(len(X)), n_threads) for n_threads in (1, 4))
    np.testing.assert_array_equal(one.order, many.order)
    np.testing.assert_array_equal(one.rows(np.arange(len(X))), X[one.order])


def test_a_sample_of_rows_estimates_the_cutoff_and_the_gap(monkeypatch):
    monkeypatch.setattr(pairs, "SAMPLED_FROM", 700)
    X = make_blobs(2000, 2, centers=4, random_state=0)[0]
    sample = pairs.Sample(tree.build(X, np.ones(len(X)), 1), 0.5, 1)
    distances = np.sort(cdist(X, X), axis=1)
    assert sample.quantile(0.02) == pytest.approx(np.quantile(pdist(X), 0.02), rel=0.03)
    assert sample.mean_range() == pytest.approx(np.mean(distances[:, -1] - distances[:, 1]), rel=0.01)


def test_a_search_cut_short_on_wide_rows_still_finds_every_cluster(monkeypatch):
    X, truth = make_blobs(8000, 40, centers=10, cluster_std=5, random_state=0)
    exact = DensityPeaks(10).fit(X)
    monkeypatch.setattr(walk, "EXACT_ROWS", 100)
    monkeypatch.setattr(walk, "_LEAST_COMPARED", 1000)
    model = DensityPeaks(10).fit(X)
    assert not np.array_equal(model.density_, exact.density_)
    assert adjusted_rand_score(truth, model.labels_) > 0.99
    for peak in model.peak_indices_:
        denser = X[model.density_ > model.density_[peak]]
        assert not len(denser) or model.separation_[peak] == pytest.approx(cdist(X[[peak]], denser).min())


def test_any_table_in_memory_gives_the_same_result():
    X = (load_iris().data * 10).round()
    expected = DensityPeaks(3).fit_predict(X)
    frozen = X.copy()
    frozen.flags.writeable = False
    for variant in (
        pd.DataFrame(X),
        np.asfortranarray(X),
        X.astype(np.uint8),
        X.astype(np.float32),
        frozen,
        X.tolist(),
    ):
        np.testing.assert_array_equal(DensityPeaks(3).fit_predict(variant), expected)
    assert DensityPeaks().fit(X.astype(np.float32)).cluster_centers_.dtype == np.float32


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, [[0.0], [np.nan], [1.0]], "NaN"),
        ({}, [[0.0], [np.inf], [1.0]], "infinity"),
        ({}, sparse.eye(4).tocsr(), "sparse"),
        ({"n_clusters": "auto"}, np.eye(4), "do not choose the count"),
        ({"density": "flat"}, np.eye(4), "'adaptive-radius'"),
        ({"cutoff": 1.0}, np.eye(4), "does not use cutoff"),
        ({"density": "knn", "kappa": 2}, np.eye(4), "does not use kappa"),
        ({"density": "cutoff", "cutoff": 0}, np.eye(4), "above 0"),
        ({"n_neighbors": 0}, np.eye(4), "at least 1"),
        ({"density": "gaussian"}, np.arange(200_001)[:, None], "200,000 distinct rows.*'knn'"),
    ],
)
def test_bad_input_names_its_cause(options, X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        DensityPeaks(**options).fit(X)


def test_dask_is_refused_by_name():
    with pytest.raises(ValueError, match="Dask"):
        DensityPeaks().fit(pytest.importorskip("dask.array").ones((9, 2)))


def test_it_is_a_scikit_learn_estimator():
    check_estimator(DensityPeaks(), on_skip=None)
