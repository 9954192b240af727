import pickle

import numpy as np
import pytest
from generated import CLOUDS, cloud, corrupted, planted_profiles, separated_blobs, uneven_blobs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import zscore
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score

from softmeans import FuzzyCMeans
from softmeans.metrics import centroid_index

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("d", [1, 2, 10, 100])
@pytest.mark.parametrize("c", [2, 5, 12])
def test_the_count_is_the_true_one(c, d):
    assert FuzzyCMeans().fit(separated_blobs(c, d)[0]).n_clusters_ == c


@pytest.mark.parametrize("size", [100, 6000])
def test_the_chosen_count_gives_the_same_fit_as_asking_for_it(size):
    X = separated_blobs(6, 3, size)[0]
    assert_array_equal(FuzzyCMeans().fit(X).cluster_centers_, FuzzyCMeans(6).fit(X).cluster_centers_)


def test_the_scores_are_those_of_the_crisp_partitions():
    X, y, _ = separated_blobs(5, 3)
    scores = FuzzyCMeans(range(1, 12, 2)).fit(X).count_scores_
    assert list(scores.index) == [1, 3, 5, 7, 9, 11]
    assert scores.loc[5, "calinski_harabasz"] == pytest.approx(calinski_harabasz_score(X, y))


def test_a_range_is_kept_to_and_a_better_count_outside_it_is_named():
    X = separated_blobs(9, 10)[0]
    with pytest.warns(UserWarning, match="n_clusters=9"):
        assert FuzzyCMeans(range(2, 6)).fit(X).n_clusters_ < 6
    assert FuzzyCMeans(range(2, 10)).fit(X).n_clusters_ == 9


def test_the_scan_goes_on_past_its_usual_end():
    X = make_blobs(9000, centers=6 * np.indices((9, 10)).reshape(2, -1).T, random_state=0)[0]
    assert FuzzyCMeans().fit(X).n_clusters_ == 90


def test_very_uneven_clusters_are_counted_and_found():
    fits = [(FuzzyCMeans().fit(X), y) for X, y in map(uneven_blobs, range(20))]
    assert sum(fit.n_clusters_ == y.max() + 1 and adjusted_rand_score(y, fit.labels_) > 0.95 for fit, y in fits) >= 19


def test_single_clouds_have_no_structure_and_still_get_two_clusters():
    fits = [
        FuzzyCMeans(max_iter=3, tol=0, m=1.01).fit(cloud(kind, n, d, seed))
        for kind in CLOUDS
        for seed, (n, d) in enumerate([(100, 1), (150, 30), (300, 2), (500, 8), (2000, 1), (1200, 3)])
    ]
    assert np.mean([(fit.structure_, fit.n_clusters_) == ("none", 2) for fit in fits]) >= 0.95


def test_the_verdict_tells_separate_from_overlapping_clusters():
    corners = np.indices((3, 3)).reshape(2, -1).T
    for gap, verdict in ((8, "separate"), (3.8, "overlapping")):
        model = FuzzyCMeans().fit(make_blobs(1800, centers=gap * corners, random_state=0)[0])
        assert (model.structure_, model.n_clusters_) == (verdict, 9)


def test_nested_groups_give_the_finer_count_and_name_the_coarser():
    centers = 40 * np.eye(3).repeat(3, axis=0) + 7 * np.tile(np.eye(3), (3, 1))
    model = FuzzyCMeans().fit(make_blobs(900, centers=centers, random_state=0)[0])
    assert model.n_clusters_ == 9 and 3 in model.scan_.others


@pytest.mark.parametrize("counts", ["auto", range(2, 21)])
@pytest.mark.parametrize("noise", [0, 1.5])
def test_evenly_spaced_levels_are_each_a_cluster(rng, counts, noise):
    levels = 20.0 * rng.integers(12, size=(3000, 1))
    assert FuzzyCMeans(counts).fit(rng.normal(levels, noise).round()).n_clusters_ == 12


@pytest.mark.parametrize("seed", range(4))
def test_a_catalogue_has_the_planted_count_or_slices_a_continuum(seed):
    X, y = planted_profiles(3 + 2 * seed, seed)
    assert FuzzyCMeans("catalogue").fit(zscore(X, axis=1)).n_clusters_ == y.max() + 1
    rng = np.random.default_rng(seed)
    waves = np.sin(np.linspace(0, 9, 16) + rng.uniform(0, 2 * np.pi, (1500, 1))) + rng.normal(0, 0.4, (1500, 16))
    assert 6 <= FuzzyCMeans("catalogue").fit(zscore(waves, axis=1)).n_clusters_ <= 16


