"""Durations, written as on a clock (`31:07:45`) or as in ISO 8601 (`PT1H45M`)."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, fields_of
from sosie.table.columns.composite.shapes import Shape

_SECONDS = {"D": 86_400, "H": 3_600, "M": 60, "S": 1}
_UNITS = {"D": "days", "H": "hours", "M": "minutes", "S": "seconds"}
_CLOCK = (
    r"^(?<sign>-?)(?:(?<D>[0-9]{1,5})(?<word> ?(?i:d|days?|j|jours?|tage?|d[ií]as?),? ))?"
    r"(?<H>[0-9]{1,5})(?<colon>[:h])(?<M>[0-5][0-9])(?::(?<S>[0-5][0-9]))?"
    r"(?:(?<decimal>[.,])(?<rest>[0-9]{1,6}))?$"
)
_ISO = (
    r"^(?<sign>-?)P(?:(?<D>[0-9]{1,5})D)?(?:T(?:(?<H>[0-9]{1,6})H)?(?:(?<M>[0-9]{1,7})M)?"
    r"(?:(?<S>[0-9]{1,9})(?:\.(?<rest>[0-9]{1,9}))?S)?)?$"
)


@dataclass(frozen=True)
class Duration(Shape):
    """Read as a number of its last field. On a clock, `47:12` counts as hours and minutes.

    Each of `fields` has a key of `_SECONDS`, its width and the text after it. A field that is
    zero is left out, unless the column writes its `zeros`.
    """

    is_iso: bool
    fields: tuple[tuple[str, int, str], ...]
    decimal: str = "."
    zeros: bool = True

    @property
    def meaning(self) -> str:
        last = self.fields[-1][0]
        unit = _UNITS[last] if self.is_iso or last == "S" else "its smaller unit"
        return f"a duration, counted in {unit}"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        unit = _SECONDS[self.fields[-1][0]]
        seconds = pl.sum_horizontal(pl.col(x).cast(pl.Int64) * n for x, n in _SECONDS.items())
        fits = pl.any_horizontal(pl.col(*_SECONDS).is_not_null())
        fits &= self.is_iso | (pl.col("S").is_not_null() == (unit == 1))
        rest = pl.lit("") if self.is_iso and unit > 1 else ("." + pl.col("rest")).fill_null("")
        # The zero keeps three decimals from passing for thousands.
        number = pl.col("sign") + "0" + ((seconds + unit // 2) // unit).cast(pl.String) + rest
        fields = fields_of(texts, _ISO if self.is_iso else _CLOCK)
        return fields.select(pl.when(fits).then(number)).get_columns()

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        text, whole, rest = fields_of(pieces[0], r"^(-?)(\d+)(\.\d+)?$")
        rest = rest.str.replace(r"\.?0*$", "") if self.is_iso else rest
        last = self.fields[-1][0]
        left, text = whole.cast(pl.Int64) * _SECONDS[last], text + "P" * self.is_iso
        for letter, width, after in self.fields:
            field, left = (left // _SECONDS[letter]).cast(pl.String), left % _SECONDS[letter]
            fraction = rest.str.replace(r"\.", self.decimal).fill_null("") if letter == last else ""
            field = field.str.zfill(width) + fraction + after
            text += field if self.zeros else field.str.replace("^0[DHMS]$", "")
        if not self.is_iso:
            return text
        text = text.str.replace("^-?P$", f"P0{last}")
        return text.str.replace("([0-9.]+[HMS])", "T$1")


def find_duration(cells: Cells, *, declared: bool) -> Duration | None:
    """Unless `declared` a number, a column that never passes 24:00 holds times of day."""
    if cells.mostly(_ISO):
        # A field that only a few people have would show in the spelling, so it is rounded away.
        used = [(x, 1, x) for x in _SECONDS if cells.count(f"[0-9]{x}") >= FLOORS.show]
        zeros = cells.count("[PTDHM]0[DHM].*[0-9]|[0-9][DHM]T?0[HMS]") >= FLOORS.show
        return Duration(True, tuple(used), zeros=zeros) if used else None
    if not cells.mostly(_CLOCK):
        return None
    parts = fields_of(cells.words, _CLOCK)
    hours, seconds = parts["H"], parts["S"]
    beyond = (hours.cast(pl.Int64) >= 24) & ~cells.words.str.contains("^24.00(:00)?$")
    beyond |= (parts["sign"] == "-") | parts["D"].is_not_null()
    beyond |= parts["decimal"].is_not_null() & seconds.is_null()
    if not declared and cells.weights[beyond.fill_null(False).to_numpy()].sum() < 2:
        return None
    colon, decimal, word = cells.usual(_CLOCK, "colon", "decimal", "word")
    days = [("D", 1, word)] if word and cells.count(" ") >= FLOORS.show else []
    width = 2 if (hours.str.len_bytes() > 1).all() else 1
    rest = [("M", 2, ":"), ("S", 2, "")] if 2 * seconds.count() > hours.count() else [("M", 2, "")]
    return Duration(False, (*days, ("H", width, colon), *rest), decimal)
