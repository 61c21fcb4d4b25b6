"""Write and read the file of `--pairs`, which says which real row each synthetic row came from.

The avatar method draws each row near one real person. With the pairs, `sosie audit` can measure how
well each person is hidden from their own row. They undo the protection, and must never be shared.
"""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.options import File
from sosie.table import ReadOptions, Table
from sosie.table.files.read import read_input

HEADER = ("synthetic_row", "real_row")


def encode_pairs(sources: Ints) -> bytes:
    rows = (np.arange(len(sources)) + 1, sources + 1)
    return pl.DataFrame(dict(zip(HEADER, rows, strict=True))).write_csv().encode()


def _read_file(path: Path) -> Ints:
    """For each synthetic row in order, the position of its real row."""
    readings = read_input(path, ReadOptions()).readings
    found = {r.column.name.lower(): r.values for r in readings if not r.column.is_label}
    made, real = (found.get(name, np.array([np.nan])) for name in HEADER)
    if not np.array_equal(np.sort(made), np.arange(len(real)) + 1) or (real % 1 != 0).any():
        raise InputError(
            f"The pairs need columns {' and '.join(HEADER)}, with one line for each synthetic row."
        )
    return real[np.argsort(made)].astype(np.int64) - 1


def read_pairs(pairs: File | Sequence[int], places: Ints, made: Table) -> Ints:
    """For each synthetic row, the position of its real row in the table that is audited.

    The pairs count rows as the user's file does, and `places` maps those to the audited table.
    """
    require_flat(made)
    given = _read_file(Path(pairs)) if isinstance(pairs, str | PathLike) else np.asarray(pairs)
    is_whole = given.shape == (made.rows,) and given.dtype.kind in "iu"
    if not (is_whole and 0 <= given.min() <= given.max() < len(places)):
        raise InputError("The pairs do not fit these tables. Give one real row per synthetic row.")
    return places[given]


def require_flat(table: Table) -> None:
    if not table.is_flat:
        raise InputError("People have several rows here, so no rows are paired. Drop --pairs.")
