import io
import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from sosie.errors import InputError
from sosie.table import Table, check_writable, encode, load, to_frame

CSV, PARQUET = Path("out.csv"), Path("out.parquet")
MOMENTS = [datetime(1721, 3, 4, 8, 30), None, datetime(2021, 7, 1, 0, 0, 1, 250_000)]
TYPED = pl.DataFrame(
    {
        "*": pl.Series([1, None, -3], dtype=pl.Int8),
        "^a$": pl.Series([0.1, None, 2.5], dtype=pl.Float32),
        "huge": pl.Series([2**63 + 1, None, 1], dtype=pl.UInt64),
        "money": pl.Series([Decimal("1.10"), None, Decimal("-2.00")], dtype=pl.Decimal(9, 2)),
        "flag": [True, None, False],
        "day": [date(1721, 3, 4), None, date(2021, 1, 1)],
        "packed": [20210304, None, 19991231],
        "moment": MOMENTS,
        "zoned": pl.Series(MOMENTS).dt.cast_time_unit("ns").dt.replace_time_zone("Europe/Paris"),
        "clock": [time(8, 30), None, time(23, 59, 59)],
        "stay": [timedelta(days=2), None, timedelta(seconds=-1.5)],
        "grade": pl.Series(["low", None, "high"], dtype=pl.Enum(["low", "high"])),
        "ward": pl.Series(["b", None, "a"], dtype=pl.Categorical),
        "text": ["=x", None, "y"],
        "digits": ["1.50", None, "2.25"],
        "nothing": [None] * 3,
    }
)


def test_types_survive_polars_and_parquet(tmp_path):
    TYPED.write_parquet(tmp_path / "in.parquet")
    source = load(tmp_path / "in.parquet")
    assert_frame_equal(to_frame(source.table, source.form), TYPED, check_exact=True)
    assert_frame_equal(pl.read_parquet(encode(source.table, source.form, PARQUET)), TYPED)


def test_types_survive_arrow():
    table = TYPED.to_arrow().append_column("coded", pa.array([3, None, 1]).dictionary_encode())
    source = load(table)
    back = to_frame(source.table, source.form)
    assert back.schema.types == table.schema.types
    assert back.to_pylist() == table.to_pylist()


def test_types_survive_pandas_and_the_index_does_not(tmp_path):
    frame = TYPED.drop("huge").to_pandas()
    frame["nullable"] = pd.array([1, None, 3], dtype="Int16")
    frame["maybe"] = pd.array([True, None, False], dtype="boolean")
    frame["arrow"] = pd.array([1, None, 3], dtype="int32[pyarrow]")
    frame["stage"] = pd.Categorical([10, 2, None], categories=[10, 2], ordered=True)
    frame[7] = [True, False, True]
    indexed = frame.set_axis(pd.Index(["Ann", "Bob", "Eve"], name="who"))
    source = load(indexed)
    pd.testing.assert_frame_equal(to_frame(source.table, source.form), frame)
    indexed[["*"]].to_parquet(tmp_path / "in.parquet")
    assert load(tmp_path / "in.parquet").table.names == ("*",)


@pytest.mark.parametrize(
    "convert", [pl.DataFrame.clone, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas]
)
@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["secret", "usual"]), pl.Boolean])
def test_a_pooled_label_fits_and_the_type_hides_what_was_pooled(convert, dtype):
    values = [True, False] if dtype == pl.Boolean else ["secret", "usual"]
    source = load(convert(pl.DataFrame({"x": pl.Series(values, dtype=dtype)})))
    (column,) = source.table.columns
    pooled = Table((replace(column, labels=(*column.labels, "(other)")),), np.array([[1.0, 2, 2]]))
    frame = to_frame(pooled, source.form)
    assert list(map(str, frame["x"])) == [column.labels[1], "(other)", "(other)"]
    stored = pd.read_parquet(io.BytesIO(encode(pooled, source.form, PARQUET)))
    for result in (frame, stored):
        arrow = result.to_arrow() if isinstance(result, pl.DataFrame) else pa.table(result)
        assert "secret" not in str(arrow["x"]) + str(arrow.schema.field("x").metadata)


def test_a_time_that_the_clocks_skipped_moves_on():
    zoned = pl.Series([datetime(2021, 3, 28, 1, 30)]).dt.replace_time_zone("Europe/Paris")
    source = load(pl.DataFrame({"at": zoned}))
    later = Table(source.table.columns, source.table.values + 3600)
    assert to_frame(later, source.form)["at"].dt.hour().to_list() == [3]


@pytest.mark.parametrize("values", [[[1], [2]], [b"a", b"b"], [{"a": 1}, {"a": 2}], [1.0, np.inf]])
@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table])
def test_what_cannot_be_synthesized_is_refused(library, values):
    with pytest.raises(InputError, match="'odd'"):
        load(library({"odd": values}))


def test_no_cell_becomes_a_formula():
    source = load(pl.DataFrame({"@a": ["=1+2", "-less", "+x"], "b": [-1.5, 2.0, np.nan]}))
    assert encode(source.table, source.form, CSV) == b"'@a,b\n'=1+2,-1.5\n'-less,2\n'+x,\n"


def test_an_unknown_suffix_is_refused():
    with pytest.raises(InputError, match=r"\.csv, \.xlsx"):
        check_writable(Path("out.docx"))


def test_files_need_neither_pandas_nor_pyarrow(tmp_path):
    (tmp_path / "in.csv").write_text("a,b,c\n1.5,x,2021-03-04\n,y,\n")
    script = (
        "import sys, pathlib; from sosie.table import *; s = load('in.csv');"
        "[encode(s.table, s.form, pathlib.Path(p)) for p in ('o.csv', 'o.parquet')];"
        "assert not {'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


CELLS = [
    (st.integers(-(10**6), 10**6), pl.Int64),
    (st.floats(-1e14, 1e14), pl.Float64),
    (st.integers(-(10**6), 10**6).map(lambda cents: cents / 100), pl.Float64),
    (st.dates(date(1500, 1, 1), date(2200, 1, 1)), pl.Date),
    (st.datetimes(datetime(1900, 1, 1), datetime(2100, 1, 1)), pl.Datetime("us")),
    (st.text("=+-@'\",;|\t\n é", max_size=4).map(lambda text: (text + "x").strip()), pl.String),
]


@st.composite
def frames(draw):
    rows = draw(st.integers(3, 8))
    kinds = draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=4))
    return pl.DataFrame(
        pl.Series(f"c{j}", draw(st.lists(st.none() | cells, min_size=rows, max_size=rows)), dtype)
        for j, (cells, dtype) in enumerate(kinds)
    )


@settings(derandomize=True, deadline=None, max_examples=100)
@given(frames())
def test_read_after_write_gives_the_same_values(tmp_path_factory, frame):
    source = load(frame)
    assert_frame_equal(to_frame(source.table, source.form), frame, check_exact=True)
    path = tmp_path_factory.getbasetemp() / "again.csv"
    path.write_bytes(encode(source.table, source.form, path))
    again = load(path).table
    assert [c.labels for c in again.columns] == [c.labels for c in source.table.columns]
    np.testing.assert_array_equal(again.values, source.table.values)
    for column, values in zip(again.columns, again.values, strict=True):
        np.testing.assert_array_equal(column.snap(values), values)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text('a10,;."\n -/:', max_size=30))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text(text)
    try:
        source = load(path)
    except InputError as refusal:
        assert "\n" not in str(refusal)
    else:
        encode(source.table, source.form, CSV)
