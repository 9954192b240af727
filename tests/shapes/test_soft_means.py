import pickle

import numpy as np
import pandas as pd
import pytest
from generated import separated_blobs, uneven_blobs
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import zscore
from sklearn.datasets import load_iris, load_wine, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import check_estimator

from softmeans import FuzzyCMeans, SoftMeans

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPES = ("round", "elliptical", "free")
every_shape = pytest.mark.parametrize("shape", SHAPES)


def needles(seed):
    truth, noise = np.arange(450) % 3, np.random.default_rng(seed).normal(size=(450, 2)) * [6, 0.4]
    return (noise + truth[:, None] * [0, 3]) @ [[0.8, 0.6], [-0.6, 0.8]], truth


def data_of(shape, seed=0):
    """Rows that need this shape, their labels and their count."""
    if shape == "round":
        return *separated_blobs(4, 2, seed=seed)[:2], 4
    return (*needles(seed), 3) if shape == "elliptical" else (*make_moons(500, noise=0.07, random_state=seed), 2)


@every_shape
@pytest.mark.parametrize("seed", range(6))
def test_it_finds_the_shape_and_the_clusters(shape, seed):
    X, truth, count = data_of(shape, seed)
    model = SoftMeans(count).fit(X)
    assert model.shape_ == shape
    assert adjusted_rand_score(truth, model.labels_) > 0.98
    assert list(model.shape_scores_.index) == list(SHAPES)


@pytest.mark.parametrize("seed", range(8))
def test_overlapping_round_clusters_stay_those_of_fuzzy_c_means(seed):
    X = np.random.default_rng(seed).normal(size=(900, 2)) + np.indices((3, 3)).reshape(2, 9).T.repeat(100, 0) * 3.2
    assert_array_equal(SoftMeans(9).fit_predict(X), FuzzyCMeans(9).fit_predict(X))


@every_shape
@pytest.mark.parametrize("seed", range(3))
def test_it_chooses_the_count_for_every_shape(shape, seed):
    X, truth, count = data_of(shape, seed)
    for model in SoftMeans().fit(X), SoftMeans(range(2, 9), shape=shape).fit(X):
        assert (model.shape_, model.n_clusters_, model.structure_) == (shape, count, "separate")
        assert adjusted_rand_score(truth, model.labels_) > 0.98


def test_a_range_is_kept_and_a_better_count_is_named():
    with pytest.warns(UserWarning, match="n_clusters=2"):
        assert SoftMeans(range(5, 8)).fit(data_of("free")[0]).n_clusters_ in range(5, 8)


def test_single_clouds_get_one_cluster(rng):
    draws = rng.standard_normal, rng.random, lambda size: rng.lognormal(size=size), lambda size: rng.standard_t(4, size)
    models = [SoftMeans().fit(draw((400, n_features))) for draw in draws for n_features in (1, 2, 3, 12)]
    alone = [model for model in models if model.structure_ == "none"]
    assert len(alone) >= len(models) - 1
    assert all(model.n_clusters_ == 1 and not model.labels_.any() for model in alone)
    assert SoftMeans(range(2, 6)).fit(rng.normal(size=(400, 2))).n_clusters_ > 1


def test_a_long_cloud_is_not_cut_in_two():
    lengths, models = np.arange(1, 13) ** -1.0, []
    for rng in map(np.random.default_rng, range(6)):
        axes = np.linalg.qr(rng.normal(size=(12, 12)))[0]
        models += [SoftMeans().fit((draw((600, 12)) * lengths) @ axes) for draw in (rng.random, rng.standard_normal)]
    assert sum(model.n_clusters_ == 1 for model in models) >= 11


@pytest.mark.parametrize("count", ["auto", 3])
@pytest.mark.parametrize("seed", range(5))
def test_groups_that_share_a_size_factor_are_parted(count, seed):
    rng, truth = np.random.default_rng(seed), np.arange(450) % 3
    X = rng.normal(0, 1.5, (450, 1)) + rng.normal(0, 0.1, (450, 5)) + 0.45 * np.eye(5)[truth]
    model = SoftMeans(count).fit(X)
    assert (model.shape_, model.n_clusters_) == ("elliptical", 3)
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_stray_rows_of_heavy_tails_get_no_cluster(seed):
    X, truth, centers = separated_blobs(2 + seed % 3, 20, 40, 8, seed)
    X = centers[truth] + (X - centers[truth]) / np.sqrt(np.random.default_rng(seed).chisquare(3, (len(X), 1)) / 3)
    assert SoftMeans().fit(X).n_clusters_ == len(centers)


