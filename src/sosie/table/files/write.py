"""Hand a table back in the form that its source had."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sosie.errors import InputError, require_extra
from sosie.table.columns.composite.parts import join_parts
from sosie.table.columns.form import Form
from sosie.table.columns.limits import check_excel_rows
from sosie.table.columns.schema import Table
from sosie.table.columns.typed import write_text, write_typed
from sosie.table.files.delimited import disarm
from sosie.table.files.formats import SPSS, STATA, library
from sosie.table.files.frames import put_together
from sosie.table.files.parquet import encode_parquet
from sosie.table.files.spss_stata_write import encode_labelled
from sosie.table.files.workbook_write import encode_xlsx

PARQUET = (".parquet", ".pq")
SYNTHETIC = "Synthetic data made by sosie, not records of real people."
_PACKAGES = {".sav": SPSS, ".dta": STATA}
SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".rds", *PARQUET, *_PACKAGES)
USUAL_SUFFIXES = ".csv, .xlsx, .parquet, .rds, .sav or .dta"


def check_writable(path: Path, rows: int = 0) -> None:
    """Refuse a name of no known format, and a format that cannot hold so many rows."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(
            f"Cannot write the format of {str(path)!r}. End the name with {USUAL_SUFFIXES}."
        )
    if suffix == ".xlsx":
        check_excel_rows(rows)
    if suffix in _PACKAGES:
        library(_PACKAGES[suffix])
    if suffix == ".rds":
        require_extra("stats-formats", "The R format")


def encode(table: Table, form: Form, path: Path, remark: str = "") -> bytes:
    """The bytes of a file holding the table, in the format that the path's suffix names.

    `remark`, of 64 bytes at most, describes the file in the formats that have metadata.
    """
    check_writable(path, table.rows)
    suffix, (table, form) = path.suffix.lower(), join_parts(table, form)
    if suffix in PARQUET:
        return encode_parquet(typed_columns(table, form), form, remark)
    if suffix == ".xlsx":
        return encode_xlsx(table, form, remark)
    if suffix == ".rds":
        from sosie.table.files.rds_write import encode_rds

        return encode_rds(table, form, remark)
    if suffix in _PACKAGES:
        return encode_labelled(table, form, _PACKAGES[suffix], remark)
    return encode_csv(table, form, "\t" if suffix == ".tsv" else form.separator)


def to_frame(table: Table, form: Form) -> Any:
    """A pandas, polars or Arrow table, as the source was; polars if it was a file."""
    return put_together(typed_columns(table, form), form.origin)


def typed_columns(table: Table, form: Form) -> dict[str, pl.Series]:
    table, form = join_parts(table, form)
    return {
        column.name: write_typed(column, values, form.columns[column.name])
        for column, values in zip(table.columns, table.values, strict=True)
    }


def encode_csv(table: Table, form: Form, separator: str, *, header: bool = True) -> bytes:
    table, form = join_parts(table, form)
    columns = []
    for column, values in zip(table.columns, table.values, strict=True):
        column_form = form.columns[column.name]
        if column.is_label:
            labels = _quote(disarm(pl.Series(column.labels, dtype=pl.String)), separator)
            text = write_text(replace(column, labels=tuple(labels)), values, column_form)
        else:
            text = _quote(write_text(column, values, column_form), separator)
        columns.append(text.fill_null(column_form.missing_word))
    if not any(form.columns[name].missing_word for name in table.names):
        # Without its quotes, a row of missing values would be skipped as an empty row when read.
        columns[0] = columns[0].scatter(np.flatnonzero(np.isnan(table.values).all(axis=0)), '""')
    names = _quote(disarm(pl.Series(table.names)), separator)
    file = io.BytesIO()
    if header:
        file.write((separator.join(names) + "\n").encode())
    body = pl.DataFrame({str(j): column for j, column in enumerate(columns)})
    body.write_csv(file, include_header=False, separator=separator, quote_style="never")
    return file.getvalue()


def _quote(text: pl.Series, separator: str) -> pl.Series:
    # Semicolons, tabs and pipes are quoted in any file, lest a reader take them for its separator.
    risky = text.str.contains(f'["\r\n;\t|{separator}]')
    if not risky.any():
        return text
    return ('"' + text.str.replace_all('"', '""', literal=True) + '"').zip_with(risky, text)
