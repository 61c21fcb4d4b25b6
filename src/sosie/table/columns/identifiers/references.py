"""Find the columns whose values are an identifier's, as a manager's number is an employee's.

Numbers also match by accident, as an age matches the row numbers 1 to 600. So matches are tested
against those of the same numbers moved a few steps aside. If that fails, their range decides.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import bdtrc, kolmogorov

from sosie.arrays import Bools, Floats
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.cells import SAMPLE, sample_of
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.identifiers.signs import OnePerson, Sign
from sosie.table.columns.schema import Column, Kind, Table
from sosie.table.columns.thresholds import BY_CHANCE, LEAST_COUNT, NEARLY_ALL

_ASIDE = np.arange(1, 7)
"""By so many steps values are moved, to see how many would match anyway."""
_LONG_CODE = r"^(\d{5,}|\pL[\w-]+\d{3}\w*)$"
"""Doses and years have up to four digits."""
_WIDEST_TRAIT = 100
"""A parent's age, height or schooling spans no more than this."""


@dataclass(frozen=True, eq=False, repr=False)
class Values:
    """Different values, as sorted whole `numbers` and as other `words` in lower case."""

    numbers: Floats
    words: pl.Series

    @classmethod
    def of(cls, column: Column, values: Floats) -> "Values":
        held = np.unique(values[~np.isnan(values)])
        if not column.is_label:
            is_whole = column.kind is not Kind.DATE and (held == held.round()).all()
            return cls(held if is_whole else held[:0], pl.Series(dtype=pl.String))
        return cls.written(pl.Series(column.labels, dtype=pl.String).gather(held.astype(np.int64)))

    @classmethod
    def written(cls, texts: pl.Series) -> "Values":
        is_number = texts.str.contains(r"^[0-9]{1,15}(\.0)?$")
        numbers = np.unique(texts.filter(is_number).cast(pl.Float64).to_numpy())
        return cls(numbers, texts.filter(~is_number).str.to_lowercase())

    @classmethod
    def joined(cls, parts: Sequence["Values"]) -> "Values":
        numbers = np.unique(np.concatenate([part.numbers for part in parts]))
        return cls(numbers, pl.concat([part.words for part in parts]).unique())


@dataclass(frozen=True, eq=False, repr=False)
class Key:
    """An identifier's `values`, or those that matter. It has `size` numbers, `low` to `high`.

    They are filled with zeros to a width of `padding`, unless that is 0.
    """

    name: str
    values: Values
    step: float
    size: int
    low: float
    high: float
    padding: int

    @classmethod
    def of(cls, column: Column, values: Floats) -> "Key":
        _, level, rows = np.unique(values, return_inverse=True, return_counts=True)
        # What over a tenth of the rows hold is a stock phrase, or stands for nobody.
        is_stock = (rows >= FLOORS.show) & (rows * 10 > len(values))
        own = Values.of(column, np.where(is_stock[level], np.nan, without_fillers(column, values)))
        low, high = own.numbers.min(initial=np.inf), own.numbers.max(initial=-np.inf)
        step = column.step or 1
        return cls(column.name, own, step, len(own.numbers), low, high, _padding(column))

    @classmethod
    def joined(cls, parts: Sequence["Key"]) -> "Key":
        """The key of a table, from those of its blocks."""
        return replace(
            parts[0],
            values=Values.joined([part.values for part in parts]),
            size=sum(part.size for part in parts),
            low=min(part.low for part in parts),
            high=max(part.high for part in parts),
        )

    @property
    def filled(self) -> float:
        """The share of its range that the key's numbers take up."""
        return min(self.size * self.step / (self.high - self.low + self.step), 1)

    def among(self, wanted: Values) -> "Key":
        numbers, words = self.values.numbers, self.values.words
        words = words.filter(words.is_in(wanted.words.implode()))
        return replace(self, values=Values(np.intersect1d(numbers, wanted.numbers), words))

    def holds(self, numbers: Floats) -> Bools:
        own = np.append(self.values.numbers, np.inf)
        return np.asarray(own[np.searchsorted(own, numbers)] == numbers)


def find_references(table: Table, keys: Sequence[Key]) -> dict[str, Sign]:
    """The sign of each user's column whose values are drawn from those of one of the `keys`."""
    signs = {}
    for column, values in zip(table.columns, table.values, strict=True) if keys else ():
        own = _sample(column, values)
        for key in keys:
            if _share_words(own.words, key) or _share_numbers(column, values, own.numbers, key):
                signs[column.owner] = Sign(f"its values are those of {key.name!r}", OnePerson.NEVER)
                break
    return signs


def looked_up(table: Table, steps: Iterable[float]) -> Values:
    """All that `find_references` asks of keys with these steps, which may be too large to hold."""
    samples = [_sample(c, values) for c, values in zip(table.columns, table.values, strict=True)]
    moved = [
        replace(own, numbers=_moved(own.numbers, step).ravel())
        for step in set(steps)
        for own in samples
    ]
    return Values.joined([*samples, *moved])


def _sample(column: Column, values: Floats) -> Values:
    values = without_fillers(column, values)
    own = Values.joined([Values.of(column, values), _mentioned(column, values)])
    places = np.linspace(0, len(own.numbers) - 1, min(len(own.numbers), SAMPLE)).astype(np.int64)
    return Values(own.numbers[places], sample_of(own.words.sort()))