@pytest.mark.parametrize("count", ["auto", 3])
def test_a_rare_far_cluster_is_found_beside_free_shapes(count, rng):
    X, truth = make_moons(3000, noise=0.06, random_state=0)
    model = SoftMeans(count).fit(np.vstack([X, rng.normal(40, 0.05, (12, 2))]))
    assert adjusted_rand_score([*truth, *[2] * 12], model.labels_) == 1


@pytest.mark.parametrize("seed", range(4))
def test_a_flag_parts_clusters_only_if_it_dwarfs_the_other_columns(seed):
    X, truth = make_moons(1000, noise=0.05, random_state=seed)
    flag = np.random.default_rng(seed).integers(2, size=len(X))
    assert adjusted_rand_score(truth, SoftMeans(2).fit_predict(np.column_stack([X, flag]))) > 0.95
    assert adjusted_rand_score(flag, SoftMeans(2).fit_predict(np.column_stack([X, 50 * flag]))) == 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("artefact", ["detection limit", "mostly at a limit", "replicates"])
def test_piles_and_replicates_are_not_shapes(artefact, seed):
    rng = np.random.default_rng(seed)
    truth = np.arange(600) % 3
    X = rng.normal(size=(600, 2)) + truth[:, None] * [4, 0]
    if artefact == "replicates":
        X, truth = X[:120].repeat(5, axis=0) + rng.normal(0, 0.01, X.shape), truth[:120].repeat(5)
    else:
        X[:, 1] = X[:, 1].clip(0) if artefact == "detection limit" else zscore(X[:, 1].clip(0.7))
    assert adjusted_rand_score(truth, SoftMeans(3).fit_predict(X)) > 0.8


def test_cosine_finds_free_shapes_whatever_the_lengths(rng):
    X, truth = make_circles(600, noise=0.03, factor=0.4, random_state=0)
    X = np.column_stack([X, np.ones(600)]) * rng.lognormal(size=(600, 1))
    model = SoftMeans(metric="cosine").fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    assert_array_equal(model.predict(np.vstack([7 * X, [0, 0, 0]])), [*model.labels_, -1])
    with pytest.raises(ValueError, match="cosine"):
        SoftMeans(shape="elliptical", metric="cosine").fit(X)


def test_iris_has_elliptical_species():
    X, truth = load_iris(return_X_y=True)
    model = SoftMeans(3).fit(X)
    assert model.covariances_.shape == (3, 4, 4)
    assert adjusted_rand_score(truth, model.labels_) > 0.88


def test_a_given_shape_is_kept():
    X, _, count = data_of("round")
    assert [SoftMeans(count, shape=shape).fit(X).shape_ for shape in SHAPES] == list(SHAPES)


@every_shape
def test_memberships_labels_and_assignments_agree(shape):
    X, _, count = data_of(shape)
    model = SoftMeans(count).fit(X)
    new = np.vstack([X + 0.01, [np.nan, 0.5], [1e7, 1e7], [np.nan, np.nan]])
    memberships, assignment = model.predict_proba(new), model.assign(new)
    assert_allclose(memberships[:-1].sum(axis=1), 1)
    assert np.isnan(memberships[-1]).all()
    assert_array_equal(model.predict(new), [*memberships[:-1].argmax(axis=1), -1])
    assert_array_equal(model.predict(X), model.labels_)
    assert_array_equal(model.predict(model.cluster_centers_), range(count))
    assert_array_equal(assignment.labels, model.predict(new))
    assert_array_equal(np.flatnonzero(assignment.outliers), [len(X) + 1])


@every_shape
@settings(max_examples=6)
@given(power=st.floats(-100, 100), shift=st.floats(-1000, 1000), seed=st.integers(0, 99))
def test_units_and_threads_do_not_matter(shape, power, shift, seed):
    X, _, count = data_of(shape, seed)
    moved = (X + shift) * 10**power
    one, other = SoftMeans(count, n_jobs=1).fit(X), SoftMeans(count, n_jobs=3).fit(moved)
    assert one.shape_ == other.shape_
    assert_allclose(one.predict_proba(X), other.predict_proba(moved), atol=2e-3)


