"""The usual ways to make a known column less precise: bands, months, or codes cut short.

No description quotes a value.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Floats
from sosie.table.columns import headings
from sosie.table.columns.schema import Column, Kind
from sosie.table.columns.thresholds import FEW_LEVELS
from sosie.uniqueness.quasi_identifiers import POSTCODE

_CODE = re.compile(r"(?=.*\d)[A-Z\d][A-Z\d .\-]{2,11}", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Coarser:
    how: str
    column: Column
    values: Floats = field(repr=False)


def coarsenings(column: Column, values: Floats) -> list[Coarser]:
    """From the mildest on; each merges some values of the one before."""
    found, levels = [], len(np.unique(values))
    for coarser in _candidates(column, values):
        if 1 < (left := len(np.unique(coarser.values))) < levels:
            found.append(coarser)
            levels = left
    return found


def _candidates(column: Column, values: Floats) -> Iterator[Coarser]:
    heading, known = headings.words(column.name), ~np.isnan(values)
    whole = Column(column.name, Kind.WHOLE, column.has_missing)
    if column.is_label:
        yield from _cut_short(column, values)
    elif column.kind is Kind.DATE:
        moments = np.nan_to_num(values).astype(np.int64).astype("datetime64[s]")
        for unit, how in (("M", "to the month"), ("Y", "to the year")):
            periods = moments.astype(f"datetime64[{unit}]").astype(np.int64)
            yield Coarser(how, whole, np.where(known, periods, np.nan))
    elif len(np.unique(values)) <= FEW_LEVELS:
        return
    elif _counts_years(heading, values[known]):
        yield Coarser("in five-year bands", whole, values // 5)
        yield Coarser("in ten-year bands", whole, values // 10)
    elif column.kind is Kind.WHOLE and (POSTCODE.search(heading) or "code" in heading.split()):
        yield Coarser("without its last two digits", whole, values // 100)
        yield Coarser("without its last three digits", whole, values // 1000)
    elif len(np.unique(values)) > 2 * FEW_LEVELS:
        bands = np.searchsorted(np.quantile(values[known], np.arange(1, 10) / 10), values)
        yield Coarser("in up to ten bands of like size", whole, np.where(known, bands, np.nan))


def _counts_years(heading: str, values: Floats) -> bool:
    middle = np.median(values)
    if re.search(r"\b(days?|weeks?|months?|jours|semaines|mois|gestational)\b", heading):
        return False
    is_age = headings.AGE.search(heading) and middle < 120
    return bool(is_age or (headings.BIRTH.search(heading) and 1850 < middle < 2100))


def _cut_short(column: Column, values: Floats) -> Iterator[Coarser]:
    some = column.labels[:: 1 + len(column.labels) // 200]
    if len(some) <= FEW_LEVELS or np.mean([bool(_CODE.fullmatch(x)) for x in some]) < 0.9:
        return
    known, longest = ~np.isnan(values), max(2, int(np.median([len(x) for x in some])) - 2)
    for length in (longest, longest - 1):
        labels, code = np.unique(np.array(column.labels, f"U{length}"), return_inverse=True)
        cut = Column(column.name, Kind.LABEL, column.has_missing, labels=tuple(labels.tolist()))
        coded = np.where(known, code[np.nan_to_num(values).astype(np.int64)], np.nan)
        yield Coarser(f"cut to {length} character{'s' * (length > 1)}", cut, coded)