def _mentioned(column: Column, values: Floats) -> Values:
    """The long codes inside texts that rows share, as in `twin of P-00412` or `48213; 48377`."""
    held, rows = np.unique(values[~np.isnan(values) & column.is_label], return_counts=True)
    texts = pl.Series(column.labels, dtype=pl.String).gather(held[rows > 1].astype(np.int64))
    words = texts.str.extract_all(r"\w+([.-]\w+)*").explode().drop_nulls()
    return Values.written(words.filter(words.str.contains(_LONG_CODE)))


def _padding(column: Column) -> int:
    labels = pl.Series(column.labels, dtype=pl.String)
    return max(labels.filter(labels.str.contains(r"^0\d+$")).str.len_chars(), default=0)


def _share_words(words: pl.Series, key: Key) -> bool:
    """Towns and counties share a name by chance, which codes do not."""
    if not len(words) or not len(key.values.words):
        return False
    shared = words.filter(words.is_in(key.values.words.implode()))
    codes = int(shared.str.contains(r"[\d@]").sum())
    if codes >= LEAST_COUNT or 2 * codes >= len(words):
        return True
    if 2 * shared.str.contains(_LONG_CODE).sum() > words.str.contains(_LONG_CODE).sum():
        return True
    return len(shared) > 2 and len(shared) >= NEARLY_ALL * (len(words) - 1)


def _moved(numbers: Floats, step: float) -> Floats:
    """The numbers a little lower and a little higher, by direction and distance."""
    return numbers + step * np.stack([-_ASIDE, _ASIDE])[..., None]


def match_beyond_chance(numbers: Floats, keys: Floats) -> bool:
    """Whether more of the numbers are keys than chance explains. Both are sorted and distinct.

    >>> keys = np.cumsum(np.arange(300.0)) + 1_000
    >>> match_beyond_chance(keys[::9], keys), match_beyond_chance(np.arange(900.0, 1100), keys)
    (True, False)
    """
    if len(numbers) < 2 or len(keys) < 2 or not np.isin(numbers, keys).any():
        return False
    # Keys in steps of ten fill their own grid, but only a tenth of that of most other numbers.
    step = float(np.gcd.reduce(np.diff(np.union1d(numbers, keys)).astype(np.int64)))
    key = Key("", Values(keys, pl.Series(dtype=pl.String)), step, len(keys), keys[0], keys[-1], 0)
    return _test_matches(numbers, key)[1]


def _test_matches(numbers: Floats, key: Key) -> tuple[float, bool]:
    """How often one of these numbers would be the key's by accident, and whether far more are."""
    found = numbers[key.holds(numbers)]
    chance = max(
        key.holds(_moved(numbers, key.step)).mean(axis=(1, 2)).max(),
        len(found) / len(numbers) * key.filled,
        # Any list of numbers may well start with 1 and 2.
        np.mean(1 / (1 + np.abs(found))),
    )
    return chance, bool(bdtrc(len(found) - 1, len(numbers), chance) < BY_CHANCE)


def _share_numbers(column: Column, values: Floats, numbers: Floats, key: Key) -> bool:
    if key.size < LEAST_COUNT or not (found := numbers[key.holds(numbers)]).size:
        return False
    share, (chance, is_beyond_chance) = len(found) / len(numbers), _test_matches(numbers, key)
    if is_beyond_chance and (2 * share > 1 + chance or share > 10 * chance):
        return True
    # The head of a firm may report to 0.
    if len(found) < len(numbers) - (numbers[0] <= 0):
        return False
    rows = int(np.sum(~np.isnan(values)))
    return chance < 0.01 or _lie_as_keys_do(column, found, rows, key)


def _lie_as_keys_do(column: Column, numbers: Floats, rows: int, key: Key) -> bool:
    """Where a key counts up without gaps, an age matches it too. Only the range can tell then."""
    name = column.name
    if headings.named(name, headings.RELATIVE):
        return len(numbers) > 2
    is_named = headings.named(name, headings.WHO) or _padding(column) == key.padding > 3
    is_amount = not is_named and headings.named(name, headings.QUANTITY)
    if is_amount or headings.named(name, headings.AGE, headings.WAVE):
        return False
    span = key.high - key.low
    if key.filled < 0.25 and len(numbers) >= LEAST_COUNT and np.ptp(numbers) > span / 2:
        # The key runs in stretches, as by site, and a measure would fall between them.
        return True
    if span < key.low / 2:
        # Only years fall by chance within a range that is so narrow for its size.
        return not (numbers[0] >= 1900 and numbers[-1] <= 2100)
    if is_named:
        # A list of answers starts with 1 and 2, and may end with 999.
        if len(numbers) < LEAST_COUNT and (len(numbers) < 3 or numbers[1] <= 2):
            return False
        if np.ptp(numbers[:-1]) > _WIDEST_TRAIT:
            return True
    elif len(numbers) < LEAST_COUNT or 2 * len(numbers) > key.size:
        return False
    if numbers[0] == key.low >= 100 and rows >= LEAST_COUNT * len(numbers):
        return True
    places, count = (numbers - key.low) / span, len(numbers)
    uneven = np.abs(places - (np.arange(count) + 0.5) / count).max() + 0.5 / count
    # Values drawn evenly leave a gap of g at an end with a chance of exp(-count * g).
    reaches_ends = np.exp(-count * max(places[0], 1 - places[-1]))
    return bool(min(reaches_ends, kolmogorov(uneven * count**0.5)) > 0.01)
