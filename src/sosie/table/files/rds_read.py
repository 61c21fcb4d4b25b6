"""Read a data frame that R saved with `saveRDS`.

rdata parses the file, and runs none of the code that it may hold. Its conversion to pandas has no
rule for dates, times or labels, so the vectors are converted here. Row names are never looked at.
"""

import struct
import sys
import warnings
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any

import numpy as np
import polars as pl
from rdata.parser import CharFlags, RObject, RObjectType
from rdata.parser._xdr import ParserXDR

from sosie.errors import InputError
from sosie.table.columns.form import Labelling, Origin
from sosie.table.columns.limits import check_unpacked_size, check_width
from sosie.table.columns.schema import DAY
from sosie.table.files.frames import knows_zone, unknown_zone
from sosie.table.files.variables import (
    YEARS_1_TO_9999,
    TypedTable,
    Variable,
    as_times,
    whole_if_possible,
)

_FRAME_CLASSES = ("tbl_df", "tbl", "data.table", "data.frame")
_DAMAGE = (AssertionError, AttributeError, LookupError, TypeError, ValueError, struct.error)
_TEXT_HEAD = struct.Struct(">ii")
_LOCAL_YEARS = np.add(YEARS_1_TO_9999, [2 * int(DAY), -2 * int(DAY)]).tolist()
"""Python looks a day to either side of a local time, and the zone adds up to another."""


class _SharingParser(ParserXDR):
    """Equal texts share one object. One for each cell would be slow, and take 400 bytes."""

    def __init__(self, content: bytes) -> None:
        super().__init__(memoryview(content)[2:], expand_altrep=False, altrep_constructor_dict={})
        self._texts: dict[bytes, RObject] = {}

    def parse_R_object(self, *arguments: Any, **named: Any) -> RObject:
        start = self.file.tell()
        head = self.file.read(_TEXT_HEAD.size)
        if named or len(head) < _TEXT_HEAD.size or head[3] != RObjectType.CHAR.value:
            self.file.seek(start)
            return super().parse_R_object(*arguments, **named)
        key = head + self.file.read(max(_TEXT_HEAD.unpack(head)[1], 0))
        if key not in self._texts:
            self.file.seek(start)
            self._texts[key] = super().parse_R_object(*arguments)
        return self._texts[key]


@dataclass(frozen=True, repr=False)
class _Vector:
    """An R vector, and the encoding of the texts that do not name theirs."""

    node: RObject
    encoding: str
    errors: str = "strict"

    def attribute(self, name: str) -> "_Vector | None":
        is_packed = self.node.info.type is RObjectType.ALTREP
        pair = self.node.value[2] if is_packed else self.node.attributes
        while pair is not None and pair.info.type is RObjectType.LIST:
            if _symbol(pair.tag) == name.encode():
                return replace(self, node=pair.value[0])
            pair = pair.value[1]
        return None

    def listed(self, attribute: str) -> list[Any]:
        vector = self.attribute(attribute)
        series = vector.series() if vector else None
        return [] if series is None else series.to_list()

    def unwrapped(self) -> RObject:
        node = self.node
        while node.info.type is RObjectType.ALTREP and _packing(node).startswith(b"wrap_"):
            node = node.value[1].value[0]
        return node

    def series(self) -> pl.Series | None:
        """The bare values, if they are logical, integer, double or text."""
        node = self.unwrapped()
        match node.info.type:
            case RObjectType.LGL | RObjectType.INT:
                missing = np.flatnonzero(np.ma.getmaskarray(node.value))
                return pl.Series(np.ma.getdata(node.value)).scatter(missing, None)
            case RObjectType.REAL if "integer64" in self.listed("class"):
                return pl.Series(node.value.view(np.int64)).replace(-(2**63), None)
            case RObjectType.REAL:
                return pl.Series(node.value, nan_to_null=True)
            case RObjectType.STR:
                texts = {id(text): text for text in node.value}
                decoded = {key: self._decoded(text) for key, text in texts.items()}
                return pl.Series([decoded[id(text)] for text in node.value], dtype=pl.String)
            case RObjectType.ALTREP:
                return self._expanded(_packing(node), node.value[1])
        return None

    def _decoded(self, text: RObject) -> str | None:
        if text.value is None:
            return None
        # R, too, reads what is marked latin1 as Western Windows.
        marked = "cp1252" if text.info.gp & CharFlags.LATIN1 else self.encoding
        return text.value.decode("utf-8" if text.info.gp & CharFlags.UTF8 else marked, self.errors)

    def _expanded(self, packing: bytes, state: RObject) -> pl.Series | None:
        """R saves `1:n` and `as.character(numbers)` as recipes."""
        if packing in (b"compact_intseq", b"compact_realseq"):
            count, start, step = map(int, state.value)
            check_unpacked_size(8 * count)
            dtype = pl.Int32 if packing == b"compact_intseq" else pl.Float64
            return pl.Series(start + step * np.arange(count)).cast(dtype)
        if packing != b"deferred_string":
            return None
        numbers = replace(self, node=state.value[0]).series()
        assert numbers is not None
        return pl.Series([n if n is None else f"{n:.15g}" for n in numbers], dtype=pl.String)


def _symbol(node: Any) -> bytes:
    return (node.referenced_object or node).value.value


def _packing(node: RObject) -> bytes:
    return _symbol(node.value[0].value[0])


