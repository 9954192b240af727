import numpy as np
import pandas as pd
import pytest

from softmeans.io.reading import read_table
from softmeans.io.table import ReadOptions
from softmeans.workflows.table.dominance import dominance_warning
from softmeans.workflows.table.roles import find_roles

WHOLE = [5, 3, 8, 13, 2, 9]
REPEATS = [5, 3, 5, 13, 2, 9]
YEARS = [2007, 2009, 2007, 2008, 2009, 2008]
REAL = [0.5, 1.25, 3.5, 2.5, 7.5, 1.5]


def roles(source, columns=None, ignore=None, weight=None, label=None, profiles=False):
    table = read_table(source, ReadOptions())
    found = find_roles(table, columns, ignore, weight, label, profiles)
    return [table.names[at] for at in found.features], {table.names[at]: why for at, why in found.carried.items()}


@pytest.mark.parametrize("saved", [False, True])
@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("town", list("abcdef"), "text"),
        ("n", [1, 2, 3, 4, 5, 6], "counter"),
        ("n", [0, 1, 2, 3, 4, 5], "counter"),
        ("tract", ["01234", "90210", "10001", "60601", "73301", "94105"], "identifier"),
        ("PassengerId", WHOLE, "identifier"),
        ("Sample code number", WHOLE, "identifier"),
        ("plot_id", ["1", "2", "3b", "4", "7", "9"], "identifier"),
        ("Class", WHOLE, "class"),
        ("year", [2020] * 6, "constant"),
        ("remark", [np.nan] * 6, "empty"),
        ("flag", [True, False] * 3, "text"),
        ("refractive index", REAL, None),
        ("number_of_rooms", WHOLE, None),
        ("width", WHOLE, None),
        ("acid", WHOLE, None),
        ("FID", WHOLE, "identifier"),
        ("OBJECTID", WHOLE, "identifier"),
        ("FID", REPEATS, None),
        ("Patient", REPEATS, "identifier"),
        ("Air Quality Index", WHOLE, None),
        ("Site Index", WHOLE, None),
        ("copy_number", WHOLE, None),
        ("NO", WHOLE, None),
        ("birth_year", YEARS, "year"),
        ("mm per year", YEARS, None),
        ("sunshine h/year", YEARS, None),
        ("rating", [3, 1, 6, 2, 5, 4], None),
        ("year_1", WHOLE, None),
        ("birthyear", YEARS, "year"),
        ("yr_renovated", [0, 0, 1991, 0, 2002, 9999], "year"),
        ("genotype", [str(digit) * 200_000 for digit in REPEATS], "text"),
        ("year", [year + 0.25 for year in YEARS], "year"),
        ("age (year)", WHOLE, None),
        ("time", [1_600_000_000 + 60 * minute for minute in WHOLE], "date"),
        ("time", WHOLE, None),
        ("postalcode", [90210 + day for day in REPEATS], "postal code"),
        ("EmployeeNumber", WHOLE, "identifier"),
        ("USUBJID", WHOLE, "identifier"),
        ("votes_no", WHOLE, None),
        ("Chlorid", WHOLE, None),
        ("date", [43831 + day for day in WHOLE], "date"),
        ("sampled", [20200100 + day for day in WHOLE], "date"),
        ("flowering date", WHOLE, None),
        ("sales to date", [43831 + day for day in WHOLE], None),
        ("Zip Code", [90210 + day for day in REPEATS], "postal code"),
        ("wind_dir", ["045", "090", "180", "270", "315", "090"], None),
        ("dose", ["1 g", "20 mg", "3 g", "50 mg", "2 g", "9 g"], "mixed units"),
        ("dose", ["1 g", "2 g", "3 g", "5 g", "2 g", "9 g"], None),
        ("mass", [f"{value} ± 0.2" for value in REAL], "numbers with other text"),
        ("room", ["1b", "2b", "3b", "5b", "2b", "9b"], "text"),
    ],
)
def test_the_role_of_a_column(tmp_path, saved, name, values, reason):
    frame = pd.DataFrame({"x": REAL, name: values})
    frame.to_csv(tmp_path / "t.csv", index=False)
    features, carried = roles(tmp_path / "t.csv" if saved else frame)
    assert (features, carried) == ((["x"], {name: reason}) if reason else (["x", name], {}))


def test_an_unnamed_first_column_is_an_identifier(tmp_path):
    pd.DataFrame({"x": REAL}, WHOLE).to_csv(tmp_path / "t.csv")
    assert roles(tmp_path / "t.csv") == (["x"], {"column_1": "identifier"})


def test_a_measurement_that_is_mostly_a_mark_is_not_quietly_text():
    assert roles(pd.DataFrame({"x": REAL * 3, "lead": ["<LOD"] * 12 + list(map(str, REAL))}))[0] == ["x", "lead"]
    assert roles(pd.DataFrame({"x": REAL * 3, "lead": ["ND"] * 17 + ["0.4"]}))[1] == {"lead": "mostly ND"}


def test_options_take_names_lists_and_runs():
    frame = pd.DataFrame(dict.fromkeys(["a", "b", "c", "d, e", "id", "Mass"], WHOLE))
    assert roles(frame, columns="id,a")[0] == ["id", "a"]
    assert roles(frame, columns=["a:c", "d, e"], ignore="b")[0] == ["a", "c", "d, e"]
    assert roles(frame, ignore="mass", weight="a", label="b")[0] == ["c", "d, e"]
    with pytest.raises(ValueError, match=r"no column 'Mas' for --ignore\. Did you mean 'Mass'"):
        roles(frame, ignore="Mas")


