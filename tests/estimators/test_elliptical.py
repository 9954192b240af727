import pickle

import naive
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

from softmeans import EllipticalCMeans
from softmeans.engine.array_rows import ArrayRows
from softmeans.solve.elliptical import COVARIANCES, RULES, Ellipses, Model, Rule, fit_ellipses
from softmeans.solve.iterate import Loop


def clouds(rng, covariance="full", n=300, d=3, c=3, apart=6.0):
    """Gaussian clusters with the given kind of covariance, and their labels."""
    labels = np.arange(n * c) % c
    roots = {
        "full": rng.normal(size=(c, d, d)) / d**0.5,
        "tied": np.tile(rng.normal(size=(d, d)) / d**0.5, (c, 1, 1)),
        "diagonal": np.eye(d) * rng.permuted(np.tile(np.geomspace(0.3, 1.5, d), (c, 1)), axis=1)[:, None],
        "spherical": np.eye(d) * np.linspace(0.4, 1.2, c)[:, None, None],
    }[covariance]
    centers = apart * np.linalg.qr(rng.normal(size=(max(c, d),) * 2))[0][:c, :d]
    return centers[labels] + np.einsum("kab,kb->ka", roots[labels], rng.normal(size=(n * c, d))), labels


@pytest.mark.parametrize(("d", "gaps"), [(1, False), (4, False), (11, False), (6, True)])
@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize("rule", RULES)
def test_a_step_matches_the_textbook(rng, rule, covariance, d, gaps):
    X, weights, roots = rng.normal(size=(141, d)) + 100, rng.uniform(0.1, 3, 141), rng.normal(size=(3, d, 2 * d + 3))
    if gaps:
        X[:, 1:][rng.random((141, d - 1)) < 0.3] = np.nan
    F = roots @ roots.transpose(0, 2, 1) / d * (1 if covariance == "full" else np.eye(d))
    compact = (lambda F: F) if covariance == "full" else (lambda F: np.einsum("ijj->ij", F))
    start = Ellipses(100 + rng.normal(size=(3, d)), compact(F), np.array([0.2, 0.3, 0.5]))
    rows, rule = ArrayRows.for_fit(X, weights), Rule(rule, 1.6)
    u, centers, covariances, shares = naive.elliptical_step(X, weights, start.centers, F, start.shares, *rule)
    moved = fit_ellipses(rows, start, Model(covariance, rule, 0), Loop(1, 0, False)).ellipses
    assert_allclose(rows.memberships(rule.metric(start), rule.law()), u, atol=1e-10)
    for got, expected in zip(moved, (centers, compact(covariances), shares), strict=True):
        assert_allclose(got, expected, atol=1e-7)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance", COVARIANCES)
def test_the_mixture_is_scikit_learns_from_the_same_start(rng, covariance):
    X, _ = clouds(rng, apart=2.0, d=5)
    options = {"covariance": covariance, "shrinkage": 0, "temperature": 1, "accelerate": False, "tol": 0}
    first, ours = (EllipticalCMeans(init=X[:3], max_iter=steps, **options).fit(X) for steps in (1, 9))
    P = np.linalg.inv(first.covariances_)
    precisions = {"full": P, "tied": P[0], "diagonal": np.einsum("ijj->ij", P), "spherical": P[:, 0, 0]}[covariance]
    start = {"means_init": first.cluster_centers_, "weights_init": first.weights_, "precisions_init": precisions}
    kind = covariance.replace("diagonal", "diag")
    theirs = GaussianMixture(3, covariance_type=kind, reg_covar=0, tol=0, max_iter=8, random_state=0, **start).fit(X)
    assert_allclose(ours.cluster_centers_, theirs.means_, atol=1e-6)
    assert_allclose(ours.weights_, theirs.weights_, atol=1e-6)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    assert ours.score(X) == pytest.approx(theirs.score(X) * len(X))
    assert ours.bic_ == pytest.approx(theirs.bic(X))


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_bic_finds_the_kind_of_covariance(covariance):
    for seed in range(4):
        X, labels = clouds(np.random.default_rng(seed), covariance, d=4)
        model = EllipticalCMeans(3).fit(X)
        assert model.covariance_ == covariance
        assert adjusted_rand_score(labels, model.labels_) > 0.95


@pytest.mark.parametrize("rule", RULES)
def test_parallel_needles_are_told_apart(rule):
    for seed in range(4):
        rng, labels = np.random.default_rng(seed), np.arange(400) % 2
        X = np.column_stack([rng.uniform(-20, 20, 400), labels + 0.1 * rng.normal(size=400)]) @ [[1, 1], [-1, 1]]
        assert adjusted_rand_score(labels, EllipticalCMeans(2, rule=rule).fit_predict(X)) > 0.95


