"""Put times of day in their order where they lie on both sides of midnight, as bedtimes do."""

from dataclasses import replace

import numpy as np
import polars as pl

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.table.columns.date_spelling import DateSpelling
from sosie.table.columns.form import Reading
from sosie.table.columns.options import ReadOptions
from sosie.table.columns.schema import DAY


def around_midnight(reading: Reading, options: ReadOptions) -> Reading:
    """A column of times starts its day at its emptiest hour: earlier times count as the next."""
    name, spelling = reading.column.name, reading.form.spelling
    if not isinstance(spelling, DateSpelling) or spelling.dtype != pl.Time:
        return reading
    times = reading.values % DAY
    if like := options.like.get(name):
        start = like.spelling.first_hour if isinstance(like.spelling, DateSpelling) else 0
    else:
        start = _first_hour(times[~np.isnan(times)])
    if not start:
        return reading
    said = f"In column {name!r}, times before {start}:00 were read as after midnight."
    return replace(
        reading,
        values=times + DAY * (times < start * DAY / 24),
        form=replace(reading.form, spelling=replace(spelling, first_hour=start)),
        notes=(*reading.notes, Note("after_midnight", said, name)),
    )


def _first_hour(times: Floats) -> int:
    counts = np.bincount((24 * times // DAY).astype(np.int64), minlength=24)
    # For each hour, the people in the six hours around its start. A few count as none, lest the
    # choice show somebody's time.
    near = np.sum([np.roll(counts, shift) for shift in range(-2, 4)], axis=0)
    near[near < FLOORS.show] = 0
    emptiest = np.flatnonzero(near == near.min())
    start = int(emptiest[np.abs(emptiest - 12).argmin()])
    crosses = counts[:3].any() and counts[21:].any() and near[0] > 4 * near[start]
    return start if crosses else 0
