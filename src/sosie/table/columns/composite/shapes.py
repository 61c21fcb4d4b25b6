"""The shapes of cells: how each is recognised, cut into plain pieces, and joined again.

A shape works on texts alone. Each finder is strict, since a code that is taken apart would pass
for a measure.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from sosie.disclosure.floors import FLOORS
from sosie.table.columns.cells import Cells, commonest
from sosie.table.columns.dates import MONTH_ALONE, YEAR_ALONE
from sosie.table.columns.identifiers.signs import STREET
from sosie.table.columns.schema import Kind

LONGEST_SCALE = 12
"""Up to this many numbers beside words are a scale, such as 1, 2, 3, "4 or more"."""


@dataclass(frozen=True)
class Piece:
    """`ending` follows the column's name to name the piece; the main piece has none."""

    ending: str
    kind: Kind
    is_option: bool = False


class Shape(ABC):
    @property
    @abstractmethod
    def pieces(self) -> tuple[Piece, ...]:
        """The main piece comes first."""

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

    def unread(self, cells: Cells) -> dict[str, int]:
        """What `cut` loses of the cells that have the shape, with the rows that hold it."""
        return {}

    def widened(self, unread: Mapping[str, int]) -> Self:
        """The shape with room for what many rows turned out to hold."""
        return self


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


_UNKNOWN = r"(?i:00|99|unk?|uk|xxx?|\?\?)"
_STOPS = {
    unit: rf"^((?:{_UNKNOWN}[-/. ])*)({pattern})((?:[-/. ]?{_UNKNOWN})*)$"
    for unit, pattern in (("month", MONTH_ALONE), ("year", YEAR_ALONE))
}


@dataclass(frozen=True)
class PartialDates(Shape):
    """A date, or in its place a month or a year. Exactly one piece is filled.

    `coarser` gives for each unit what stands before and after it, as `00/` does in `00/07/2021`.
    """

    coarser: tuple[tuple[str, str, str], ...]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        kinds = {"month": Kind.DATE, "year": Kind.NUMBER}
        return Piece("", Kind.DATE), *(Piece(f" ({x} only)", kinds[x]) for x, _, _ in self.coarser)

    @property
    def meaning(self) -> str:
        return f"a date that may stop at the {' or the '.join(x for x, _, _ in self.coarser)}"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        stems = [texts.str.extract(_STOPS[unit], 2) for unit, _, _ in self.coarser]
        # In `UNK-2021`, the first word is no month.
        stems[0] = stems[0].set(stems[-1].is_not_null(), None) if len(stems) > 1 else stems[0]
        return [texts.set(pl.select(pl.coalesce(stems)).to_series().is_not_null(), None), *stems]

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        pairs = zip(self.coarser, pieces[1:], strict=True)
        stopped = (before + piece + after for (_, before, after), piece in pairs)
        return pl.select(pl.coalesce(pieces[0], *stopped)).to_series()


def find_partial_dates(cells: Cells) -> PartialDates | None:
    held = {unit: cells.count(pattern) for unit, pattern in _STOPS.items()}
    if cells.weights.sum() - sum(held.values()) < FLOORS.show:
        held["month"], finest = 0, held["month"]
        if finest < FLOORS.show:
            return None
    coarser = []
    for unit in (unit for unit, count in held.items() if count >= FLOORS.show):
        before, after = (cells.words.str.extract(_STOPS[unit], group) for group in (1, 3))
        coarser.append((unit, commonest(before, cells.weights), commonest(after, cells.weights)))
    return PartialDates(tuple(coarser)) if coarser else None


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


@dataclass(frozen=True, repr=False)
class Units(Shape):
    """A number with one of `units`, each the text before it and the text after it."""

    units: tuple[tuple[str, str], ...]

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return (Piece("", Kind.NUMBER), Piece(" (unit)", Kind.LABEL))[: len(self.units)]

    @property
    def meaning(self) -> str:
        return "a number with a unit"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        before, number, after = around_number(texts)
        names = {"".join(name.lower().split()): name for name in self._spellings}
        bare = {"": ""}
        unit = _fold(before + after).replace_strict(bare | names, default=None)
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
    low, high = texts.str.extract_groups(_BAND).struct.unnest().cast(pl.Float64, strict=False)
    return (low < high).fill_null(False)


def unmarked(texts: pl.Series) -> pl.Series:
    """Without the marks of a bound or a guess, as in `<0.6`, `90+` or `ca. 40`."""
    return texts.str.replace(f"{_MARK_BEFORE}|{_MARK_AFTER}", "")