@pytest.mark.filterwarnings("ignore::softmeans.CollapseWarning")
@pytest.mark.parametrize("rule", RULES)
def test_a_flat_likelihood_converges(iris, rule):
    assert all(EllipticalCMeans(c, rule=rule).fit(iris[:, [j]]).converged_ for j in range(4) for c in (3, 4))


def test_real_tables_need_no_scaling():
    for X, species in (load_iris(return_X_y=True), load_wine(return_X_y=True)):
        assert adjusted_rand_score(species, EllipticalCMeans(3).fit_predict(X)) > 0.85


def test_tied_values_neither_attract_a_cluster_nor_blur_far_ones():
    for seed in range(4):
        rng, labels = np.random.default_rng(seed), np.arange(900) % 3
        X = (rng.normal(size=(900, 2)) + 100 * labels[:, None]).round()
        assert_allclose(EllipticalCMeans(3).fit(X).covariances_, [1.08 * np.eye(2)] * 3, atol=0.25)
        ratings = (rng.normal(size=(900, 6)) + 1.5 * (labels > 0)[:, None]).round().clip(0)
        assert adjusted_rand_score(labels > 0, EllipticalCMeans(2).fit_predict(ratings)) > 0.6


def test_tempering_softens_the_memberships_and_keeps_the_labels():
    X = scale(load_wine().data)
    soft, plain = (EllipticalCMeans(3, covariance="full", temperature=T).fit(X).predict_proba(X) for T in ("auto", 1))
    assert_array_equal(soft.argmax(axis=1), plain.argmax(axis=1))
    assert np.mean(soft.max(axis=1) > 0.99) < 0.7 < 0.9 < np.mean(plain.max(axis=1) > 0.99)
    assert np.mean(soft.max(axis=1) > 0.8) > 0.8


DEGENERATE = {
    "flat": lambda rng: np.column_stack([X := clouds(rng)[0], X[:, 0] - X[:, 1], np.full(len(X), 7.0)]),
    "tiny": lambda rng: np.vstack([clouds(rng, c=2)[0], [[40, 40, 40]]]),
    "duplicates": lambda rng: np.repeat(rng.normal(size=(3, 4)), 20, axis=0),
    "wide": lambda rng: clouds(rng, "spherical", n=4, d=70, apart=20)[0],
}


@pytest.mark.parametrize("shrinkage", ["auto", 0])
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.filterwarnings("ignore::softmeans.CollapseWarning", "ignore::sklearn.exceptions.ConvergenceWarning")
def test_degenerate_clusters_stay_finite(rng, name, rule, shrinkage):
    X = DEGENERATE[name](rng)
    for covariance in ("full", "diagonal"):
        model = EllipticalCMeans(3, rule=rule, covariance=covariance, shrinkage=shrinkage, outliers="keep").fit(X)
        assert np.isfinite([model.bic_, model.objective_, model.temperature_]).all()
        assert (np.linalg.eigvalsh(model.covariances_) > 0).all()
        assert_allclose(model.predict_proba(np.vstack([X, X[:1] + 1e100])).sum(axis=1), 1)
        assert len(set(model.labels_)) == 3


@pytest.mark.parametrize("rule", RULES)
def test_units_and_precision_do_not_matter(iris, rule):
    expected = EllipticalCMeans(3, rule=rule).fit(iris).predict_proba(iris)
    for X in (iris * 1e-120, iris * 1e120, iris + 1e6, iris.astype(np.float32)):
        assert_allclose(EllipticalCMeans(3, rule=rule).fit(X).predict_proba(X), expected, atol=5e-3)


def test_a_weight_is_a_repeat_count(iris, rng):
    weights = rng.integers(0, 4, len(iris))
    weighted = EllipticalCMeans(init=iris[[0, 60, 120]], tol=1e-9).fit(iris, sample_weight=weights)
    repeated = EllipticalCMeans(init=iris[[0, 60, 120]], tol=1e-9).fit(iris.repeat(weights, axis=0))
    assert_allclose(weighted.predict_proba(iris), repeated.predict_proba(iris), atol=1e-6)
    assert weighted.bic_ == pytest.approx(repeated.bic_)


