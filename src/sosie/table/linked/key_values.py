"""Tell whether a column holds another table's keys, in any spelling, or matches them by chance.

A table that passes through as public must hold none. Where chance cannot be ruled out, the user is
asked, so these tests lean towards suspicion further than those that leave a column out.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import bdtrc

from sosie.arrays import Floats
from sosie.disclosure.floors import FLOORS
from sosie.table.columns.codes import YEARS
from sosie.table.columns.identifiers.references import match_beyond_chance
from sosie.table.columns.thresholds import BY_CHANCE, NEARLY_ALL
from sosie.table.linked.keys import share_of_rows

PLAUSIBLE = 0.01
"""The chance down to which numbers may be a draw of keys. A judgement: a lower one asks the user
about more harmless columns, and a higher one lets more keys pass."""
LOPSIDED = 0.75
"""The share of a table's people who may be among the earlier half, however many they are.
A judgement: early recruits have more rows, but counts and sizes crowd lower still."""
PLACES = 4
"""How many of the numbers in a text are tried, from the left. It bounds the work on remarks."""


class Spellings:
    """The distinct values of a column, in the spellings in which they are compared."""

    def __init__(self, texts: pl.Series) -> None:
        self.texts = texts.drop_nulls().unique()

    @cached_property
    def words(self) -> pl.Series:
        """Each word between spaces, in lower case and without leading zeros."""
        spaced = (" " + self.texts.str.to_lowercase() + " ").str.replace_all(r"[\W_]+", " ")
        return spaced.str.replace_all(r" 0+(\w)", " ${1}")

    @cached_property
    def squeezed(self) -> pl.Series:
        """The letters and digits alone."""
        plain = self.texts.str.to_lowercase().str.replace_all(r"[\W_]", "")
        return plain.str.strip_chars_start("0").unique()

    @cached_property
    def numbers(self) -> list[tuple[Floats, bool]]:
        """The first numbers of the texts, the second ones and so on, then all their digits.

        With each comes whether the same words lead up to them, as to the 12 of `P-0012`.
        """
        found, lead = [], ""
        for _ in range(PLACES):
            pattern = rf"^({lead}[^0-9]*)([0-9]+)"
            parts = self.texts.str.extract_groups(pattern).struct.unnest().drop_nulls()
            if parts.is_empty():
                break
            found.append((_numbers(parts["2"]), _are_alike(parts["1"])))
            lead += "[^0-9]*[0-9]+[^0-9]"
        if len(found) > 1:
            digits, rest = (self.texts.str.replace_all(p, "") for p in ("[^0-9]", "[0-9]"))
            found.append((_numbers(digits), _are_alike(rest)))
        return found

    @cached_property
    def serial(self) -> Floats:
        """The numbers that tell keys apart, if they have any."""
        apart = (each for each, _ in self.numbers if len(each) >= NEARLY_ALL * len(self.texts))
        return next(apart, np.empty(0))


def are_keys(held: Spellings, keys: Spellings) -> bool:
    """Whether the values, as they are written, are keys beyond doubt."""
    if 2 * len(numbers := _numbers(held.texts)) >= len(held.texts):
        return match_beyond_chance(numbers, _numbers(keys.texts))
    # A list of diagnoses has a P001 too, among many codes that are nobody's.
    return share_of_rows(held.texts, keys.texts) >= 0.5


def mention_keys(held: Spellings, keys: Spellings) -> bool:
    """Whether more keys than chance explains stand in the values, in any spelling."""
    if any(match_beyond_chance(numbers, keys.serial) for numbers, _ in held.numbers):
        return True
    coded = keys.words.filter(keys.texts.cast(pl.Int64, strict=False).is_null())
    if coded.is_empty():
        return False
    # One or two shared words may be fillers, such as "unknown".
    lettered = keys.squeezed.filter(keys.squeezed.str.contains(r"\D"))
    if held.squeezed.is_in(lettered.implode()).sum() >= 3:
        return True
    codes = coded.filter(coded.str.contains(r"\d")).implode()
    found = held.words.str.extract_many(codes, overlapping=True).explode()
    found = found.drop_nulls().unique().str.replace_all(" ", "")
    # A long code is nobody's by chance.
    return len(found) >= 3 or bool((found.str.len_chars() >= 5).any())


def drawn_from(held: Spellings, keys: Spellings, *, is_list: bool) -> Iterator[Floats]:
    """The numbers in the values that may be those of the keys, though chance could explain them.

    Where people are numbered from 1, any small number is somebody's. So in a list of things it
    takes numbers that range as widely as a draw of the keys would, and in any other table more than
    the first few.
    """
    real = keys.serial
    for numbers, is_fixed in held.numbers if len(real) > 1 else ():
        hits = numbers[np.isin(numbers, real)]
        is_constant = len(numbers) == 1 < len(held.texts)
        if not is_fixed or is_constant or not len(hits) or _are_round(hits, real):
            continue
        is_half = 2 * len(hits) >= min(len(numbers), len(real))
        are_years = YEARS[0] <= numbers[0] and numbers[-1] <= YEARS[1]
        if real[0] >= min(len(real), 1000) and numbers[0] > 1 and not are_years:
            # Keys from 1001 are no small numbers. Other people may follow them in the same series.
            starts_alike = hits[0] == numbers[0] and len(hits) >= FLOORS.show
            may_be = is_half or starts_alike
        else:
            is_more = not is_list and is_half and hits[-1] > FLOORS.show
            may_be = is_more or (len(hits) >= NEARLY_ALL * len(numbers) and range_alike(hits, real))
        if may_be:
            yield numbers


def range_alike(numbers: Floats, real: Floats) -> bool:
    """Whether the numbers range as widely as a draw of the real ones would, and as evenly."""
    reach = float(np.ptp(numbers) / np.ptp(real))
    if reach < NEARLY_ALL and (reach <= 0.5 or reach ** len(numbers) <= PLAUSIBLE):
        return False
    # Counts and sizes crowd at their low end.
    low = int(np.count_nonzero(numbers <= np.median(real)))
    return low <= LOPSIDED * len(numbers) or bool(bdtrc(low - 1, len(numbers), 0.5) > BY_CHANCE)


def _are_round(numbers: Floats, real: Floats) -> bool:
    """As doses and prices are."""
    round_ones = np.count_nonzero(numbers % 5 == 0)
    return bool(bdtrc(round_ones - 1, len(numbers), np.mean(real % 5 == 0)) < BY_CHANCE)


def _are_alike(texts: pl.Series) -> bool:
    return int((texts == texts.mode()[0]).sum()) >= NEARLY_ALL * len(texts)


def _numbers(texts: pl.Series) -> Floats:
    """Those that are whole numbers, ascending."""
    return np.unique(texts.cast(pl.Int64, strict=False).drop_nulls().to_numpy().astype(float))
