import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from sklearn.exceptions import NotFittedError
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import softmeans
from softmeans import DensityPeaks, FuzzyCMeans
from softmeans.metrics import stability, xie_beni

pytestmark = pytest.mark.filterwarnings("error")
ESTIMATORS = [name for name in softmeans.__all__ if name.endswith(("Means", "Peaks"))]


def separate(sizes=(100, 100, 100), seed=0):
    rng = np.random.default_rng(seed)
    return rng.permutation(np.concatenate([rng.normal(30 * i, size=(size, 2)) for i, size in enumerate(sizes)]))


def one_real_and_three_slices(seed=0):
    """A round cloud can be cut in three at any angle. The cluster beside it sorts last."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) * 3
    return np.concatenate([ring, rng.normal(30, 0.3, (100, 2))])


@pytest.mark.parametrize("name", ESTIMATORS)
def test_separate_clusters_are_stable(name):
    X = separate()
    assert stability(getattr(softmeans, name)(3).fit(X), X, n_resamples=3) == pytest.approx([1, 1, 1], abs=0.05)


@pytest.mark.parametrize("seed", range(3))
def test_slices_at_any_angle_are_unstable_beside_a_real_cluster(seed):
    X = one_real_and_three_slices(seed)
    scores = stability(FuzzyCMeans(4).fit(X), X, random_state=seed)
    assert scores[3] == pytest.approx(1)
    assert ((scores[:3] > 1 / 3) & (scores[:3] < 0.85)).all()


def test_thin_free_shapes_are_stable():
    angles = np.tile(np.linspace(2, 8, 100), 3)
    turned = angles + np.repeat([0, 2.1, 4.2], 100)
    X = np.column_stack([np.cos(turned), np.sin(turned)]) * angles[:, None]
    assert stability(softmeans.SoftMeans(3, shape="free").fit(X), X).min() > 0.9


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_directions_are_stable_whatever_the_rows_lengths(form):
    rng = np.random.default_rng(0)
    X = (np.eye(3)[rng.integers(3, size=200)] + rng.random((200, 3)) / 10) * rng.lognormal(0, 2, (200, 1))
    model = FuzzyCMeans(3, metric="cosine").fit(form(X))
    assert stability(model, form(X), n_resamples=2).min() > 0.99
    assert xie_beni(model, form(X)) == pytest.approx(xie_beni(model, X / np.linalg.norm(X, axis=1)[:, None]))


def test_a_given_start_is_not_reused():
    X = one_real_and_three_slices()
    model = FuzzyCMeans(init=FuzzyCMeans(4).fit(X).cluster_centers_[::-1], tol=0.1).fit(X)
    scores = stability(model, X)
    assert scores[0] == pytest.approx(1) and scores[1:].max() < 0.85


def test_scores_repeat_follow_the_seed_and_leave_the_estimator_alone():
    X, steps = one_real_and_three_slices(), []
    model = FuzzyCMeans(4, callback=steps.append).fit(X)
    before = pickle.dumps(model)
    assert_array_equal(stability(model, X), stability(model, X))
    assert not np.array_equal(stability(model, X), stability(model, X, random_state=1))
    assert pickle.dumps(model) == before


def test_refits_are_small_and_hold_the_chosen_count_and_softness(monkeypatch):
    X = separate([30_000, 30_000, 30_000])
    model, refits, fit = FuzzyCMeans(range(2, 5)).fit(X), [], FuzzyCMeans.fit

    def spy(self, X, sample_weight):
        refits.append((self.n_clusters, self.m, len(X) <= 2500))
        return fit(self, X, sample_weight=sample_weight)

    monkeypatch.setattr(FuzzyCMeans, "fit", spy)
    stability(model, X, n_resamples=2)
    assert refits == [(3, model.m_, True)] * 2


def test_a_rare_far_cluster_is_in_every_sample():
    X = separate([50_000, 50_000, 10])
    X[X[:, 0] > 45] += 1000
    assert stability(FuzzyCMeans(3).fit(X), X).min() > 0.99


def test_lone_rows_that_density_peaks_passed_over_are_left_out():
    X = np.concatenate([separate(), [[9000, 9000], [-9000, 0]]])
    assert stability(DensityPeaks(3).fit(X), X).min() > 0.95


def test_an_estimator_without_a_count_or_centres_is_named():
    X = separate()
    for estimator in GaussianMixture(3), AgglomerativeClustering(3):
        with pytest.raises(TypeError, match=type(estimator).__name__):
            stability(estimator.fit(X), X)


def test_rows_without_weight_or_values_do_not_count():
    X = np.concatenate([separate(), np.random.default_rng(0).uniform(0, 60, (900, 2))])
    weights = np.repeat([2.0, 0.0], [300, 900])
    X[0] = X[1, 0] = np.nan
    model = FuzzyCMeans(3).fit(X, sample_weight=weights)
    assert stability(model, X, sample_weight=weights).min() > 0.99
    assert stability(model, X).min() < 0.9


def test_other_rows_frames_and_pipelines():
    X = pd.DataFrame(separate(), columns=["a", "b"])
    model = FuzzyCMeans(3).fit(X)
    for rows in (X, X[::-1], X[:200]):
        assert stability(model, rows, n_resamples=2).min() > 0.99
    assert stability(make_pipeline(StandardScaler(), FuzzyCMeans(3)).fit(X), X, n_resamples=2).min() > 0.99


def test_dask_rows():
    X = pytest.importorskip("dask.array").from_array(separate(), 100)
    assert stability(FuzzyCMeans(3).fit(X), X, n_resamples=2).min() > 0.99


def test_one_cluster_one_row_each_and_a_cluster_without_rows():
    X = separate()
    assert stability(FuzzyCMeans(1).fit(X), X).tolist() == [1]
    assert stability(FuzzyCMeans(3).fit(np.eye(3)), np.eye(3)).tolist() == [1, 1, 1]
    assert stability(FuzzyCMeans(3).fit(X), np.repeat([[0.0, 0], [30, 30]], 5, axis=0)).tolist() == [1, 1, 0]


def test_bad_input_names_its_cause():
    X = separate()
    model = FuzzyCMeans(3).fit(X)
    with pytest.raises(NotFittedError):
        stability(FuzzyCMeans(3), X)
    for message, arguments, options in [
        ("features", (model, X[:, :1]), {}),
        ("n_resamples", (model, X), {"n_resamples": 0}),
        ("nothing to resample", (model, X), {"sample_weight": 0}),
        ("fitted to", (DensityPeaks(3).fit(X), X[:100]), {}),
    ]:
        with pytest.raises(ValueError, match=message):
            stability(*arguments, **options)
