"""A flag neither doubles the count nor takes over, and clusters that lie in flags are still found."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from sklearn.metrics import adjusted_rand_score

from softmeans import cluster_table, load

N_ROWS = 450
KIND = np.arange(N_ROWS) % 3


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture
def measured(rng):
    return pd.DataFrame(5 * np.eye(3)[KIND] + rng.normal(size=(N_ROWS, 3)), columns=list("abc"))


def flips(rng, chance):
    return (rng.random(np.shape(chance) or N_ROWS) < chance).astype(int)


def symptoms(rng, error):
    """Three flags for each group."""
    return pd.DataFrame(flips(rng, np.abs(np.tile(np.eye(3), 3)[KIND] - error))).add_prefix("s")


def finds_the_groups(result):
    return result.labels.max() == 3 and adjusted_rand_score(KIND, result.labels) > 0.9


COLUMNS = {
    "even": lambda rng: flips(rng, 0.5),
    "with a rare third value": lambda rng: rng.choice([1, 2, 3], N_ROWS, p=[0.49, 0.48, 0.03]),
    "set in one row": lambda rng: (np.arange(N_ROWS) == 7) * 1,
    "at a detection limit": lambda rng: np.maximum(rng.lognormal(-0.7, 1, N_ROWS), 1),
    "following the groups loosely": lambda rng: flips(rng, np.array([0.1, 0.5, 0.9])[KIND]),
    "one category in three columns": lambda rng: np.eye(3)[rng.integers(3, size=N_ROWS)],
}


@pytest.mark.parametrize("draw", COLUMNS.values(), ids=COLUMNS)
def test_a_flag_beside_measured_clusters_adds_none(measured, rng, draw):
    assert finds_the_groups(cluster_table(measured.join(pd.DataFrame(draw(rng)).add_prefix("f"))))


@pytest.mark.parametrize("method", ["elliptical", "gustafson-kessel"])
def test_a_loose_flag_does_not_cut_ellipses(measured, rng, method):
    result = cluster_table(measured.assign(smoker=flips(rng, np.array([0.02, 0.02, 0.6])[KIND])), 3, method=method)
    assert finds_the_groups(result) and "smoker" in result.summary().partition("Given no weight")[2]


def test_an_unrelated_flag_changes_nothing_and_keeps_its_means(measured, rng, tmp_path):
    frame = measured[["a", "b"]].assign(sex=flips(rng, 0.5))
    result, without = (cluster_table(frame, 3, method="fcm", ignore=name) for name in (None, "sex"))
    np.testing.assert_allclose(result.memberships, without.memberships, atol=1e-3)
    np.testing.assert_allclose(result.centers["sex"], frame["sex"].groupby(result.labels).mean())
    assert "no other column: sex" in result.summary() and result.plot("map").get_ylabel() == "b"
    model = load(result.save(tmp_path, plots=False))
    np.testing.assert_allclose(model.predict(frame.assign(sex=1 - frame["sex"])).memberships, result.memberships)
    assert cluster_table(frame, 3, scale="columns").pipeline[0].transform(frame)[:, 2].std() == pytest.approx(1)


@pytest.mark.parametrize("options", [{}, {"method": "nw-fcm", "max_missing": 0}])
def test_gaps_count_only_in_columns_with_weight(measured, options, rng):
    frame = measured[["a", "b"]].assign(**{name: 1.0 * flips(rng, 0.5) for name in "pqr"})
    frame.loc[0, ["a", "b"]] = frame.loc[1, ["p", "q", "r"]] = np.nan
    result = cluster_table(frame, 3, **options)
    for labels in (result.labels, result.predict(frame).labels):
        assert labels[0] == 0 and adjusted_rand_score(KIND[1:], labels[1:]) > 0.9 and labels[1:].all()
    assert result.pipeline.predict(frame[1:2]) + 1 == result.labels[1]


def test_profiles_leave_out_a_column_without_weight():
    X = np.column_stack(
        [5 * np.eye(3)[KIND] + np.random.default_rng(0).normal(size=(N_ROWS, 3)), np.arange(N_ROWS) % 2]
    )
    figure = cluster_table(pd.DataFrame(X, columns=["a", "b", "c", "sex"]), 3).plot("profiles").figure
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert {"a", "b", "c"} <= texts and "sex" not in texts


def test_a_flag_makes_no_clusters_of_a_cloud(rng):
    assert cluster_table(np.column_stack([rng.normal(size=(N_ROWS, 3)), flips(rng, 0.5)])).labels.max() == 1


def test_flags_that_agree_make_clusters(rng):
    flags = symptoms(rng, 0.04)
    assert finds_the_groups(cluster_table(flags.assign(age=rng.normal(size=N_ROWS), sex=flips(rng, 0.5))))
    assert finds_the_groups(cluster_table(flags.assign(rare=np.arange(N_ROWS) // 449), 3))


def test_flags_and_measurements_can_each_hold_a_grouping(rng):
    side = rng.integers(2, size=N_ROWS)
    frame = symptoms(rng, 0.02).join(pd.DataFrame(rng.normal(size=(N_ROWS, 4)) + 6 * side[:, None]).add_prefix("x"))
    assert adjusted_rand_score(2 * KIND + side, cluster_table(frame, 6).labels) > 0.9


@pytest.mark.parametrize("n_clusters", ["auto", 4])
def test_a_rare_group_that_only_a_flag_marks_is_found(measured, n_clusters):
    is_marked = np.arange(N_ROWS) < 6
    labels = cluster_table(measured.assign(marker=1 * is_marked), n_clusters).labels
    assert np.array_equal(labels == labels[0], is_marked)


def test_a_marker_that_stands_apart_from_zero_is_a_measurement(rng):
    is_marked = KIND == 0
    X = np.column_stack([is_marked * rng.normal(10, 1, N_ROWS), rng.normal(size=(N_ROWS, 2))])
    assert adjusted_rand_score(is_marked, cluster_table(X).labels) == 1


def test_categories_do_not_multiply_the_count(measured, rng):
    plan = np.array(list("xyz"))[np.where(flips(rng, 0.8), KIND, rng.integers(3, size=N_ROWS))]
    frame = measured.assign(plan=plan, region=rng.choice(list("NESW"), N_ROWS))
    assert finds_the_groups(cluster_table(frame, categorical=True))
    assert cluster_table(frame, 3, categorical=True).structure.best_count == 3
