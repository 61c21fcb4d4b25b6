from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from sosie.errors import InputError
from sosie.table import Kind, encode


def written(source):
    lines = encode(source.table, source.form, Path("out.csv")).decode().splitlines()
    return [line.removesuffix(";a") for line in lines[1:]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,50", "-2,25"], [1.5, -2.25]),
        (["1.5", "2", "0.125"], [1.5, 2, 0.125]),
        (["1,234.50", "12.00"], [1234.5, 12]),
        (["1.234.567", "890"], [1234567, 890]),
        (["1 234,5 €", "-7,0 €"], [1234.5, -7]),
        (["$1,200.00", "-$3.50"], [1200, -3.5]),
        (["12.5%", "3.0%"], [12.5, 3]),
        (["0.0000001", "2"], [1e-7, 2]),
        (["4", "NA", "5"], [4, np.nan, 5]),
        (["4", ".", "5"], [4, np.nan, 5]),
    ],
)
def test_numbers_are_read_and_spelled_back(read_column, cells, values):
    source = read_column(cells)
    np.testing.assert_array_equal(source.table.values[0], values)
    assert written(source) == cells


def test_a_stray_leading_zero_makes_no_code(read_column):
    assert read_column(["08", *map(str, range(5, 25))]).table.values[0, 0] == 8


def test_a_missing_value_that_could_mean_zero_is_mentioned(read_column):
    assert "missing, not as zeros" in read_column(["3", "none"]).notes[0]


def test_no_break_spaces_are_spaces(read_column):
    assert read_column(["1\u202f234", "5\u00a0678"]).table.values[0].tolist() == [1234, 5678]
    assert read_column(["a b", "a\u00a0b"]).table.columns[0].labels == ("a b",)


def test_other_spellings_of_numbers(read_column):
    assert read_column(["(3.5)", "+2", "1e3", "−4"]).table.values[0].tolist() == [-3.5, 2, 1e3, -4]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["1721-03-04", "2021-12-25"], "1721-03-04"),
        (["04/03/2021", "25/12/2021"], "2021-03-04"),
        (["3/4/2021", "12/25/2021"], "2021-03-04"),
        (["04.03.99", "25.12.21"], "1999-03-04"),
        (["20210304", "20211225"], "2021-03-04"),
        (["4 août 2021", "25 décembre 2021"], "2021-08-04"),
        (["March 4, 2021", "May 25, 2021"], "2021-03-04"),
        (["04-Mar-21", "25-Dec-21"], "2021-03-04"),
        (["04MAR2021", "25DEC2021"], "2021-03-04"),
        (["2021-03-04T08:30:00+02:00", "2021-03-05T09:00:01+02:00"], "2021-03-04 08:30"),
        (["2021-03-04 08:30:00.250", "2021-03-05 09:00:01.001"], "2021-03-04 08:30:00.25"),
        (["3/14/2021 1:05 PM", "3/15/2021 12:00 AM"], "2021-03-14 13:05"),
        (["08:30", "17:45"], "1970-01-01 08:30"),
    ],
)
def test_dates_are_read_and_spelled_back(read_column, cells, first):
    source = read_column([*cells, "n/a"])
    assert source.table.columns[0].kind is Kind.DATE
    assert (
        source.table.values[0, 0] == datetime.fromisoformat(first).replace(tzinfo=UTC).timestamp()
    )
    assert written(source) == [*cells, "n/a"]


def test_several_zones_become_one(read_column):
    source = read_column(["2021-01-04 08:00+01:00"] * 2 + ["2021-07-04 08:00+02:00"])
    assert written(source)[2] == "2021-07-04 07:00+01:00"
    assert "time zones" in source.notes[0]


def test_an_option_settles_what_is_ambiguous(read_column):
    with pytest.raises(InputError, match="--decimal"):
        read_column(["1.234", "2.500"])
    assert read_column(["1.234"], decimal=",").table.values[0, 0] == 1234
    assert read_column(["1.234"], decimal=".").table.values[0, 0] == 1.234
    with pytest.raises(InputError, match="--date-order"):
        read_column(["01/02/1970"])
    assert read_column(["01/02/1970"], date_order="month-first").table.values[0, 0] == 86400
    assert read_column(["01/02/1970"], date_order="day-first").table.values[0, 0] == 31 * 86400


def test_other_columns_show_the_decimal_mark(read):
    assert read("a;b\n1.234;2,5\n").table.values[0, 0] == 1234
    assert read("a,b\n1.234,2\n").table.values[0, 0] == 1.234


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["13/01/2021", "01/13/2021"], "day first .line 2.*month first .line 3"),
        (["1.5", "2.5", "3,5"], "mixes decimal"),
        (["$5", "€6"], "mixes units"),
        (["1.5", "inf"], "infinite"),
    ],
)
def test_doubtful_cells_are_refused(read_column, cells, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read_column(cells)
    assert cells[-1] not in str(refusal.value).replace("infinite", "")


@pytest.mark.parametrize(
    ("cells", "slip"),
    [
        *(([f"{i}.5" for i in range(30)], slip) for slip in ("secret", "3,5", "inf", "7O")),
        ([f"${i * 7}" for i in range(30)], "€6"),
        ([f"{i}.5 kg" for i in range(30)], "7.5 kgg"),
        ([f"2021-01-{i:02}" for i in range(1, 31)], "2021-02-30"),
        ([f"{i:02}/01/2021" for i in range(1, 31)], "01/13/2021"),
    ],
)
def test_a_lone_typing_error_is_noted_and_never_shown(read_column, cells, slip):
    source = read_column([*cells, slip])
    assert written(source) == [*cells, ""]
    assert "line 32" in source.notes[0]
    assert slip not in "".join(source.notes)


@pytest.mark.parametrize(
    "cells", [["007", "120"], ["FR", "NA", "None"], ["1", "2", "3 or more"], ["AA", "Aa", "aa"]]
)
def test_labels_stay_as_they_are(read_column, cells):
    column = read_column([*cells[::-1] * 10, ""]).table.columns[0]
    assert (column.labels, column.has_missing) == (tuple(cells), True)


def test_letter_case_is_merged_with_a_note(read_column):
    source = read_column(["Male", "Male", "MALE", " male "])
    assert source.table.columns[0].labels == ("Male",)
    assert "case" in source.notes[0]


@pytest.mark.parametrize(
    ("cells", "kind", "step"),
    [
        (["0", "1"] * 10, Kind.WHOLE, 1),
        (["70", "80", "90", "100"] * 5, Kind.WHOLE, 10),
        (["0"] * 20 + ["5000000"], Kind.WHOLE, 1),
        (["1.25", "3.99"] * 10, Kind.NUMBER, 0.01),
        (["1.5", "3.0"] * 10, Kind.NUMBER, 0.5),
        ([repr(1 / 3), repr(2 / 7)], Kind.NUMBER, 0),
        (["2021-03-04"], Kind.DATE, 86400),
        (["2021-03-04 08:31:00"], Kind.DATE, 60),
    ],
)
def test_the_grid(read_column, cells, kind, step):
    column = read_column(cells).table.columns[0]
    assert (column.kind, column.step) == (kind, step)
