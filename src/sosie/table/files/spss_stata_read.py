"""Read SPSS, Stata and SAS files, whose numbers may stand for labels or dates."""

import io
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.table.columns.date_spelling import microseconds
from sosie.table.columns.form import Labelling
from sosie.table.columns.limits import check_names, check_width
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.precision import EXACT
from sosie.table.columns.schema import DAY, Kind
from sosie.table.files.formats import PACKAGES, RENAMED, SAS, STATA, Format, Package, library
from sosie.table.files.missing_codes import Reasons, find_reasons

YEARS_1_TO_9999 = (-62_135_596_800, 253_402_300_799)
_AFTER_LEAP_SECONDS = """
    1972-07 1973-01 1974-01 1975-01 1976-01 1977-01 1978-01 1979-01 1980-01 1981-07 1982-07 1983-07
    1985-07 1988-01 1990-01 1991-01 1992-07 1993-07 1994-07 1996-01 1997-07 1999-01 2006-01 2009-01
    2012-07 2015-07 2017-01
"""


@dataclass(frozen=True, eq=False, repr=False)
class Variable:
    name: str
    series: pl.Series
    labelling: Labelling
    notes: tuple[Note, ...] = ()
    reasons: Reasons | None = None


def open_labelled(
    content: bytes, path: Path | None, kind: Format, options: ReadOptions, *, raw: bool = False
) -> tuple[pl.DataFrame, Any, dict[str, dict[Any, str]], dict[str, Any]]:
    """The stored values, their metadata, the value labels and, unless `raw`, the missing codes."""
    package = PACKAGES[kind]
    pyreadstat = library(package)
    read, encoding = getattr(pyreadstat, f"read_{kind}"), options.encoding
    try:
        _, meta = read(
            io.BytesIO(content), metadataonly=True, encoding=encoding, output_format="dict"
        )
        check_width(len(meta.column_names))
        frame, meta = read(
            io.BytesIO(content),
            encoding=encoding,
            disable_datetime_conversion=True,
            output_format="polars",
        )
        labels = _catalog(pyreadstat, path, meta) if package is SAS else meta.variable_value_labels
        coded = {}
        if not raw and kind != "xport" and (incomplete := [s.name for s in frame if s.has_nulls()]):
            coded, _ = read(
                io.BytesIO(content),
                encoding=encoding,
                disable_datetime_conversion=True,
                output_format="dict",
                usecols=incomplete,
                user_missing=True,
            )
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError):
        raise InputError(
            f"The {package.name} file is damaged, or its text is in another encoding. "
            "Save it again, or give --encoding.",
            on_page=f"The {package.name} file cannot be read. Save it again, in Unicode.",
        ) from None
    return frame, meta, labels, coded


def read_labelled(
    content: bytes, path: Path | None, kind: Format, options: ReadOptions
) -> list[Variable]:
    """The file's own label and notes are never read."""
    package = PACKAGES[kind]
    frame, meta, labels, coded = open_labelled(content, path, kind, options)
    variables = []
    for series in frame.get_columns():
        key = series.name
        name, title = key, meta.column_names_to_labels.get(key) or ""
        if renamed := RENAMED.fullmatch(title):
            name, title = renamed[1], ""
        if meta.readstat_variable_types[key] == "float":
            series = series.cast(pl.Float32)
        series = _typed(name, series, meta.original_variable_types.get(key) or "", package)
        variable = labelled(name, series, title, labels.get(key, {}), options.kinds.get(name))
        ordered = meta.variable_measure.get(key) == "ordinal"
        labelling = replace(variable.labelling, ordered=ordered)
        reasons = find_reasons(series, coded[key], labels.get(key, {})) if key in coded else None
        variables.append(replace(variable, labelling=labelling, reasons=reasons))
    check_names([variable.name for variable in variables])
    return variables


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


def _typed(name: str, series: pl.Series, shown: str, package: Package) -> pl.Series:
    """Dates and times are stored as numbers, and only their display format tells them."""
    if not series.dtype.is_numeric():
        return series
    values = series.cast(pl.Float64).to_numpy()
    known = values[~np.isnan(values)]
    if package is STATA and re.match("%-?tC", shown):
        values = _without_leap_seconds(values)
    if re.match(package.clocks, shown):
        seconds = np.round(values * package.tick, 3)
        if not ((seconds < 0) | (seconds >= DAY)).any():
            return microseconds(seconds).cast(pl.Datetime("us")).cast(pl.Time)
        if package is not STATA:
            return microseconds(seconds).cast(pl.Duration("us"))
    timed, monthly = re.match(package.moments, shown), re.match(package.months, shown)
    if not (timed or monthly or re.match(package.dates, shown)):
        whole = len(known) and (np.abs(known) < EXACT).all() and not (known % 1).any()
        return pl.Series(values, nan_to_null=True).cast(pl.Int64) if whole else series
    if monthly and package is STATA:
        # The middle of the month, whatever its length.
        values = (values + 0.5) * 365.2425 / 12
    seconds = np.round(values * (package.tick if timed else package.day) + package.epoch, 3)
    if ((seconds < YEARS_1_TO_9999[0]) | (seconds > YEARS_1_TO_9999[1])).any():
        raise InputError(
            f"Column {name!r} has a date format, but values that are no dates. Correct its format."
        )
    moments = microseconds(seconds).cast(pl.Datetime("us"))
    if monthly:
        return moments.dt.strftime("%Y-%m")
    return moments if timed else moments.cast(pl.Date)


def _without_leap_seconds(ticks: Floats) -> Floats:
    """Stata's `%tC` as `%tc`. A leap second becomes the second before it."""
    midnights = np.array(_AFTER_LEAP_SECONDS.split(), "datetime64[s]").astype(np.float64)
    starts = (midnights - STATA.epoch + np.arange(len(midnights))) * 1_000
    return ticks - 1_000 * np.searchsorted(starts, ticks, side="right")


def labelled(
    name: str, series: pl.Series, title: str, labels: dict[Any, str], kind: Kind | None
) -> Variable:
    """The variable whose codes are replaced by their value labels, if they all have one."""
    if not labels or series.dtype.is_temporal():
        return Variable(name, series, Labelling(title))
    counts = dict(series.alias("code").drop_nulls().value_counts().sort("code").rows())
    counts.pop("", None)
    named = {code: labels[code].strip() for code in counts if labels.get(code, "").strip()}
    if not named:
        return Variable(name, series, Labelling(title))
    all_named = len(named) == len(counts) or series.dtype == pl.String
    if kind in (Kind.NUMBER, Kind.WHOLE, Kind.DATE) or not (all_named or kind):
        # A synthetic number can land on a rare code by chance, and must not bring its label.
        common = {code: text for code, text in named.items() if counts[code] >= FLOORS.show}
        note = Note(
            "partly_labelled",
            f"Column {name!r} has labels for some of its values only, so it is read as numbers. "
            "If they are codes, label every value, or declare it a label where a schema is taken.",
            name,
        )
        return Variable(name, series, Labelling(title, common), () if kind else (note,))
    texts = {code: named.get(code, str(code)) for code in counts}
    uses = Counter(texts.values())
    texts = {code: text if uses[text] == 1 else f"{text} ({code})" for code, text in texts.items()}
    series = series.replace_strict(texts, default=None, return_dtype=pl.String)
    order = pl.Enum(list(dict.fromkeys(texts.values())))
    return Variable(name, series.cast(order), Labelling(title, texts))
