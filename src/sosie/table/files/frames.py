"""Take columns out of pandas, polars or Arrow tables, and put them back.

pandas and pyarrow are optional, so each is imported only once its own table has been given.
"""

import sys
from collections.abc import Iterable
from typing import Any

import polars as pl

from sosie.errors import InputError, require_extra
from sosie.table.columns.form import Labelling, Origin
from sosie.table.columns.limits import check_width
from sosie.table.files.variables import TypedTable, Variable


def take_apart(frame: Any, *, raw: bool = False) -> TypedTable:
    """With `raw`, wide decimals are always floats: the largest has no say in their type."""
    names, columns, origin = _columns_of(frame, raw)
    variables = []
    for name, series in zip(names, columns, strict=True):
        # polars has no mark for ranked categories other than its type Enum.
        given = origin.columns[name][1] if origin.columns else None
        ranked = getattr(getattr(given, "pyarrow_dtype", given), "ordered", False)
        ordered = bool(ranked) if origin.columns else series.dtype == pl.Enum
        variables.append(Variable(name, series, Labelling(ordered=ordered)))
    return TypedTable(variables, origin)


def _columns_of(frame: Any, raw: bool) -> tuple[list[str], list[pl.Series], Origin]:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        check_width(frame.width)
        return frame.columns, frame.get_columns(), Origin("polars", {})
    if _is_a(frame, "pandas", "DataFrame"):
        check_width(frame.shape[1])
        names = [str(key) for key in frame.columns]
        columns = [_from_pandas(name, frame.iloc[:, j], raw) for j, name in enumerate(names)]
        types = zip(frame.columns, frame.dtypes, strict=True)
        return names, columns, Origin("pandas", dict(zip(names, types, strict=True)))
    if _is_a(frame, "pyarrow", "Table") or _is_a(frame, "pyarrow", "RecordBatch"):
        check_width(frame.num_columns)
        names = frame.schema.names
        columns = [_from_arrow(n, c, raw) for n, c in zip(names, frame.columns, strict=True)]
        return names, columns, Origin("arrow", {f.name: (f.name, f.type) for f in frame.schema})
    raise InputError(
        f"Cannot read a {type(frame).__name__}. "
        "Give a path, bytes, or a pandas, polars or Arrow table."
    )


def put_together(columns: dict[str, pl.Series], origin: Origin) -> Any:
    """A table of the origin's library. A column that has no type there gets the usual one."""
    given = {name: origin.columns.get(name, (name, None)) for name in columns}
    if origin.library == "pandas":
        import pandas as pd

        return pd.DataFrame({key: _to_pandas(columns[n], t) for n, (key, t) in given.items()})
    if origin.library == "arrow":
        import pyarrow as pa

        return pa.table({name: to_arrow(columns[name], t) for name, (_, t) in given.items()})
    return pl.DataFrame(columns)


