import io
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from written import texts

from sosie.errors import InputError
from sosie.table import encode, load, to_frame
from sosie.table.files import parquet


def as_file(table):
    pq.write_table(table, file := io.BytesIO())
    return file.getvalue()


def rewritten(table):
    source = load(table)
    return io.BytesIO(encode(source.table, source.form, Path("o.parquet")))


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "-13:00", "+02:00"])
def test_any_offset_is_read_on_its_clock_and_given_back(zone, capfd):
    moments = pd.to_datetime([f"2021-03-01T00:15:00{zone}", None, f"2021-08-01T08:30:00{zone}"])
    frame = pd.DataFrame({"seen": moments, "n": [1, 2, 3]}, index=["Ann", "Bo", "Cy"])
    for table in (frame, frame.to_parquet(), pa.Table.from_pandas(frame, preserve_index=False)):
        seen = ["2021-03-01 00:15:00", None, "2021-08-01 08:30:00"]
        assert texts(table) == {"seen": seen, "n": ["1", "2", "3"]}
        assert list(map(str, pd.read_parquet(rewritten(table))["seen"])) == list(map(str, moments))
    source = load(frame)
    pd.testing.assert_frame_equal(to_frame(source.table, source.form), frame.reset_index(drop=True))
    assert not capfd.readouterr().err


@pytest.mark.parametrize("digits", [(50, 2), (76, 38)])
def test_wide_decimals_keep_their_values_and_type(digits):
    fees = pa.array([Decimal("1234.1"), None, Decimal("-0.07")], pa.decimal256(*digits))
    table = pa.table({"fee": fees})
    for given in (table, as_file(table)):
        assert [fee and float(fee) for fee in texts(given)["fee"]] == [1234.1, None, -0.07]
        assert pq.read_table(rewritten(given)).equals(table)


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([1], pa.timestamp("s", "Mars/Base")),
        pa.array([[1]], pa.list_(pa.timestamp("s", "+05:30"))),
    ],
)
def test_a_type_that_cannot_be_read_names_its_column(cells, capfd):
    with pytest.raises(InputError, match="Column 'seen'"):
        load(as_file(pa.table({"seen": cells})))
    assert not capfd.readouterr().err


def test_without_pyarrow_the_extra_is_named_and_no_panic_is_printed(monkeypatch, capfd):
    monkeypatch.setattr(parquet, "has_extra", lambda extra: False)
    with pytest.raises(InputError, match="extra 'pandas'"):
        load(as_file(pa.table({"seen": pa.array([1], pa.timestamp("s", "+05:30"))})))
    assert not capfd.readouterr().err


@pytest.mark.parametrize("ordered", [True, False])
def test_categories_from_pandas_keep_their_order(ordered):
    pain = pd.Categorical(["high", "low", "mid"], ["low", "unused", "mid", "high"], ordered)
    back = pd.read_parquet(rewritten(pd.DataFrame({"pain": pain}).to_parquet()))["pain"]
    assert list(back) == list(pain)
    assert (list(back.cat.categories), back.cat.ordered) == (["low", "mid", "high"], ordered)


def test_in_blocks_ranks_are_kept_and_an_odd_zone_is_named(tmp_path):
    path = tmp_path / "in.parquet"
    pain = pd.Categorical(["high", "low"], ["low", "high"], ordered=True)
    pd.DataFrame({"pain": pain}).to_parquet(path)
    scan = parquet.scan_parquet([path], partitioned=False)
    assert scan.collect().schema["pain"] == pl.Enum(["low", "high"])
    pd.DataFrame({"seen": pd.to_datetime(["2021-03-01T00:15:00+05:30"])}).to_parquet(path)
    with pytest.raises(InputError, match="Column 'seen'"):
        parquet.scan_parquet([path], partitioned=False)
