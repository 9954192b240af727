"""Any table that is written comes back whole, and any bytes give a table or a clear error."""

import csv
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.io import mmwrite

from softmeans.io.csv_writer import write_csv
from softmeans.io.numbers import parse_numbers
from softmeans.io.reading import read_table
from softmeans.io.table import ReadOptions
from softmeans.workflows.table.roles import find_roles

seeded = settings(
    max_examples=80,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
WORDS = ["Tromsø", "Old mill", 'a "b"', "x, y", "p;q", "two\nlines", "O'Neil", "n° 5", "Day", "Sample", "Unit", "Total"]
LETTERS = [*"abcé日019  ,;|#%'\"()./-"]
DRAWS = {
    "normal": lambda rng, n: rng.normal(0, 50, n).round(2),
    "small": lambda rng, n: rng.lognormal(-9, 2, n),
    "counts": lambda rng, n: rng.poisson(40, n),
    "ratings": lambda rng, n: rng.integers(1, 8, n),
    "sparse": lambda rng, n: rng.poisson(0.5, n),
}
N_ROWS = [3, 5, 12, 40, 260]
tables = st.tuples(
    st.integers(0, 9999),
    st.sampled_from(N_ROWS),
    st.lists(st.sampled_from([*DRAWS]), min_size=1, max_size=7),
)


def draw(seed, n_rows, kinds):
    rng = np.random.default_rng(seed)
    return rng, np.column_stack([DRAWS[kind](rng, n_rows) for kind in kinds]).astype(float)


def draw_words(rng):
    made_up = [f"{first}o{''.join(rng.choice(LETTERS, rng.integers(8)))}n" for first in "BCDFGHJK"]
    return rng.permutation(WORDS + made_up).tolist()


def numbers(table, n_labels):
    return np.column_stack([parse_numbers(table, at) for at in range(n_labels, len(table.columns))])


FORMS = (
    [bytes, gzip.compress],
    ",;\t| ",
    ".,",
    ["\n", "\r\n", "\r"],
    ["utf-8", "utf-8-sig", "utf-16"],
    ["", "Survey\n\n", "# made by hand\n"],
    ["", "\n\nSource: the survey of 2024, second visit\n"],
    [0, 0.1],
)


# A few such files in a thousand are ambiguous, and hypothesis draws other examples whenever the source changes.
@pytest.mark.parametrize("seed", range(160))
def test_any_table_comes_back(tmp_path, seed):
    pick = random.Random(seed)
    pack, sep, decimal, ending, encoding, above, below, gaps = map(pick.choice, FORMS)
    rng, X = draw(seed, pick.choice(N_ROWS), pick.choices([*DRAWS], k=pick.randint(1, 7)))
    words = draw_words(rng)
    X[:, 1:][rng.random(X[:, 1:].shape) < gaps] = np.nan
    names, labels = ["place", *words[: X.shape[1]]], rng.choice(words, len(X)).tolist()
    path = tmp_path / "table.csv"
    write_csv(path, names, [[labels, *X.T]], sep, decimal)
    path.write_bytes(pack((above + path.read_text("utf-8") + below).replace("\n", ending).encode(encoding)))
    back = read_table(path, ReadOptions())
    assert (back.header, back.columns[0].to_pylist()) == (names, labels)
    np.testing.assert_array_equal(numbers(back, 1), X)


@settings(seeded, max_examples=15)
@given(table=tables, is_workbook=st.booleans())
def test_any_table_comes_back_from_a_workbook_or_parquet(tmp_path, table, is_workbook):
    rng, X = draw(*table)
    words = draw_words(rng)
    frame = pd.DataFrame(X, columns=words[: X.shape[1]])
    frame.insert(0, "place", rng.choice(words, len(X)))
    path = tmp_path / ("table.xlsx" if is_workbook else "table.parquet")
    (frame.to_excel if is_workbook else frame.to_parquet)(path, index=False)
    back = read_table(path, ReadOptions())
    assert (back.header, back.columns[0].to_pylist()) == (list(frame), list(frame["place"]))
    np.testing.assert_allclose(numbers(back, 1), X, rtol=1e-14)


@seeded
@given(table=tables, labelled=st.booleans(), sep=st.sampled_from(",\t "))
def test_a_first_row_of_data_never_becomes_the_header(tmp_path, table, labelled, sep):
    _, X = draw(*table)
    text = io.StringIO()
    csv.writer(text, delimiter=sep).writerows(
        [f"S{at}"] * labelled + [f"{x:.15g}" for x in row] for at, row in enumerate(X)
    )
    (tmp_path / "table.csv").write_text(text.getvalue())
    try:
        back = read_table(tmp_path / "table.csv", ReadOptions())
    except ValueError as refusal:
        assert "--no-header" in str(refusal) or "--sep" in str(refusal)
        back = read_table(tmp_path / "table.csv", ReadOptions(sep, header=False))
    np.testing.assert_allclose(numbers(back, labelled), X, rtol=1e-14)


PIECES = [*',;\t| "\n\n\n#%!()<-.\x00é', *"1 2.5 1,5 1e308 1e999 id NA Total TIME ~V @relation #1.3".split()]  # noqa: SIM905
CLEAN = [*"id,a,b\nS1,1.5,2\nS2,2.5,7\nS3,3.25,4\nS4,0.5,1\nS5,9.5,3\n"]


@st.composite
def damaged_tables(draw):
    pieces = CLEAN.copy()
    for at, piece in draw(
        st.lists(st.tuples(st.integers(0, len(CLEAN) - 1), st.sampled_from(["", *PIECES])), max_size=8)
    ):
        pieces[at] = piece
    return "".join(pieces).encode()


@pytest.mark.filterwarnings("error")
@settings(seeded, max_examples=3 * seeded.max_examples)
@given(
    content=st.binary(max_size=60)
    | st.lists(st.sampled_from(PIECES), max_size=40).map("".join).map(str.encode)
    | damaged_tables(),
    name=st.sampled_from([*["table.csv"] * 8, "table.xlsx", "table.xls", "table.parquet", "table.npy", "table.npz"]),
    options=st.sampled_from(
        [{}, {}, {"header": True}, {"header": False}, {"rows": "2:4"}, {"rows": "3:"}, {"sep": " "}]
    ),
)
def test_any_bytes_give_a_table_or_an_error_that_names_the_file(tmp_path, content, name, options):
    (tmp_path / name).write_bytes(content)
    check_table_or_error(tmp_path / name, ReadOptions(**options))


def check_table_or_error(path, options):
    try:
        table = read_table(path, options)
        features = [parse_numbers(table, at) for at in find_roles(table, None, None, None, None).features]
    except ValueError as refusal:
        assert str(path) in str(refusal)
    else:
        assert {len(column) for column in features} == {table.n_rows} and len(table.names) == len(table.columns)


WRITERS = {
    "t.xlsx": lambda path, X: pd.DataFrame(X).to_excel(path),
    "t.parquet": lambda path, X: pd.DataFrame(X, columns=list("abc")).to_parquet(path),
    "t.csv.gz": lambda path, X: pd.DataFrame(X).to_csv(path),
    "t.npy": np.save,
    "t.npz": lambda path, X: sparse.save_npz(path, sparse.csr_array(X), compressed=False),
    "t.mtx": lambda path, X: mmwrite(path, sparse.coo_array(X)),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_or_changed_file_gives_a_table_or_an_error_that_names_it(tmp_path, name):
    rng = np.random.default_rng(0)
    WRITERS[name](tmp_path / name, rng.normal(size=(6, 3)).round(2) / 100)
    sound = (tmp_path / name).read_bytes()
    cut = [sound[:-length] for length in range(1, 20)]
    changed = [sound[:at] + bytes([rng.integers(1, 256)]) + sound[at + 1 :] for at in rng.integers(len(sound), size=50)]
    for at, content in enumerate(cut + changed):
        (tmp_path / f"{at}{name}").write_bytes(content)
        check_table_or_error(tmp_path / f"{at}{name}", ReadOptions())
