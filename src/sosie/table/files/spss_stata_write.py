"""Write SPSS and Stata files, with value labels for the values that the rows hold and no other."""

import errno
import re
import struct
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.errors import InputError
from sosie.system.temporary import temporary_folder
from sosie.table.columns.date_spelling import MONTH, DateSpelling, month_starts
from sosie.table.columns.form import ColumnForm, Form
from sosie.table.columns.schema import DAY, Column, Table
from sosie.table.columns.typed import write_text, write_typed
from sosie.table.files.formats import SPSS, STATA, Package, library
from sosie.table.files.missing_codes import MOST_CODES, Code, choose_codes, declared

_VALUE_LABEL_BYTES = {SPSS: 120, STATA: 32_000}
_TITLE_BYTES = {SPSS: 255, STATA: 80}
"""These are the packages' own limits."""
_LARGEST_CODE = 2_000_000_000
"""Stata labels whole numbers of 32 bits only."""
_STATA_14 = 14
"""It writes format 118. The next format, 119, opens in Stata/MP only."""


@dataclass(frozen=True, eq=False, repr=False)
class Stored:
    series: pl.Series
    shown: str = ""
    labels: Mapping[Any, str] = field(default_factory=dict)
    missing: Sequence[Code] = ()


def encode_labelled(table: Table, form: Form, package: Package, remark: str) -> bytes:
    pyreadstat = library(package)
    stored, titles = {}, {}
    names = variable_names(table.names, package)
    for name, column, values in zip(names, table.columns, table.values, strict=True):
        column_form = form.columns[column.name]
        stored[name] = _with_missing_codes(column, values, column_form, package)
        titles[name] = _title(name, column, column_form, package)
    missing = {name: declared(s.missing, package) for name, s in stored.items() if s.missing}
    if package is SPSS:
        pairs = zip(names, table.names, strict=True)
        ranked = {name: "ordinal" for name, own in pairs if form.columns[own].labelling.ordered}
        write = partial(pyreadstat.write_sav, variable_measure=ranked, missing_ranges=missing)
    else:
        write = partial(pyreadstat.write_dta, version=_STATA_14, missing_user_values=missing)
    try:
        # No real row goes here, so any folder that Python finds will do.
        with temporary_folder("table", Path(gettempdir())) as folder:
            path = folder / "table"
            write(
                pl.DataFrame({name: s.series for name, s in stored.items()}),
                path,
                file_label=remark,
                column_labels={name: title for name, title in titles.items() if title},
                variable_value_labels={name: s.labels for name, s in stored.items() if s.labels},
                variable_format={name: s.shown for name, s in stored.items() if s.shown},
            )
            content = path.read_bytes()
        if not _is_whole(content, package):
            raise OSError(errno.ENOSPC, "The file is cut short.")
        return _undated(content, package)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OSError) as error:
        # ReadStat's errors have no code, only a text.
        if isinstance(error, OSError) or str(error) == "Unable to write data":
            raise InputError(
                f"There is no room in the temporary folder, where {package.name} files are made. "
                "Free some, or set TMPDIR to another folder."
            ) from None
        raise InputError(
            f"{package.name} files cannot hold this table. Write .csv or .parquet."
        ) from None


def store(column: Column, values: Floats, form: ColumnForm, package: Package) -> Stored:
    """The column as the package holds it, with its display format and value labels."""
    return (_labels if column.is_label else _numbers)(column, values, form, package)