def test_numbers_are_positions_only_without_a_header():
    X = np.column_stack([WHOLE, REAL, REAL[::-1]])
    assert roles(X, ignore=1, label="3")[0] == ["column_2"]
    assert roles(pd.DataFrame(X, columns=[0, 1, 20]), ignore=1)[0] == ["0", "20"]
    with pytest.raises(ValueError, match="no column '3'"):
        roles(pd.DataFrame(X, columns=[0, 1, 20]), ignore=3)


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_rows_changes_no_role(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "tag": 1001 + 5 * np.arange(60),
            "mass": rng.choice(np.arange(100, 400), 60, replace=False),
            "count": rng.poisson(30, 60),
        }
    )
    for column in frame:
        assert roles(frame.sort_values(column)) == (["mass", "count"], {"tag": "identifier"})


def test_some_names_are_carried_only_in_company():
    def features(*names, values=(5, 3, 5, 12, 2, 9)):
        return roles(pd.DataFrame(dict.fromkeys(names, values)).assign(x=REAL))[0][:-1]

    assert features("Month", "Day", "HR") == ["Month", "HR"]
    assert features("Chr", "Start", "End", "Length") == []
    assert features("Length", "Day", "Mo") == ["Length", "Day", "Mo"]
    assert features("Mo", "Dy") == []
    assert features("Mo", "Dy", values=REAL) == ["Mo", "Dy"]
    assert features("mm", "dd", values=[5, 30, 5, 130, 2, 9]) == ["mm", "dd"]


@pytest.mark.parametrize("seed", range(10))
def test_a_measurement_named_like_an_identifier_is_told_by_the_column_beside_it(seed):
    rng = np.random.default_rng(seed)
    level, dose = rng.lognormal(4, 1, 40), 10 * np.arange(40)
    frame = pd.DataFrame(
        {
            "Patient": rng.permutation(40) // 2 + 20,
            "age": rng.integers(20, 40, 40),
            "Control": rng.poisson(level),
            "Sample": rng.poisson(level * rng.lognormal(0, 0.2, 40)),
            "nominal": dose,
            "measured": rng.normal(dose, 5),
        }
    )
    assert roles(frame)[1] == {"Patient": "identifier"}


@pytest.mark.parametrize("order", "CF")
def test_a_wide_frame_keeps_each_column_and_its_gaps(order):
    X = np.random.default_rng(0).normal(size=(6, 150)).astype("float32", order=order)
    X[2, 7] = np.nan
    table = read_table(pd.DataFrame(X, copy=False), ReadOptions())
    np.testing.assert_array_equal(np.column_stack([column.to_pandas() for column in table.columns]), X)
    assert table.columns[7].null_count == 1


def test_no_gene_or_word_is_lost_from_a_wide_table_of_few_rows():
    counts = np.random.default_rng(0).poisson(3, (6, 3000))
    frame = pd.DataFrame(counts[:, np.ptp(counts, axis=0) > 0]).add_prefix("g")
    frame = frame.rename(columns={"g500": "ID2", "g900": "patient", "g901": "class", "g2000": "zip"})
    frame.insert(0, "sample_id", WHOLE)
    assert roles(frame)[1] == {"sample_id": "identifier"}


def test_a_column_far_off_a_profiles_scale_is_carried():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.poisson(50, (40, 5)), columns=["baseline", "t1", "t2", "t3", "t4"])
    frame["Length"] = rng.integers(1000, 9000, 40)
    assert roles(frame, profiles=True)[1] == {"Length": "annotation"}
    assert not roles(frame)[1]


@pytest.mark.parametrize("index", [pd.Index(WHOLE, name="tree"), pd.RangeIndex(10, 16, name="tree")], ids=type)
def test_a_parquet_files_index_is_carried(tmp_path, index):
    pd.DataFrame({"x": REAL}, index).to_parquet(tmp_path / "t.parq")
    assert roles(tmp_path / "t.parq") == (["x"], {"tree": "identifier"})
    assert read_table(tmp_path / "t.parq", ReadOptions()).columns[1].to_pylist() == list(index)


def test_a_parquet_file_needs_no_suffix(tmp_path):
    pd.DataFrame({"x": REAL}).to_parquet(tmp_path / "000000_0")
    assert roles(tmp_path / "000000_0") == (["x"], {})


def test_a_polars_frame_has_the_roles_of_a_pandas_frame():
    polars = pytest.importorskip("polars")
    frame = pd.DataFrame(
        {
            "x": REAL,
            "typed": list(map(str, REAL)),
            "town": list("abcdef"),
            "kind": pd.Categorical(list("ababab")),
            "seen": pd.date_range("2024-01-01", periods=6),
        }
    )
    assert roles(polars.from_pandas(frame)) == roles(frame)
    assert roles(frame)[0] == ["x", "typed"]
    assert roles(polars.Series("x", REAL))[0] == ["x"]
    assert roles(polars.from_pandas(frame).lazy())[1]["seen"] == "date"
    nested = read_table(polars.DataFrame({"tags": [["a"], ["b", "c"]], "place": [{"town": "x"}] * 2}), ReadOptions())
    assert [len(column.to_pandas()) for column in nested.columns] == [2, 2]


@pytest.mark.parametrize("seed", range(5))
def test_a_column_that_alone_decides_is_named(seed):
    rng, labels = np.random.default_rng(seed), np.arange(90) % 3
    X = rng.normal(size=(90, 4))
    assert "'c'" in dominance_warning(list("abcd"), X, X + np.outer(labels, [0, 0, 9, 0]), labels, False)
    assert dominance_warning(list("abcd"), X, X + np.outer(labels, [4, 0, 9, 3]), labels, False) is None
    assert "'b'" in dominance_warning(list("abcd"), X + np.array([0, 99, 0, 0]), X, labels, True)
    assert dominance_warning(list("abcd"), X + np.outer(labels, [0, 9, 0, 0]), X, labels, True) is None