@pytest.mark.parametrize("kind", ["times 1000", "code", "scattered"])
def test_bad_rows_add_no_cluster(kind):
    counts = [
        FuzzyCMeans().fit(corrupted(separated_blobs(3, 1 + s % 4, 200, seed=s)[0], kind, 12, s)[0]) for s in range(8)
    ]
    assert [model.n_clusters_ for model in counts] == [3] * 8


@pytest.mark.parametrize(("n_rows", "n_rare", "d"), [(10_000, 100, 20), (400_000, 20, 2)])
def test_a_rare_far_cluster_is_counted(rng, n_rows, n_rare, d):
    X = rng.normal(size=(n_rows + n_rare, d))
    X[:n_rare, 0] += 30
    model = FuzzyCMeans().fit(X)
    assert np.bincount(model.labels_).tolist() == [n_rows, n_rare] and not model.outliers_.any()


@pytest.mark.parametrize("size", [150, 5000])
def test_the_choices_work_with_weights_and_missing_cells(rng, size):
    X, _, truth = separated_blobs(7, 6, size)
    X[rng.random(X.shape) < 0.05] = np.nan
    junk = rng.uniform(-500, 500, (100, 6))
    model = FuzzyCMeans().fit(np.vstack([X, junk]), sample_weight=np.r_[rng.uniform(0.5, 3, len(X)), np.zeros(100)])
    assert model.n_clusters_ == 7
    assert centroid_index(model.cluster_centers_, truth) == 0


def test_tiny_and_degenerate_inputs_end():
    three = np.array([[0.0, 0], [0, 1], [9, 9]])
    assert FuzzyCMeans().fit(three).labels_.tolist() == [0, 0, 1]
    assert_allclose(FuzzyCMeans(3).fit(three).cluster_centers_, three)
    assert FuzzyCMeans(range(2, 10**12)).fit(three.repeat(20, axis=0)).n_clusters_ == 3
    with pytest.raises(ValueError, match="only 1 distinct row"):
        FuzzyCMeans().fit(np.ones((50, 3)))


@pytest.mark.parametrize(
    ("centers", "noise"), [([[0, 0], [10, 0], [0, 10]], 0.6), ([[55], [80]], 2.5), ([[40], [120], [200]], 4)]
)
def test_rounded_values_are_not_each_a_cluster(centers, noise):
    X = make_blobs(5000, centers=centers, cluster_std=noise, random_state=0)[0].round()
    assert FuzzyCMeans().fit(X).n_clusters_ == len(centers)


def test_repeated_points_off_a_grid_are_each_a_cluster(rng):
    for points in (rng.normal(size=(12, 3)), np.eye(12)):
        assert FuzzyCMeans().fit(points.repeat(50, axis=0)).n_clusters_ == 12


def test_small_clusters_beside_a_large_one_are_counted():
    assert FuzzyCMeans().fit(make_blobs([5000, 200, 100, 50], 5, random_state=1)[0]).n_clusters_ == 4


def test_rows_without_weight_do_not_widen_the_scan():
    X = make_blobs(2000, 6, centers=4, random_state=2)[0]
    weighted, alone = FuzzyCMeans().fit(X, sample_weight=np.arange(2000) < 40), FuzzyCMeans().fit(X[:40])
    assert_allclose(weighted.count_scores_.loc[4], alone.count_scores_.loc[4])
    assert weighted.n_clusters_ == alone.n_clusters_ == 4


def test_whole_numbers_and_copies_are_not_each_a_cluster(rng):
    assert FuzzyCMeans().fit(rng.integers(18, 65, (2000, 1))).structure_ == "none"
    assert FuzzyCMeans().fit(rng.integers(20, 30, (2000, 1)) + 40 * rng.integers(2, size=(2000, 1))).n_clusters_ == 2
    assert FuzzyCMeans().fit(separated_blobs(3, 4, 15)[0].repeat(4, axis=0)).n_clusters_ == 3
    assert FuzzyCMeans(range(1, 4)).fit(np.ones((50, 3))).n_clusters_ == 1


def test_uneven_weights_make_no_clusters():
    rngs = map(np.random.default_rng, range(10))
    fits = [FuzzyCMeans().fit(rng.normal(size=(1000, 3)), sample_weight=rng.lognormal(0, 1.5, 1000)) for rng in rngs]
    assert sum(fit.structure_ == "none" for fit in fits) >= 9


def test_a_range_as_long_as_the_data_still_finds_the_count():
    counts = [FuzzyCMeans(range(2, 22)).fit(separated_blobs(3, 4, 7, 10, seed)[0]).n_clusters_ for seed in range(10)]
    assert counts.count(3) >= 9


