"""Dates and times written in digits alone, such as `202103`, `04032021` or `0830`.

Any number could be one by chance, so nearly all of a column must be valid dates that vary as
dates do.
"""

import re

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.cells import Cells
from sosie.table.columns.headings import named_as_code, named_as_date, named_as_identifier

_FIELDS = {
    "%Y": "(?<year>(?:19|20)[0-9]{2})",
    "%y": "(?<year>[0-9]{2})",
    "%m": "(?<month>0[1-9]|1[0-2])",
    "%d": "(?<day>0[1-9]|[12][0-9]|3[01])",
    "%H": "(?<hour>[01][0-9]|2[0-3])",
    "%M": "(?<minute>[0-5][0-9])",
    "%S": "(?<second>[0-5][0-9])",
}
_PATTERNS = {
    6: ("%Y%m", "%m%Y", "%y%m%d", "%d%m%y", "%m%d%y"),
    8: ("%Y%m%d", "%d%m%Y", "%m%d%Y"),
    10: ("%Y%m%d%H",),
    12: ("%Y%m%d%H%M", "%d%m%Y%H%M"),
    14: ("%Y%m%d%H%M%S", "%d%m%Y%H%M%S"),
    15: ("%Y%m%dT%H%M%S", "%Y%m%d_%H%M%S", "%Y%m%d %H%M%S"),
}
_DIGITS = r"^[0-9]{5,14}$|^[0-9]{8}[T_ ][0-9]{6}$"
_SAMPLE = 200


def digit_patterns(cells: Cells, *, declared: bool) -> list[str]:
    """The strftime patterns that the column fits, the likeliest first."""
    sample = cells.words.gather_every(1 + len(cells.words) // _SAMPLE)
    digits = sample.filter(sample.str.contains(_DIGITS))
    if len(digits) * 2 <= len(sample):
        return []
    if not declared and (named_as_identifier(cells.name) or named_as_code(cells.name)):
        return []
    length = int(np.bincount(digits.str.len_bytes().to_numpy()).argmax())
    named, found = declared or named_as_date(cells.name), {}
    for pattern in _PATTERNS.get(length) or _PATTERNS.get(length + 1, ()):
        if "%y" in pattern and not named:
            continue
        # With the day or the month first, some would have six digits. 42015 is a day's number.
        if pattern.endswith("%y") and not sample.str.contains("^[0-9]{6}$").any():
            continue
        fields = digit_fields(sample, pattern).drop_nulls()
        if len(fields) < 0.9 * len(sample):
            continue
        years, months = fields["year"].n_unique(), fields["month"].n_unique()
        # Salaries of 52000 and 62000 are no months of the year 2000.
        varies = len(fields) > FLOORS.show and (pattern != "%m%Y" or years > 2)
        if named or (varies and (months > 3 or length > 6)):
            found[pattern] = years if "%y" in pattern else 0
    # In 150321, the year is the pair of digits that varies least.
    return sorted(found, key=found.__getitem__)


def digit_fields(words: pl.Series, pattern: str) -> pl.DataFrame:
    """The year, month and so on of each word. As a number, a date loses its leading zero."""
    shape = re.sub("%.", lambda code: _FIELDS[code[0]], pattern)
    padded = words.str.zfill(len(pattern) + 2 * ("%Y" in pattern))
    padded = padded.zip_with(padded.str.len_bytes() <= words.str.len_bytes() + 1, words)
    return padded.str.extract_groups(f"^{shape}$").struct.unnest()


def digit_clock(fields: pl.DataFrame) -> Floats:
    seconds = np.zeros(len(fields))
    for name, size in (("hour", 3_600), ("minute", 60), ("second", 1)):
        if name in fields.columns:
            seconds += fields[name].cast(pl.Float64).to_numpy() * size
    return seconds


_COUNTS_DAYS = re.compile(
    r"^(?!.*(time|hour|heure|hora|zeit)).*\b((day|week|month|jour|semaine|dia|tage?)s?$|days|weeks)"
)
"""A heading such as `study day` or `days to relapse`, but not `time of day`."""
_TIMES = {
    "%H%M": r"^[0-9]{1,4}$",
    "%H.%M": r"^[0-9]{1,2}\.[0-9]{2}$",
    "%H%M%S": r"^[0-9]{1,6}$",
}


def digit_times(cells: Cells, like: str, *, declared: bool) -> tuple[Floats, str] | None:
    """Each word's seconds since midnight, and their pattern. `like` is that of another table."""
    for pattern, shape in _TIMES.items():
        settled = like.replace("%-", "%").removesuffix(".0") == pattern
        if not settled and (like or not cells.mostly(shape)):
            continue
        digits = cells.words.str.extract(f"({shape})").str.replace(".", "", literal=True)
        number = digits.cast(pl.Float64).to_numpy()
        hour, rest = np.divmod(number * (1 if "%S" in pattern else 100), 10_000)
        minute, second = np.divmod(rest, 100)
        valid = ((hour < 24) | ((hour == 24) & (rest == 0))) & (minute < 60) & (second < 60)
        fields = hour[valid], minute[valid], cells.weights[valid]
        nearly_all = valid.mean() >= 0.97
        if settled or (nearly_all and (declared or _are_times(cells.name, pattern, *fields))):
            seconds = np.where(valid, hour % 24 * 3_600 + minute * 60 + second, np.nan)
            padded = cells.words.filter(valid).str.len_bytes().min() == len(pattern)
            return seconds, pattern if padded else f"%-{pattern[1:]}"
    return None


def _are_times(name: str, pattern: str, hour: Floats, minute: Floats, rows: Ints) -> bool:
    """Times spread over several hours and through each, and unlike serial numbers they repeat."""
    if len(rows) <= 12 or named_as_identifier(name) or named_as_code(name):
        return False
    if _COUNTS_DAYS.search(headings.words(name)):
        return False
    hours = np.bincount(hour.astype(np.int64), rows) / rows.sum()
    quarters = np.bincount(minute.astype(np.int64) // 15, rows, 4) / rows.sum()
    if (minute % 15).any():
        spread = quarters.min() >= 0.05 and len(rows) >= 25
    else:
        spread = quarters[2] >= 0.15
    repeat = "%S" in pattern or rows.max() > 1
    return bool(spread and repeat and np.count_nonzero(hours) > 3 and hours.max() < 0.6)