def test_gaps_bias_no_covariance(rng):
    X, _ = clouds(rng, n=3000)
    whole = EllipticalCMeans(3).fit(X)
    X[rng.random(X.shape) < 0.2] = np.nan
    model = EllipticalCMeans(3).fit(X)
    assert_allclose(model.covariances_, whole.covariances_, atol=0.06)
    assert_array_equal(model.labels_ == -1, np.isnan(X).all(axis=1))


def test_gross_rows_stretch_no_ellipse(rng):
    X, _ = clouds(rng)
    clean, model = EllipticalCMeans(3).fit(X), EllipticalCMeans(3).fit(np.vstack([X, 1e4 * rng.normal(size=(5, 3))]))
    assert_array_equal(np.flatnonzero(model.outliers_), len(X) + np.arange(5))
    assert_allclose(model.covariances_, clean.covariances_, atol=1e-3)


def test_threads_memory_maps_and_dask_give_the_same_fit(rng, tmp_path):
    X, _ = clouds(rng, n=15_000, d=4, apart=3.0)
    np.save(tmp_path / "X.npy", X)
    expected = EllipticalCMeans(3, n_jobs=1).fit(X)
    mapped = EllipticalCMeans(3, n_jobs=3).fit(np.load(tmp_path / "X.npy", mmap_mode="r"))
    assert_array_equal(mapped.covariances_, expected.covariances_)
    lazy = pytest.importorskip("dask.array").from_array(X, (20_000, -1))
    model = EllipticalCMeans(3).fit(lazy)
    assert_allclose(model.covariances_, expected.covariances_, atol=1e-3)
    assert_array_equal(model.labels_.compute(), model.predict(X))
    assert_allclose(model.predict_proba(lazy).compute(), model.predict_proba(X), atol=1e-12)
    assert model.score(lazy) == pytest.approx(model.score(X))


@pytest.mark.parametrize("rule", RULES)
def test_prediction_reads_only_the_fitted_state(iris, rule):
    model = pickle.loads(pickle.dumps(EllipticalCMeans(3, rule=rule).fit(iris)))
    model.renumber(np.array([2, 0, 1]))
    found = EllipticalCMeans().restore(model.fitted_state()).assign(iris)
    assert_array_equal(found.labels, model.labels_)
    assert_array_equal(found.memberships, model.predict_proba(iris))
    z = iris - model.cluster_centers_[found.labels]
    assert_allclose(
        found.distances**2, np.einsum("ka,kab,kb->k", z, np.linalg.inv(model.covariances_)[found.labels], z)
    )


@pytest.mark.parametrize(
    "options",
    [{"rule": "em"}, {"covariance": "diag"}, {"m": 2}, {"shrinkage": -1}, {"temperature": 0}],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_setting_is_named(iris, options):
    with pytest.raises(ValueError, match=rf"\b{next(iter(options))}\b"):
        EllipticalCMeans(3, **options).fit(iris)


def test_a_gpu_is_refused_by_name(iris, monkeypatch):
    fitted = EllipticalCMeans(3).fit(iris)
    monkeypatch.setattr("softmeans.estimators.inputs._on_gpu", lambda _: True)
    for call in (EllipticalCMeans(3).fit, fitted.predict, fitted.score):
        with pytest.raises(ValueError, match="EllipticalCMeans does not run on a GPU"):
            call(iris)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks_pass():
    waived = {"check_sample_weight_equivalence_on_dense_data": "the random start differs, as in KMeans"}
    results = check_estimator(EllipticalCMeans(3), expected_failed_checks=waived, on_fail=None)
    assert not [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"]


@pytest.mark.parametrize("seed", range(4))
def test_no_ellipse_settles_on_a_detection_limit(seed):
    X, y = np.random.default_rng(seed).normal(size=(600, 2)), np.arange(600) % 3
    X[:, 0], X[:, 1] = X[:, 0] + 4 * y, X[:, 1].clip(np.quantile(X[:, 1], 0.25))
    assert adjusted_rand_score(y, EllipticalCMeans(3).fit_predict(X)) > 0.85


@pytest.mark.filterwarnings("ignore::softmeans.CollapseWarning")  # about one start in thirty loses a needle
@pytest.mark.parametrize("seed", range(6))
def test_an_open_count_is_that_of_the_ellipses(seed):
    rng, truth = np.random.default_rng(seed), np.arange(450) % 3
    X = 5 * np.eye(3)[truth] + 0.7 * rng.normal(size=(450, 3)) + 3 * rng.normal(size=(450, 1)) * [1, 0.8, 1.2]
    assert EllipticalCMeans().fit(X).n_clusters_ == 3
    assert EllipticalCMeans().fit(X[truth == 0]).n_clusters_ == 2
