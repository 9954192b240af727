"""`softmeans fit FOLDER --scheduler` against the same rows as one table, and `--device`."""

import numpy as np
import pandas as pd
import pytest
from backend_cases import blobs, two_workers
from numpy.testing import assert_allclose
from typer.testing import CliRunner

import softmeans
from softmeans.cli import app
from softmeans.estimators import inputs
from softmeans.io import parquet_folder

pytest.importorskip("distributed")

from softmeans.workflows.table.folder import sampling

N_ROWS = 1200


@pytest.fixture
def table():
    rows = pd.DataFrame(blobs(N_ROWS, gaps=0.1), columns=list("xyz"))
    order = np.arange(N_ROWS)
    rare = (order == 777) * 1.0  # constant in a sample, and in all files but one
    return rows.assign(row=order + 1, name=[f"r{at}" for at in order], same=7, rare=rare, count=order % 3)


@pytest.fixture
def folder(table, tmp_path, monkeypatch):
    """Twelve files, whose names do not sort as text, with an empty one and some bookkeeping."""
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "rows").mkdir()
    for index in range(12):
        table[100 * index : 100 * (index + 1)].to_parquet(folder / f"part.{index}.parquet", row_group_size=40)
    table[:0].to_parquet(folder / "part.12.parquet")
    (folder / "_SUCCESS").touch()
    (folder / "._part.0.parquet").write_text("a file manager's notes")
    return folder


def fit(*arguments):
    return CliRunner().invoke(app, ["fit", *map(str, arguments)])


def assert_same_assignments(out, expected):
    written = pd.read_parquet(out / "assignments.parquet")
    assert list(written) == list(expected.assignments)
    assert list(written.name) == list(expected.assignments.name)
    assert list(written.cluster.fillna(0)) == list(expected.labels)
    assert_allclose(written.filter(like="u_"), expected.memberships, atol=1e-3)
    differences = (pd.read_csv(out / "centers.csv", index_col=0) - expected.centers).abs().max(skipna=False)
    # A sample estimates the stability, and the means of a column that has no weight.
    assert (differences.drop(["stability", "rare"], errors="ignore") < 1e-3).all() and differences.get("rare", 0) < 5e-3


@pytest.mark.parametrize("options", [{}, {"scale": "minmax", "weight": "count"}, {"scale": "rows"}], ids=str)
def test_a_folder_gives_what_one_table_gives(table, folder, options, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    monkeypatch.setattr(parquet_folder, "PIECE_CELLS", 500)
    result = softmeans.cluster_table(folder, 3, scheduler="local", **options)
    expected = softmeans.cluster_table(table, 3, **options)
    assert result.model.features.names == expected.model.features.names
    assert "rare" in result.centers and "row (counter)" in result.summary()
    assert f"{np.count_nonzero(expected.labels):,} used" in result.summary()
    assert_same_assignments(out := result.save(plots=False), expected)
    assert list(softmeans.load(out / "model.json").predict(table).labels) == list(expected.labels)


def test_the_shell_fits_on_a_cluster_and_replaces_its_result_only_when_forced(table, folder, tmp_path):
    expected = softmeans.cluster_table(table, 4, weight="count", ignore="rare")
    options = folder, "-c", 4, "--weight", "count", "--ignore", "rare", "--out", "out", "--scheduler"
    with two_workers() as client:
        done = fit(*options, client.scheduler.address)
    assert done.exit_code == 0, done.output
    assert_same_assignments(tmp_path / "out", expected)
    assert (tmp_path / "out" / "map.png").exists()
    assert "--force" in fit(*options, "local").output
    (folder / "part.11.parquet").unlink()
    assert fit(*options, "local", "--force", "--no-plots").exit_code == 0
    assert len(pd.read_parquet("out/assignments.parquet")) == N_ROWS - 100
    refit = fit("out/assignments.parquet", "-c", 2, "--scheduler", "local", "--out", "out", "--force", "--no-plots")
    assert "is the input" in refit.output
    assert fit(folder / "part.0.parquet", "-c", 2, "--out", "out", "--force", "--no-plots").exit_code == 0
    assert not (tmp_path / "out" / "assignments.parquet").exists()


def test_partition_folders_and_types_that_differ_between_files(table, tmp_path):
    for year, rows in ((2020, table[:600].assign(count=1)), (2021, table[600:].assign(count=2.5))):
        (tmp_path / f"year={year}").mkdir()
        rows.to_parquet(tmp_path / f"year={year}" / "data.parquet")
    result = softmeans.cluster_table(tmp_path, 2, scheduler="local")
    written = pd.read_parquet(result.save(tmp_path / "_out", plots=False) / "assignments.parquet")
    assert "year" not in result.centers
    assert written.groupby("year", observed=True)["count"].mean().to_dict() == {2020: 1, 2021: 2.5}


def test_a_cluster_of_one_row_outside_the_sample_is_reported(table, folder, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    summary = softmeans.cluster_table(
        folder, 5, columns="x,y,z,rare", method="fcm", scale="columns", outliers="keep", scheduler="local"
    ).summary()
    assert "one or two members" in summary


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda table, path: path.write_text("not Parquet"), "part.5.parquet"),
        (lambda table, path: table.drop(columns="y").to_parquet(path), "do not both have 'y'"),
        (lambda table, path: table.assign(x="a").to_parquet(path), "disagree on a column's type"),
        (lambda table, path: table.replace({"rare": {1: np.inf}}).to_parquet(path), "part.5.parquet, row 778"),
    ],
)
def test_a_bad_file_is_named(table, folder, spoil, words, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    spoil(table, folder / "part.5.parquet")
    done = fit(folder, "--scheduler", "local")
    assert done.exit_code == 1 and words in done.output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("rows", "--scheduler local"),
        ("nowhere --scheduler local", "no folder nowhere"),
        ("rows --scheduler local --method fwcm", "fwcm does not run with --scheduler"),
        ("rows --scheduler local --columns same --scale rows", "has only one"),
        ("rows --scheduler no-such-protocol://127.0.0.1:1", "No Dask scheduler answers"),
        ("rows --scheduler local --set init=peaks", "--max-missing 0"),
        ("rows --device tpu", "--device takes cpu, cuda"),
        ("rows --device cuda --method fuzzy-entropy", "fuzzy-entropy does not run with --device cuda"),
        ("rows --device cuda --scheduler tcp://127.0.0.1:1", "Leave out --device"),
    ],
)
def test_what_cannot_run_is_refused_by_name(folder, arguments, words):
    done = fit(*arguments.split())
    assert done.exit_code == 1 and words in done.output


@pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")
def test_device_cuda_fits_with_the_gpu_kernels(table, folder, monkeypatch):
    torch = pytest.importorskip("torch")
    pytest.importorskip("triton")
    assert "There is no GPU cuda:99" in fit(folder, "--scheduler", "local", "--device", "cuda:99").output
    if not torch.cuda.is_available():  # the interpreter stands in for the device
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        on_cpu = torch.tensor
        monkeypatch.setattr(torch, "tensor", lambda values, **options: on_cpu(values, **options | {"device": "cpu"}))
        monkeypatch.setattr(inputs, "_on_gpu", torch.is_tensor)
    result = softmeans.cluster_table(table[:300], 4, weight="count", device="cuda")
    assert torch.is_tensor(result.estimator.labels_)
    assert_allclose(result.centers, softmeans.cluster_table(table[:300], 4, weight="count").centers, atol=1e-3)


def written(result, out):
    return pd.read_parquet(result.save(out, plots=False) / "assignments.parquet")


def test_a_null_partition_and_a_partition_that_the_files_hold_too(table, tmp_path):
    for at, name in enumerate(["lot=1/site=a%20b", "lot=2/site=__HIVE_DEFAULT_PARTITION__"]):
        (tmp_path / "in" / name).mkdir(parents=True)
        table[600 * at : 600 * (at + 1)].assign(lot=at + 1).to_parquet(tmp_path / "in" / name / "000000_0")
    result = softmeans.cluster_table(tmp_path / "in", 2, scheduler="local")
    rows = written(result, tmp_path / "out")
    assert "lot, site (partition)" in " ".join(result.summary().split())
    assert rows[["lot", "site"]].fillna("-").value_counts().to_dict() == {(1, "a b"): 600, (2, "-"): 600}


@pytest.mark.parametrize("index", [None, "visit"])
def test_an_index_in_some_files_and_a_category_in_some(table, tmp_path, index):
    table = table.drop(columns="row").rename_axis(index)
    table[:600].astype({"name": "category"}).to_parquet(tmp_path / "a.parquet")
    table[600:].sample(frac=1, random_state=0).to_parquet(tmp_path / "b.parquet")
    result = softmeans.cluster_table(tmp_path, 2, scheduler="local")
    rows = written(result, tmp_path / "_out")
    assert result.model.features.columns == ["x", "y", "z", "rare", "count"]
    assert sorted(rows.name) == sorted(table.name)
    assert index is None or [f"r{visit}" for visit in rows.visit] == list(rows.name)


def test_a_result_inside_the_folder_is_skipped_and_listed(folder):
    (folder / "notes.txt").write_text("not Parquet")
    for _ in range(2):
        done = fit(folder, "-c", 3, "--scheduler", "local", "--out", folder / "out", "--force", "--no-plots")
        assert done.exit_code == 0, done.output
        assert len(pd.read_parquet(folder / "out" / "assignments.parquet")) == N_ROWS
    assert "notes.txt" in done.output and "earlier result" in " ".join(done.output.split())


def test_shuffled_identifiers_are_known_from_a_sample(table, tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    table.assign(row=np.random.default_rng(0).permutation(N_ROWS) * 10 + 1000).to_parquet(tmp_path / "a.parquet")
    assert "row" not in softmeans.cluster_table(tmp_path, 2, scheduler="local").model.features.columns


def test_predict_takes_a_folder(table, folder, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 100)
    expected = softmeans.cluster_table(table, 3)
    done = CliRunner().invoke(app, ["predict", str(expected.save("model", plots=False)), str(folder), "--out", "new"])
    assert done.exit_code == 0, done.output
    assert list(pd.read_parquet("new/assignments.parquet").cluster.fillna(0)) == list(expected.labels)


def test_a_linked_partition_is_read_and_a_link_back_up_is_not(tmp_path):
    pd.DataFrame({"x": [0.5, 1.5, 2.5], "site": list("abb")}).to_parquet(tmp_path / "all", partition_cols=["site"])
    (tmp_path / "all/site=b").rename(tmp_path / "elsewhere")
    (tmp_path / "all/site=b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "all/up").symlink_to(tmp_path)
    pieces = parquet_folder.read_folder(tmp_path / "all").pieces
    assert [(piece.partition, piece.n_rows) for piece in pieces] == [({"site": "a"}, 1), ({"site": "b"}, 2)]
