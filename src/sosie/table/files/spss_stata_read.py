"""Read SPSS, Stata and SAS files, whose numbers may stand for labels or dates."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.table.columns.form import Labelling
from sosie.table.columns.limits import check_width
from sosie.table.columns.schema import DAY
from sosie.table.files.formats import PACKAGES, RENAMED, SAS, STATA, Format, Package, library
from sosie.table.files.missing_codes import find_reasons
from sosie.table.files.variables import TypedTable, Variable, as_times, whole_if_possible

_AFTER_LEAP_SECONDS = """
    1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07
    1985-07 1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01
    2012-07 2015-07 2017-01
"""


def read_labelled(
    content: bytes, path: Path | None, kind: Format, encoding: str | None, *, raw: bool
) -> TypedTable:
    """The file's own label and notes are never read, nor with `raw` its missing codes."""
    package = PACKAGES[kind]
    pyreadstat = library(package)

    def read(output: str, **options: Any) -> tuple[Any, Any]:
        options |= {"encoding": encoding, "disable_datetime_conversion": True}
        reader = getattr(pyreadstat, f"read_{kind}")
        return reader(io.BytesIO(content), output_format=output, **options)

    try:
        check_width(len(read("dict", metadataonly=True)[1].column_names))
        frame, meta = read("polars")
        labels = _catalog(pyreadstat, path, meta) if package is SAS else meta.variable_value_labels
        incomplete = [] if raw or kind == "xport" else [s.name for s in frame if s.has_nulls()]
        coded = read("dict", usecols=incomplete, user_missing=True)[0] if incomplete else {}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise InputError(
            f"The {package.name} file is damaged, or its text is in another encoding. "
            "Save it again, or give --encoding.",
            on_page=f"The {package.name} file cannot be read. Save it again, in Unicode.",
        ) from None
    variables = []
    for series in frame:
        key = series.name
        name, title, own = key, meta.column_names_to_labels.get(key) or "", labels.get(key, {})
        if renamed := RENAMED.fullmatch(title):
            name, title = renamed[1], ""
        if meta.readstat_variable_types[key] == "float":
            series = series.cast(pl.Float32)
        if series.dtype.is_numeric():
            series = _typed(name, series, meta.original_variable_types.get(key) or "", package, raw)
        labelling = Labelling(title, own, ordered=meta.variable_measure.get(key) == "ordinal")
        reasons = find_reasons(series, coded[key], own) if key in coded else None
        variables.append(Variable(name, series, labelling, reasons))
    return TypedTable(variables)


def _catalog(pyreadstat: Any, path: Path | None, meta: Any) -> dict[str, dict[Any, str]]:
    """SAS keeps value labels in a file of their own."""
    beside = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")] if path else []
    for catalog in beside:
        if catalog.is_file():
            formats = pyreadstat.read_sas7bcat(catalog, output_format="dict")[1].value_labels
            named = {_format_name(shown): labels for shown, labels in formats.items()}
            return {
                name: named.get(_format_name(shown), {})
                for name, shown in meta.variable_to_label.items()
            }
    return {}


def _format_name(shown: str) -> str:
    """Without the width and the point that a table or a catalog may add."""
    return shown.rstrip("0123456789.").upper()


def _typed(name: str, series: pl.Series, shown: str, package: Package, raw: bool) -> pl.Series:
    """Dates and times are stored as numbers, and only their display format tells them."""
    # Clipped far outside the calendar, so that no product overflows.
    values = series.cast(pl.Float64).to_numpy().clip(-1e18, 1e18)
    if package is STATA and re.match("%-?tC", shown):
        values = _without_leap_seconds(values)
    if re.match(package.clocks, shown):
        seconds = np.round(values * package.tick, 3)
        # Stata has no durations: it shows the time of day of any moment in such a format.
        if raw or package is not STATA or not ((seconds < 0) | (seconds >= DAY)).any():
            return as_times(name, seconds, "clock", raw=raw)
    timed, monthly = re.match(package.moments, shown), re.match(package.months, shown)
    if not (timed or monthly or re.match(package.dates, shown)):
        return series if raw else whole_if_possible(series)
    if monthly and package is STATA:
        # The middle of the month, whatever its length.
        values = (values + 0.5) * 365.2425 / 12
    seconds = np.round(values * (package.tick if timed else package.day) + package.epoch, 3)
    return as_times(name, seconds, "month" if monthly else "moment" if timed else "date", raw=raw)


def _without_leap_seconds(ticks: Floats) -> Floats:
    """Stata's `%tC` as `%tc`. A leap second becomes the second before it."""
    midnights = np.array(_AFTER_LEAP_SECONDS.split(), "datetime64[s]").astype(np.float64)
    starts = (midnights - STATA.epoch + np.arange(len(midnights))) * 1_000
    return ticks - 1_000 * np.searchsorted(starts, ticks, side="right")
