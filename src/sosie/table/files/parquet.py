"""Read and write Parquet files."""

import io
import json

import polars as pl

from sosie.errors import InputError
from sosie.table.columns.limits import check_width

DAMAGED = "The Parquet file is damaged or cut short. Save it again."


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content)


def read_parquet(content: bytes) -> pl.DataFrame:
    try:
        check_width(len(pl.read_parquet_schema(io.BytesIO(content))))
        frame = pl.read_parquet(io.BytesIO(content))
        metadata = pl.read_parquet_metadata(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(DAMAGED) from None
    index = pandas_index(metadata)
    return pl.DataFrame({c.name: c for c in frame.get_columns() if c.name not in index})


def encode_parquet(columns: dict[str, pl.Series]) -> bytes:
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def pandas_index(metadata: dict[str, str]) -> list[object]:
    """The columns in which pandas saved its index, which is never released."""
    try:
        return list(json.loads(metadata.get("pandas", "{}")).get("index_columns", []))
    except (ValueError, AttributeError, TypeError):
        return []
