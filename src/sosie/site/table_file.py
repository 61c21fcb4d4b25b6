"""A table as the site stores it, so that a rerun does not depend on how files are read.

One line of JSON describes the columns. Each column follows as little-endian float64, and then the
people's keys as uint64, if there are any.
"""

import json

import numpy as np
from numpy.typing import NDArray

from sosie.site import signing
from sosie.site.refusals import FolderError
from sosie.table.columns.schema import Column, Kind, Table

FORMAT = 1
Keys = NDArray[np.uint64]
_FIELDS = ("name", "kind", "has_missing", "step", "decimals", "labels")
_KEYS = ("name", "kind", "gaps", "step", "decimals", "labels")
"""The stored name of each field."""


def pack(table: Table, keys: Keys | None = None) -> bytes:
    columns = [
        {key: getattr(column, name) for key, name in zip(_KEYS, _FIELDS, strict=True)}
        for column in table.columns
    ]
    header = signing.canonical({"format": FORMAT, "rows": table.rows, "columns": columns})
    # A missing value has many bit patterns.
    values = np.where(np.isnan(table.values), np.nan, table.values).astype("<f8")
    people = b"" if keys is None else keys.astype("<u8").tobytes()
    return b"".join((header, b"\n", values.tobytes(), people))


def unpack(content: bytes) -> tuple[Table, Keys]:
    line, _, body = content.partition(b"\n")
    header = json.loads(line)
    if header["format"] != FORMAT:
        raise FolderError(f"A stored table has format version {header['format']}. Upgrade sosie.")
    columns = tuple(
        Column(c["name"], Kind(c["kind"]), c["gaps"], c["step"], c["decimals"], tuple(c["labels"]))
        for c in header["columns"]
    )
    shape = len(columns), header["rows"]
    values = np.frombuffer(body, "<f8", shape[0] * shape[1]).reshape(shape)
    return Table(columns, values), np.frombuffer(body[values.nbytes :], "<u8")
