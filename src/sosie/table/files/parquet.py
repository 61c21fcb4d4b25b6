"""Read and write Parquet files.

polars does the work, except on types that it lacks: a zone such as +05:30, a decimal of over 38
digits, and categories in an order that another library gave them. Those go through pyarrow.
"""

import io
import json
import os
import threading
from base64 import b64decode
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from sosie.errors import InputError, has_extra
from sosie.table.columns.form import Form
from sosie.table.columns.limits import check_width
from sosie.table.files.frames import arrow_type, beyond_polars, categories_of, to_arrow

_STANDARD_ERROR = threading.RLock()
_POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@contextmanager
def reading_parquet(advice: str = "") -> Iterator[None]:
    try:
        with _without_panic_text():
            yield
    except InputError:
        raise
    except (*_POLARS_FAILURES, OSError, ValueError, NotImplementedError):
        if has_extra("pandas"):
            raise InputError(
                f"The Parquet file is damaged or cut short. Save it again.{advice}"
            ) from None
        raise InputError(
            "The Parquet file is damaged, or has a type that needs the extra 'pandas', such as a "
            f"zone of +05:30 or over 38 digits. Install that extra, or save it again.{advice}"
        ) from None


@contextmanager
def _without_panic_text() -> Iterator[None]:
    """Rust prints a panic, which may quote a value, to descriptor 2 before Python can catch it."""
    with _STANDARD_ERROR, ExitStack() as undo:
        # A program without a console has no such descriptor.
        with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
            saved = os.dup(2)
            undo.callback(os.close, saved)
            undo.callback(os.dup2, saved, 2)
            os.dup2(nowhere.fileno(), 2)
        yield


def read_parquet(content: bytes) -> Any:
    """A polars or an Arrow table, without the index that pandas saved."""
    with reading_parquet():
        about = pl.read_parquet_metadata(io.BytesIO(content))
        if not has_extra("pandas"):
            return _scan(content, about).collect()
        with suppress(*_POLARS_FAILURES):
            scan = _scan(content, about)
            if not _loses_order(scan, about):
                return scan.collect()
        import pyarrow.parquet as pq

        file = pq.ParquetFile(io.BytesIO(content))
        names = file.schema_arrow.names
        return file.read().select(_without_index(names, about))


def scan_parquet(files: list[Path], *, partitioned: bool) -> pl.LazyFrame:
    """The table in several files, to be read in parts. Ranked categories keep their order."""
    about = pl.read_parquet_metadata(files[0])
    try:
        scan = _scan(files, about, partitioned=partitioned)
    except _POLARS_FAILURES:
        for field in _arrow_fields(files[0]):
            if beyond_polars(field.type):
                raise InputError(
                    f"Column {field.name!r} has a type that cannot be read in blocks. Give it "
                    "a time zone with a name, such as Asia/Kolkata, or at most 38 digits."
                ) from None
        raise
    names = scan.collect_schema().names()
    return scan.with_columns(
        pl.nth(names.index(field.name)).cast(pl.String).cast(_ranks(files, field.name))
        for field in (_arrow_fields(files[0]) if _loses_order(scan, about) else [])
        if field.name in names and getattr(field.type, "ordered", False)
    )


def _scan(
    source: bytes | list[Path], about: dict[str, str], *, partitioned: bool = False
) -> pl.LazyFrame:
    scan = pl.scan_parquet(source, glob=False, hive_partitioning=partitioned)
    return scan.select(pl.nth(_without_index(scan.collect_schema().names(), about)))


def _without_index(names: list[str], about: dict[str, str]) -> list[int]:
    check_width(len(names))
    index = _pandas_index(about.get("pandas", "{}"))
    return [j for j, name in enumerate(names) if name not in index]


def _loses_order(scan: pl.LazyFrame, about: dict[str, str]) -> bool:
    """polars marks the categories that it writes, and forgets the order of all others."""
    has_categories = pl.Categorical in scan.collect_schema().dtypes()
    return has_categories and b"_PL_CATEGORICAL" not in b64decode(about.get("ARROW:schema", ""))


def _arrow_fields(file: Path) -> list[Any]:
    if not has_extra("pandas"):
        return []
    import pyarrow.parquet as pq

    return list(pq.read_schema(file))


def _ranks(files: list[Path], name: str) -> pl.Enum:
    import pyarrow.parquet as pq

    batches = (part for file in files for part in pq.ParquetFile(file).iter_batches(columns=[name]))
    return categories_of(batch.column(0) for batch in batches)


def _pandas_index(metadata: str) -> list[object]:
    try:
        return list(json.loads(metadata).get("index_columns", []))
    except (ValueError, AttributeError, TypeError):
        return []


def encode_parquet(columns: dict[str, pl.Series], form: Form, remark: str) -> bytes:
    file, frame = io.BytesIO(), pl.DataFrame(columns)
    metadata = {"comment": remark} if remark else None
    if not (types := _types_beyond_polars(frame, form)):
        frame.write_parquet(file, metadata=metadata)
        return file.getvalue()
    import pyarrow.parquet as pq

    table = frame.to_arrow()
    for name, dtype in types.items():
        table = table.set_column(frame.get_column_index(name), name, to_arrow(columns[name], dtype))
    pq.write_table(table.replace_schema_metadata(metadata), file, compression="zstd")
    return file.getvalue()


def _types_beyond_polars(frame: pl.DataFrame, form: Form) -> dict[str, Any]:
    # polars would mark all categories as ranked, and R would then fit other contrasts.
    enums = (name for name, dtype in frame.schema.items() if dtype == pl.Enum)
    unranked = [name for name in enums if not form.columns[name].labelling.ordered]
    if not (unranked or form.origin.columns) or not has_extra("pandas"):
        return {}
    import pyarrow as pa

    given = {name: arrow_type(dtype) for name, (_, dtype) in form.origin.columns.items()}
    types = {name: dtype for name, dtype in given.items() if name in frame and beyond_polars(dtype)}
    return types | dict.fromkeys(unranked, pa.dictionary(pa.int32(), pa.string()))
