"""`cluster_table`, from a table to its files."""

import csv
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import adjusted_rand_score

from softmeans import CollapseWarning, FuzzyCMeans, cluster_table, load

RESULTS = ["cluster", "membership", "runner_up", "margin", "distance", "note", "core"]


@pytest.fixture
def birds():
    rng = np.random.default_rng(0)
    kind = np.arange(90) % 3
    values = np.array([[40, 18, 3500], [48, 14, 5000], [55, 21, 4200]])[kind] + rng.normal(size=(90, 3)) * [1, 0.4, 90]
    frame = pd.DataFrame(values.round(1), columns=["bill", "depth", "mass"])
    return frame.assign(ring=[f"{number:04}" for number in range(90)], species=np.array(["a", "b", "c"])[kind])


def typed_rows(path, sep=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=sep))


def test_the_results_follow_the_textbook_on_z_scores(birds):
    result = cluster_table(birds, 3, method="fcm")
    X = birds[["bill", "depth", "mass"]].to_numpy()
    centers = result.centers[["bill", "depth", "mass"]].to_numpy()
    distances = np.linalg.norm((X[:, None] - centers) / X.std(axis=0), axis=2)
    u = distances**-2 / (distances**-2).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(centers, (u**2).T @ X / (u**2).sum(axis=0)[:, None], rtol=1e-4)

    table, ranked = result.assignments, np.sort(u, axis=1)
    assert list(table) == [*birds, *RESULTS, "u_1", "u_2", "u_3"]
    np.testing.assert_allclose(table[["u_1", "u_2", "u_3"]], u, rtol=1e-8)
    np.testing.assert_array_equal(table[["cluster", "runner_up"]].astype(int), np.argsort(-u, axis=1)[:, :2] + 1)
    expected = np.column_stack([ranked[:, 2], ranked[:, 2] - ranked[:, 1], distances.min(axis=1)])
    np.testing.assert_allclose(table[["membership", "margin", "distance"]], expected, rtol=1e-8)
    assert result.centers["n"].tolist() == [30, 30, 30]
    assert (
        cluster_table(birds, 3, method="fcm", core=0.97).centers["n_core"].tolist() == (u >= 0.97).sum(axis=0).tolist()
    )


def test_z_scores_are_the_default_because_wine_needs_them():
    X, classes = load_wine(return_X_y=True)
    assert adjusted_rand_score(classes, cluster_table(X, 3).labels) > 0.85
    assert adjusted_rand_score(classes, cluster_table(X, 3, method="fcm", scale="none").labels) < 0.5


def test_every_row_comes_back_as_typed_and_in_order(birds, tmp_path):
    birds.loc[3, "bill"] = np.nan
    birds.loc[4, ["bill", "mass"]] = np.nan
    birds.loc[5, "species"] = 'Ré; "x"'
    birds.to_csv(tmp_path / "birds.csv", sep=";", decimal=",", na_rep="NA", float_format="%.2f")
    folder = cluster_table(tmp_path / "birds.csv", 3).save(tmp_path / "out", plots=False)
    rows = typed_rows(folder / "assignments.csv", ";")
    assert [row[:6] for row in rows] == typed_rows(tmp_path / "birds.csv", ";")
    assert rows[5][6:] == [*[""] * 5, "too many missing values", *[""] * 4]
    table = pd.read_csv(folder / "assignments.csv", sep=";", decimal=",")
    assert table["cluster"][3] == table["cluster"][0]
    np.testing.assert_allclose(table.filter(like="u_").sum(axis=1).drop(4), 1)


def test_a_time_course_is_clustered_by_shape():
    rng = np.random.default_rng(0)
    phase = np.arange(120) % 4
    X = np.sin(np.arange(9) * 0.7 + phase[:, None] * np.pi / 2) + rng.normal(0, 0.1, (120, 9))
    X = X * rng.uniform(1, 50, (120, 1)) + rng.normal(0, 100, (120, 1))
    X[7] = 0.1
    result = cluster_table(pd.DataFrame(X, columns=range(0, 90, 10)), range(2, 8), scale="rows")
    assert (result.labels[7], result.assignments["note"][7]) == (0, "flat profile")
    assert adjusted_rand_score(np.delete(phase, 7), np.delete(result.labels, 7)) == 1
    np.testing.assert_allclose(result.centers.iloc[:, 3:].std(axis=1, ddof=0), 1, atol=0.05)
    assert result.counts.index.tolist() == [2, 3, 4, 5, 6, 7]
    assert result.counts["xie_beni"].idxmin() == 4