def read_rds(content: bytes, encoding: str | None, *, raw: bool) -> TypedTable:
    """The data frame in an uncompressed file. With `raw`, no cell causes a refusal."""
    try:
        with warnings.catch_warnings(action="ignore"):
            parsed = _SharingParser(content).parse_all()
        native = parsed.extra.encoding or ""
        legacy = native.upper().startswith(("CP", "ISO", "LATIN"))
        encoding = encoding or (native if legacy else "utf-8")
        frame = _Vector(parsed.object, encoding, "replace" if raw else "strict")
        return _read_frame(frame, raw)
    except InputError:
        raise
    except UnicodeError:
        raise InputError(
            "The R file has text in an encoding that it does not name. Give --encoding.",
            on_page="The R file has text in an encoding that it does not name. Save it in UTF-8.",
        ) from None
    except (NotImplementedError, RecursionError):
        raise InputError(
            "The R file holds something other than a plain table, such as raw bytes or a model. "
            "Save a data frame of plain columns with saveRDS."
        ) from None
    except (*_DAMAGE, OverflowError, pl.exceptions.PolarsError):
        raise InputError("The R file is damaged or cut short. Save it again.") from None


def _read_frame(frame: _Vector, raw: bool) -> TypedTable:
    classes, node = frame.listed("class"), frame.unwrapped()
    if "data.frame" not in classes or node.info.type is not RObjectType.VEC:
        raise InputError(
            "The R file holds no data frame, but a list, a matrix or another object. "
            'Save the table alone with saveRDS(as.data.frame(table), "table.rds").'
        )
    check_width(len(node.value))
    given = frame.listed("names") or [""] * len(node.value)
    names = [name or f"column {j}" for j, name in enumerate(given, start=1)]
    variables: list[Variable] = []
    for name, column in zip(names, node.value, strict=True):
        variables.append(_variable(name, replace(frame, node=column), raw))
        # Recipes take no room in the file, so their size is checked here.
        check_unpacked_size(4 * len(variables[-1].series) * len(names))
    if len({len(variable.series) for variable in variables}) > 1:
        raise ValueError("The columns differ in length.")
    r_class = tuple(name for name in _FRAME_CLASSES if name in classes)
    return TypedTable(variables, Origin("polars", {}, r_class))


def _variable(name: str, vector: _Vector, raw: bool) -> Variable:
    series, classes = vector.series(), vector.listed("class")
    # `scale` gives a matrix of one column. Periods and intervals keep most of a value elsewhere.
    wide = any(size != 1 for size in vector.listed("dim")[1:])
    if series is None or wide or {"Period", "Interval"} & set(classes):
        raise InputError(
            f"Column {name!r} holds lists, a matrix or other values that are not numbers, dates "
            "or labels. Split it into plain columns, or remove it."
        )
    # haven keeps the missing codes of an SPSS file among the values.
    if missing := vector.listed("na_values"):
        series = series.set(series.is_in(pl.Series(missing).cast(series.dtype).implode()), None)
    if bounds := vector.listed("na_range"):
        series = series.set(series.is_between(*bounds), None)
    series, labels = _typed(name, series, vector, raw), {}
    if (codes := vector.attribute("labels")) and "factor" not in classes:
        pairs = zip(vector.listed("labels"), codes.listed("names"), strict=False)
        labels = {code: text for code, text in pairs if code is not None and text}
    if labels and series.dtype.is_float() and not raw:
        series = whole_if_possible(series)
    title = str(next(iter(vector.listed("label")), None) or "")
    unit = vector.listed("units")[0] if "difftime" in classes and "hms" not in classes else ""
    return Variable(name, series, Labelling(title, labels, "ordered" in classes, unit))


def _typed(name: str, series: pl.Series, vector: _Vector, raw: bool) -> pl.Series:
    """R stores factors, dates and times as numbers, and only their class tells them."""
    classes = set(vector.listed("class"))
    if "factor" in classes:
        levels = pl.Series(vector.listed("levels")).cast(pl.String)
        order = pl.Enum(levels.drop_nulls().unique(maintain_order=True))
        return levels.gather(series - 1).cast(order)
    if not classes & {"Date", "POSIXct", "hms", "ITime"}:
        return series
    # Clipped far outside the calendar, so that no product overflows.
    values = series.cast(pl.Float64).to_numpy().clip(-1e12, 1e12).round(6)
    if "Date" in classes:
        return as_times(name, values * DAY, "date", raw=raw)
    if "POSIXct" not in classes:
        return as_times(name, values, "clock", raw=raw)
    if raw:
        values[values.clip(*_LOCAL_YEARS) != values] = np.nan
    moments = as_times(name, values, "moment", raw=raw)
    if not (zone := next(iter(vector.listed("tzone")), "")):
        return _on_local_clock(moments)
    if not knows_zone(zone):
        raise unknown_zone(name)
    return moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)


def _on_local_clock(moments: pl.Series) -> pl.Series:
    """R shows times without a zone on the clock of the machine that reads them."""
    zone, start = _local_zone(), datetime(1970, 1, 1, tzinfo=UTC)
    seconds = moments.dt.epoch("s").clip(*_LOCAL_YEARS)
    held = seconds.drop_nulls().unique()
    offsets = [(start + timedelta(seconds=s)).astimezone(zone).utcoffset() for s in held]
    shifts = pl.Series(offsets, dtype=pl.Duration("us"))
    return moments + seconds.replace_strict(held, shifts, default=None, return_dtype=shifts.dtype)


def _local_zone() -> tzinfo | None:
    """None leaves it to the system. That of Windows refuses all times before 1970."""
    if sys.platform != "win32":
        return None
    from tzlocal import get_localzone

    try:
        return get_localzone()
    except LookupError:
        raise InputError(
            "The R file has times on this computer's clock, whose zone is not known. "
            "Set the variable TZ to one such as Europe/Paris."
        ) from None
