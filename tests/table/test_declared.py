from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from sosie.errors import InputError
from sosie.table import Kind, ReadOptions, load, to_frame


def test_declared_labels_keep_their_spelling(read_column):
    source = read_column(["1.50", "01/02/2020", "NA"], kinds={"x": Kind.LABEL})
    assert source.table.columns[0].labels == ("01/02/2020", "1.50", "NA")


@pytest.mark.parametrize("kind", [Kind.NUMBER, Kind.WHOLE])
def test_declared_numbers_are_neither_codes_nor_dates(read_column, kind):
    for cells in (["007", "012"], ["20200101", "20200304"]):
        table = read_column(cells, kinds={"x": kind}).table
        assert table.columns[0].kind is kind
        assert table.values[0].tolist() == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("kind", "cells"),
    [(Kind.NUMBER, ["1", "a", "b"]), (Kind.WHOLE, ["1", "1.5"]), (Kind.DATE, ["2020-01-01", "a"])],
)
def test_a_cell_of_another_kind_is_refused(read_column, kind, cells):
    with pytest.raises(InputError, match=r"'x' is declared.*line 3"):
        read_column(cells, kinds={"x": kind})


@pytest.mark.parametrize("first", [40_300, 42_000, 43_000])
@pytest.mark.parametrize("dtype", [pl.Int64, pl.Float64, pl.String])
def test_day_numbers_are_dates_once_they_are_declared(first, dtype):
    numbers = pl.Series("visit date", [*range(first, first + 700, 7), None])
    frame = numbers.cast(dtype).to_frame()
    assert load(frame).schema.columns[0].kind is not Kind.DATE
    source = load(frame, ReadOptions(kinds={"visit date": Kind.DATE}))
    expected = [n and str(date(1899, 12, 30) + timedelta(n)) for n in numbers]
    assert to_frame(source.table, source.form)["visit date"].cast(pl.String).to_list() == expected


def test_short_months_keep_their_order_and_spelling(read_column):
    cells = ["Nov-99", "Dec-99", "Jan-00", "Feb-00"]
    source = read_column(cells, kinds={"x": Kind.DATE})
    assert np.diff(source.table.values[0]).tolist() == [source.table.columns[0].step] * 3
    assert to_frame(source.table, source.form)["x"].to_list() == cells


def test_typed_columns_take_a_declared_kind_and_keep_their_type():
    frame = pl.DataFrame({"arm": [1, 2], "day": [date(2020, 1, 2)] * 2, "n": [20200101, 20200304]})
    kinds = {"arm": Kind.LABEL, "day": Kind.LABEL, "n": Kind.WHOLE}
    source = load(frame, ReadOptions(kinds=kinds))
    assert {c.name: c.kind for c in source.table.columns} == kinds
    assert to_frame(source.table, source.form).drop("day").equals(frame.drop("day"))
