"""Take columns out of Parquet files and pandas, polars or Arrow tables, and put them back.

pandas and pyarrow are optional, so each is imported only once its own table has been given.
"""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from sosie.errors import InputError, require_extra
from sosie.table.columns.form import Origin
from sosie.table.columns.limits import check_width


def take_apart(frame: Any) -> tuple[list[str], list[pl.Series], Origin]:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, pl.DataFrame):
        check_width(frame.width)
        return frame.columns, frame.get_columns(), Origin("polars", {})
    if _is_a(frame, "pandas", "DataFrame"):
        check_width(frame.shape[1])
        names = [str(key) for key in frame.columns]
        columns = [_from_pandas(name, frame.iloc[:, j]) for j, name in enumerate(names)]
        types = zip(frame.columns, frame.dtypes, strict=True)
        return names, columns, Origin("pandas", dict(zip(names, types, strict=True)))
    if _is_a(frame, "pyarrow", "Table") or _is_a(frame, "pyarrow", "RecordBatch"):
        check_width(frame.num_columns)
        names = frame.schema.names
        columns = [_from_arrow(n, c) for n, c in zip(names, frame.columns, strict=True)]
        return names, columns, Origin("arrow", {f.name: (f.name, f.type) for f in frame.schema})
    raise InputError(
        f"Cannot read a {type(frame).__name__}. "
        "Give a path, bytes, or a pandas, polars or Arrow table."
    )


def put_together(columns: dict[str, pl.Series], origin: Origin) -> Any:
    if origin.library != "polars" and not origin.columns:
        frame = pl.DataFrame(columns)
        return frame.to_pandas() if origin.library == "pandas" else frame.to_arrow()
    if origin.library == "pandas":
        import pandas as pd

        types = [origin.columns[name] for name in columns]
        pairs = zip(types, columns.values(), strict=True)
        return pd.DataFrame({key: _to_pandas(series, dtype) for (key, dtype), series in pairs})
    if origin.library == "arrow":
        import pyarrow as pa

        return pa.table({n: _to_arrow(s, origin.columns[n][1]) for n, s in columns.items()})
    return pl.DataFrame(columns)


def _is_a(frame: Any, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(frame, getattr(sys.modules[module], name))


def _unsupported(name: str) -> InputError:
    return InputError(
        f"Column {name!r} has a type that is not numbers, dates or labels. Convert or remove it."
    )


def _from_arrow(name: str, array: Any) -> pl.Series:
    import pyarrow as pa

    if isinstance(array.type, pa.BaseExtensionType):
        raise _unsupported(name)
    try:
        if pa.types.is_dictionary(array.type):
            text = pl.Series(array.cast(array.type.value_type).cast(pa.string()))
            chunks = getattr(array, "chunks", [array])
            order = pl.Series(
                pa.chunked_array([c.dictionary.cast(pa.string()) for c in chunks], pa.string())
            )
            return text.cast(pl.Enum(order.drop_nulls().unique(maintain_order=True)))
        series = pl.Series(array)
    except (pa.ArrowException, pl.exceptions.PolarsError):
        raise _unsupported(name) from None
    return series


def _from_pandas(name: str, series: Any) -> pl.Series:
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
    return _from_arrow(name, array)


def _to_arrow(series: pl.Series, dtype: Any) -> Any:
    import pyarrow as pa

    if pa.types.is_dictionary(dtype) and isinstance(series.dtype, pl.Enum):
        labels = _to_arrow(series.dtype.categories, dtype.value_type)
        codes = _to_arrow(series.to_physical(), dtype.index_type)
        return pa.DictionaryArray.from_arrays(codes, labels, ordered=dtype.ordered)
    array = series.to_arrow()
    try:
        return array.cast(dtype)
    except pa.ArrowException:
        # A pooled label turned the column into text.
        return array


def _to_pandas(series: pl.Series, dtype: Any) -> Any:
    import pandas as pd

    if isinstance(dtype, pd.CategoricalDtype) and isinstance(series.dtype, pl.Enum):
        originals = {str(category): category for category in dtype.categories}
        categories = [originals.get(label, label) for label in series.dtype.categories]
        codes = series.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
        return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype):
        return pd.Series(pd.arrays.ArrowExtensionArray(_to_arrow(series, dtype.pyarrow_dtype)))
    plain = series.to_arrow().to_pandas(integer_object_nulls=True)
    pooled = series.dtype == pl.String and not pd.api.types.is_string_dtype(dtype)
    cannot_be_missing = (
        not isinstance(dtype, pd.api.extensions.ExtensionDtype) and dtype.kind in "iub"
    )
    if pooled or (series.has_nulls() and cannot_be_missing):
        return plain.convert_dtypes()
    return plain.astype(dtype)


@contextmanager
def reading_parquet(advice: str = "") -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(
            f"The Parquet file is damaged or cut short. Save it again.{advice}"
        ) from None


def scan_parquet(source: bytes | list[Path], *, partitioned: bool = False) -> pl.LazyFrame:
    """The table in a file's bytes or in several files, without the index that pandas saved."""
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=partitioned)
    names = scan.collect_schema().names()
    check_width(len(names))
    first = io.BytesIO(source) if isinstance(source, bytes) else source[0]
    index = _pandas_index(pl.read_parquet_metadata(first))
    return scan.select(pl.nth([j for j, name in enumerate(names) if name not in index]))


def encode_parquet(columns: dict[str, pl.Series], remark: str) -> bytes:
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file, metadata={"comment": remark} if remark else None)
    return file.getvalue()


def _pandas_index(metadata: dict[str, str]) -> list[object]:
    try:
        return list(json.loads(metadata.get("pandas", "{}")).get("index_columns", []))
    except (ValueError, AttributeError, TypeError):
        return []