def _is_a(frame: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(frame, getattr(sys.modules[module], name))


def _unsupported(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has a type that is not numbers, dates or labels. Convert or remove it."
    )


def knows_zone(zone: str) -> bool:
    try:
        pl.Series(dtype=pl.Datetime()).dt.replace_time_zone(zone)
    except pl.exceptions.ComputeError:
        return False
    return True


def arrow_type(given: Any) -> Any:
    """A type of pandas or Arrow as Arrow's, or the null type if polars can stand for it."""
    import pyarrow as pa

    if isinstance(given := getattr(given, "pyarrow_dtype", given), pa.DataType):
        return given
    return pa.timestamp(given.unit, given.tz) if hasattr(given, "tz") else pa.null()


def beyond_polars(dtype: Any) -> bool:
    """Whether polars would fail on this Arrow type."""
    import pyarrow as pa

    if pa.types.is_timestamp(dtype):
        return bool(dtype.tz) and not knows_zone(dtype.tz)
    inner = (dtype.field(i).type for i in range(dtype.num_fields))
    return pa.types.is_decimal256(dtype) or any(map(beyond_polars, inner))


def categories_of(chunks: Iterable[Any]) -> pl.Enum:
    """The categories of Arrow's dictionary arrays, in their order."""
    labels = (label for chunk in chunks for label in chunk.dictionary.cast("string").to_pylist())
    return pl.Enum([label for label in dict.fromkeys(labels) if label is not None])


def _within_polars(name: str, array: Any) -> Any:
    """Times as the local clock showed them, and wide decimals as narrower numbers."""
    import pyarrow as pa
    import pyarrow.compute as pc

    if pa.types.is_nested(array.type):
        raise _unsupported(name)
    if pa.types.is_timestamp(array.type):
        try:
            return pc.local_timestamp(array)
        except pa.ArrowException:
            raise unknown_zone(name) from None
    try:
        return array.cast(pa.decimal128(38, min(array.type.scale, 38)))
    except pa.ArrowException:
        return array.cast(pa.string()).cast(pa.float64())


def unknown_zone(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has a time zone that is not known. Give it one such as Europe/Paris."
    )


def _from_arrow(name: str, array: Any, raw: bool) -> pl.Series:
    import pyarrow as pa

    if raw and pa.types.is_decimal256(array.type):
        return pl.Series(array.cast(pa.string())).cast(pl.Float64)
    if beyond_polars(array.type):
        array = _within_polars(name, array)
    if isinstance(array.type, pa.BaseExtensionType):
        raise _unsupported(name)
    try:
        if pa.types.is_dictionary(array.type):
            text = pl.Series(array.cast(array.type.value_type).cast(pa.string()))
            return text.cast(categories_of(getattr(array, "chunks", [array])))
        return pl.Series(array)
    except (pa.ArrowException, pl.exceptions.PolarsError):
        raise _unsupported(name) from None


def _from_pandas(name: str, series: Any, raw: bool) -> pl.Series:
    require_extra("pandas", "A pandas table")
    import pandas as pd
    import pyarrow as pa

    if isinstance(series.dtype, pd.CategoricalDtype):
        labels = pl.Series([str(c) for c in series.cat.categories], dtype=pl.String)
        codes = pl.Series(series.cat.codes.to_numpy()).replace(-1, None)
        return labels.gather(codes).cast(pl.Enum(labels.unique(maintain_order=True)))
    try:
        array = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Objects of mixed types, as read from a spreadsheet with words among its numbers.
        if series.dtype != object or not series.map(pd.api.types.is_scalar).all():
            raise _unsupported(name) from None
        array = pa.array(series.astype("string"), from_pandas=True)
    return _from_arrow(name, array, raw)


def to_arrow(series: pl.Series, dtype: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    if dtype is None:
        return series.to_arrow()
    if pa.types.is_dictionary(dtype) and isinstance(series.dtype, pl.Enum):
        labels = to_arrow(series.dtype.categories, dtype.value_type)
        codes = to_arrow(series.to_physical(), dtype.index_type)
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=dtype.ordered)
    array = series.to_arrow()
    try:
        if pa.types.is_timestamp(array.type) and beyond_polars(dtype):
            return pc.assume_timezone(array, dtype.tz).cast(dtype)
        # Through text, so that 0.1 gains no binary noise among 38 decimals.
        return (array.cast(pa.string()) if pa.types.is_decimal256(dtype) else array).cast(dtype)
    except pa.ArrowException:
        # A pooled label turned the column into text.
        return array


def _to_pandas(series: pl.Series, dtype: Any) -> Any:
    import pandas as pd

    if dtype is None:
        return series.to_pandas()
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(series.dtype, pl.Enum):
        originals = {str(category): category for category in dtype.categories}
        categories = [originals.get(label, label) for label in series.dtype.categories]
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype):
        return pd.Series(pd.arrays.ArrowExtensionArray(to_arrow(series, dtype.pyarrow_dtype)))
    if beyond_polars(zoned := arrow_type(dtype)):
        return to_arrow(series, zoned).to_pandas()
    plain = series.to_arrow().to_pandas(integer_object_nulls=True)
    pooled = series.dtype == pl.String and not pd.api.types.is_string_dtype(dtype)
    cannot_be_missing = (
        not isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "iub"
    )
    if pooled or (series.has_nulls() and cannot_be_missing):
        return plain.convert_dtypes()
    return plain.astype(dtype)
