import gzip
import sys
import zipfile
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from made_up import people
from written import saved, texts

import sosie
from sosie.errors import InputError
from sosie.table import Kind, ReadOptions, Table, check_writable, encode, load
from sosie.table.columns import limits

SUFFIXES = [".csv", ".parquet", ".xlsx", ".sav", ".dta", ".rds"]
NAMES = ["=a+b", "weight (kg)", "âge", "by", "in", "score", "Score", "*", "'=q", "x" * 40, "2nd"]
LABELS = ["=1+2", "'=x", "@me", "-less", "NA", "œuf", "a,b;c", 'say "x"', "<r>&</r>", "a\nb", "007"]


def random_frame(rng, rows=40):
    def draw(high):
        return rng.integers(high, size=12)[rng.integers(12, size=rows)].tolist()

    columns = [
        [LABELS[i] for i in rng.integers(len(LABELS), size=rows)],
        pl.Series([LABELS[i] for i in draw(5)], dtype=pl.Enum(LABELS)),
        [f"{i:05}" for i in draw(4)],
        [i == 1 for i in draw(2)],
        [i - 20 for i in draw(50)],
        np.round(rng.normal(size=rows) * 10.0 ** rng.integers(4), rng.integers(1, 6)),
        [date(int(rng.choice([1650, 1950])), 1, 1) + timedelta(i) for i in draw(30_000)],
        [date(1950, 1, 1) + timedelta(i) for i in draw(30_000)],
        [datetime(1999, 1, 1) + timedelta(milliseconds=i) for i in draw(10**12)],
        [time(i // 60, i % 60) for i in draw(1440)],
        [f"{1900 + i // 12}-{i % 12 + 1:02}" for i in draw(1500)],
    ]
    names = rng.permutation(NAMES).tolist()
    gaps = [[*rng.integers(rows, size=3).tolist(), 5, rows - 1] for _ in columns]
    triples = zip(names, columns, gaps, strict=True)
    return pl.DataFrame({n: pl.Series(c).scatter(sorted(set(g)), None) for n, c, g in triples})


@pytest.mark.parametrize("seed", range(5))
def test_every_format_reads_back_the_values_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    source = load(random_frame(rng))
    first = source.table
    assert len(first.columns) == len(NAMES)
    for suffix in rng.permutation(SUFFIXES):
        source = load(saved(source.table, source.form, tmp_path / f"t{suffix}"))
        assert source.table.columns == first.columns, suffix
        np.testing.assert_array_equal(source.table.values, first.values, suffix)


@pytest.fixture
def workbook(tmp_path):
    """Save sheets of rows. A pair is a cell and its number format."""

    def workbook(corner=(0, 0), **sheets):
        path = tmp_path / "in.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for i, row in enumerate(rows, start=corner[0]):
                    for j, cell in enumerate(row, start=corner[1]):
                        if isinstance(cell, tuple):
                            sheet.write(i, j, cell[0], book.add_format({"num_format": cell[1]}))
                        else:
                            sheet.write(i, j, cell)
        return path

    return workbook


def test_a_sheet_as_people_keep_it(workbook):
    rows = [
        ["Ward survey"],
        [],
        ["zip", "day", "dose", "fee", "sum"],
        [(1000, "00000"), date(2020, 2, 1), 1.234, "1,5", 0.1 + 0.2],
        [],
        [(75001, "00000"), "13/02/2020", "2,5", "2,25", "n/a"],
        [(6000, "00000"), "14/02/2020", "0,5", "3,5", 1],
        ["Total", None, 4.234],
        ["Source: the ward"],
    ]
    assert texts(workbook((2, 1), data=rows, blank=[])) == {
        "zip": ["01000", "75001", "06000"],
        "day": ["01/02/2020", "13/02/2020", "14/02/2020"],
        "dose": ["1,234", "2,5", "0,5"],
        "fee": ["1,5", "2,25", "3,5"],
        "sum": ["0.3", None, "1"],
    }


def test_a_sheet_is_never_guessed(workbook):
    path = workbook(one=[["a"], [1]], two=[["b"], [2]])
    for sheet in (None, "three"):
        with pytest.raises(InputError, match="'one', 'two'"):
            texts(path, sheet=sheet)
    assert texts(path, sheet="Two") == texts(path, sheet="2") == {"b": ["2"]}


def test_a_release_is_read_with_the_options_of_its_original(workbook, tmp_path):
    source = load(workbook(one=[["a"], [1]], two=[["b"], [2]]), ReadOptions(sheet="two"))
    release = saved(source.table, source.form, tmp_path / "o.xlsx")
    assert texts(release, sheet="two") == {"b": ["2"]}


def test_oversized_workbooks_are_refused(workbook, monkeypatch):
    with pytest.raises(InputError, match="20,000,000 cells"):
        load(workbook(data=[["a"], *[[]] * 100_000, [None] * 1_500 + [1]]))
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks"):
        load(workbook(data=[["a"], [1]]))


def test_a_workbook_holds_no_formula_and_no_more_rows_than_excel(tmp_path):
    source = load(pl.DataFrame({"=a": ["=1+2", "{=A1}", "http://a.example"]}))
    with zipfile.ZipFile(saved(source.table, source.form, tmp_path / "t.xlsx")) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    with pytest.raises(InputError, match="Excel's limit"):
        encode(source.table.take(np.zeros(2**20, int)), source.form, tmp_path / "t.xlsx")


@pytest.fixture
def survey(tmp_path):
    path = tmp_path / "survey.sav"
    columns = {
        "job": [10.0] * 20 + [20.0] * 18 + [30.0, 99.0],
        "mood": [1.0, 2.0, 3.0] * 13 + [7.0],
        "sex": ["M", "F"] * 19 + ["X", "X"],
    }
    pyreadstat.write_sav(
        pl.DataFrame(columns),
        path,
        file_label="SECRET",
        note="SECRET",
        column_labels={"job": "Main job"},
        variable_value_labels={
            "job": {10: "nurse", 20: "clerk", 30: "SECRET", 40: "SECRET 2", 99: "refused"},
            "mood": {1: "low", 3: "high", 7: "SECRET"},
            "sex": {"M": "man", "F": "woman"},
        },
        missing_ranges={"job": [{"lo": 90, "hi": 99}], "sex": ["X"]},
    )
    return path


def test_value_labels_and_missing_codes(survey):
    found = texts(survey)
    assert found["job"][-3:] == ["clerk", "SECRET", None]
    assert found["sex"][-3:] == ["woman", None, None]
    assert load(survey).table.columns[1].kind is Kind.WHOLE
    assert texts(survey, kinds={"mood": Kind.LABEL})["mood"][:3] == ["low", "2", "high"]
    assert texts(survey, kinds={"job": Kind.WHOLE})["job"][0] == "10"


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_codes_are_kept_and_rare_labels_and_notes_are_not(survey, suffix):
    source = load(survey)
    values = source.table.values.copy()
    values[0, -2] = np.nan
    path = saved(Table(source.table.columns, values), source.form, survey.with_name("o" + suffix))
    assert b"SECRET" not in path.read_bytes()
    _, meta = getattr(pyreadstat, f"read_{suffix[1:]}")(path, output_format="dict")
    assert meta.variable_value_labels["job"] == {10: "nurse", 20: "clerk"}
    assert meta.variable_value_labels["mood"] == {1: "low", 3: "high"}
    assert meta.column_names_to_labels["job"] == "Main job"


@pytest.mark.parametrize("kind", ["sav", "dta", "xport"])
def test_calendars_agree_with_pyreadstat(tmp_path, kind):
    frame = pl.DataFrame({"d": [date(1931, 5, 6)], "t": [datetime(2020, 1, 2, 3, 4, 5)]})
    path = tmp_path / "in"
    getattr(pyreadstat, f"write_{kind}")(frame.with_columns(h=time(3, 4)), path)
    assert texts(path) == {"d": ["1931-05-06"], "t": ["2020-01-02 03:04:05"], "h": ["03:04:00"]}


@pytest.mark.parametrize("suffix", SUFFIXES[1:])
def test_a_file_cut_short_is_refused(survey, suffix):
    source = load(survey)
    path = saved(source.table, source.form, survey.with_name("o" + suffix))
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match="damaged"):
        load(path)


def test_a_missing_extra_names_the_command(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    for use in (load, check_writable):
        with pytest.raises(InputError, match="pip install"):
            use(survey)


@pytest.mark.parametrize(
    "cells", [["2021-03", "1850-12"], ["03/2021", "12/1850"], ["mars 2021", "août 1850"]]
)
def test_months_are_dates(read_column, tmp_path, cells):
    source = read_column(cells)
    assert source.table.columns[0].kind is Kind.DATE
    assert texts(saved(source.table, source.form, tmp_path / "o.csv"))["x"] == cells


def test_school_years_are_not_months(read_column):
    assert read_column(["2009-10", "2010-11"]).table.columns[0].is_label


@pytest.mark.parametrize("cell", ["Mon, 4 Jan 2021", "Thursday, March 4, 2021", "3. März 2021"])
def test_weekdays_and_month_names_keep_their_spelling(read_column, tmp_path, cell):
    source = read_column([cell])
    assert source.table.columns[0].kind is Kind.DATE
    assert texts(saved(source.table, source.form, tmp_path / "o.csv"))["x"] == [cell]


def test_a_second_header_row_is_refused(workbook):
    rows = [["high", "low"], ["mmHg", "mmHg"], [120, 80], [130, 85], [125, 80]]
    with pytest.raises(InputError, match=r"Line 2 .* second row"):
        load(workbook(data=rows))


def test_stata_files_open_in_every_edition(tmp_path):
    cells = ["é" * 1_500, "short"]
    source = load(pl.DataFrame({"remark": cells * 10}), ReadOptions(kinds={"remark": Kind.LABEL}))
    path = saved(source.table, source.form, tmp_path / "o.dta")
    assert b"<release>118</release>" in path.read_bytes()[:50]
    assert texts(path)["remark"][:2] == cells


def test_stata_times_that_count_leap_seconds(tmp_path):
    leaps = {"1971-05-01 00:00:00": 0, "2016-12-31 23:59:59": 26, "2017-01-01 00:00:00": 27}
    since = [datetime.fromisoformat(moment) - datetime(1960, 1, 1) for moment in leaps]
    ticks = [(s.total_seconds() + n) * 1_000 for s, n in zip(since, leaps.values(), strict=True)]
    path = tmp_path / "in.dta"
    pyreadstat.write_dta(pl.DataFrame({"t": ticks}), path, variable_format={"t": "%tC"})
    assert texts(path) == {"t": list(leaps)}


@pytest.mark.parametrize("suffix", [".sav", ".dta"])
def test_names_hold_only_letters_and_plain_digits(tmp_path, suffix):
    names = ["poids²", "x½", "âge", "q٣"]
    source = load(pl.DataFrame({name: [1, 2] for name in names}))
    path = saved(source.table, source.form, tmp_path / f"o{suffix}")
    columns, _ = getattr(pyreadstat, f"read_{suffix[1:]}")(path, output_format="dict")
    assert list(columns) == ["poids2", "x12", "âge", "q"]
    assert list(texts(path)) == names


def test_a_name_longer_than_a_cell_is_refused():
    for table in (pl.DataFrame({"a": [1], "n" * 40_000: [2]}), b"a," + b"n" * 40_000 + b"\n1,2\n"):
        with pytest.raises(InputError, match="name of column 2"):
            load(table)


def test_too_many_rows_for_excel_are_refused_before_the_work(tmp_path, monkeypatch):
    path, output = tmp_path / "in.csv", tmp_path / "o.xlsx"
    with pytest.raises(InputError, match="Excel's limit"):
        sosie.synthesize_file(path, output, rows=2**20)
    people(60).write_csv(path)
    monkeypatch.setattr(limits, "MAX_EXCEL_ROWS", 59)
    stages = []
    with pytest.raises(InputError, match="Excel's limit"):
        sosie.synthesize_file(path, output, progress=lambda *stage: stages.append(stage))
    assert not stages
    sosie.synthesize_file(path, output, rows=59, audit=False)
    assert load(output).table.rows == 59


def test_compressed_spss(tmp_path):
    path, frame = tmp_path / "in.zsav", pl.DataFrame({"job": [1.0, None], "town": ["Pau", "Łódź"]})
    pyreadstat.write_sav(frame, path, compress=True, variable_value_labels={"job": {1: "nurse"}})
    assert texts(path) == {"job": ["nurse", None], "town": ["Pau", "Łódź"]}


@pytest.mark.parametrize("version", [8, 10, 12, 13, 14, 15])
def test_each_version_of_stata(tmp_path, version):
    path, labels = tmp_path / "in.dta", {"job": {1: "nurse"}}
    frame = pl.DataFrame({"job": [1.0, None], "town": ["Pau", "Metz"]})
    pyreadstat.write_dta(frame, path, version=version, variable_value_labels=labels)
    assert texts(path) == {"job": ["nurse", None], "town": ["Pau", "Metz"]}


@pytest.mark.parametrize("version", [5, 8])
def test_each_version_of_sas_transport(tmp_path, version):
    path, frame = tmp_path / "in.xpt", pl.DataFrame({"dose": [0.1, 0, None], "arm": list("aba")})
    pyreadstat.write_xport(frame, path, file_format_version=version)
    assert texts(path) == {"dose": ["0.1", "0", None], "arm": list("aba")}


def test_a_folder_of_sas_transport_files_is_a_study(tmp_path):
    keys = [f"S{n:03}" for n in range(60)]
    people = pl.DataFrame({"USUBJID": keys, "ARM": ["a", "b"] * 30})
    pyreadstat.write_xport(people, tmp_path / "dm.xpt")
    events = pl.DataFrame({"USUBJID": keys * 3, "GRADE": ["mild", "severe"] * 90})
    pyreadstat.write_xport(events, tmp_path / "ae.xpt")
    assert sosie.synthesize(tmp_path, audit=False).table.keys() == {"dm", "ae"}


@pytest.mark.parametrize("catalog", ["visits.sas7bcat", "formats.sas7bcat", "other.sas7bcat"])
def test_sas_with_and_without_its_catalog(tmp_path, catalog):
    for name, sample in ("visits.sas7bdat",) * 2, (catalog, "formats.sas7bcat"):
        packed = Path(__file__).with_name("samples") / f"{sample}.gz"
        (tmp_path / name).write_bytes(gzip.decompress(packed.read_bytes()))
    found = catalog != "other.sas7bcat"
    assert texts(tmp_path / "visits.sas7bdat") == {
        "job": ["nurse", "clerk", None] if found else ["1", "2", None],
        "sex": ["woman", "man", "woman"] if found else ["F", "M", "F"],
        "town": ["Orléans", None, "Pau"],
        "day": ["1931-05-06", None, "2020-02-29"],
        "seen": ["2020-01-02 03:04:05", None, "2021-01-01 00:00:00"],
    }
