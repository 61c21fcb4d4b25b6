"""Durations, written as on a clock (`31:07:45`) or as in ISO 8601 (`PT1H45M`)."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, fields_of
from sosie.table.columns.composite.shapes import Shape

_DURATION = (
    r"^(?<sign>-?)(?:(?<days>[0-9]{1,5})(?<word> ?(?i:d|days?|j|jours?|tage?|d[ií]as?),? ))?"
    r"(?<high>[0-9]{1,5})(?<colon>[:h])(?<middle>[0-5][0-9])(?::(?<low>[0-5][0-9]))?"
    r"(?:(?<decimal>[.,])(?<rest>[0-9]{1,6}))?$"
)


@dataclass(frozen=True)
class Duration(Shape):
    """Two or three `fields` in base 60, read as a number of the last one.

    If whole days stand before them, `days` is the word between.
    """

    fields: int
    width: int
    colon: str
    decimal: str
    days: str

    @property
    def meaning(self) -> str:
        return f"a duration, counted in {'seconds' if self.fields == 3 else 'its smaller unit'}"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        parts = fields_of(texts, _DURATION)
        days, high, middle, low = parts.select("days", "high", "middle", "low").cast(pl.Int64)
        count = (days.fill_null(0) * 24 + high) * 60 + middle
        count = count * 60 + low if self.fields == 3 else count.set(low.is_not_null(), None)
        # The zero keeps three decimals from passing for thousands.
        return [parts["sign"] + "0" + count.cast(pl.String) + ("." + parts["rest"]).fill_null("")]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        sign, whole, rest = fields_of(pieces[0], r"^(-?)(\d+)(\.\d+)?$")
        count, text = whole.cast(pl.Int64), rest.str.replace(r"\.", self.decimal).fill_null("")
        for colon in (":", self.colon)[3 - self.fields :]:
            count, text = count // 60, colon + (count % 60).cast(pl.String).str.zfill(2) + text
        if self.days:
            sign, count = sign + (count // 24).cast(pl.String) + self.days, count % 24
        return sign + count.cast(pl.String).str.zfill(self.width) + text


def find_duration(cells: Cells, *, declared: bool) -> Shape | None:
    """Unless `declared` a number, a column that never passes 24:00 holds times of day."""
    if not cells.mostly(_DURATION):
        return _find_iso(cells)
    parts = fields_of(cells.words, _DURATION)
    high, low = parts["high"], parts["low"]
    beyond = (high.cast(pl.Int64) >= 24) & ~cells.words.str.contains("^24.00(:00)?$")
    beyond |= (parts["sign"] == "-") | parts["days"].is_not_null()
    beyond |= parts["decimal"].is_not_null() & low.is_null()
    if not declared and cells.weights[beyond.fill_null(False).to_numpy()].sum() < 2:
        return None
    fields = 3 if 2 * low.count() > high.count() else 2
    width = 2 if (high.str.len_bytes() > 1).all() else 1
    colon, decimal, days = cells.usual(_DURATION, "colon", "decimal", "word")
    return Duration(fields, width, colon, decimal, days if cells.count(" ") >= FLOORS.show else "")


_ISO = (
    r"^(?<sign>-?)P(?:(?<D>[0-9]{1,5})D)?"
    r"(?:T(?:(?<H>[0-9]{1,6})H)?(?:(?<M>[0-9]{1,7})M)?"
    r"(?:(?<S>[0-9]{1,9})(?<rest>\.[0-9]{1,9})?S)?)?$"
)
_SECONDS = {"D": 86_400, "H": 3_600, "M": 60, "S": 1}
_UNITS = {"D": "days", "H": "hours", "M": "minutes", "S": "seconds"}


@dataclass(frozen=True)
class IsoDuration(Shape):
    """Fields that end in one of `letters`, read as a number of the last one.

    A field that is zero is left out, unless the column writes its `zeros`.
    """

    letters: str
    zeros: bool

    @property
    def meaning(self) -> str:
        return f"a duration, counted in {_UNITS[self.letters[-1]]}"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        parts, unit = fields_of(texts, _ISO), _SECONDS[self.letters[-1]]
        seconds = pl.sum_horizontal(pl.col(x).cast(pl.Int64) * n for x, n in _SECONDS.items())
        count = ((seconds + unit // 2) // unit).cast(pl.String)
        rest = pl.col("rest").fill_null("") if unit == 1 else pl.lit("")
        has_field = pl.any_horizontal(pl.col(*_SECONDS).is_not_null())
        return [parts.select(pl.when(has_field).then(pl.col("sign") + "0" + count + rest))[:, 0]]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        sign, whole, rest = fields_of(pieces[0], r"^(-?)(\d+)(\.\d+)?$")
        left, text = whole.cast(pl.Int64) * _SECONDS[self.letters[-1]], sign + "P"
        fraction = rest.str.replace(r"\.?0*$", "").fill_null("")
        for letter in self.letters:
            field, left = (left // _SECONDS[letter]).cast(pl.String), left % _SECONDS[letter]
            field = field + (fraction if letter == "S" else "") + letter
            text += "T" * (letter == self.letters.lstrip("D")[:1])
            text += field if self.zeros else field.str.replace("^0[DHMS]$", "")
        nothing = "P0D" if self.letters == "D" else f"PT0{self.letters[-1]}"
        return text.str.replace("T$", "").str.replace("^-?P$", nothing)


def _find_iso(cells: Cells) -> IsoDuration | None:
    """A field that only a few people have would show in the spelling, so it is rounded away."""
    if not cells.mostly(_ISO):
        return None
    letters = "".join(x for x in _SECONDS if cells.count(f"[0-9]{x}") >= FLOORS.show)
    zeros = cells.count("[PTDHM]0[DHM].*[0-9]|[0-9][DHM]T?0[HMS]") >= FLOORS.show
    return IsoDuration(letters, zeros) if letters else None
