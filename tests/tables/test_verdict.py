"""The shape, the count, and how far the summary says to trust them."""

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from softmeans import cluster_table, load


def verdict(result):
    return " ".join(result.summary().split("Verdict:")[1].split("\n\n")[0].split())


@pytest.mark.parametrize("method", ["auto", "fcm", "shannon"])
def test_one_cloud_gets_one_cluster(rng, tmp_path, method):
    X = rng.normal(size=(500, 3))
    result = cluster_table(X, method=method)
    assert set(result.labels) == {1} and "one cloud" in verdict(result) and "-c" in verdict(result)
    assert set(load(result.save(tmp_path, plots=method == "auto")).predict(X).labels) == {1}
    assert (tmp_path / "counts.csv").exists()


@pytest.mark.parametrize("count", [3, range(2, 6)])
def test_slices_of_a_cloud_are_called_slices(rng, count):
    result = cluster_table(rng.normal(size=(500, 3)), count)
    assert result.labels.max() > 1 and "slices" in verdict(result)


def test_a_few_rows_are_not_said_to_lack_clusters():
    assert "too few" in verdict(cluster_table(np.arange(10.0) ** 1.1))


def test_the_verdict_of_a_fit_with_a_noise_cluster_ignores_the_background(rng):
    X = np.vstack(
        [rng.normal(size=(700, 2)) + 14 * np.eye(4, 2, -1)[np.arange(700) % 3], rng.uniform(-20, 35, (300, 2))]
    )
    assert cluster_table(X, 3, method="noise").structure.best_count == 3


def test_a_given_count_is_compared_with_the_one_that_the_data_show(rng):
    X = rng.normal(size=(400, 4)) + 12 * np.eye(4)[np.arange(400) % 4]
    right, low = cluster_table(X, 4), cluster_table(X, 2, method="fcm")
    assert "4 separate" in verdict(right) and "-c 4" not in verdict(right)
    assert "-c 4" in verdict(low)
    assert right.centers["stability"].min() > 0.9 > low.centers["stability"].min()


def test_nested_groups_name_the_other_count(rng):
    kind = np.arange(900) % 9
    corners = np.array([[0, 0], [1, 0], [0.5, 0.87]])
    result = cluster_table(rng.normal(size=(900, 2)) + 60 * corners[kind // 3] + 10 * corners[kind % 3], method="fcm")
    assert result.labels.max() == 9 and "-c 3" in verdict(result)


def test_a_continuum_of_profiles_gets_a_useful_count(rng):
    X = np.sin(np.arange(12) / 2 + rng.uniform(0, 2 * np.pi, (600, 1))) + rng.normal(0, 0.2, (600, 12))
    result = cluster_table(X, scale="rows")
    assert result.model.method == "fcm" and 4 <= result.labels.max() <= 24


def test_the_shape_is_chosen_and_explained():
    X, kind = make_moons(400, noise=0.06, random_state=0)
    result = cluster_table(X, 2)
    assert adjusted_rand_score(kind, result.labels) == 1
    assert all(words in result.summary() for words in ("shape is free", "--method fcm", "holds 400 rows"))
    assert "2 separate" in verdict(result)
    for options in ({"m": 1.5}, {"settings": {"tol": 1e-4}}):
        assert cluster_table(X, 2, **options).model.method == "fcm"
