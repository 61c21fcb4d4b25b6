"""Read columns that come with a type, as in Parquet or a frame, and give them that type back."""

from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.table.columns.cells import SAMPLE, cells_of, code_labels, distinct
from sosie.table.columns.date_columns import read_dates
from sosie.table.columns.date_spelling import DateSpelling, iso_spelling, microseconds
from sosie.table.columns.form import ColumnForm, Reading
from sosie.table.columns.headings import named_as_code
from sosie.table.columns.limits import check_cell_length
from sosie.table.columns.numbers import NumberSpelling, are_named_codes
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.precision import EXACT, describe_dates, describe_numbers
from sosie.table.columns.schema import DAY, Column, Kind
from sosie.table.columns.simple import as_dates


def read_typed(name: str, series: pl.Series, options: ReadOptions) -> Reading:
    """Read a column of any type but text."""
    dtype = series.dtype
    if isinstance(dtype, pl.Boolean | pl.Categorical | pl.Enum):
        return _read_labels(name, series)
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time):
        values = _seconds(series)
        column = describe_dates(name, values)
        spelling = iso_spelling(column, day=dtype != pl.Time, clock=dtype != pl.Date)
        return Reading(column, values, ColumnForm(dtype, spelling))
    if isinstance(dtype, pl.Duration):
        values = _seconds(series)
    elif dtype.is_integer() or dtype in (pl.Float64, pl.Null):
        values = series.cast(pl.Float64).to_numpy()
    elif dtype.is_numeric():
        # Through text, so that the float32 nearest to 0.1 is 0.1 and not 0.10000000149.
        values = series.cast(pl.String).cast(pl.Float64).to_numpy()
    else:
        raise InputError(
            f"Column {name!r} holds {dtype.base_type()} values, not numbers, dates or labels. "
            "Split it into plain columns, or remove it."
        )
    if (dtype.is_integer() or dtype.is_decimal()) and (np.abs(values) >= EXACT).any():
        return _read_labels(name, series)
    if (dtype.is_integer() or dtype.is_float()) and (found := _as_digits(name, values, options)):
        return replace(found, form=replace(found.form, dtype=dtype))
    scale = dtype.scale if isinstance(dtype, pl.Decimal) else 0
    form = ColumnForm(dtype, NumberSpelling(decimals=scale))
    return Reading(describe_numbers(name, values), values, form)


def write_typed(column: Column, values: Floats, form: ColumnForm) -> pl.Series:
    dtype = form.dtype
    if column.is_label:
        return typed_labels(write_text(column, values, form), dtype)
    values = column.snap(values)
    if isinstance(dtype, pl.Date | pl.Datetime | pl.Time | pl.Duration):
        return _from_seconds(values, dtype)
    if dtype == pl.String or dtype.is_decimal() or isinstance(form.spelling, DateSpelling):
        return write_text(column, values, form).cast(dtype)
    if dtype == pl.Null:
        return pl.Series(dtype=pl.Null).extend_constant(None, len(values))
    return pl.Series(values, nan_to_null=True).cast(dtype)


def write_text(column: Column, values: Floats, form: ColumnForm) -> pl.Series:
    """Each value in the column's spelling, and null for a missing value."""
    if column.is_label:
        positions = pl.Series(values, nan_to_null=True).cast(pl.UInt32)
        return pl.Series(column.labels, dtype=pl.String).gather(positions)
    known = ~np.isnan(values)
    held, positions_held = np.unique(np.where(known, values, 0), return_inverse=True)
    text = (form.spelling or NumberSpelling()).write(column, held)
    return text.gather(pl.Series(positions_held).set(pl.Series(~known), None))


def _read_labels(name: str, series: pl.Series) -> Reading:
    texts, codes = distinct(series.cast(pl.String).fill_null(""))
    check_cell_length(name, int(texts.str.len_bytes().to_numpy().max()))
    return Reading(*code_labels(name, texts, codes), ColumnForm(series.dtype))


def _as_digits(name: str, values: Floats, options: ReadOptions) -> Reading | None:
    """Whole numbers as dates or as codes, if the same digits in a text file would be read so."""
    known = values[~np.isnan(values)]
    if not 100 <= known.max(initial=0) <= np.abs(known).max(initial=0) < EXACT or (known % 1).any():
        return None
    digits = pl.Series(values, nan_to_null=True).cast(pl.Int64)
    if named_as_code(name):
        are_codes = are_named_codes(name, digits.drop_nulls().unique().cast(pl.String))
        return _read_labels(name, digits) if are_codes else None
    if options.kinds.get(name, Kind.DATE) is not Kind.DATE:
        return None
    # The first rows are enough to turn most columns down.
    first_rows = digits.drop_nulls().head(2 * SAMPLE)
    return _as_dates(name, first_rows, options) and _as_dates(name, digits, options)


def _as_dates(name: str, digits: pl.Series, options: ReadOptions) -> Reading | None:
    dates = read_dates(cells := cells_of(name, digits), options)
    return as_dates(cells, dates) if dates and not np.isnan(dates.seconds).any() else None


def typed_labels(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """Labels in their type, or as text if a pooled label does not fit it."""
    held = set(text.drop_nulls().unique())
    if isinstance(dtype, pl.Enum):
        # A type lists its categories, so it would release the rare ones that the rows hide.
        kept = [label for label in dtype.categories if label in held]
        return text.cast(pl.Enum(kept + sorted(held.difference(kept))))
    if dtype == pl.Boolean:
        return text == "true" if held <= {"true", "false"} else text
    typed = text.cast(dtype, strict=False)
    return typed if typed.null_count() == text.null_count() else text


def _seconds(series: pl.Series) -> Floats:
    dtype = series.dtype
    if isinstance(dtype, pl.Date):
        return (series.to_physical().cast(pl.Float64) * DAY).to_numpy()
    if isinstance(dtype, pl.Datetime):
        micro = series.dt.replace_time_zone(None).dt.epoch("us")
    elif isinstance(dtype, pl.Duration):
        micro = series.dt.total_microseconds()
    else:
        micro = series.to_physical() // 1000
    whole, rest = (part.cast(pl.Float64).to_numpy() for part in (micro // 10**6, micro % 10**6))
    return np.where(rest == 0, whole, np.round(whole + rest / 1e6, 6))


def _from_seconds(seconds: Floats, dtype: pl.DataType) -> pl.Series:
    micro = microseconds(seconds)
    if isinstance(dtype, pl.Duration):
        return micro.cast(pl.Duration("us")).cast(dtype)
    wall = micro.cast(pl.Datetime("us"))
    if not isinstance(dtype, pl.Datetime) or dtype.time_zone is None:
        return wall.cast(dtype)
    # A synthetic time can fall in the hour, or the day, that a change of clocks skipped.
    exact, hour_on, day_on = (
        wall.dt.offset_by(shift).dt.replace_time_zone(
            dtype.time_zone, ambiguous="earliest", non_existent="null"
        )
        for shift in ("0h", "1h", "24h")
    )
    return exact.fill_null(hour_on).fill_null(day_on).dt.cast_time_unit(dtype.time_unit)
