"""Give each person a number by which they are found again in other tables of the site, so that
those tables share the person's privacy budget."""

import hashlib

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Floats, among_equals
from sosie.stats.levels import row_keys
from sosie.table import Column, Source


def person_keys(source: Source) -> NDArray[np.uint64]:
    """A number for each person that stays theirs in later versions of the table, in any order.

    It stands for their identifier or, where there is none, for their whole row.
    """
    table = source.table
    by_name = sorted(zip(table.columns, table.values, strict=True), key=lambda pair: pair[0].name)
    keys = row_keys(np.array([_stable(column, values) for column, values in by_name]))
    for reading in source.left_out:
        if reading.column.name in source.persons[:1]:
            own = _stable(reading.column, reading.values[source.positions])
            keys = np.where(np.isnan(own), keys, row_keys(own[None]))
    # People with equal rows are told apart by their number among those.
    order = np.argsort(keys, kind="stable")
    keys[order] += among_equals(keys[order]).astype(np.uint64)
    return keys


def _stable(column: Column, values: Floats) -> Floats:
    """Labels by their text, since their codes change with the list of labels."""
    if not column.is_label:
        return values
    digests = (hashlib.blake2b(label.encode(), digest_size=6).digest() for label in column.labels)
    numbers = np.array([*map(int.from_bytes, digests), np.nan])
    return numbers[np.nan_to_num(values, nan=-1).astype(np.int64)]
