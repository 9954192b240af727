"""Typos and codes never decide a result, and no real finding is taken for one."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from softmeans import cluster_table, load

SEEDS = range(5)


def blobs(seed, n_rows=600, width=4):
    rng = np.random.default_rng(seed)
    kind = np.arange(n_rows) % 3
    means = 50 + 8 * np.array([rng.permutation(3) for _ in range(width)]).T
    return rng, pd.DataFrame(means[kind] + rng.normal(size=(n_rows, width))).add_prefix("x"), kind


def fit(frame, n_clusters=3, **options):
    return cluster_table(frame, n_clusters, **{"method": "fcm"} | options)


def centers(result):
    return result.model.features.invert(result.estimator.cluster_centers_)


def noted(result, note):
    return np.flatnonzero(result.assignments["note"] == note).tolist()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("n_bad", "factor", "one_column"), [(1, 1000, True), (12, 1000, True), (12, -100, False)])
def test_gross_cells_give_the_fit_of_empty_ones(seed, n_bad, factor, one_column):
    rng, frame, _ = blobs(seed)
    bad = np.zeros(frame.shape, bool)
    bad[rng.choice(len(frame), n_bad, replace=False), 0 if one_column else rng.integers(4, size=n_bad)] = True
    result = fit(frame.mask(bad, frame * factor))
    assert noted(result, "set aside") == np.flatnonzero(bad.any(axis=1)).tolist()
    np.testing.assert_allclose(centers(result), centers(fit(frame.mask(bad))), atol=0.01)


@pytest.mark.parametrize("code", [-999, -999.25, -7999, 99999, 65535, float(np.finfo(np.float32).min)])
@pytest.mark.parametrize("share", [0.002, 0.3, 0.7])
def test_a_code_is_missing_however_often_it_occurs(code, share):
    rng, frame, _ = blobs(0)
    bad = np.zeros(frame.shape, bool)
    bad[rng.choice(len(frame), int(share * len(frame)), replace=False), 1] = True
    result = fit(frame.mask(bad, code))
    np.testing.assert_allclose(result.memberships, fit(frame.mask(bad)).memberships, atol=1e-9)
    assert f"{code:.10g} in x1 ({bad.sum()} cell" in " ".join(result.summary().split())


def test_a_negative_code_needs_no_gap_among_positive_values():
    rng, frame, _ = blobs(0)
    frame = frame.assign(income=rng.uniform(0, 9e4, 600), rain=rng.exponential(5, 600) * (rng.random(600) < 0.2))
    frame.loc[3, "income"] = frame.loc[8, "rain"] = -999
    assert noted(fit(frame), "set aside") == [3, 8]


def test_a_surveys_codes_are_missing_and_the_same_numbers_elsewhere_are_not():
    rng, frame, _ = blobs(0)
    frame = frame.assign(q1=rng.integers(1, 6, 600), q2=rng.integers(0, 11, 600), score=rng.integers(40, 101, 600))
    frame["frost"] = rng.integers(-12, 20, 600)
    frame.loc[:19, "q1"], frame.loc[20, "q1"], frame.loc[21:29, "q2"], frame.loc[30:59, "x0"] = 99, 98, -9, -9
    frame.loc[60:69, "x1"], frame.loc[70:99, "x1"] = 998, 999
    assert noted(fit(frame), "set aside") == list(range(100))


def test_profiles_that_spike_together_are_a_finding(rng):
    X = 10 * rng.lognormal(0, 0.3, (300, 8))
    X[150:, 4:] *= 3
    X[:12, 3] *= rng.lognormal(5.5, 0.8, 12)
    assert not noted(fit(X, scale="rows"), "set aside")


def test_the_cell_is_named_and_saved_as_typed(tmp_path):
    _, frame, _ = blobs(0)
    frame.loc[5, "x2"] = 58120
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = fit(tmp_path / "t.csv")
    assert all(words in result.summary() for words in ("line 7", "x2 = 58120", "--outliers keep"))
    saved = pd.read_csv(result.save(tmp_path / "out", plots=False) / "assignments.csv")
    assert saved.loc[5, ["x2", "note", "cluster"]].tolist() == [58120, "set aside", saved["cluster"][2]]
    assert not noted(fit(frame, outliers="keep"), "set aside")
    assert fit(frame, outliers="keep").centers["x2"].max() > 70


def test_declared_codes_are_missing_in_the_fit_and_in_prediction(tmp_path):
    _, frame, _ = blobs(0)
    typed = frame.astype(object)
    typed.iloc[::7, 0], typed.iloc[1::7, 1] = 55, "ND"
    typed.to_csv(tmp_path / "t.csv", index=False)
    expected = fit(frame.where(typed == frame))
    result = fit(tmp_path / "t.csv", missing=["55", "ND"], outliers="keep")
    again = load(result.save(tmp_path / "out", plots=False)).predict(tmp_path / "t.csv")
    np.testing.assert_allclose(result.memberships, expected.memberships, atol=1e-9)
    np.testing.assert_array_equal(again.memberships, result.memberships)


def test_prediction_blanks_only_saved_codes_and_flags_other_far_values():
    _, frame, _ = blobs(0)
    frame.loc[0, "x0"], frame.loc[1, "x1"] = -999, 50_000
    new = frame[3:7].copy()
    new.iloc[0, 0], new.iloc[1, 3], new.iloc[2, 0], new.iloc[3, 1] = -999, -999, -9999, 50_000
    assignments = fit(frame).predict(new).assignments
    assert assignments["note"].tolist() == ["set aside", "set aside", "outlier", "outlier"]
    assert assignments["cluster"].notna().all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_clean_values_are_left_alone(seed, draw):
    rng, frame, _ = blobs(seed, 3000)
    frame = frame if draw == "normal" else np.exp((frame - 50) / 4 + rng.normal(size=frame.shape))
    result = fit(frame)
    assert not noted(result, "set aside")
    np.testing.assert_array_equal(result.memberships, fit(frame, outliers="keep").memberships)


@pytest.mark.parametrize(
    "column",
    [
        pytest.param(lambda rng: np.r_[0, rng.normal(1000, 1, 599)], id="a zero"),
        pytest.param(lambda rng: np.r_[[4095] * 6, rng.normal(100, 5, 594)], id="saturation"),
        pytest.param(lambda rng: np.minimum(rng.normal(60000, 4000, 600), 65535), id="clipped at a type's limit"),
        pytest.param(lambda rng: np.r_[1, np.zeros(599)], id="a rare flag"),
        pytest.param(lambda rng: np.r_[6, rng.choice(3, 599, p=[0.47, 0.47, 0.06])], id="a small count"),
        pytest.param(lambda rng: np.r_[999, 999, np.zeros(598)], id="a flag that looks like a code"),
        pytest.param(lambda rng: np.r_[900, rng.random(99), np.full(500, 0.5)], id="mostly one value"),
        pytest.param(lambda rng: rng.normal(1000, 3, 600).round(), id="999 among its neighbours"),
        pytest.param(lambda rng: np.r_[rng.normal(200, 2, 5), rng.normal(size=595)], id="a rare subtype"),
    ],
)
def test_real_values_are_not_set_aside(column):
    rng, frame, _ = blobs(0)
    result = fit(frame.assign(value=column(rng)), columns="x0,x1,value")
    np.testing.assert_array_equal(np.isnan(result.samples.X), False)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_rare_far_group_is_a_cluster_and_inflates_no_scale(seed):
    _, frame, kind = blobs(seed, 3000)
    frame.loc[:19, "x0"], kind[:20] = 500 + frame["x1"][:20] % 1, 3
    result = fit(frame, "auto")
    assert adjusted_rand_score(kind, result.labels) == 1
    assert result.model.features.scaling.unit[0] == pytest.approx(frame["x0"][20:].std(ddof=0))


@pytest.mark.parametrize("seed", range(3))
def test_widely_spread_far_values_are_a_subgroup_only_if_their_rows_differ_otherwise(seed):
    rng, frame, kind = blobs(seed, 3000)
    frame["marker"] = np.r_[rng.lognormal(8, 0.45, 60), rng.normal(20, 15, 2940)]
    assert noted(fit(frame), "set aside") == list(range(60))
    frame.iloc[:60, :4], kind[:60] = rng.normal(48, 1, (60, 4)), 3
    result = fit(frame, 4)
    assert not noted(result, "set aside") and adjusted_rand_score(kind, result.labels) > 0.99


@pytest.mark.parametrize("seed", SEEDS)
def test_scattered_far_rows_move_no_centre_and_no_scale(seed):
    rng, frame, kind = blobs(seed, width=10)
    clean = fit(frame[12:])
    frame.iloc[:12] = rng.uniform(-1, 1, (12, 10)) * np.geomspace(300, 30_000, 10)
    result = fit(frame)
    np.testing.assert_allclose(centers(result), centers(clean), atol=0.05)
    assert adjusted_rand_score(kind[12:], result.labels[12:]) == 1
    assert {*range(12)} <= {*noted(result, "outlier")}


def test_a_wide_table_with_heavy_tails_keeps_nearly_all_its_cells():
    rng, frame, kind = blobs(0, 90, 1000)
    frame += 5 * rng.standard_t(2, frame.shape)
    frame.loc[7, "x3"] *= 1000
    result = fit(frame)
    assert 7 in noted(result, "set aside") and np.isnan(result.samples.X).sum() < 10
    assert adjusted_rand_score(kind, result.labels) == 1


def test_a_profile_is_judged_across_its_row():
    rng = np.random.default_rng(0)
    shapes = np.sin(np.arange(8) + 2 * (np.arange(300) % 3)[:, None]) + rng.normal(0, 0.1, (300, 8))
    X = 10 + shapes
    X[0] *= 5000  # a highly expressed gene
    X[1, 3] += 15  # a real spike
    X[2, 4] *= 1000
    assert noted(fit(X, scale="rows"), "set aside") == [2]


def test_a_surveys_large_weights_make_no_typo_a_group():
    rng, frame, _ = blobs(0)
    frame.loc[9, "x0"] *= 1000
    assert noted(fit(frame.assign(w=rng.uniform(2000, 6000, 600)), weight="w"), "set aside") == [9]


def test_a_method_for_complete_rows_skips_those_with_a_cell_set_aside():
    _, frame, _ = blobs(0, 90)
    frame.loc[9, "x0"] = -999
    result = fit(frame, method="nw-fcm")
    assert np.flatnonzero(result.labels == 0).tolist() == noted(result, "set aside") == [9]


def test_the_noise_method_notes_the_background():
    rng, frame, _ = blobs(0, width=3)
    frame.iloc[:150] = rng.uniform(30, 86, (150, 3))
    result = fit(frame, method="noise")
    assert (result.assignments["note"][:150] == "outlier").mean() > 0.8
    assert (result.assignments["note"][150:] == "outlier").mean() < 0.1