@settings(max_examples=10)
@given(seed=st.integers(0, 999))
def test_free_shapes_ignore_row_order_and_take_weights_as_repeats(seed):
    X, rng = np.round(make_moons(400, noise=0.12, random_state=seed)[0], 1), np.random.default_rng(seed)
    weights = rng.integers(4, size=len(X))
    weighted = SoftMeans(2, shape="free").fit(X, sample_weight=weights)
    repeated = SoftMeans(2, shape="free").fit(rng.permutation(X.repeat(weights, axis=0)))
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)


def test_free_memberships_blend_across_a_valley_and_not_across_a_gap(rng):
    X = rng.normal(size=(1500, 2)) + np.repeat([[0, 0], [4.5, 0], [2, 14]], 500, axis=0)
    model = SoftMeans(3, shape="free").fit(X)
    assert model.predict_proba([[0, 0], [4.5, 0], [2, 14]]).max(axis=1).min() > 0.99
    assert model.predict_proba(X[1000:]).max(axis=1).min() > 0.999
    in_valley = (abs(X[:, 0] - 2.25) < 0.25) & (X[:, 1] < 5)
    assert np.median(model.predict_proba(X[in_valley]).max(axis=1)) < 0.85


@every_shape
@pytest.mark.parametrize("fault", ["gaps", "gross rows", "duplicates"])
def test_faults_in_a_few_rows_leave_the_others_alone(shape, fault, rng):
    X, truth, count = data_of(shape)
    extra = X[rng.integers(len(X), size=400 if fault == "duplicates" else 60 if fault == "gaps" else 4)]
    if fault == "gaps":
        extra[np.arange(60), rng.integers(2, size=60)] = np.nan
    elif fault == "gross rows":
        extra = rng.normal(size=extra.shape) * 1e5
    model = SoftMeans(count).fit(np.vstack([X, extra]))
    assert model.shape_ == shape
    assert adjusted_rand_score(truth, model.labels_[: len(X)]) > 0.98
    assert model.outliers_.sum() == (4 if fault == "gross rows" else 0)
    assert model.labels_.min() == 0


def test_wide_rings_with_a_gap_in_nearly_every_row(rng):
    X, truth = make_circles(600, noise=0.03, factor=0.3, random_state=0)
    X = X @ rng.normal(size=(2, 40))
    X[rng.random(X.shape) < 0.04] = np.nan
    assert adjusted_rand_score(truth, SoftMeans(2).fit_predict(X)) > 0.98


def test_many_rows_are_labelled_from_a_sample_in_memory_and_in_dask():
    da = pytest.importorskip("dask.array")
    X, truth = make_moons(30_000, noise=0.08, random_state=0)
    model, lazy = SoftMeans(2).fit(X), SoftMeans(2).fit(da.from_array(X, (8000, 2)))
    assert len(model.reference_["rows"]) <= 10_000
    assert adjusted_rand_score(truth, model.labels_) > 0.995
    assert_array_equal(lazy.labels_.compute(), model.labels_)
    assert_allclose(lazy.predict_proba(da.from_array(X[:99], 50)).compute(), model.predict_proba(X[:99]), atol=1e-9)


@every_shape
def test_a_model_survives_saving_renumbering_and_new_parameters(shape):
    X, _, count = data_of(shape)
    table = pd.DataFrame(X, columns=["a", "b"])
    model, order = SoftMeans(count).fit(table), np.roll(np.arange(count), 1)
    before = model.predict_proba(table)
    model.set_params(shape="round", n_clusters=7).renumber(order)
    assert_array_equal(model.labels_, before[:, order].argmax(axis=1))
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(table), before[:, order])
    assert_allclose(SoftMeans().restore(model.fitted_state()).predict_proba(X), before[:, order])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[["b", "a"]])


@pytest.mark.parametrize("shape", ["auto", *SHAPES])
@pytest.mark.parametrize("X", [np.ones((30, 2)), np.eye(3).repeat(20, 0), np.eye(2), np.arange(50.0)[:, None]])
def test_degenerate_rows_stay_finite(shape, X):
    count = min(2, len(np.unique(X, axis=0)))
    assert_allclose(SoftMeans(count, shape=shape).fit(X).predict_proba(X).sum(axis=1), 1)
    with pytest.raises(ValueError, match="distinct"):
        SoftMeans(len(np.unique(X, axis=0)) + 1, shape=shape).fit(X)


