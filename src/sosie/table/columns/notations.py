"""Read each text alone, as a number and as each kind of date, for the method behind `--epsilon`.

That method may not look at a column as a whole. So each text votes for a notation, and the votes
are counted with noise. No text bears on how another is read, and none raises an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.table.columns import dates
from sosie.table.columns.cells import fields_of, tidy
from sosie.table.columns.composite.shapes import Shape, are_bands, unmarked
from sosie.table.columns.date_spelling import MONTH, DateSpelling
from sosie.table.columns.numbers import NumberSpelling, are_codes, read_figures
from sosie.table.columns.schema import DAY

NUMBER, ISO, DAYS, MONTHS, CLOCK = "number", "%Y-%m-%d", "days", "months", "clock"
DIGITS = ("%Y%m%d", "%d%m%Y", "%Y%m", "%Y%m%d%H%M", "%Y%m%d%H%M%S")
DATES = (ISO, DAYS, MONTHS, CLOCK, *DIGITS)
"""The families of dates. `DAYS` are spelt in any way but that of `ISO`, or in `DIGITS` alone."""
MOST_DECIMALS = 6
"""A judgement. Each further decimal adds ballots, among which the votes are spread."""
LONGEST_LABEL = 1_000
"""A judgement: beyond any real label. Longer texts are cut, as a refusal would show somebody."""
YEARS = (1500, 2200)
"""A date outside these years, such as 9999-12-31, is a word."""
_IN_DIGITS = r"(19|20)[0-9]{4}|[0-9]{3}(19|20)[0-9]{2}"
_DATE_LIKE = r"[0-9].*[^0-9.]|[^0-9.-].*[0-9]|\..*\.|^[0-9]{1,2}\.[0-9]{4}$"
"""Any date has a digit, and is no plain number unless it is a month such as `03.2021`."""


@dataclass(frozen=True)
class Notation:
    """How a column's values are read and written. `step` is the finest difference that shows, in
    seconds for dates. A text that can be read in two ways is read in the second if `is_second`:
    with a decimal comma, or with the month first."""

    family: str
    step: float = 1.0
    is_second: bool = False
    spelling: NumberSpelling | DateSpelling = field(default=NumberSpelling())

    @property
    def decimals(self) -> int:
        return max(round(-float(np.log10(self.step))), 0)


class Ballot(NamedTuple):
    """What one text says of its column's notation. It `is_sure` if only one way can read it.

    `1,234` is not sure, and has the step that it would have with a decimal comma.
    """

    family: str
    step: float
    is_second: bool
    is_sure: bool


def _steps(family: str) -> tuple[float, ...]:
    if family == NUMBER:
        return tuple(10.0**-decimals for decimals in range(MOST_DECIMALS + 1))
    return (MONTH,) if family in (MONTHS, "%Y%m") else (DAY, 60.0, 1.0)


def _ways(family: str) -> tuple[tuple[bool, bool], ...]:
    count = {NUMBER: 4, DAYS: 3, "%d%m%Y": 3}.get(family, 1)
    return ((False, False), (False, True), (True, True), (True, False))[:count]


BALLOTS = tuple(
    Ballot(family, step, *way)
    for family in (NUMBER, *DATES)
    for step in _steps(family)
    for way in _ways(family)
)
SHAPED, WORD = len(BALLOTS), len(BALLOTS) + 1
"""The two further ballots: for any other text with a digit, which may have a shape, and without."""


class _Votes(NamedTuple):
    """The values in each way, NaN where there is none, and what the texts vote for."""

    first: Floats
    second: Floats
    ballots: Ints


def shortened(texts: pl.Series) -> pl.Series:
    """Tidy, and no longer than a label may be."""
    return tidy(texts.str.strip_chars().str.slice(0, LONGEST_LABEL))


class Texts:
    """Tidy texts, and what each can be read as. Once they are cut, values come from `stems`."""

    def __init__(self, texts: pl.Series | Sequence[str], stems: pl.Series | None = None) -> None:
        self.texts = pl.Series(texts, dtype=pl.String)
        self._stems = stems
        self._read: dict[str, _Votes] = {}

    @cached_property
    def plain(self) -> pl.Series:
        """The texts, with 5.0 as 5."""
        return self.texts.str.replace(r"^(-?[0-9]+)\.(00?|0{4,})$", "$1")

    @cached_property
    def unmarked(self) -> "Texts":
        """With 90 for `90+`, and 0.5 for `<0.5`."""
        return Texts(unmarked(self.texts)) if self._stems is None else self

    def cut(self, shape: Shape) -> list["Texts"]:
        """One for each piece. The main piece keeps the whole texts, since some are words."""
        main, *others = (piece.cast(pl.String).fill_null("") for piece in shape.cut(self.texts))
        return [Texts(self.texts, main), *(Texts(piece, piece) for piece in others)]

    def values(self, notation: Notation) -> Floats:
        """NaN for a text that is no number or date of the notation's family."""
        first, second, _ = self._reading(DAYS if notation.family == ISO else notation.family)
        usual, other = (second, first) if notation.is_second else (first, second)
        return np.where(np.isnan(usual), other, usual)

    def ballots(self, families: Sequence[str]) -> Ints:
        """Each text's position in `BALLOTS` under the first family that reads it, or beyond."""
        found = np.where(self._may_have_shape & (NUMBER in families), SHAPED, WORD)
        for family in reversed(families):
            first, second, ballots = self._reading(family)
            found = np.where(np.isnan(first) & np.isnan(second), found, ballots)
        return found

    @cached_property
    def _may_have_shape(self) -> Bools:
        """A band such as `20-24` is a label, and a piece is cut no further."""
        has_digit = self.texts.str.contains("[0-9]")
        return (has_digit & ~are_bands(self.texts)).to_numpy() & (self._stems is None)

    def _reading(self, family: str) -> _Votes:
        """A text without the family's sign is never read as one, which spares most columns."""
        if family not in self._read:
            sign = "[0-9]" if family == NUMBER else _IN_DIGITS if family in DIGITS else _DATE_LIKE
            has_sign = self.texts.str.contains(sign).to_numpy()
            nothing = np.full(len(self.texts), np.nan)
            first, second, ballots = nothing, nothing, np.full(len(self.texts), WORD)
            if has_sign.any():
                first, second, ballots = (
                    self._numbers() if family == NUMBER else self._dates(family)
                )
            first, second = (np.where(has_sign, values, np.nan) for values in (first, second))
            self._read[family] = _Votes(first, second, ballots)
        return self._read[family]

    def _numbers(self) -> _Votes:
        """Until a vote has cut them, `007` is a code and `$5` has a shape."""
        figures = read_figures(self.texts if self._stems is None else self._stems)
        barred = (are_codes(self.texts) | figures.has_unit) & (self._stems is None)
        point, comma = (
            np.where(np.isfinite(values) & ~barred, values, np.nan)
            for values in (figures.point, figures.comma)
        )
        digits, is_sure = figures.parts["digits"].fill_null(""), np.isnan(point) != np.isnan(comma)
        by_comma = np.where(is_sure, np.isnan(point), digits.str.contains(",").to_numpy())
        after_point, after_comma = (
            digits.str.extract(f"[{mark}]([0-9]*[1-9])0*$").str.len_bytes().fill_null(0).to_numpy()
            for mark in ".,"
        )
        power = figures.parts["exponent"].str.slice(1).cast(pl.Int64).fill_null(0).to_numpy()
        decimals = (np.where(by_comma, after_comma, after_point) - power).clip(0, MOST_DECIMALS)
        return _Votes(point, comma, _ballots(NUMBER, decimals, by_comma, is_sure))

    def _dates(self, family: str) -> _Votes:
        if family == ISO:
            is_iso = self.texts.str.contains("^[0-9]{4}-[0-9]{2}-[0-9]{2}").to_numpy()
            first = second = np.where(is_iso, self._reading(DAYS).first, np.nan)
        elif family == MONTHS:
            # `1850.3` is left to be a number.
            texts = self.texts.str.replace(r"^[0-9]{4}\.", "?")
            each = [dates.seconds_of(fields_of(texts, way)) for way in dates.MONTH_FORMATS]
            first = second = np.fmax.reduce(each)
        elif family == CLOCK:
            first = second = dates.seconds_of(fields_of(self.texts, dates.TIME_FORMAT))
        elif family == DAYS:
            first, second = map(dates.seconds_of, dates.day_fields(self.texts))
        else:
            ways = family, family.replace("%d%m", "%m%d")
            first, second = (dates.seconds_of(dates.digit_fields(self.plain, way)) for way in ways)
        low, high = (12 * MONTH * (year - 1970) for year in YEARS)
        first, second = (np.where((x >= low) & (x < high), x, np.nan) for x in (first, second))
        clock = np.floor(np.nan_to_num(np.fmax(first, second))) % DAY
        finest = ((clock > 0) | (family == CLOCK)).astype(np.int64) + (clock % 60 > 0)
        steps, is_sure = finest * (len(_steps(family)) > 1), np.isnan(first) != np.isnan(second)
        return _Votes(first, second, _ballots(family, steps, is_sure & np.isnan(first), is_sure))


def _ballots(family: str, steps: Ints, is_second: Bools, is_sure: Bools) -> Ints:
    """Positions in `BALLOTS`, from those in the family's steps."""
    start = BALLOTS.index(Ballot(family, _steps(family)[0], False, False))
    way = np.where(is_sure, 1 + is_second, 3 * is_second)
    return start + steps * len(_ways(family)) + way
