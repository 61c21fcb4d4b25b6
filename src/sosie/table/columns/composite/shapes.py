"""The interface of a shape, and the two commonest: a plain value, and a number with a unit.

A shape cuts the text of a cell into plain pieces and joins them again. Each has a function that
finds it in a column. These are strict, since a code that is taken apart would pass for a measure.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, commonest, fields_of
from sosie.table.columns.identifiers.signs import STREET
from sosie.table.columns.schema import Kind


@dataclass(frozen=True)
class Piece:
    """`ending` follows the column's name to name the piece; the main piece has none."""

    ending: str
    kind: Kind


class Shape(ABC):
    @property
    def pieces(self) -> tuple[Piece, ...]:
        """The main piece comes first. Unless a shape says otherwise, it is one number."""
        return (Piece("", Kind.NUMBER),)

    @property
    @abstractmethod
    def meaning(self) -> str:
        """What a cell holds, for the user."""

    @abstractmethod
    def cut(self, texts: pl.Series) -> list[pl.Series]:
        """Each piece of each text, or null. A text without any piece does not have the shape."""

    @abstractmethod
    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        """The inverse of `cut`."""


@dataclass(frozen=True)
class Plain(Shape):
    """A number or a date, with nothing around it."""

    kind: Kind

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return (Piece("", self.kind),)

    @property
    def meaning(self) -> str:
        return "a date" if self.kind is Kind.DATE else "a number"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        return [texts]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        return pieces[0]


_MEASURE = r"^([^0-9]*?)([-+−]?[0-9](?:[0-9.,'’ ]*[0-9])?)([^0-9].*)?$"
_MONEY = (
    r"(?i)^(\p{L}{0,3}\p{Sc}|eur|usd|gbp|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|ron|brl|mxn|inr"
    r"|jpy|cny|zar|kes|ngn|xof|mad|kr|s?fr|rs|rp|rm|ksh|zł|kč)\.?$"
)
_KNOWN_UNIT = (
    r"^([kcmµμund]?(g|m|l|L|s|mol)|km/h|mph|lbs?|oz|ft|in|min|h|hrs?|k?cal|k?[JW]|kWh|mmHg|bpm"
    r"|IU|UI|°[CF]?|%|‰|m[²2³3]|ha|[kK]|[KMG]B)\.?(/.+)?$"
)
ANY_UNIT = r"^([x×*] ?10\^?\d+/\pL+|[\pL°%‰/'\x22\p{Sc}][\pL\p{Sc}°%²³/^.·() ]{0,23}(/\S+|[23])?)$"
_ABOUT = r"(?i:c|ca|circa|app?rox|about|around|env|environ|etwa|ong|ongeveer|unos)\.?"
_MARK_BEFORE, _MARK_AFTER = rf"^([<>≤≥~≈]=?|{_ABOUT}) ?", r" ?[*+†?]$"
_MARKED = f"{_MARK_BEFORE}#$|^#{_MARK_AFTER}"
_BAND = r"^([0-9.]+) ?(?:[-–]|to|à|bis|al?|tot) ?([0-9.]+)[^0-9]*$"
LETTERED = "^[0-9]+([A-F])$"
_MOST_UNITS = 8
"""A judgement: enough for a second up to a year, while more are names, as of months or streets."""


@dataclass(frozen=True, repr=False)
class Units(Shape):
    """A number with one of `units`, each the text before it and the text after it."""

    units: tuple[tuple[str, str], ...]
    meaning = "a number with a unit"

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return (Piece("", Kind.NUMBER), Piece(" (unit)", Kind.LABEL))[: len(self.units)]

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        before, number, after = around_number(texts)
        names = {"".join(name.lower().split()): name for name in self._spellings}
        unit = _fold(before + after).replace_strict({"": ""} | names, default=None)
        return [number.set(unit.is_null(), None), unit.set(unit == "", None)][: len(self.units)]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        if len(pieces) == 1:
            return self.units[0][0] + pieces[0] + self.units[0][1]
        number, unit = pieces[0], pieces[1].fill_null("")
        before, after = (
            {"": ""} | {name: sides[side] for name, sides in self._spellings.items()}
            for side in (0, 1)
        )
        pooled = unit.replace_strict(after, default=" " + unit)
        return unit.replace_strict(before, default="") + number + pooled

    @property
    def names(self) -> tuple[str, ...]:
        """What the second piece may hold."""
        return tuple(self._spellings)

    @property
    def _spellings(self) -> dict[str, tuple[str, str]]:
        return {"".join(sides).strip(): sides for sides in self.units}