def test_an_unknown_shape_is_refused():
    with pytest.raises(ValueError, match="'free'"):
        SoftMeans(shape="square").fit(np.eye(3))


@pytest.mark.parametrize("settings", [{}, {"n_clusters": 3, "shape": "free"}])
@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass(settings):
    waived = {"check_sample_weight_equivalence_on_dense_data": "the random start differs, as in KMeans"}
    results = check_estimator(SoftMeans(**settings), expected_failed_checks=waived, on_fail=None)
    assert len(results) > 40
    assert not [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"]


def with_gaps(X, share, rng):
    return np.where(rng.random(X.shape) < share, np.nan, X)


def with_total(X):
    return np.c_[X, X.sum(axis=1)]


ONE_CLOUD = {
    "gaps in a few correlated columns": lambda rng: with_gaps(
        rng.normal(rng.normal(0, 3, (800, 1)), 1, (800, 4)), 0.1, rng
    ),
    "gaps in most rows": lambda rng: with_gaps(rng.normal(rng.normal(0, 3, (800, 1)), 1, (800, 10)), 0.2, rng),
    "a count": lambda rng: np.c_[rng.normal(size=1500), rng.poisson(6, 1500)],
    "a code": lambda rng: np.c_[rng.normal(0, 50, (500, 2)), rng.choice([1, 2, 5, 20], 500)],
    "a total": lambda rng: with_total(rng.normal(10, 2, (3000, 2)).round()),
}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ONE_CLOUD)
def test_gaps_and_whole_numbers_make_no_clusters_of_a_cloud(kind, seed):
    assert SoftMeans().fit(ONE_CLOUD[kind](np.random.default_rng(seed))).n_clusters_ == 1


@pytest.mark.parametrize("seed", [204, 209, 444, 510, 511, 536])  # where the least sum of squares halves the largest
def test_a_given_count_does_not_cut_up_a_large_cluster(seed):
    X, truth = uneven_blobs(seed)
    assert adjusted_rand_score(truth, SoftMeans(int(truth.max()) + 1).fit(X).labels_) > 0.98


def test_ellipses_that_lose_most_clusters_give_way_to_circles():
    rng = np.random.default_rng(0)
    for _ in range(8):
        assert len(set(SoftMeans(3).fit(with_total(rng.normal(10, 2, (500, 2)).round())).labels_)) > 1


@pytest.mark.parametrize("seed", range(4))
def test_a_chosen_count_has_no_empty_ellipse(seed):
    model = SoftMeans().fit(with_total(np.random.default_rng(seed).integers(1, 6, (3000, 3))))
    assert len(set(model.labels_)) == model.n_clusters_


@pytest.mark.parametrize("seed", range(6))
def test_one_column_in_large_units_does_not_hide_the_clusters(seed):
    X, truth = load_wine(return_X_y=True)
    assert adjusted_rand_score(truth, SoftMeans(random_state=seed).fit(X).labels_) > 0.45


@pytest.mark.parametrize("seed", range(4))
def test_the_halo_of_a_tight_cluster_is_not_another_one(seed):
    rng, truth = np.random.default_rng(seed), np.arange(1024) % 16
    X = rng.uniform(0, 200, (16, 32))[truth] + rng.normal(size=(1024, 32)) * rng.lognormal(size=(1024, 1))
    assert SoftMeans().fit(X.round()).n_clusters_ == 16


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("spread", [300, 10_000])
def test_chance_gaps_in_a_wide_column_are_no_clusters(spread, seed):
    X = np.random.default_rng(seed).normal(0, [spread, 1, 1], (600, 3))
    assert SoftMeans().fit(X).n_clusters_ == 1
    X[:, 1:] += np.tile([[0, 0], [8, 0], [4, 7]], (200, 1))
    assert SoftMeans().fit(X).n_clusters_ == 3


@pytest.mark.filterwarnings("error")
def test_rows_of_zeros_are_one_cluster():
    assert SoftMeans(range(1, 6)).fit(np.zeros((40, 2))).n_clusters_ == 1