def _with_missing_codes(
    column: Column, values: Floats, form: ColumnForm, package: Package
) -> Stored:
    """Words in place of a value become labelled missing codes, so that the numbers stay numbers."""
    reasons = form.labelling.reasons
    if not (form.beneath or (reasons and column.is_label)):
        return store(column, values, form, package)
    text = write_text(column, values, form)
    is_reason = text.is_in(list(reasons.values())).fill_null(False).to_numpy()
    plain = form.beneath or (column, np.where(is_reason, np.nan, values), form)
    text = text.set(pl.Series(~np.isnan(plain[1])), None)
    words = text.drop_nulls().unique().sort().to_list()
    stored = store(plain[0], plain[1], plain[2], package)
    too_long = any(len(word.encode()) > _VALUE_LABEL_BYTES[package] for word in words)
    if too_long or len(words) > MOST_CODES or stored.series.dtype == pl.String:
        return store(column, values, form, package)
    if not words:
        return stored
    codes = choose_codes(words, reasons, stored.series.to_numpy(), package)
    cells = [codes.get(word, value) for word, value in zip(text, stored.series, strict=True)]
    series = pl.Series(cells, dtype=pl.Float64 if package is SPSS else pl.Object)
    labels = {**stored.labels, **{code: word for word, code in codes.items()}}
    return Stored(series, stored.shown, labels, list(codes.values()))


def _is_whole(content: bytes, package: Package) -> bool:
    """Whether the file is as long as its header says. ReadStat ignores a write that fails."""
    try:
        if package is SPSS:
            # The rows, of 8 bytes a cell, follow the record 999, which ends the dictionary.
            cells, _, _, rows = struct.unpack_from("=4i", content, 68)
            first_row = len(content) - 8 * cells * rows
            return first_row > 0 and content.endswith(struct.pack("=2i", 999, 0), 0, first_row)
        # The last of the 14 places in the map is the end of the file.
        places = struct.unpack_from("=14Q", content.partition(b"</header><map>")[2][:112])
    except struct.error:
        return False
    return places[-1] == len(content)


def _undated(content: bytes, package: Package) -> bytes:
    """Fix the time of writing, so that a seed gives the same bytes again."""
    if package is SPSS:
        return content[:92] + b"01 Jan 0000:00:00" + content[109:]
    return re.sub(rb"(?<=<timestamp>\x11).{17}", b"01 Jan 2000 00:00", content, count=1)


def _title(name: str, column: Column, form: ColumnForm, package: Package) -> str:
    title = form.labelling.title if name == column.name else f'Named "{column.name}"'
    cut = title.encode()[: _TITLE_BYTES[package]].decode(errors="ignore")
    if cut != title and name != column.name:
        raise InputError(
            f"The name of column {column.name!r} is too long for {package.name}, even as a "
            "variable label. Shorten it, or write another format."
        )
    return cut


def _labels(column: Column, values: Floats, form: ColumnForm, package: Package) -> Stored:
    text = write_text(column, values, form)
    held = text.drop_nulls().unique().sort().to_list()
    too_long = any(len(label.encode()) > _VALUE_LABEL_BYTES[package] for label in held)
    if form.dtype == pl.String or too_long or not held:
        return Stored(text.fill_null(""))
    series = write_typed(column, values, form)
    if form.dtype.is_numeric():
        # Numbering codes afresh would invent others. With a family among them, they are text.
        is_text = series.dtype == pl.String
        return Stored(series.fill_null("") if is_text else series.cast(pl.Float64))
    typed = series.dtype
    order = list(typed.categories) if isinstance(typed, pl.Enum) else held
    given = {label: code for code, label in form.labelling.labels.items()}
    kept = {label: given[label] for label in order if label in given}
    codes: dict[str, float] = {k: v for k, v in kept.items() if not isinstance(v, str)}
    if not all(_can_label(code, package) for code in codes.values()):
        codes = {}
    first = int(max(codes.values(), default=-1 if form.dtype == pl.Boolean else 0)) + 1
    new = [label for label in order if label not in codes]
    codes |= {label: code for code, label in enumerate(new, start=first)}
    floats = {label: float(code) for label, code in codes.items()}
    series = text.replace_strict(floats, default=None, return_dtype=pl.Float64)
    shown = "F8.0" if package is SPSS else "%12.0g"
    return Stored(series, shown, {code: label for label, code in codes.items()})


