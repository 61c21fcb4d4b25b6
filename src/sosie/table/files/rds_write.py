"""Write a data frame for R's `readRDS`, with the factor levels that its rows hold and no other."""

import gzip
import io
from typing import Any

import numpy as np
import polars as pl
from rdata.conversion.to_r import R_MINIMUM_VERSIONS, build_r_char, build_r_list, build_r_object
from rdata.missing import R_FLOAT_NA, R_INT_NA
from rdata.parser import RData, RExtraInfo, RObject, RObjectType, RVersions
from rdata.unparser._xdr import UnparserXDR

from sosie.arrays import Floats
from sosie.table.columns.form import ColumnForm, Form, Labelling
from sosie.table.columns.precision import EXACT
from sosie.table.columns.schema import Column, Table
from sosie.table.columns.typed import write_typed
from sosie.table.files.formats import STATA
from sosie.table.files.spss_stata_write import store

_VERSIONS = RVersions(3, R_MINIMUM_VERSIONS[3], R_MINIMUM_VERSIONS[3])
"""Format 3, as the first version of R that reads it would write it."""
_Attributes = dict[str, RObject]


class _Unparser(UnparserXDR):
    """It packs each different text once, which is many times quicker, and writes null pointers."""

    def __init__(self) -> None:
        self.written = io.BytesIO()
        self._texts: dict[bytes | None, bytes] = {}
        super().__init__(self.written)

    def unparse_r_object(self, obj: RObject) -> None:
        if obj.info.type is RObjectType.EXTPTR:
            for part in (RObjectType.EXTPTR, RObjectType.NILVALUE, RObjectType.NILVALUE):
                self.unparse_int(part.value)
        elif obj.info.type is not RObjectType.CHAR:
            super().unparse_r_object(obj)
        elif packed := self._texts.get(obj.value):
            self.written.write(packed)
        else:
            start = self.written.tell()
            super().unparse_r_object(obj)
            self.written.seek(start)
            self._texts[obj.value] = self.written.read()


def encode_rds(table: Table, form: Form, remark: str) -> bytes:
    columns = [
        _column(column, values, form.columns[column.name], from_r=bool(form.origin.r_class))
        for column, values in zip(table.columns, table.values, strict=True)
    ]
    attributes = {
        "names": _texts(*table.names),
        "class": _texts(*form.origin.r_class or ["data.frame"]),
        # R's short form of the row numbers 1 to n.
        "row.names": _node(RObjectType.INT, np.array([R_INT_NA, -table.rows], np.int32)),
    }
    if remark:
        attributes["comment"] = _texts(remark)
    if "data.table" in form.origin.r_class:
        # Without this pointer, data.table warns when a column is added.
        attributes[".internal.selfref"] = _node(RObjectType.EXTPTR, None)
    frame, unparser = _node(RObjectType.VEC, columns, attributes), _Unparser()
    unparser.unparse_r_data(RData(_VERSIONS, RExtraInfo("UTF-8"), frame))
    # No time of writing, so that a seed gives the same bytes again.
    return gzip.compress(unparser.written.getvalue(), 6, mtime=0)


def _column(column: Column, values: Floats, form: ColumnForm, *, from_r: bool) -> RObject:
    labelling = form.labelling
    attributes = {"label": _texts(labelling.title)} if labelling.title else {}
    # Value labels from SPSS or Stata become factors, which need no package in R.
    if from_r and labelling.labels and (stored := store(column, values, form, STATA)).labels:
        codes = pl.Series(list(stored.labels), dtype=pl.Float64)
        attributes["labels"] = _vector(codes, {"names": _texts(*stored.labels.values())})
        attributes["class"] = _texts("haven_labelled", "vctrs_vctr", "double")
        return _vector(stored.series, attributes)
    series, classed = _bare(write_typed(column, values, form), labelling)
    return _vector(series, classed | attributes)


def _bare(series: pl.Series, labelling: Labelling) -> tuple[pl.Series, _Attributes]:
    """The values that R stores, and the attributes that say what they are."""
    dtype = series.dtype
    if isinstance(dtype, pl.Categorical):
        text = series.cast(pl.String)
        return _bare(text.cast(pl.Enum(text.drop_nulls().unique().sort())), labelling)
    if isinstance(dtype, pl.Enum):
        classes = ["ordered"] * labelling.ordered + ["factor"]
        codes = series.to_physical().cast(pl.Int32) + 1
        return codes, {"levels": _texts(*dtype.categories), "class": _texts(*classes)}
    if isinstance(dtype, pl.Date):
        return series.to_physical().cast(pl.Float64), {"class": _texts("Date")}
    if isinstance(dtype, pl.Datetime):
        about = {"class": _texts("POSIXct", "POSIXt"), "tzone": _texts(dtype.time_zone or "UTC")}
        return _in_units(series.dt.epoch("us"), 1e6), about
    if isinstance(dtype, pl.Time):
        about = {"class": _texts("hms", "difftime"), "units": _texts("secs")}
        return _in_units(series.to_physical(), 1e9), about
    if isinstance(dtype, pl.Duration):
        seconds = _in_units(series.dt.total_microseconds(), 1e6)
        return _bare(seconds, Labelling(unit="secs"))
    if labelling.unit and dtype.is_numeric():
        return _plain(series), {"class": _texts("difftime"), "units": _texts(labelling.unit)}
    return _plain(series), {}


def _in_units(counts: pl.Series, unit: float) -> pl.Series:
    # polars multiplies by the inverse, which would leave whole seconds a little off.
    return pl.Series(counts.cast(pl.Float64).to_numpy() / unit, nan_to_null=True)


def _plain(series: pl.Series) -> pl.Series:
    """As logical, integer, double or text, whichever keeps the values."""
    if series.dtype == pl.Null:
        return series.cast(pl.Boolean)
    if not series.dtype.is_numeric() or series.dtype == pl.Float64:
        return series
    text = series.cast(pl.String)
    size = text.cast(pl.Float64).abs()
    if series.dtype.is_integer() and (size < 2**31).all():
        return series.cast(pl.Int32)
    return text.cast(pl.Float64) if series.dtype.is_float() or (size < EXACT).all() else text


def _vector(series: pl.Series, attributes: _Attributes) -> RObject:
    if series.dtype == pl.String:
        texts = {text: _text(text) for text in series.unique()}
        return _node(RObjectType.STR, [texts[text] for text in series], attributes)
    if series.dtype == pl.Float64:
        # R tells NA from NaN by its bits.
        doubles = series.to_numpy(writable=True)
        doubles[np.isnan(doubles)] = R_FLOAT_NA
        return _node(RObjectType.REAL, doubles, attributes)
    kind = RObjectType.LGL if series.dtype == pl.Boolean else RObjectType.INT
    return _node(kind, series.cast(pl.Int32).fill_null(int(R_INT_NA)).to_numpy(), attributes)


def _texts(*texts: str) -> RObject:
    return _node(RObjectType.STR, [_text(text) for text in texts])


def _text(text: str | None) -> RObject:
    return build_r_char(text, encoding="utf-8")


def _node(kind: RObjectType, value: Any, attributes: _Attributes | None = None) -> RObject:
    if not attributes:
        return build_r_object(kind, value=value)
    pairs = build_r_list([(_node(RObjectType.SYM, _text(n)), v) for n, v in attributes.items()])
    return build_r_object(kind, value=value, is_object="class" in attributes, attributes=pairs)
