"""Logarithms, replicates, categories and times, and their repetition in `predict`."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from softmeans import cluster_table, load
from softmeans.workflows.table.design import conditions_by_name, find_times

KIND = np.arange(300) % 3


def fit(frame, **options):
    return cluster_table(frame, 3, method="fcm", **options)


@pytest.fixture
def shop(rng):
    return pd.DataFrame(
        {
            "customer": [f"c{at}" for at in range(300)],
            "spend": np.exp(4 + 1.5 * KIND + rng.normal(0, 0.4, 300)),
            "age": 30 + 15 * KIND + rng.normal(0, 3, 300),
            "plan": np.array(["free", "basic", "pro"])[np.where(rng.random(300) < 0.9, KIND, 0)],
        }
    )


@pytest.fixture
def course(rng):
    shapes = np.sin(np.arange(4) + 2 * KIND[:, None])
    names = [f"{hours}h_rep{rep}" for rep in (1, 2, 3) for hours in (0, 2, 8, 24)]
    return pd.DataFrame(np.tile(shapes, 3) + rng.normal(8, 0.2, (300, 12)), columns=names)


def test_a_skewed_column_is_logged_and_its_centre_is_in_its_units(shop):
    result, by_hand = fit(shop), fit(shop.assign(spend=np.log(shop["spend"])))
    np.testing.assert_allclose(result.memberships, by_hand.memberships, atol=1e-6)
    np.testing.assert_allclose(result.centers["spend"], np.exp(by_hand.centers["spend"]), rtol=1e-6)
    assert "--log none" in result.summary() and "--log" not in by_hand.summary()
    np.testing.assert_array_equal(fit(shop, log="none").memberships, fit(shop, scale="columns").memberships)


def test_a_new_value_without_a_logarithm_is_flagged(shop):
    new = fit(shop).predict(shop[:3].assign(spend=[0, -5, 1000]))
    assert new.assignments["note"].tolist() == ["no logarithm", "no logarithm", ""]
    assert new.labels.all() and "logarithm" in new.warnings[0]


def test_counts_with_zeros_are_logged_with_one_added(rng):
    counts = rng.poisson(np.exp(2 * np.sin(np.arange(6) + 2 * KIND[:, None]) + 1))
    np.testing.assert_allclose(
        fit(counts, scale="rows", log=True).memberships, fit(np.log1p(counts), scale="rows").memberships, atol=1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_skewed_counts_with_many_zeros_are_logged_by_default(seed):
    rng = np.random.default_rng(seed)
    means = np.exp(rng.normal(0, 2, (3, 40))) * (rng.random((3, 40)) < 0.6)
    result = fit(rng.poisson(means[KIND] * rng.gamma(0.7, 1 / 0.7, (300, 40))))
    assert adjusted_rand_score(KIND, result.labels) > 0.95
    assert "--log none" in result.summary() and "--scale rows --log" in result.summary()


def reads(rng, depths, change):
    """Samples × genes. A fifth of the genes differ between the kinds, by about e to the `change`."""
    means = np.exp(rng.normal(3, 1.8, 150) + rng.normal(0, change, (3, 150)) * (rng.random((3, 150)) < 0.2))
    return rng.poisson(means[KIND] * depths[:, None] * rng.gamma(10, 0.1, (300, 150)))


def test_counts_of_uneven_depth_are_compared_by_make_up(rng):
    X = reads(rng, rng.lognormal(0, 0.5, 300), 0.7)
    result = cluster_table(X)
    assert adjusted_rand_score(KIND, result.labels) > 0.95 and "make-up was compared" in result.summary()
    np.testing.assert_array_equal(result.predict(3 * X).labels, result.labels)
    assert cluster_table(reads(rng, rng.lognormal(0, 0.5, 300), 0)).labels.max() == 1


def test_groups_that_differ_only_in_their_totals_are_kept(rng):
    assert adjusted_rand_score(KIND, fit(reads(rng, rng.lognormal(1.5 * KIND, 0.2), 0)).labels) > 0.95


def test_amounts_in_whole_units_keep_levels_that_overlap(rng):
    levels = rng.normal(0.7 * KIND, 0.3)[:, None]
    spending = rng.lognormal(rng.normal(6, 1.3, 24) + levels, 0.35).round()
    assert adjusted_rand_score(KIND, fit(spending).labels) > 0.3


def test_ratings_beside_an_income_are_no_counts(rng):
    ratings = rng.normal(rng.normal(3, 0.6, (3, 25))[KIND] + rng.normal(0, 0.6, (300, 1)), 0.6).clip(1, 5)
    summary = fit(np.column_stack([ratings, rng.lognormal(10, 0.5, 300)]).round()).summary()
    assert "26, z-scored:" in summary and "counts" not in summary


def test_an_estimators_error_does_not_call_the_table_x(rng):
    X = rng.normal(size=(300, 2))
    for refused in (lambda: fit(1e200 * X, scale="none"), lambda: fit(X).predict(1e305 * X)):
        with pytest.raises(ValueError, match="he input") as error:
            refused()
        assert "X" not in str(error.value)


def test_principal_components_are_not_scaled(rng):
    X = rng.normal(0, 0.5, (3, 60))[KIND] + rng.normal(size=(300, 60))
    result = cluster_table(PCA(40).fit_transform(X).round(3))
    assert adjusted_rand_score(KIND, result.labels) > 0.85 and "principal components" in result.summary()
    centred = (rng.normal(size=(300, 3)) + KIND[:, None]) * [100, 10, 1]
    assert "z-scored" in fit(centred - centred.mean(axis=0)).summary()


def test_embeddings_are_not_scaled(rng):
    X = rng.normal(size=(3, 20))[KIND] + rng.normal(size=(300, 20))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    np.testing.assert_array_equal(fit(X.round(3)).memberships, fit(X.round(3), scale="none").memberships)


def test_replicates_are_averaged_over_the_cells_that_are_there(course):
    course.iloc[::5, 2] = np.nan
    means = course.T.groupby(lambda name: name.split("_")[0], sort=False).mean().T
    result = fit(course, scale="rows", replicates=True)
    pd.testing.assert_frame_equal(result.centers, fit(means, scale="rows").centers, atol=1e-6)
    assert (result.model.features.times.tolist(), result.model.features.time_unit) == ([0, 2, 8, 24], "h")
    given = fit(course.to_numpy(), scale="rows", replicates=np.array(list("abcd" * 3)))
    np.testing.assert_allclose(given.memberships, result.memberships)
    assert "--replicates" in fit(course, scale="rows").summary()


@pytest.mark.parametrize(
    ("names", "conditions"),
    [
        ("HF Rep 1,TTA Rep 1,HF Rep 2,TTA Rep 2", "HF,TTA,HF,TTA"),
        ("ctrl_1,ctrl_2,drug_1,drug_2,drug_3", "ctrl,ctrl,drug,drug,drug"),
        ("WT1,WT2,KO1,KO2", "WT,WT,KO,KO"),
        ("t0.a,t0.b,t6.a,t6.b", "t0,t0,t6,t6"),
        ("R1_day0,R2_day0,R1_day7,R2_day7", "day0,day0,day7,day7"),
        ("wt_1_TPM,wt_2_TPM,ko_1_TPM,ko_2_TPM", "wt_TPM,wt_TPM,ko_TPM,ko_TPM"),
        ("wt,wt,ko,ko", "wt,wt,ko,ko"),
        ("cdc28_0,cdc28_10,cdc28_20", None),
        ("wt_0,wt_10,ko_0,ko_10", None),
        ("Q1,Q2,Q3,Q4", None),
        ("height,weight,year1", None),
    ],
)
def test_conditions_are_read_from_names(names, conditions):
    assert conditions_by_name(names.split(",")) == (conditions and conditions.split(","))


@pytest.mark.parametrize(
    ("names", "times", "unit"),
    [
        ("cdc28_0,cdc28_10,cdc28_40", [0, 10, 40], ""),
        ("0,0.5,2", [0, 0.5, 2], ""),
        ("0h,30min,2h,1d", [0, 0.5, 2, 24], "h"),
        ("day-1,day-3,day-7", [1, 3, 7], "d"),
        ("t_-1,t_0,t_4", [-1, 0, 4], ""),
        ("wt_0,ko_10", None, ""),
        ("liver,lung", None, ""),
    ],
)
def test_times_are_read_from_names(names, times, unit):
    found, found_unit = find_times(names.split(","), None)
    assert (None if found is None else found.tolist(), found_unit) == (times, unit)


def test_min_sd_skips_flat_rows(course, rng):
    course.iloc[:40] = rng.normal(8, 0.05, (40, 12))
    result = fit(course, scale="rows", min_sd=0.2)
    np.testing.assert_array_equal(result.assignments["note"] == "flat profile", course.std(axis=1) < 0.2)
    assert (result.labels == 0).sum() == 40


@pytest.mark.parametrize("options", [{"categorical": "plan"}, {"categorical": True}, {"columns": "spend,age,plan"}])
@pytest.mark.parametrize("scale", ["auto", "minmax", "none"])
def test_a_category_counts_as_much_as_a_numeric_column(shop, options, scale):
    result = fit(shop, scale=scale, outliers="keep", **options)
    variances = result.pipeline[0].transform(shop).var(axis=0)
    assert variances[2:].sum() == pytest.approx(variances[:2].mean())
    np.testing.assert_allclose(result.centers[["plan=basic", "plan=free", "plan=pro"]].sum(axis=1), 1)


def test_categories_alone_can_be_clustered(shop):
    frame = shop[["customer", "plan"]].assign(tier=np.array(list("abc"))[KIND], site=np.array(list("xyz"))[KIND])
    assert adjusted_rand_score(KIND, fit(frame, categorical=True).labels) == 1


@pytest.mark.parametrize("options", [{"categorical": "new"}, {"columns": "age,new"}])
def test_true_and_false_are_the_same_categories_in_any_format(shop, tmp_path, options):
    frame = shop.assign(new=KIND == 0)
    frame.to_csv(tmp_path / "t.csv", index=False)
    result = fit(frame, **options)
    np.testing.assert_allclose(result.predict(tmp_path / "t.csv").memberships, result.memberships, atol=1e-9)


def test_an_unseen_category_is_missing(shop):
    result = fit(shop, categorical="plan")
    unseen, empty = (result.predict(shop[:9].assign(plan=value)).memberships for value in ("gold", None))
    np.testing.assert_array_equal(unseen, empty)
    assert np.isfinite(unseen).all()
    assert "'gold' in plan" in result.predict(shop.assign(plan="gold")).warnings[0]


def test_carried_categories_and_core_names_are_listed_by_cluster(shop, tmp_path):
    result = fit(shop, core=0.9)
    folder, rows = result.save(tmp_path / "out", plots=False), result.assignments
    counts = pd.read_csv(folder / "categories.csv", index_col=["column", "category"]).loc["plan"]
    np.testing.assert_array_equal(counts, pd.crosstab(rows["plan"], rows["cluster"]))
    np.testing.assert_array_equal(rows["core"], (rows["membership"] >= 0.9) & (rows["note"] != "outlier"))
    listed = rows.set_index("customer").loc[(folder / "core" / "cluster_2.txt").read_text().split()]
    assert {*listed.index} == {*rows["customer"][rows["core"] & (rows["cluster"] == 2)]}
    assert listed["membership"].round(2).is_monotonic_decreasing


def test_an_outlier_is_never_a_core_row(shop):
    far = cluster_table(shop, 3, method="elliptical").predict(shop[:1].assign(age=900)).assignments.loc[0]
    assert far["membership"] > 0.9 and not far["core"]


def test_a_saved_model_and_its_pipeline_repeat_all_the_preparation(shop, course, tmp_path):
    shop.loc[4, "age"], course.iloc[7] = -999, 8.0
    profile = {"scale": "rows", "replicates": True, "log": "all", "min_sd": 0.01}
    for name, frame, options in (("shop", shop, {"categorical": "plan"}), ("course", course, profile)):
        result = fit(frame, **options)
        model = load(result.save(tmp_path / name, plots=False))
        json.loads(model.path.read_text(), parse_constant=pytest.fail)  # other languages read no NaN
        pd.testing.assert_frame_equal(
            model.predict(frame.iloc[:, ::-1]).assignments[list(result.assignments)], result.assignments
        )
        np.testing.assert_array_equal(model.pipeline.predict(frame) + 1, result.labels)


def test_the_bare_estimator_refuses_rows_that_it_would_not_scale(shop):
    X = shop[["spend", "age"]].to_numpy()
    with pytest.raises(ValueError, match=r"result\.pipeline"):
        fit(X).estimator.predict(X)
    unscaled = fit(X, scale="none")
    np.testing.assert_array_equal(unscaled.estimator.predict(X) + 1, unscaled.labels)


def test_prediction_says_when_new_rows_are_far_and_shows_their_means(shop):
    result = fit(shop)
    assert not result.predict(shop).warnings and not result.predict(shop[KIND == 1]).warnings
    in_months = result.predict(shop.assign(age=shop["age"] * 12))
    assert "far from the training data, most of all in age" in in_months.warnings[0]
    assert f"{in_months.assignments.groupby('cluster')['age'].mean().iloc[-1]:.0f} (" in in_months.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"log": "customer"}, "not a numeric feature"),
        ({"log": "all"}, "'debt'.* has -1"),
        ({"min_sd": 1}, "needs --scale rows"),
        ({"replicates": True}, "show no replicates"),
        ({"replicates": "a,b"}, "one condition for each of 3"),
        ({"times": "0,1,1"}, "a different number"),
        ({"categorical": "plan", "scale": "rows"}, "takes no categories"),
        ({"categorical": "plan", "label": "plan"}, "no other role"),
        ({"outliers": "drop"}, "auto or keep"),
    ],
)
def test_bad_options_name_their_cause(shop, options, message):
    with pytest.raises(ValueError, match=message):
        fit(shop.assign(debt=np.linspace(-1, 1, 300) ** 3), **options)
