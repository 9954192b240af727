"""Tables as people save them give the same numbers as a clean one, or a message that names the cause."""

import csv
import datetime
import gzip
import io

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from softmeans.io.reading import read_table
from softmeans.io.table import ReadOptions
from softmeans.workflows.table.cells import gather
from softmeans.workflows.table.roles import find_roles

NAMES = ["id", "town", "depth", "flow", "load"]
TOWNS = ["Tromsø", "La Coruña", "Besançon"] * 4
IDS = [f"{number:03}" for number in range(7, 19)]
VALUES = (np.random.default_rng(0).uniform(1, 9, (12, 3)) * [1, -1, 400]).round(2)
ROWS = [[name, town, *(f"{value:.2f}" for value in row)] for name, town, row in zip(IDS, TOWNS, VALUES, strict=True)]


def typed(rows, sep=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=sep, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


def edited(line, text):
    lines = CLEAN.splitlines()
    lines[line - 1] = text
    return "\n".join(lines)


CLEAN = typed([NAMES, *ROWS])
HEADER, _, BODY = CLEAN.partition("\n")
GROUPED = [[*row[:4], f"{float(row[4]):,.2f}"] for row in ROWS]
BARE = [row[2:] for row in ROWS]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.txt"
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(path if isinstance(content, str | bytes) else content, ReadOptions(**options))
        return table, gather(table, find_roles(table, None, None, None, None).features)

    return read


SAME = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "tabs": typed([NAMES, *ROWS], "\t"),
    "bars": typed([NAMES, *ROWS], "|"),
    "spaces": typed([NAMES, *ROWS], " "),
    "all quoted": typed([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal comma": typed([NAMES, *ROWS], ";").replace(".", ","),
    "quoted decimal comma": typed([NAMES, *([cell.replace(".", ",") for cell in row] for row in ROWS)]),
    "thousands commas": typed([NAMES, *GROUPED]),
    "thousands points": typed([NAMES, *GROUPED], ";").translate(str.maketrans(".,", ",.")),
    "thousands spaces": typed([NAMES, *GROUPED], ";").translate(str.maketrans(".,", ",\u202f")),
    "minus sign": CLEAN.replace("-", "−"),
    "sep line": "sep=;\n" + typed([NAMES, *ROWS], ";"),
    "titles": "River survey\nSecond visit, in May\n\n" + CLEAN,
    "padded details": "Exported,2024-05-01,,,\nSamples,12,,,\n,,,,\n" + CLEAN,
    "groups above": "Place,,Water,,\n" + CLEAN,
    "units below": f"{HEADER}\n,,m,m3/s,kg\n{BODY}",
    "comments": "# survey, 2024\n" + CLEAN.replace("\n012,", "\n# day 2, 9, 10, 11, 12\n012,"),
    "commented header": "# " + CLEAN,
    "blank rows": CLEAN.replace("\n010,", "\n\n,,,,\n  \n010,") + "\n,,,,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "total": CLEAN + "Total,,50,-50,24000\n",
    "mean and deviation": CLEAN + "\nMean,,5,-5,2000\nSD,,2,2,900\n",
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": typed([NAMES, *ROWS], "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_a_variant_reads_as_the_clean_file(read, content):
    table, X = read(content)
    np.testing.assert_array_equal(X, VALUES)
    assert table.header == NAMES
    assert [column.to_pylist() for column in table.columns[:2]] == [IDS, TOWNS]


WITHOUT_HEADER = {
    "commas": BODY,
    "title": "The river survey of 2024\n\n" + typed(BARE, " "),
    "aligned": "".join("".join(f"{cell:>10}" for cell in row) + " \n" for row in BARE),
    "doubled tab": typed(BARE, "\t").replace("\t", "\t\t", 1),
    "spaces and decimal commas": typed(BARE, " ").replace(".", ","),
}


@pytest.mark.parametrize("content", WITHOUT_HEADER.values(), ids=WITHOUT_HEADER)
def test_without_a_header_the_first_row_is_data(read, content):
    table, X = read(content)
    np.testing.assert_array_equal(X, VALUES)
    assert table.header is None


def test_a_header_without_a_name_for_the_row_names_is_not_shifted(read):
    table, X = read(typed([NAMES[1:], *ROWS], " ", quoting=csv.QUOTE_ALL))
    assert table.header == ["", *NAMES[1:]]
    assert "one name short" in table.notes[0]
    np.testing.assert_array_equal(X, VALUES)


@pytest.mark.parametrize(
    "header", ["gene,0,10,20", ",0,1,2", "clone,0,15,45", "ORF,0.5,1,24", "probe,7,3,9", "area,2019,2021,2020"]
)
def test_a_header_of_numbers_is_a_header(read, header):
    table, X = read(header + "\n" + typed([f"Y{row[0]}", *row[2:]] for row in ROWS))
    assert table.header == header.split(",")
    np.testing.assert_array_equal(X, VALUES)


def test_a_doubtful_first_row_is_settled_by_an_option(read):
    content = typed([[3, 1, 8], *BARE])
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(content)
    assert len(read(content, header=True)[1]) == 12
    assert len(read(content, header=False)[1]) == 13


def test_a_doubtful_mark_is_settled_by_an_option(read):
    content = "a;b\n1.250;7\n3.500;12\n2.125;9\n"
    with pytest.raises(ValueError, match=r"line 2 .*'1\.250'.*--decimal"):
        read(content)
    assert read(content, decimal=",")[1][0, 0] == 1250
    assert read(content, decimal=".")[1][0, 0] == 1.25


def test_one_column_with_decimal_commas_is_not_split(read):
    with pytest.raises(ValueError, match="--sep"):
        read("mass\n1,5\n2,25\n3,5\n")
    assert read("mass\n1,5\n2,25\n3,5\n", sep=";")[1].ravel().tolist() == [1.5, 2.25, 3.5]


@pytest.mark.parametrize("lines", ["4,89 5,12 17,30", "4,89 5,1 17,3", "4,05 5,120 17,3", "mass,g 4,05 5,12 17,30"])
def test_a_lone_column_without_a_name_is_not_split(read, lines):
    content = lines.replace(" ", "\n")
    with pytest.raises(ValueError, match="--sep"):
        read(content)
    assert read(content, sep=";")[1].shape == (3, 1)


@pytest.mark.parametrize(("header", "low", "high"), [("", 0, 200), ("", 1000, 9999), ("x,y\n", 1, 9)])
def test_two_columns_of_whole_numbers_are_two(read, header, low, high):
    values = np.random.default_rng(0).integers(low, high, (80, 2))
    np.testing.assert_array_equal(read(header + typed(values))[1], values)


COUNTS = np.random.default_rng(1).integers(0, 30, (40, 4))


@pytest.mark.parametrize("header", ["0,2,8,24", "1,2,3,4", "1,3,7,14", "10234,10011,10876,10555"])
def test_a_header_like_its_data_is_never_a_row(read, header):
    with pytest.raises(ValueError, match="--header or --no-header"):
        read(f"{header}\n{typed(COUNTS)}")


def test_a_word_above_coded_names_marks_the_header(read):
    table, _ = read("strain,0,2,8,24\n" + typed([f"Y{at}W", *row] for at, row in enumerate(COUNTS)))
    assert table.header[0] == "strain"


def test_years_above_counts_are_the_header(read):
    assert read(f"1998,2003,2004,2011\n{typed(COUNTS)}")[0].header == ["1998", "2003", "2004", "2011"]


@pytest.mark.parametrize(
    ("label", "sep"),
    [
        ("Plot {}", ","),
        ("gi|{}|ref", ","),
        ("gi|{}|ref", " "),
        ("{} Jan 2024 10:00", ","),
        ("{}|2", ","),
        ("{},7,9", "\t"),
        ("{}|2|3|4|5|6|7|8", ","),
        ("[{}, 2, 3, 4, 5, 6, 7, 8]", ";"),
        pytest.param("a long text " * 500 + "{}", "\t", id="long text"),
    ],
)
def test_numbers_within_a_label_do_not_decide_the_separator(read, label, sep):
    table, X = read(typed([["name", "count"], *([label.format(at + 1), row[0]] for at, row in enumerate(COUNTS))], sep))
    assert table.header == ["name", "count"]
    np.testing.assert_array_equal(X, COUNTS[:, :1])


@pytest.mark.parametrize(("within", "sep", "length"), [("|", ",", 2), (";", ",", 2), (",", "\t", 2), (" ", ";", 3000)])
def test_lists_in_a_table_without_a_header_stay_cells(read, within, sep, length):
    lists = (within.join(["12" if length == 2 else "word"] * (length + at % 7)) for at in range(len(COUNTS)))
    _, X = read(typed(([each, *row] for each, row in zip(lists, COUNTS[:, :2] + 0.5, strict=True)), sep))
    np.testing.assert_array_equal(X, COUNTS[:, :2] + 0.5)


@pytest.mark.parametrize(
    "content",
    [
        "site;mass, kg\nA;6,25\nB;7,5\nC;1,75\n\nSource: the survey, second visit\n",
        "Moor survey\nplot name,mass\nPlot 4,6.25\nPlot 9,7.5\nPlot 11,1.75\n",
    ],
)
def test_a_note_that_splits_as_the_rows_do_does_not_decide_the_separator(read, content):
    assert read(content)[1].ravel().tolist() == [6.25, 7.5, 1.75]


def test_a_wide_table_without_a_header_is_not_split_at_its_labels(read):
    values = np.random.default_rng(0).lognormal(2, 2, (30, 1500)).round(2)
    np.testing.assert_array_equal(read(typed([f"Site {at} north", *row] for at, row in enumerate(values)))[1], values)


def test_a_first_row_taken_as_data_is_pointed_out(read):
    assert "--header" in read(typed(BARE))[0].notes[0]
    assert not read(typed(BARE), header=False)[0].notes


def test_a_name_like_a_statistic_is_a_row(read):
    assert len(read(CLEAN + "SD,x,1.5,2,3\nTotal,,50,-50,24000\n")[1]) == 13


@pytest.mark.parametrize("decimal", ".,")
def test_a_number_with_an_exponent_has_no_thousands_mark(read, decimal):
    content = "a;b\n5.090E+00;1.250E-01\n2.125E+01;3.500E+00\n".replace(".", decimal)
    assert read(content)[1].tolist() == [[5.09, 0.125], [21.25, 3.5]]


def test_a_workbooks_error_cells_read_as_in_its_csv(read, tmp_path):
    path, book = tmp_path / "errors.xlsx", openpyxl.Workbook()
    for row in (NAMES[2:], *VALUES.tolist(), ["#N/A"] * 3, [1.5, "#NULL!", 2.5]):
        book.active.append(row)
    book.save(path)
    assert np.isnan(read(path)[1]).sum(axis=1).tolist() == [0] * 12 + [3, 1]
    book.active["B5"] = "#DIV/0!"
    book.save(path)
    with pytest.raises(ValueError, match=r"line 5 \(row 4\), column 'flow': '#DIV/0!'"):
        read(path)


@pytest.mark.parametrize("spelling", ["", "NA", "n/a", "NaN", "#N/A", "#NULL!", "null", "?"])
def test_missing_values(read, spelling):
    _, X = read(typed([NAMES[2:], [spelling, *BARE[0][1:]], *BARE[1:]]))
    assert np.argwhere(np.isnan(X)).tolist() == [[0, 0]]


@pytest.mark.parametrize("name", ["#12", "sp|P04637|P53", "GO:1;GO:2", 'a "b", c', "two\nlines", "O'Neil"])
def test_marks_in_text_are_text(read, name):
    table, X = read(typed([NAMES[1:], *([name, *row] for row in BARE)]))
    assert table.columns[0].to_pylist() == [name] * 12
    np.testing.assert_array_equal(X, VALUES)


REFUSED = {
    "empty": ("", "is empty"),
    "header only": (HEADER, "no rows of data"),
    "typo": (edited(8, "013,x,1.5,2.o,3"), r"line 8 \(row 7\), column 'flow': '2\.o'"),
    "typo in the first row": (edited(2, "007,x,1.5,2.o,3"), r"line 2 \(row 1\), column 'flow'"),
    "words in the first row": (edited(2, "007,x,n.d.,n.d.,n.d."), r"line 2 \(row 1\)"),
    "typo below a blank line": ("\n\n" + edited(8, "013,x,1.5,2.o,3"), r"line 10 \(row 7\)"),
    "typo without a header": (typed([["1.5", "2.o", "3.5"], *BARE]), r"line 1 \(row 1\), column 'column_2'"),
    "two decimal marks": (edited(4, '009,x,"1,5",2,3'), r"line 4 .*'1,5'.*--decimal"),
    "points beside whole numbers": ("a\tb\n1.250\t7\n773\t12\n2.125\t9\n", "--decimal"),
    "row of errors": (edited(8, ",".join(["#DIV/0!"] * 5)), r"line 8 \(row 7\).*'#DIV/0!'"),
    "row of German errors": (edited(8, ",".join(["#NV"] * 5)), r"line 8 \(row 7\).*'#NV'"),
    "short row": (edited(6, "011,1.5,2,3"), r"line 6 \(row 5\) has 4 fields, not 5"),
    "short first row": (edited(2, "007,1.5,2,3"), r"line 2 \(row 1\) has 4 fields, not 5"),
    "short first row without a header": (typed([["1.5", "2.5"], *BARE]), r"line 1 \(row 1\) has 2 fields, not 3"),
    "long last row": (edited(13, "018,x,1.5,2,3,4"), r"line 13 \(row 12\) has 6 fields, not 5"),
    "long only row": ("a,b,c\n1,2,3,4\n", "header has 3 names, but the rows have 4"),
    "long header": (edited(1, HEADER + ",more"), "header has 6 names"),
    "open quote": (typed([["a", "b", "c"], *BARE]).replace(f",{BARE[3][2]}", ',"x'), r"line 5 .*'\"x'"),
    "sparse arff": ("@relation r\n@attribute a real\n@data\n{0 1}\n", "ARFF"),
    "cut gzip": (SAME["gzip"][:-20], "damaged gzip"),
    "binary": (bytes(range(256)) * 9, "not a table of text"),
    "only text": ("a,b\nx,y\nz,w\n", "no numeric column"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_refused_by_name(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_text_past_the_limit_is_refused_unread(read, tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate((4 << 30) + 1)
    with pytest.raises(ValueError, match="over 4 GiB"):
        read(tmp_path / "huge.csv")


def test_an_accent_far_down_decides_the_encoding(read):
    content = "town,x\n" + "Rome,1.5\n" * 30_000 + "Tromsø,2.5\n"
    assert read(content.encode("cp1252"))[0].columns[0][-1].as_py() == "Tromsø"


def test_another_encoding_can_be_named(read):
    content = CLEAN.replace("Tromsø", "Łódź").replace("ñ", "n").encode("cp1250")
    assert read(content, encoding="cp1250")[0].columns[1][0].as_py() == "Łódź"


def test_a_workbook_with_a_title_and_other_sheets(read, tmp_path):
    path, book = tmp_path / "survey.xlsx", openpyxl.Workbook()
    book.active.append(["Ask before use"])
    rows = [[*row[:2], *map(float, row[2:]), datetime.date(2024, 5, 1)] for row in ROWS]
    sheet = book.create_sheet("May")
    for row in (["River survey"], [], [*NAMES, "day"], *rows):
        sheet.append([None, *row])
    book.save(path)
    table, X = read(path)
    np.testing.assert_array_equal(X, VALUES)
    assert [column[0].as_py() for column in table.columns] == ["007", "Tromsø", *map(str, VALUES[0]), "2024-05-01"]
    assert table.where(0) == "line 4 (row 1)"

    book.copy_worksheet(sheet).title = "June"
    book.save(path)
    with pytest.raises(ValueError, match=r"May, June.*--sheet"):
        read(path)
    np.testing.assert_array_equal(read(path, sheet="June")[1], VALUES)


def test_parquet_and_npy(read, tmp_path):
    pd.DataFrame(VALUES, pd.Index(TOWNS, name="town"), NAMES[2:]).to_parquet(tmp_path / "t.parquet")
    np.save(tmp_path / "t.npy", VALUES)
    for name in ("t.parquet", "t.npy"):
        np.testing.assert_array_equal(read(tmp_path / name)[1], VALUES)


@pytest.mark.parametrize("name", ["t.parquet", "t.npy", "t.xlsx"])
def test_a_damaged_binary_file_is_refused(read, tmp_path, name):
    (tmp_path / name).write_text(CLEAN)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        read(tmp_path / name)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(3, 30), st.integers(2, 6)),
    sep=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "A title\n\n", "# made by hand\n"]),
)
def test_any_mix_of_conventions_round_trips(tmp_path_factory, seed, shape, sep, decimal, ending, encoding, title):
    values = np.random.default_rng(seed).normal(0, 50, shape).round(2)
    rows = [[TOWNS[at % 3], *(f"{value:.2f}".replace(".", decimal) for value in row)] for at, row in enumerate(values)]
    path = tmp_path_factory.mktemp("mix") / "table.csv"
    text = title + typed([["town", *(f"v{at}" for at in range(shape[1]))], *rows], sep)
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    table = read_table(path, ReadOptions())
    np.testing.assert_array_equal(gather(table, list(range(1, shape[1] + 1))), values)
    assert table.columns[0].to_pylist() == [row[0] for row in rows]
