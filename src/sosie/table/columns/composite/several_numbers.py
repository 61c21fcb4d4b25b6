"""Cells with two or three numbers between fixed marks, such as `128/79 mmHg` or `48.857, 2.352`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Ints
from sosie.table.columns.cells import Cells, commonest, fields_of
from sosie.table.columns.composite.shapes import ANY_UNIT, Piece, Shape, matches
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import LEAST_COUNT

_SHORT_NUMBER = r"[0-9]{1,3}(?:[.,][0-9]{1,2})?"
_BETWEEN = r"^([/x×*+±:–-]|\+/-|\p{Ll}{1,10}\.?,?|\p{Lu}\p{Ll}{2,9}|['’′°]-?)$"
_DEGREES = r"-?(?:1[0-8][0-9]|[0-9]{1,2})(?:\.[0-9]+)?"
_COORDINATES = (
    rf"^(?<before>(?:POINT ?)?\(|\[|)(?<n0>{_DEGREES})(?<between>[,;] ?| )"
    rf"(?<n1>{_DEGREES})(?<after>[)\]]?)$"
)


@dataclass(frozen=True, repr=False)
class SeveralNumbers(Shape):
    """The groups `n0`, `n1` and `n2` of `pattern` are the pieces, of which `n0` is the main one.

    They are written in the same order among the `marks`, all but `n0` padded to a `width`.
    """

    pattern: str
    marks: tuple[str, ...]
    width: int = 0
    name: str = ""
    endings: tuple[str, ...] = ("", " (second number)", " (third number)")

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return tuple(Piece(ending, Kind.NUMBER) for ending in self.endings[: len(self.marks) - 1])

    @property
    def meaning(self) -> str:
        return self.name or f"{'two' if len(self.pieces) == 2 else 'three'} numbers"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        fields = fields_of(texts, self.pattern).select(f"n{i}" for i in range(len(self.pieces)))
        # The zero keeps three decimals from passing for thousands.
        return [number.str.replace(r"^(-?)(\d+\.\d{3})$", "${1}0$2") for number in fields]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        bare = [piece.str.replace(r"^(-?)0(\d+\.\d{3})$", "${1}$2") for piece in pieces]
        numbers = [bare[0], *(piece.str.zfill(self.width) for piece in bare[1:])]
        text = pl.Series([self.marks[0]])
        for i, mark in zip(re.findall(r"<n(\d)>", self.pattern), self.marks[1:], strict=True):
            text = text + numbers[int(i)] + mark
        return text


def find_coordinates(cells: Cells) -> SeveralNumbers | None:
    if not (cells.mostly(r"\.[0-9]{3}.*\.[0-9]{3}") and cells.mostly(_COORDINATES)):
        return None
    marks = cells.usual(_COORDINATES, "before", "between", "after")
    return SeveralNumbers(_COORDINATES, tuple(marks), name="two coordinates")


def find_several_numbers(cells: Cells) -> SeveralNumbers | None:
    """Short numbers among the marks that most rows have, unless they are bands or codes."""
    usual = commonest(cells.words.str.replace_all(_SHORT_NUMBER, "\0"), cells.weights)
    start, *marks = usual.split("\0")
    if start or len(marks) not in (2, 3) or not all(matches(x, _BETWEEN) for x in marks[:-1]):
        return None
    if marks[-1] and not matches(marks[-1], ANY_UNIT + "|^[″”’]+$|^''$"):
        return None
    *between, last = (pl.escape_regex(mark.strip()) for mark in marks)
    ends = enumerate([*between, f"(?:{last})?$"])
    pattern = "(?i)^" + r"\s*".join(rf"(?<n{i}>{_SHORT_NUMBER})\s*{end}" for i, end in ends)
    fields = fields_of(cells.words, pattern)
    pieces = fields.drop_nulls().get_columns()
    rows = cells.weights[fields["n0"].is_not_null().to_numpy()]
    padded = [piece.str.contains("^0[0-9]").sum() * 20 > len(piece) for piece in pieces]
    if not len(rows) or padded[0] or (any(padded) and not re.search(r"[^\W\dx]|'", marks[0])):
        return None
    # In bands such as `20-24`, each number goes with one other.
    are_bands = all(piece.is_unique().all() for piece in pieces) and np.median(rows) > 1
    if are_bands or _are_codes(pieces, rows, marks):
        return None
    return SeveralNumbers(pattern, ("", *marks), 2 * any(padded))


def _are_codes(pieces: list[pl.Series], rows: Ints, marks: list[str]) -> bool:
    """Codes are long and all different, or never repeat where measures often would."""
    long = [(piece.str.len_bytes() >= 3) & ~piece.str.contains("[.,]") for piece in pieces]
    alone = np.count_nonzero(rows == 1) >= 0.95 * rows.sum()
    first = pieces[0].cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    if marks[0].strip() in ("-", "–", ":") and (len(marks) > 2 or long[1].sum() * 2 > len(long[1])):
        return True
    is_wide = np.ptp(first) > 300 or all(piece.sum() * 10 >= 8 * len(piece) for piece in long)
    if alone and is_wide and marks[0].strip() in ("-", "–", ":", "/"):
        return True
    # Were the numbers independent, so many pairs of rows would agree in all of them.
    ties = rows.sum() ** 2 / 2
    for piece in pieces:
        shares = np.bincount(piece.rank("dense").to_numpy(), rows) / rows.sum()
        ties *= max(shares @ shares - 1 / rows.sum(), 0)
    return bool(rows.max() == 1 and ties >= LEAST_COUNT)
