"""One column's bars, mean and spread in both tables, rounded so that they may be shown."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.outliers import clip_outliers
from sosie.disclosure.rounding import to_half_error, to_tens
from sosie.fidelity.display_bins import Binned, inner_range, is_time_of_day, spell
from sosie.table.columns.schema import DAY, Column, Kind

MOST_SWAY = 3
"""A spread is not shown if a few people multiply it by so much: it would be about them alone."""


@dataclass(frozen=True)
class Bar:
    """Shares of the rows, from counts rounded to tens. None is fewer than ten, or nobody."""

    label: str
    real: float | None
    synthetic: float | None


@dataclass(frozen=True)
class MeanAndSpread:
    mean: str
    spread: str


@dataclass(frozen=True)
class Distribution:
    name: str
    kind: Kind
    bars: tuple[Bar, ...]
    real: MeanAndSpread | None
    synthetic: MeanAndSpread | None


def describe(column: Column, cells: Binned, real: Floats, synthetic: Floats) -> Distribution:
    shares = (_shares(codes, len(cells.names)) for codes in (cells.real, cells.synthetic))
    bars = (Bar(*parts) for parts in zip(cells.names, *shares, strict=True))
    true = None if column.is_label else _clipped(real)
    made = None if true is None else _clipped(synthetic)
    if true is not None and made is not None:
        # Another tool may repeat one real outlier more often than clipping removes.
        strays = np.sqrt(np.mean((made - true.mean()) ** 2)) > MOST_SWAY * true.std()
        made = None if strays else made
    return Distribution(
        column.name,
        column.kind,
        tuple(bar for bar in bars if bar.real or bar.synthetic),
        None if true is None else _summary(column, true),
        None if made is None else _summary(column, made),
    )


def _shares(codes: Ints, cells: int) -> list[float | None]:
    counts = [to_tens(n) if n >= FLOORS.show else 0 for n in np.bincount(codes, minlength=cells)]
    total = max(sum(counts), to_tens(len(codes)))
    return [count / total if count else None for count in counts]


def _clipped(values: Floats) -> Floats | None:
    """None where the values are few or all alike, or a handful of them make most of the spread."""
    known = np.sort(clip_outliers(values[~np.isnan(values)]))
    inner = inner_range(known)
    if not inner or known.std() > MOST_SWAY * known.clip(*inner).std():
        return None
    return known


def _summary(column: Column, known: Floats) -> MeanAndSpread:
    is_date = column.kind is Kind.DATE
    unit, word = (DAY, " days") if is_date else (1.0, "")
    if is_time_of_day(column, known.max()):
        unit, word = 60.0, " minutes"
    known = known / unit
    spread, root = float(known.std()), len(known) ** 0.5
    kurtosis = float(np.mean(((known - known.mean()) / spread) ** 4))
    mean = to_half_error(float(known.mean()), spread / root) * unit
    # Never finer than for a normal column: the formula falls to 0 on two equal groups.
    spread = to_half_error(spread, spread * max(kurtosis - 1, 2) ** 0.5 / (2 * root))
    if is_date and column.step >= DAY:
        mean = round(mean / DAY) * DAY
    return MeanAndSpread(spell(column, mean), spell(Column("", Kind.NUMBER), spread) + word)
