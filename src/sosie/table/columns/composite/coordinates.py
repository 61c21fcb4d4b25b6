"""A latitude and a longitude in one cell, such as `48.8566, 2.3522`."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from sosie.table.columns.cells import Cells, commonest
from sosie.table.columns.composite.shapes import Piece, Shape
from sosie.table.columns.schema import Kind

_DEGREES = r"-?(?:1[0-8][0-9]|[0-9]{1,2})"
_PAIR = (
    rf"^(?<before>(?:POINT ?)?\(|\[|)(?<first>{_DEGREES}(?:\.[0-9]+)?)(?<between>[,;] ?| )"
    rf"(?<second>{_DEGREES}(?:\.[0-9]+)?)(?<after>[)\]]?)$"
)
_PRECISE = r"\.[0-9]{3}.*\.[0-9]{3}"


@dataclass(frozen=True)
class Coordinates(Shape):
    before: str
    between: str
    after: str

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return Piece("", Kind.NUMBER), Piece(" (second number)", Kind.NUMBER)

    @property
    def meaning(self) -> str:
        return "two coordinates"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        parts = texts.str.extract_groups(_PAIR).struct.unnest()
        # The zero keeps three decimals from passing for thousands.
        return [parts[x].str.replace("^(-?)", "${1}0") for x in ("first", "second")]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        first, second = (piece.str.replace("^(-?)0+([0-9])", "${1}${2}") for piece in pieces)
        return self.before + first + self.between + second + self.after


def find_coordinates(cells: Cells) -> Coordinates | None:
    if not (cells.mostly(_PRECISE) and cells.mostly(_PAIR)):
        return None
    parts = cells.words.str.extract_groups(_PAIR).struct.unnest()
    marks = (commonest(parts[x], cells.weights) for x in ("before", "between", "after"))
    return Coordinates(*marks)