@pytest.mark.parametrize("method", ["fcm", "shannon", "anndp-wfcm"])
def test_counts_are_scored_in_the_space_that_was_clustered(birds, method):
    result = cluster_table(birds, range(1, 6), method=method)
    X = birds[["bill", "depth", "mass"]]
    X = X / np.ptp(X, axis=0) * result.estimator.feature_weights_ if method == "anndp-wfcm" else X / X.std()
    closeness = np.linalg.norm(X.to_numpy()[:, None] - X.groupby(birds["species"]).mean().to_numpy(), axis=2) ** -2
    u = closeness / closeness.sum(axis=1, keepdims=True)
    assert result.counts["partition_coefficient"][3] == pytest.approx((u**2).sum() / 90)


def test_a_weight_is_a_repeat_count(birds):
    weights = np.arange(90) % 4
    weighted = cluster_table(birds.assign(w=weights), 3, weight="w")
    repeated = cluster_table(birds.loc[birds.index.repeat(weights)], 3)
    np.testing.assert_allclose(weighted.centers.iloc[:, 3:], repeated.centers.iloc[:, 3:], rtol=1e-4)
    assert weighted.labels.all()


def test_names_that_clash_are_kept_apart(birds, tmp_path):
    birds.columns = ["distance", "n", "n", "note", "cluster"]
    result = cluster_table(birds, 3)
    folder = result.save(tmp_path / "out", plots=False)
    assert list(result.assignments)[:12] == ["input_distance", "n", "n_2", "input_note", "input_cluster", *RESULTS]
    assert typed_rows(folder / "centers.csv")[0] == [
        "cluster",
        "n",
        "n_core",
        "stability",
        "distance",
        "input_n",
        "n_2",
    ]
    for again in (load(folder).predict(folder / "assignments.csv"), cluster_table(folder / "assignments.csv", 3)):
        np.testing.assert_allclose(again.memberships, result.memberships)


def test_a_frames_index_and_types_are_kept(birds, tmp_path):
    extras = {"day": pd.Timestamp("2024-05-01"), "tags": [[1, 2]] * 90, "mixed": ["x", "y", 3] * 30}
    birds = birds.assign(**extras, species=birds["species"].astype("category")).set_index("ring")
    result = cluster_table(birds, 3, ignore="mixed")
    pd.testing.assert_frame_equal(result.assignments[["bill", "species", "day"]], birds[["bill", "species", "day"]])
    header, first = typed_rows(result.save(tmp_path, plots=False) / "assignments.csv")[:2]
    assert (header[0], first[0], first[4:8]) == ("ring", "0000", ["a", "2024-05-01", "[1, 2]", "x"])


@pytest.mark.parametrize("dtype", ["float16", ">f8", "uint8"])
def test_arrays_of_any_number_type(birds, tmp_path, dtype):
    result = cluster_table(birds[["bill", "depth"]].to_numpy().astype(dtype), 3)
    saved = pd.read_csv(result.save(tmp_path, plots=False) / "assignments.csv")
    assert adjusted_rand_score(birds["species"], saved["cluster"]) == 1


def test_prediction_finds_the_features_wherever_they_are(birds, tmp_path):
    result = cluster_table(birds, 3)
    birds.iloc[:, ::-1].rename(columns=str.upper).to_csv(tmp_path / "reordered.csv", sep=";", decimal=",")
    birds.to_csv(tmp_path / "bare.csv", header=False, index=False, sep="\t")
    birds.iloc[:1, :3].to_csv(tmp_path / "one.csv", header=False, index=False)
    for name, by_position in (("reordered.csv", False), ("bare.csv", True), ("one.csv", True)):
        new = result.predict(tmp_path / name)
        np.testing.assert_allclose(new.memberships, result.memberships[: len(new.labels)])
        assert ("by position" in new.summary()) == by_position
    with pytest.raises(ValueError, match="lacks the model's column 'depth'"):
        result.predict(birds.drop(columns="depth"))
    with pytest.raises(ValueError, match="has 4 columns"):
        result.predict(np.ones((2, 4)))


def test_new_rows_are_noted_as_ambiguous_far_or_empty(birds):
    result = cluster_table(birds, 3)
    centers = result.centers[["bill", "depth", "mass"]]
    new = pd.DataFrame([centers.loc[1], centers.loc[1] * 9, centers.loc[1] * np.nan])
    assert result.predict(new).assignments["note"].tolist() == ["", "outlier", "too many missing values"]
    line = cluster_table(np.linspace(0, 1, 100), 2).predict(np.array([0.1, 0.5]))
    assert line.assignments["note"].tolist() == ["", "ambiguous"]


def test_the_summary_tells_roles_choices_and_labels(birds):
    summary = cluster_table(birds, label="species").summary()
    for words in ("90 used", "bill, depth, mass", "ring (identifier)", "c = 3 (chosen", "b 100%", "Rand index 1.00"):
        assert words in summary
    assert "Warning" not in summary
    assert len(summary.splitlines()) < 24


