"""Files as instruments and other programs write them: the table is found, and no real row or column is lost."""

import gzip
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from softmeans.io import text
from softmeans.io.numbers import parse_numbers
from softmeans.io.reading import read_table
from softmeans.io.table import ReadOptions
from softmeans.workflows.table.roles import find_roles

VALUES = np.random.default_rng(1).normal(20, 5, (40, 4)).round(2)
NAMES = ["a", "b", "c", "d"]


def joined(values, sep=","):
    return sep.join(map(str, values))


def rows(start="S{:03},", sep=",", end="", values=VALUES):
    return "".join(f"{start.format(at)}{joined(row, sep)}{end}\n" for at, row in enumerate(values))


HEADER, BODY, TABS = "id,a,b,c,d\n", rows(), rows("g{}\t", "\t")
CLEAN = HEADER + BODY
SUM, MEAN = joined(VALUES.sum(axis=0).round(2)), joined(VALUES.mean(axis=0).round(1))
FIRST, SECOND = rows(values=VALUES[:20]), rows("T{:03},", values=VALUES[20:])


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.txt", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        table = read_table(tmp_path / name, ReadOptions(**options))
        features = find_roles(table, None, None, None, None).features
        return table, pd.DataFrame({table.names[at]: parse_numbers(table, at) for at in features})

    return read


# Each file, and a line that must be listed as left out.
AROUND = {
    "footer": (f"Site: the moor\n{CLEAN}\na: air (C)\nWeather office, 2020\n", 44),
    "padded footer": (f"{CLEAN}Source: field survey 2024,,,,\n", 42),
    "total, then a note": (f"{CLEAN}Total,{SUM}\nSource: a survey,,,,\n", 42),
    "total in German": (f"{CLEAN}Summe,{SUM}\n".replace(",", ";").replace(".", ","), 42),
    "total with a count": (f"{CLEAN}Total (n=40),{SUM}\n", 42),
    "unlabelled total": (f"{CLEAN},{SUM}\n", 42),
    "leading total": (f"{HEADER}All,{SUM}\n{BODY}", 2),
    "rounded mean": (f"{CLEAN}Avg,{MEAN}\n", 42),
    "total without labels": (f"a,b,c,d\n{rows('')}{SUM}\n", 42),
    "numbered statistics": (f" ,Label,a,b,c,d\n{rows('{},,')}40,Mean,{MEAN}\n41,SD,5,5,5,5\n", 43),
    "least and greatest": (f"{CLEAN}\nMin,{joined(VALUES.min(axis=0))}\nMax,{joined(VALUES.max(axis=0))}\n", 44),
    "subtotals": (
        f"{HEADER}{FIRST}S Total,{joined(VALUES[:20].sum(axis=0))}\n"
        f"{SECOND}T Total,{joined(VALUES[20:].sum(axis=0))}\nGrand Total,{SUM}\n",
        22,
    ),
    "times": (f"{HEADER}TIME,0,15,30,60\n{BODY}", 2),
    "groups": (f"{HEADER}Label,0,0,1,1\n{BODY}", 2),
    "survey": (f'{HEADER}Who,"I cook,\nat home",I plan,I eat,I order\nx,{{1}},{{2}},{{3}},{{4}}\n{BODY}', 4),
    "logger": (f'"TOA5","CR1000","7"\n{HEADER}TS,V,Deg C,%,m/s\n,Min,Avg,Avg,Smp\n{BODY}', 4),
    "no units": (f"a,b,c,d\n-,m,-,-\n{rows('')}", 2),
    "field widths": (f"# flow\nid\ta\tb\tc\td\n5s\t14n\t14n\t14n\t14n\n{TABS}", 3),
    "GEO": (
        '!Series_title\t"A course"\n\n!Sample_title\tw\tx\ty\tz\n!Sample_channel_count\t1\t1\t1\t1\n'
        f"!series_matrix_table_begin\nID_REF\ta\tb\tc\td\n{TABS}!series_matrix_table_end\n",
        47,
    ),
    "settings that look like data": (f"place,lat,lon,height,zone\nmoor,52.5,13.4,38.0,0\n\n{CLEAN}", 2),
    "long preamble": ("".join(f"Setting {at},on\n" for at in range(600)) + CLEAN, 600),
    "joined files": (HEADER + FIRST + HEADER + SECOND, 22),
    "remark between rows": (f"{HEADER}{FIRST}Lamp switched on\n{SECOND}", 22),
    "names and units behind #": (f"#a b c d\n#m m kg s\n{rows('', ' ')}", 2),
    "names behind %": (f"% Model: beam\n% a b c d\n{rows('', '   ')}", 1),
    "padded caption": (f"{CLEAN}Copyright 2020,,,,\n", 42),
    "padded settings": (f"{CLEAN}\nOperator,Ann,,,\nTemp,25,,,\nGain,100,,,\n", 43),
    "a database's count": (f"a,b,c,d\n{rows('')}(40 rows)\n", 42),
    "a ruled total": (f"{CLEAN}-----,-----,-----,-----,-----\nTotal,{SUM}\n", 42),
    "a total with a code": (f"id,a,b,c,d\n0,{SUM}\n{rows('{}7,')}", 2),
    "a leading total of more": (f"{HEADER}Total,9000,9100,9200,9300\n{BODY}", 2),
    "a total of more, with a rate": (f"{CLEAN}Total,9000,9100,9200,20.5\n", 42),
    "a mean that missed a row": (f"{CLEAN}Mean,{joined(VALUES[1:].mean(axis=0).round(2))}\n", 42),
    "a total below a blank line": (f"{CLEAN}\nTotal,21.5,19,25,28\n", 43),
    "HTSeq's other reads": (f"{CLEAN}__no_feature,21,19,25,28\n__ambiguous,0,0,0,0\n", 43),
    "statistics in German": (f"{CLEAN}Mittel,{MEAN}\nStabw,{joined(VALUES.std(axis=0, ddof=1).round(2))}\n", 43),
    "unlabelled times": (f"{HEADER},0,10,20,30\n{BODY}", 2),
    "repeated times": (f"{HEADER}time_h,0,10.5,0,10.5\n{BODY}", 2),
    "numbered columns": (f"{HEADER}(1),(2),(3),(4),(5)\n{BODY}", 2),
    "leading statistics": (f"{HEADER}Sum,{SUM}\nMean,{MEAN}\nSD,{joined(VALUES.std(axis=0).round(2))}\n{BODY}", 4),
    "limits": (f"{HEADER}LOD,0.01,0.01,0.5,0.1\n{BODY}", 2),
    "one unit above names": (f"{HEADER}units,m,m,m,m\n{rows('Ann,')}", 2),
    "an index's name": (f"{HEADER}Date,,,,\n{BODY}", 2),
    "a station above the names": (f"Station,1234,52.1,13.2\na,b,c,d\n{rows('')}", 1),
    "Markdown": ("| id | a | b | c | d |\n|---|---|---|---|---|\n" + rows("| S{} | ", " | ", " |"), 2),
}


