"""What a schema says of one table among several holds there alone."""

import tomllib

import polars as pl
import pytest
import xlsxwriter
from hospital import DRUGS, hospital

import sosie
from sosie.errors import InputError
from sosie.table import ReadOptions


def with_status():
    tables = hospital(60)
    status = (pl.int_range(pl.len()) % 2).alias("status")
    return {name: tables[name].with_columns(status) for name in ("patients", "stays")}


def only_in(table, column, **keys):
    return {"version": 2, "tables": {table: {"columns": {column: keys}}}}


def said(found, name, key):
    return {c.table: str(getattr(c, key)) for c in found.columns if c.name == name}


def test_a_tables_own_entry_comes_first_and_is_written_back():
    schema = only_in("stays", "status", role="drop") | {"columns": {"status": {"kind": "label"}}}
    found = sosie.inspect(with_status(), schema=schema)
    assert said(found, "status", "role") == {"patients": "keep", "stays": "drop"}
    assert set(said(found, "status", "kind").values()) == {"label"}
    written = tomllib.loads(found.to_toml())
    assert written["version"] == 2 and written["tables"] == schema["tables"]
    assert tomllib.loads(sosie.inspect(with_status()).to_toml())["version"] == 1


def test_a_time_can_be_ruled_out_in_one_table():
    tables = hospital(60)
    tables["prescriptions"] = tables["prescriptions"].rename({"given": "admitted"})
    found = sosie.inspect(tables, schema=only_in("prescriptions", "admitted", time=False))
    assert said(found, "admitted", "time") == {"stays": "True", "prescriptions": "False"}


def test_an_entry_that_would_do_nothing_is_refused():
    with pytest.raises(InputError, match=r"In 'patients'.*'nights', which the table lacks"):
        sosie.inspect(with_status(), schema=only_in("patients", "nights", role="drop"))
    with pytest.raises(InputError, match="a single table was given"):
        sosie.inspect(with_status()["patients"], schema=only_in("patients", "age", role="drop"))


def test_a_sheet_is_chosen_only_where_there_is_a_choice(tmp_path):
    tables = with_status()
    with xlsxwriter.Workbook(patients := tmp_path / "patients.xlsx") as book:
        DRUGS.write_excel(book, "legend")
        tables["patients"].write_excel(book, "data")
    tables["stays"].write_excel(stays := tmp_path / "stays.xlsx")
    with pytest.raises(InputError, match=r"'patients\.xlsx' has several sheets"):
        sosie.inspect([patients, stays])
    by_option = sosie.inspect([patients, stays], read=ReadOptions(sheet="data"))
    by_schema = sosie.inspect([patients, stays], schema={"tables": {"patients": {"sheet": "data"}}})
    assert by_option.columns == by_schema.columns
    assert "only_sheet" in [note.code for note in by_option.notes]