@pytest.mark.parametrize("seed", range(6))
def test_rounding_neither_hides_groups_nor_makes_them(seed):
    rng, y = np.random.default_rng(seed), np.arange(420)
    ratings = np.clip(rng.normal(np.where(y % 2, 4.2, 1.8)[:, None], 0.7, (420, 2)).round(), 1, 5)
    centers = np.linalg.qr(rng.normal(size=(5, 5)))[0][:3] * 5
    assert FuzzyCMeans().fit(ratings).n_clusters_ == 2
    assert FuzzyCMeans().fit(zscore(rng.normal(centers[y % 3]).round())).n_clusters_ == 3
    assert FuzzyCMeans().fit(rng.integers(1, 6, (420, 2))).structure_ == "none"


@pytest.mark.parametrize("share", [0.5, 0.15])
@pytest.mark.parametrize("seed", range(4))
def test_an_unrelated_flag_adds_no_cluster(seed, share):
    rng, y = np.random.default_rng(seed), np.arange(450) % 3
    flag, cloud_only = rng.random(450) < share, rng.normal(size=(450, 4))
    centers = np.linalg.qr(rng.normal(size=(4, 4)))[0][:3] * 5
    assert FuzzyCMeans().fit(zscore(np.column_stack([cloud_only + centers[y], flag]))).n_clusters_ == 3
    assert FuzzyCMeans().fit(zscore(np.column_stack([cloud_only, flag]))).structure_ == "none"


def test_a_dozen_rows_can_show_their_clusters():
    counts = [FuzzyCMeans().fit(separated_blobs(3, 3, 4, 12, seed)[0]).n_clusters_ for seed in range(10)]
    assert counts.count(3) >= 9


@pytest.mark.parametrize("seed", range(4))
def test_the_logarithms_of_small_counts_are_not_each_a_cluster(seed):
    rng, y = np.random.default_rng(seed), np.arange(3000) % 2
    X = np.column_stack([np.log1p(rng.poisson(1.5, 3000)), rng.normal(3.0 * y, 0.4)])
    assert FuzzyCMeans().fit(X).n_clusters_ == 2


@pytest.mark.parametrize("seed", range(2))
def test_the_scan_of_very_wide_sparse_rows_keeps_only_the_chosen_centres(seed):
    rng, y = np.random.default_rng(seed), np.arange(900) % 5
    words = np.where(rng.random((900, 60)) < 0.5, 100 * y[:, None] + rng.integers(100, size=(900, 60)), -1)
    words = np.where(words < 0, rng.integers(40_000, size=words.shape), words)
    X = sparse.csr_array((np.ones(words.size), (np.arange(900).repeat(60), words.ravel())), (900, 40_000))
    model = FuzzyCMeans(metric="cosine").fit(X)
    assert adjusted_rand_score(y, model.labels_) == 1
    assert len(pickle.dumps(model)) < 2.1 * model.cluster_centers_.nbytes  # the fit's, and the scan's at that count


def test_one_row_may_hold_nearly_all_the_weight():
    model = FuzzyCMeans(outliers="keep").fit(np.arange(6.0)[:, None], sample_weight=[1e5, 1, 1, 1, 1, 1])
    assert model.cluster_centers_[0, 0] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_very_wide_sparse_rows_keep_their_small_clusters(seed):
    X, y, _ = separated_blobs(3, 5, [3000, 25, 25], gap=8, seed=seed)
    X = sparse.csr_array(X)
    X.resize(len(y), 5000)
    assert adjusted_rand_score(y, FuzzyCMeans().fit(X).labels_) > 0.99


@pytest.mark.parametrize("seed", range(10))
def test_flags_with_gaps_have_the_count_of_their_combinations(seed):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random((200, 2)) < 0.15, np.nan, rng.integers(2, size=(200, 2)))
    assert FuzzyCMeans().fit(X).n_clusters_ == 4


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("d", [20, 50])
def test_small_clusters_are_counted_among_many_features(d, seed):
    rng, y = np.random.default_rng(seed), np.repeat(range(3), [600, 15, 15])
    X = 10 * np.eye(d)[y] + rng.normal(size=(len(y), d))
    assert adjusted_rand_score(y, FuzzyCMeans().fit(X).labels_) > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_a_category_in_one_hot_columns_shows_beside_unrelated_flags(seed):
    X = np.c_[np.eye(3)[np.arange(300) % 3], np.random.default_rng(seed).random((300, 5)) < 0.5]
    assert FuzzyCMeans().fit(X).structure_ != "none"


def test_a_point_that_always_has_a_gap_is_counted():
    assert FuzzyCMeans().fit(np.tile([[0, 0, 0], [5, 5, 5], [20, -20, np.nan]], (100, 1))).n_clusters_ == 3


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("seed", range(3))
def test_one_gap_changes_no_verdict(metric, seed):
    X = np.random.default_rng(seed).normal(1, np.r_[10, np.ones(299)], (300, 300))
    whole = FuzzyCMeans(metric=metric).fit(X).structure_
    X[0, 1] = np.nan
    assert FuzzyCMeans(metric=metric).fit(X).structure_ == whole