@pytest.mark.parametrize(("content", "line"), AROUND.values(), ids=AROUND)
def test_what_stands_around_the_table_is_left_out_and_listed(read, content, line):
    table, X = read(content)
    pd.testing.assert_frame_equal(X, pd.DataFrame(VALUES, columns=NAMES))
    assert any(str(line) in note and "--rows" in note for note in table.notes)


LAS = "~Version\nWRAP. NO :\n~Well\nNULL. -999.25 :\n~Curve\nDEPT.M : depth\na.API :\nb .G/C3 :\nc. :\nd.V :\n~ASCII\n"
SAME = {
    "ditto marks": CLEAN.replace("S003", '"').replace("S009", '"'),
    "one ditto mark": CLEAN.replace("S003", '"'),
    "inches": HEADER + rows('{}" pipe,'),
    "a very long cell": CLEAN.replace("S030", '"' + "word, " * 40_000 + '"'),
    "one unit": HEADER + rows(sep=" mg/L,", end="%"),
    "currency": HEADER + rows("S{},USD ", ",$"),
    "Fortran": "a b c d\n" + rows("", "D+00 "),
    "events on some rows": "#,a,b,c,d,Event\n" + rows("{},").replace("\n", ",Logged\n", 1),
    "a calculation at the side": CLEAN.replace("\n", ",,\n").replace(",,\nS003", ",mean,20.1\nS003"),
    "multiple choice": "Q1,a,b,c,d\n" + rows('"1,3",').replace('"1,3"', "2", 9),
    "names behind #, then a blank line": f"# a,b,c,d\n\n{rows('')}",
    "a first name like Parquet's mark": CLEAN.replace("id", "PAR1"),
    "GCT": "#1.3\n40\t4\t1\t1\nid\tq\ta\tb\tc\td\ndose\tna\t5\t1\t5\t1\n" + rows("g{0}\t{0}.5\t", "\t"),
    "LAS": LAS + rows("500.{:02} ", "  "),
    "ARFF": "% a set\n@RELATION r\n"
    + "".join(f"@attribute '{name}' real\n" for name in NAMES)
    + f"@data\n{rows('')}%\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_other_forms_give_the_same_numbers(read, content):
    pd.testing.assert_frame_equal(read(content)[1], pd.DataFrame(VALUES, columns=NAMES))


@pytest.mark.parametrize("flaw", ["", '"'], ids=["regular", "ditto marks"])
def test_a_long_table_is_found_as_a_short_one_is(read, flaw):
    values = np.tile(VALUES, (50, 1))
    body = rows(values=values).replace("S700", flaw or "x").replace("S1500", flaw or "y")
    total = joined(values.sum(axis=0).round(2))
    X = read(f"Survey\n{HEADER},m,m,kg,s\n{body}Gesamt,{total}\n\nSource: a survey\n" + ",,,,\n" * 9000)[1]
    pd.testing.assert_frame_equal(X, pd.DataFrame(values, columns=NAMES))


def test_numbers_as_names_one_short_as_r_writes_them(read):
    assert list(read('"0" "10" "20" "30"\n' + rows('"g{}" ', " "))[1]) == ["0", "10", "20", "30"]


@pytest.mark.parametrize("width", [2, 3, 4])
def test_the_names_that_pandas_gives_are_a_header(read, width):
    X = read(pd.DataFrame(VALUES[:, :width]).to_csv(index=False))[1]
    np.testing.assert_array_equal(X, VALUES[:, :width])


def test_a_header_of_numbers_below_settings_is_found(read):
    X = read(f"Wavelength,,,600,nm\nFlashes,,,,25\n,,,,\nCycle Nr.,1,2,3,4\nTime [s],0,60.1,120.2,180\n{BODY}")[1]
    pd.testing.assert_frame_equal(X, pd.DataFrame(VALUES, columns=list("1234")))


def test_a_long_series_below_the_header_is_left_out_under_any_name(read):
    values = np.hstack([VALUES, VALUES[::-1]])
    X = read(f"id,a,b,c,d,e,f,g,h\nStunde,0,1,2,4,8,16,24,48\n{rows(values=values)}")[1]
    np.testing.assert_array_equal(X, values)


def test_a_format_that_is_not_read_is_named(read):
    with pytest.raises(ValueError, match=r"\.json file.*CSV"):
        read(pd.DataFrame(VALUES).to_json(), "table.json")


def test_a_lone_column_with_a_unit_is_not_split_at_its_spaces(read):
    assert read("mass\n1.5 kg\n2.25 kg\n3 kg\n")[1].to_dict("list") == {"mass": [1.5, 2.25, 3]}


def test_a_well_logs_null_value_is_missing(read):
    assert read(LAS + rows("500.{:02} ", " ") + "501.0 -999.2500 1 2 3\n")[1].isna().sum().tolist() == [1, 0, 0, 0]


KEPT = {
    "a row of zeros": (CLEAN + "blank,0,0,0,0\n", 41),
    "a rating called Average": (f"id,grade,a,b,c,d\n{rows('{},Good,')}40,Average,1,2,3,4\n", 41),
    "an empty last row": (CLEAN + "S040,,,,\n", 41),
    "sparse last rows": (f"{CLEAN}new one,,3.1,,\nS041,,,,\n", 42),
    "a first row called Total": (f"{HEADER}Total,21,19,25,18\n{BODY}", 41),
    "a sparse last row with a long name": (f"{CLEAN}Lake of the woods,,3.1,,\n", 41),
    "a flat control without a header": (f"Control,100,100,100,100\n{BODY}", 41),
    "a sparse first row without a header": (f"S999,,,3.1,\n{BODY}", 41),
    "a name that ends like a heading": (f"{HEADER}\nControl group,0,1,2,30\n{BODY}", 41),
    "sparse first rows": (f"{HEADER}S998,,,,\nS999,3.1,,,\n{BODY}", 42),
    "a control in rising order": (f"{HEADER}Control,11,15,22,30\n{BODY}", 41),
    "a total in one column only": (f"{CLEAN}S040,{VALUES[:, 0].sum():.2f},3,4,5\n", 41),
    "a row after a blank line": (f"{CLEAN}\nlate arrival,1,2,3,4\n", 41),
    "the centre of a design": (
        "x,y\n" + "".join(f"{x},{y}\n" for x in (0, 50, 100) for y in (0, 50, 100)) + "50,50\n",
        10,
    ),
}


@pytest.mark.parametrize(("content", "n_rows"), KEPT.values(), ids=KEPT)
def test_an_unusual_row_of_data_is_kept(read, content, n_rows):
    assert len(read(content)[1]) == n_rows


@pytest.mark.parametrize("name", ["Day", "Sample", "Unit", "Time", "LOD", "Class", "Total", "Mean", "Sum", "Max"])
@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_never_left_out_for_its_name_alone(read, name, seed):
    rng = np.random.default_rng(seed)
    values = [rng.normal(20, 5, (30, 4)).round(2), rng.poisson(30, (30, 4)), rng.lognormal(0, 1, (30, 6)).round(3)][
        seed
    ]
    header, body = joined(["id", *"abcdef"[: values.shape[1]]]), rows(values=values)
    for label in ("S000", "S029"):
        np.testing.assert_array_equal(read(f"{header}\n{body.replace(label, name)}")[1], values)
    with pytest.raises(ValueError, match="--no-header"):
        read(rows(values=VALUES).replace("S000", name))


@pytest.mark.parametrize(
    ("content", "lines"),
    [(f"{HEADER}Day,21.5,19,25,18\n{BODY}", "3:"), (f"{CLEAN}Total,21.5,19,25,28\n", ":41")],
    ids=range(2),
)
def test_a_row_kept_despite_its_name_is_pointed_out(read, content, lines):
    assert read(content)[0].notes[0].endswith(f"--rows {lines}")
    np.testing.assert_array_equal(read(content, rows=lines)[1], VALUES)


REFUSED = {
    "a limit in the first row": (
        "id,ratio\nS0,<0.01\nS1,0.5\nS2,0.75\nS3,2.5\n",
        r"line 2 .*'ratio'.*--missing '<0\.01'",
    ),
    "a word in the first row": (
        "name,ratio\nAnn,absent\nBob,0.5\nCy,0.75\nDi,2.5\n",
        r"line 2 .*'ratio'.*--missing absent",
    ),
    "words in the first row": (f"{HEADER}S999,trace,lost,low,high\n{BODY}", r"line 2 .*'trace'"),
    "words in the last row": (f"a,b,c,d\n{rows('')}lost,lost,lost,lost\n", r"line 42 .*'lost'"),
    "words in a first row without a header": (f"S999,high,lost,low,gone\n{BODY}", r"line 1 .*'high'"),
    "a word above one column": (f"id,a\nBlank,trace\n{rows(values=VALUES[:, :1])}", r"line 2 .*'trace'"),
    "a first row below the limits": (f"{HEADER}Lake 1,BLQ,BLQ,BLQ,BLQ\n{BODY}", r"line 2 .*--missing BLQ"),
    "a last row undetermined": (f"{CLEAN}NTC,Undetermined,Undetermined,38.1,Undetermined\n", r"line 42 .*--missing"),
    "a rising control without a header": (f"Control,1,2,8,24\n{rows(values=VALUES.astype(int))}", "--no-header"),
    "a word above codes": (f"file,21.25,17.5,22.75,18.5\n{BODY}", "--header or --no-header"),
    "a cut last row": (CLEAN + "S040,12.", r"line 42 .*--rows"),
    "a cut last name": (CLEAN + "S04", r"line 42 .*--rows"),
    "two tables": (f"{CLEAN}\nname,e,f\n{rows(values=VALUES[:, :2])}", "--rows 44:83 or --rows 2:4[12]"),
    "two tables of one width": (f"{CLEAN}\nname,e,f,g,h\n{BODY}", r"line 43 .*--rows"),
    "wrapped LAS": (LAS.replace("NO", "YES") + "500\n1 2 3 4\n", "LAS"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_what_is_in_doubt_is_refused_with_a_remedy(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "lines", "names", "n_rows"),
    [
        (REFUSED["two tables"][0], "44:83", "ef", 40),
        (REFUSED["two tables"][0], "43:", "ef", 40),
        (REFUSED["two tables"][0], "2:41", "abcd", 40),
        (REFUSED["two tables of one width"][0], "44:", "efgh", 40),
        (REFUSED["two tables of one width"][0], ":41", "abcd", 40),
        (AROUND["total, then a note"][0], "2:42", "abcd", 41),
        (AROUND["times"][0], "2:", "abcd", 41),
        (CLEAN, "30:35", "abcd", 6),
        ("gene,0,10,20,30\n" + BODY, "30:", ["0", "10", "20", "30"], 12),
    ],
    ids=range(9),
)
def test_rows_overrides_what_was_found(read, content, lines, names, n_rows):
    X = read(content, rows=lines)[1]
    assert (list(X), len(X)) == (list(names), n_rows)


@pytest.mark.parametrize("lines", ["5", "9:3", "0:4", "a:b", "100:200"])
def test_impossible_rows_are_refused(read, lines):
    with pytest.raises(ValueError, match="--rows"):
        read(CLEAN, rows=lines)


@pytest.mark.parametrize("source", [VALUES, pd.DataFrame(VALUES)], ids=["array", "frame"])
def test_rows_counts_the_rows_of_an_input_without_lines(source):
    table = read_table(source, ReadOptions(rows="3:5"))
    assert (parse_numbers(table, 0).tolist(), table.where(0)) == (VALUES[2:5, 0].tolist(), "row 3")


def test_the_options_that_a_refusal_of_limits_names_do_work(read):
    content = f"{HEADER}S1,<0.01,ND,1,1\nS2,<0.02,1,--,1\nS3,1,1,1,< 0.5\n{BODY}"
    with pytest.raises(ValueError, match=r"--missing '<\*' --missing ND --missing=--,"):
        read(content)
    X = read(content, missing=["<*", "nd", "--"])[1]
    assert (len(X), X.isna().sum().tolist()) == (43, [2, 1, 1, 1])


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("choices", [["1,3", "2", "2,3"], ["1,2,3", "3,1", "2,3,4"], ["3,1", "2", "0,2"]], ids=str)
def test_one_columns_commas_do_not_make_anothers_points_thousands(read, sep, choices):
    scores = np.linspace(1.599, 3.309, 30).round(3)
    lines = "".join(f'"{choices[at % 3]}"{sep}{score:.3f}\n' for at, score in enumerate(scores))
    try:
        X = read(f"Q3{sep}score\n{lines}")[1]
    except ValueError as refusal:
        assert sep == ";" and "--decimal" in str(refusal)
    else:
        np.testing.assert_array_equal(X["score"], scores)


def test_points_in_doubt_are_refused_where_the_other_columns_disagree(read):
    content = "a;b;c\n13,0;1.599;0.33\n23,5;3.309;0.94\n9,25;2.170;1.6\n"
    with pytest.raises(ValueError, match=r"'1\.599'.*--decimal"):
        read(content)
    assert read(content, decimal=",")[1].iloc[0].tolist() == [13, 1599, 0.33]


def test_brackets_are_negative_numbers(read):
    table, X = read('firm,profit\nA,"(1,701)"\nB,"2,300"\nC,45\nD,(8)\n')
    assert X["profit"].tolist() == [-1701, 2300, 45, -8]
    assert "negative" in table.notes[0]


def test_text_that_an_instrument_named_xls(read):
    np.testing.assert_array_equal(read("id\ta\tb\tc\td\n" + TABS, "run.xls")[1], VALUES)


@pytest.mark.parametrize("corner", ["Z1048576", "XFD1048576"])
def test_a_far_stray_cell_does_not_inflate_a_sheet(read, tmp_path, corner):
    book = openpyxl.Workbook()
    for row in (NAMES, *VALUES.tolist()):
        book.active.append(row)
    book.save(tmp_path / "small.xlsx")
    stray = f'<row r="1048576"><c r="{corner}" t="inlineStr"><is><t>x</t></is></c></row></sheetData>'
    with zipfile.ZipFile(tmp_path / "small.xlsx") as small, zipfile.ZipFile(tmp_path / "big.xlsx", "w") as big:
        for name in small.namelist():
            big.writestr(name, small.read(name).replace(b"</sheetData>", stray.encode()))
    tracemalloc.start()
    X = read((tmp_path / "big.xlsx").read_bytes(), "t.xlsx")[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(X, VALUES)
    assert peak < 30e6


def test_gzip_past_the_limit_is_refused_without_being_kept(read, monkeypatch):
    monkeypatch.setattr(text, "MOST_BYTES", 64 << 20)
    monkeypatch.setattr(text, "UNCHECKED_BYTES", 100)
    np.testing.assert_array_equal(read(gzip.compress(CLEAN.encode()))[1], VALUES)
    content = gzip.compress(b"1,2\n" * (1 << 18)) * 65
    tracemalloc.start()
    with pytest.raises(ValueError, match="holds over"):
        read(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 << 20


@pytest.mark.parametrize(
    ("row", "is_data"),
    [("Wavelength,400,450,500,550,600,650", False), ("Sample,200,310,520,905,930,1010", True)],
)
def test_a_second_row_within_the_columns_ranges_is_a_header_only_by_a_long_pattern(tmp_path, row, is_data):
    spectra = np.random.default_rng(0).uniform(0.6, 1.4, (60, 6)) * [300, 320, 500, 900, 700, 1100]
    spectra[:, 0] -= 100
    path = tmp_path / "spectra.csv"
    path.write_text(f"id,a,b,c,d,e,f\n{row}\n{rows(values=spectra.round().astype(int))}")
    assert read_table(path, ReadOptions()).n_rows == 60 + is_data
