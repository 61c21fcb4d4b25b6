"""The file that says which real row each synthetic row came from. It counts rows from 1."""

from pathlib import Path

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.errors import InputError
from sosie.table.columns.options import ReadOptions
from sosie.table.files.read import read_input

HEADER = ("synthetic_row", "real_row")


def encode_pairs(sources: Ints) -> bytes:
    rows = (np.arange(len(sources)) + 1, sources + 1)
    return pl.DataFrame(dict(zip(HEADER, rows, strict=True))).write_csv().encode()


def read_pairs(path: Path) -> Ints:
    """For each synthetic row in order, the position of its real row."""
    readings = read_input(path, ReadOptions()).readings
    found = {r.column.name.lower(): r.values for r in readings if not r.column.is_label}
    made, real = (found.get(name, np.array([np.nan])) for name in HEADER)
    if not np.array_equal(np.sort(made), np.arange(len(real)) + 1) or (real % 1 != 0).any():
        raise InputError(
            f"The pairs need columns {' and '.join(HEADER)}, with one line for each synthetic row."
        )
    return real[np.argsort(made)].astype(np.int64) - 1