def _can_label(code: float, package: Package) -> bool:
    return package is SPSS or (isinstance(code, int) and abs(code) < _LARGEST_CODE)


def _numbers(column: Column, values: Floats, form: ColumnForm, package: Package) -> Stored:
    values = column.snap(values)
    if isinstance(form.spelling, DateSpelling):
        counts, shown = _dates(column, values, form.spelling, package)
        return Stored(pl.Series(counts, nan_to_null=True), shown)
    held = set(np.unique(values[~np.isnan(values)]).tolist())
    labels = {
        code: label
        for code, label in form.labelling.labels.items()
        if not isinstance(code, str) and code in held and _can_label(code, package)
    }
    decimals = column.decimals if column.step else 6
    width = min(max(len(f"{-max(map(abs, held), default=0):.{decimals}f}"), 8), 40)
    shown = f"F{width}.{decimals}" if package is SPSS else f"%{width}.{decimals}f"
    # With a label on every value, the numbers would be read back as labels.
    partial = len(labels) < len(held)
    return Stored(pl.Series(values, nan_to_null=True), shown, labels if partial else {})


def _dates(
    column: Column, seconds: Floats, spelling: DateSpelling, package: Package
) -> tuple[Floats, str]:
    spss, fine = package is SPSS, column.step < 1
    if spelling.monthly:
        if spss:
            return month_starts(seconds) - package.epoch, "MOYR8"
        return np.round(seconds / MONTH) + 120, "%tm"
    if spelling.dtype == pl.Date:
        return (seconds - package.epoch) / package.day, "SDATE10" if spss else "%td"
    if spelling.dtype == pl.Time:
        seconds = seconds % DAY
        shown = ("TIME12.3" if fine else "TIME8") if spss else "%tcHH:MM:SS"
    else:
        seconds = seconds - package.epoch
        shown = ("DATETIME24.3" if fine else "DATETIME20") if spss else "%tc"
    return np.round(seconds / package.tick, 3 if spss else 0), shown


_SPSS_WORDS = re.compile(r"(?i)all|and|by|eq|ge|gt|le|lt|ne|not|or|to|with")
_STATA_WORDS = re.compile(
    r"_(all|b|coef|cons|n|N|pi|pred|rc|se|skip)|byte|double|float|if|in|int|long|strL|str\d+"
    r"|using|with"
)


def variable_names(names: Sequence[str], package: Package) -> list[str]:
    """Each name if it is valid, or else the nearest that is valid and free.

    >>> variable_names(["weight (kg)", "by", "Age", "age"], SPSS)
    ['weight_kg', 'v_by', 'Age', 'age_2']
    """
    fold = str.casefold if package is SPSS else str
    owners = {fold(name): name for name in reversed(names) if _valid(name, package)}
    chosen = []
    for name in names:
        candidate, count = name, 1
        if owners.get(fold(name)) != name:
            plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
            stem = "_".join(re.findall("[A-Za-z0-9]+", plain))[:25]
            candidate = stem = stem if _valid(stem, package) else f"v_{stem}".rstrip("_")
            while fold(candidate) in owners:
                count += 1
                candidate = f"{stem}_{count}"
            owners[fold(candidate)] = name
        chosen.append(candidate)
    return chosen


def _valid(name: str, package: Package) -> bool:
    # Python takes ² and ½ for parts of a word, but they are neither letters nor the digits 0 to 9.
    if not all(character.isascii() or character.isalpha() for character in name):
        return False
    if package is SPSS:
        shaped = re.fullmatch(r"[^\W\d_][\w.$#@]*(?<!\.)", name)
        return bool(shaped) and len(name.encode()) <= 64 and not _SPSS_WORDS.fullmatch(name)
    shaped = re.fullmatch(r"[^\W\d_]\w*", name)
    return bool(shaped) and len(name.encode()) <= 32 and not _STATA_WORDS.fullmatch(name)