def around_number(texts: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    before, number, after = texts.str.extract_groups(_MEASURE).struct.unnest()
    return before, number, after.fill_null("")


def _fold(texts: pl.Series) -> pl.Series:
    return texts.str.to_lowercase().str.replace_all(r"\s", "")


def find_units(cells: Cells) -> Units | None:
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
        marked = rare * 2 > group["rows"].sum() and bare and _is(f"{first}#{last}", _MARKED)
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
    if before and not (_is(before, _MONEY) or (fractions and _is(before + "#", r"^\pL+ #"))):
        return False
    if not after or _is(after, _MONEY) or _is(after, _KNOWN_UNIT):
        return True
    if not _is(after, ANY_UNIT) or cells["text"].str.contains(STREET).any():
        return False
    lengths = numbers.str.len_bytes()
    serial = lengths.n_unique() == 1 and lengths[0] >= 4
    # Seats and classes end in a letter, and an address in a name.
    named = _is(after, r"^\p{Lu}+$|^[a-z]$") or (several and _is(after, r"\p{Lu}\pL+ \pL"))
    return fractions or not (serial or named or _is(after, "^(st|nd|rd|th)$"))


def _is(text: str, pattern: str) -> bool:
    return bool(pl.Series([text.strip()]).str.contains(pattern)[0])


_SHORT_NUMBER = r"[0-9]{1,3}(?:[.,][0-9]{1,2})?"
_BETWEEN = r"^([/x×*+±:–-]|\+/-|\p{Ll}{1,10}\.?,?|\p{Lu}\p{Ll}{2,9}|['’′°]-?)$"
_ORDINALS = ("", " (second number)", " (third number)")


@dataclass(frozen=True, repr=False)
class SeveralNumbers(Shape):
    """Two or three short numbers, each followed by its text in `marks`, as in `128/79 mmHg`."""

    marks: tuple[str, ...]
    padded: bool

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return tuple(Piece(ending, Kind.NUMBER) for ending in _ORDINALS[: len(self.marks)])

    @property
    def meaning(self) -> str:
        return f"{'two' if len(self.marks) == 2 else 'three'} numbers"

    def cut(self, texts: pl.Series) -> list[pl.Series]:
        *between, last = (pl.escape_regex(mark.strip()) for mark in self.marks)
        pattern = "".join(rf"({_SHORT_NUMBER})\s*{mark}\s*" for mark in between)
        pattern = rf"(?i)^{pattern}({_SHORT_NUMBER})\s*(?:{last})?$"
        return texts.str.extract_groups(pattern).struct.unnest().get_columns()

    def join(self, pieces: Sequence[pl.Series]) -> pl.Series:
        text = pieces[0] + self.marks[0]
        for piece, mark in zip(pieces[1:], self.marks[1:], strict=True):
            text = text + piece.str.zfill(2 * self.padded) + mark
        return text


def find_several_numbers(cells: Cells) -> SeveralNumbers | None:
    usual = commonest(cells.words.str.replace_all(_SHORT_NUMBER, "\0"), cells.weights)
    start, *marks = usual.split("\0")
    if start or len(marks) not in (2, 3) or not all(_is(mark, _BETWEEN) for mark in marks[:-1]):
        return None
    if marks[-1] and not _is(marks[-1], ANY_UNIT + "|^[″”’]+$|^''$"):
        return None
    pieces = SeveralNumbers(tuple(marks), False).cut(cells.words)
    fits = pieces[0].is_not_null().to_numpy()
    pieces, rows = [piece.drop_nulls() for piece in pieces], cells.weights[fits]
    padded = [piece.str.contains("^0[0-9]").sum() * 20 > len(piece) for piece in pieces]
    if not fits.any() or padded[0] or (any(padded) and not re.search(r"[^\W\dx]|'", marks[0])):
        return None
    # In bands such as `20-24`, each number goes with one other.
    are_bands = all(piece.is_unique().all() for piece in pieces) and np.median(rows) > 1
    if are_bands or _are_codes(pieces, rows, marks):
        return None
    return SeveralNumbers(tuple(marks), any(padded))


def _are_codes(pieces: list[pl.Series], rows: np.ndarray, marks: list[str]) -> bool:
    """Codes are long and all different, or never repeat where measures often would."""
    long = [(piece.str.len_bytes() >= 3) & ~piece.str.contains("[.,]") for piece in pieces]
    alone = np.count_nonzero(rows == 1) >= 0.95 * rows.sum()
    first = pieces[0].cast(pl.Int64, strict=False).fill_null(0).to_numpy()
    if marks[0].strip() in ("-", "–", ":") and (len(marks) > 2 or long[1].sum() * 2 > len(long[1])):
        return True
    is_wide = np.ptp(first) > 300 or all(piece.sum() * 10 >= 8 * len(piece) for piece in long)
    if alone and is_wide and marks[0].strip() in ("-", "–", ":", "/"):
        return True
    chance = 1.0
    for piece in pieces:
        shares = np.bincount(piece.rank("dense").to_numpy(), rows) / rows.sum()
        chance *= max(shares @ shares - 1 / rows.sum(), 0)
    return bool(rows.max() == 1 and chance * rows.sum() ** 2 / 2 >= FLOORS.show)