def test_a_cluster_of_one_row_is_pointed_at(birds):
    birds.loc[41, "depth"] = -999
    assert "row 42 '0041'" in cluster_table(birds, 3, method="fcm", outliers="keep").warnings[0]


def test_an_estimators_warning_reaches_python_and_the_summary():
    with pytest.warns(CollapseWarning):
        result = cluster_table(load_digits().data, 10, m=2)
    assert "-m auto" in result.warnings[0]


def test_settings_reach_the_estimator(birds):
    result = cluster_table(birds, 3, m=1.5, seed=4, settings={"tol": 1e-3})
    assert result.estimator.get_params() == FuzzyCMeans(3, m=1.5, random_state=4, tol=1e-3).get_params()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"mass": [np.inf, *range(89)]}, {}, "row 1, column 'mass': 'inf' is infinite"),
        ({"w": -1}, {"weight": "w"}, "cannot be a weight"),
        ({"w": 0}, {"weight": "w"}, "No row"),
        ({"gap": np.nan}, {"columns": "bill,mass,gap"}, "no value under 'gap'"),
        ({"tag": [f"t{at}" for at in range(90)]}, {"columns": "bill,tag"}, "'tag'.* has 90 categories"),
        ({}, {"columns": "bill", "scale": "rows"}, "only one"),
        ({}, {"scale": "log"}, "no scale 'log'"),
        ({}, {"core": 70}, "share from 0 to 1"),
        ({}, {"method": "kmeans"}, "no method 'kmeans'"),
        ({}, {"method": "shannon", "m": 2}, "has no m"),
        ({}, {"settings": {"q": 2}}, "no parameter 'q'"),
        ({"mass": [np.nan, *range(89)]}, {"method": "nw-fcm"}, "--max-missing 0"),
    ],
)
def test_bad_input_names_its_cause(birds, change, options, message):
    with pytest.raises(ValueError, match=message):
        cluster_table(birds.assign(**change), 3, **options)


@pytest.mark.parametrize("method", ["fdp-fcm", "kdpc-fcm", "nw-fcm"])
def test_a_method_that_needs_complete_rows_names_the_option(birds, method):
    birds.loc[4, "bill"] = np.nan
    with pytest.raises(ValueError, match="--max-missing 0"):
        cluster_table(birds, 3, method=method)
    assert np.flatnonzero(cluster_table(birds, 3, method=method, max_missing=0).labels == 0).tolist() == [4]


def test_a_frames_carried_columns_come_back_unchanged(birds, tmp_path):
    birds = birds.assign(
        month=pd.period_range("2020-01", periods=90, freq="M"),
        band=pd.cut(birds["mass"], [0, 4000, 9000]),
        tag_id=pd.array([None, *range(2**60 + 1, 2**60 + 90)], "Int64"),
    )
    result = cluster_table(birds, 3)
    pd.testing.assert_frame_equal(result.assignments[list(birds)], birds)
    assert typed_rows(result.save(tmp_path / "out", plots=False) / "assignments.csv")[1][5:7] == [
        "2020-01",
        "(0, 4000]",
    ]


def test_one_row_may_be_a_series_or_a_vector(birds):
    result, X = cluster_table(birds, 3), birds[["bill", "depth", "mass"]].to_numpy()
    for row in (birds.iloc[7], X[7]):
        np.testing.assert_allclose(result.predict(row).memberships, result.memberships[[7]])


def test_long_names_stay_apart_and_on_the_screen():
    names = [f"mean concentration of {gas} in the inlet (mg/L)" for gas in ("methane", "ethane", "propane", "butane")]
    summary = cluster_table(pd.DataFrame(load_wine().data[:, :4], columns=names), 3).summary()
    assert max(map(len, summary.splitlines())) <= 118
    assert "methane" in summary.split("\ncluster")[1]
    wide = cluster_table(load_wine(as_frame=True).frame.add_suffix(" of the wine"), 3, label="target of the wine")
    assert max(map(len, wide.summary().splitlines())) <= 118


def test_a_map_of_two_features_is_in_their_units(birds):
    result = cluster_table(birds[["bill", "mass"]], 3)
    ax = result.plot("map", ax=Figure().subplots())
    np.testing.assert_allclose([text.xy for text in ax.texts[:3]], result.centers[["bill", "mass"]])
    assert ax.get_ylim()[0] < birds["mass"].min() < birds["mass"].max() < ax.get_ylim()[1]


def test_a_result_survives_pickling(birds):
    result = cluster_table(birds, 3)
    assert pickle.loads(pickle.dumps(result)).summary() == result.summary()