def are_bands(texts: pl.Series) -> pl.Series:
    """The texts that run from one number up to another, as `20-24` does."""
    low, high = fields_of(texts, _BAND).cast(pl.Float64, strict=False)
    return (low < high).fill_null(False)


def unmarked(texts: pl.Series) -> pl.Series:
    """Without the marks of a bound or a guess, as in `<0.6`, `90+` or `ca. 40`."""
    return texts.str.replace(f"{_MARK_BEFORE}|{_MARK_AFTER}", "")


def around_number(texts: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    before, number, after = fields_of(texts, _MEASURE)
    return before, number, after.fill_null("")


def _fold(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"\s", "")


def find_units(cells: Cells) -> Units | None:
    """The units that enough rows have, each in its commonest spelling."""
    before, number, after = around_number(cells.words)
    rows = pl.DataFrame(
        {"before": before, "number": number, "after": after, "rows": cells.weights}
    ).with_columns(unit=_fold(before + after), text=cells.words)
    # With one number only, as in "90 or more", the text is a word and has no unit.
    # Nor is a rare unit one: it would be replaced by another, and its numbers would not.
    used = (pl.col("rows").sum().over("unit") >= FLOORS.keep) & (pl.len().over("unit") > 2)
    groups = rows.drop_nulls().filter(used).sort("unit", "text").partition_by("unit")
    if len(groups) > _MOST_UNITS:
        return None
    units, bare = [], rows.filter(pl.col("unit") == "")["rows"].sum()
    for group in groups:
        usual = commonest(group["before"] + "\0" + group["after"], group["rows"].to_numpy())
        first, last = usual.split("\0")
        # A few common bounds, as in `<0.6`, are words. As many as there are in `12+` are not.
        rare = group.filter(pl.col("rows") < FLOORS.keep)["rows"].sum()
        marked = rare * 2 > group["rows"].sum() and bare and matches(f"{first}#{last}", _MARKED)
        if marked or not (first or last) or _is_unit(first, last, group, several=len(groups) > 2):
            units.append((first, last))
    return Units(tuple(units)) if any(map(any, units)) else None


def find_lettered(cells: Cells) -> Units | None:
    """Whole numbers of which some end in a letter, as `136A`, if they are too varied for labels."""
    rows = cells.weights
    if not cells.mostly("^[0-9]+$") or cells.count(LETTERED) < 2:
        return None
    if 2 * rows[rows < FLOORS.keep].sum() < rows.sum() or 2 * np.sum(rows == 1) > rows.sum():
        return None
    letters = cells.words.str.extract(LETTERED).drop_nulls().unique().sort()
    return Units((("", ""), *(("", letter) for letter in letters)))


def _is_unit(before: str, after: str, cells: pl.DataFrame, *, several: bool) -> bool:
    """`Ward 12`, `AB-1234`, `12345678Z` and `14 High Street` are no measures."""
    numbers = cells["number"]
    if numbers.str.contains(r"^0[0-9]|[0-9]{9}").sum() * 10 > len(numbers):
        return False
    fractions = numbers.str.contains(r"^-?\d+[.,]\d+$").sum() * 2 > len(numbers)
    if before and not (
        matches(before, _MONEY) or (fractions and matches(before + "#", r"^\pL+ #"))
    ):
        return False
    if not after or matches(after, _MONEY) or matches(after, _KNOWN_UNIT):
        return True
    if not matches(after, ANY_UNIT) or cells["text"].str.contains(STREET).any():
        return False
    lengths = numbers.str.len_bytes()
    serial = lengths.n_unique() == 1 and lengths[0] >= 4
    # Seats and classes end in a letter, and an address in a name.
    named = matches(after, r"^\p{Lu}+$|^[a-z]$") or (several and matches(after, r"\p{Lu}\pL+ \pL"))
    return fractions or not (serial or named or matches(after, "^(st|nd|rd|th)$"))


def matches(text: str, pattern: str) -> bool:
    return bool(pl.Series([text.strip()]).str.contains(pattern)[0])
