"""Find the columns that tell people apart, and the rows that are one person."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.table.columns import headings
from sosie.table.columns.form import Reading
from sosie.table.columns.identifiers import CODE, Points, Sign, mostly, sample_labels
from sosie.table.columns.schema import Column, Kind

_SEX_WORDS = """
m f h w v male female man woman men women homme femme masculin féminin männlich weiblich mann frau
hombre mujer masculino femenino feminino maschio femmina uomo donna homem mulher vrouw
"""
_SEXES = frozenset(_SEX_WORDS.split())
_SAMPLE = 50_000
_ALIKE, _UNLIKE = 0.8, 0.35


@dataclass(frozen=True)
class Likeness:
    """How alike the rows of a value are: 0 as strangers, 1 identical, None if nothing tells."""

    sex: float | None
    age: float | None

    @property
    def refutes(self) -> bool:
        return any(x is not None and x < _UNLIKE for x in (self.sex, self.age))

    @property
    def confirms(self) -> bool:
        """Sex alone does not: it goes with a first name."""
        return (self.age or 0) >= _ALIKE and (self.sex is None or self.sex >= _ALIKE)


@dataclass(frozen=True, eq=False, repr=False)
class Traits:
    sexes: list[Reading]
    ages: list[Reading]
    rows: Ints

    def likeness(self, values: Floats) -> Likeness:
        pairs = self._pairs(values)
        best = (
            max((x for r in readings if (x := self._agreement(r, pairs)) is not None), default=None)
            for readings in (self.sexes, self.ages)
        )
        return Likeness(*best)

    def count_steady(self, values: Floats, others: Sequence[Reading]) -> int:
        """How many of the other columns stay the same among the rows of a value."""
        pairs = self._pairs(values)
        return sum((self._agreement(other, pairs) or 0) >= 0.95 for other in others)

    def _pairs(self, values: Floats) -> tuple[Ints, Ints]:
        rows = self.rows[np.argsort(values[self.rows], kind="stable")]
        same = values[rows[1:]] == values[rows[:-1]]
        return rows[1:][same], rows[:-1][same]

    def _agreement(self, reading: Reading, pairs: tuple[Ints, Ints]) -> float | None:
        within, strangers = _apart(reading, *pairs), _apart(reading, self.rows[1:], self.rows[:-1])
        # Strangers would differ in too few of these pairs for their agreement to mean anything.
        if not len(strangers) or len(within) * (strangers > 0).mean() < FEW_PEOPLE / 2:
            return None
        return float(1 - within.mean() / strangers.mean())


def find_traits(readings: Sequence[Reading]) -> Traits:
    sexes, ages = [], []
    for reading in readings:
        heading, labels = headings.words(reading.column.name), reading.column.labels
        spelt = 2 <= len(labels) <= 4 and sum(x.lower() in _SEXES for x in labels) >= 2
        if spelt or headings.SEX.search(heading):
            sexes.append(reading)
        elif headings.AGE.search(heading) or (headings.BIRTH.search(heading) and not labels):
            ages.append(reading)
    # Shuffled, or neighbours in a table sorted by age would pass for one person. The order needs
    # to be generic, not secret.
    rows = np.random.default_rng(0).permutation(len(readings[0].values))[:_SAMPLE]
    return Traits(sexes, ages, rows)


def _apart(reading: Reading, one: Ints, other: Ints) -> Floats:
    difference = np.abs(reading.values[one] - reading.values[other])
    difference = difference[~np.isnan(difference)]
    return np.sign(difference) if reading.column.is_label else difference


BY_TRAITS = Sign("a code whose rows look like one person's", Points.SURELY)


def find_persons(
    readings: Sequence[Reading], signs: Mapping[str, Sign], declared: Mapping[str, bool]
) -> dict[str, Floats]:
    """The values, less fillers, of each column in which a value stands for one person."""
    traits, found = find_traits(readings), {}
    for reading in readings:
        name = reading.column.name
        if declared.get(name, name in signs):
            values = without_fillers(reading.column, reading.values)
            if name in declared or _is_personal(signs[name], values, traits):
                found[name] = values
    if any(map(count_repeats, found.values())) or not (traits.sexes or traits.ages):
        return found
    spoken_for = {*signs, *declared, *(r.column.name for r in traits.sexes + traits.ages)}
    for reading in readings:
        if reading.column.name not in spoken_for and _could_be_code(reading, readings[0]):
            values = without_fillers(reading.column, reading.values)
            if _follows_people(values, traits, [r for r in readings if r is not reading]):
                return found | {reading.column.name: values}
    return found


def count_repeats(values: Floats) -> int:
    known = values[~np.isnan(values)]
    return len(known) - len(np.unique(known))


def first_rows(keys: Iterable[Floats], rows: int) -> Ints:
    """For each row, the first row of its person. Sharing any one key makes two rows one person."""
    groups = [np.unique(key, return_inverse=True, equal_nan=False)[1] for key in keys]
    first = np.arange(rows)
    while True:
        before = first
        for group in groups:
            least = np.full(rows, rows)
            np.minimum.at(least, group, first)
            first = least[group]
        first = first[first]
        if np.array_equal(first, before):
            return first


def are_many(repeats: int, rows: int) -> bool:
    """Whether so many rows are not a person's first that they cannot just be dropped."""
    return 10 * repeats >= rows


def too_many_repeats(first: Ints) -> bool:
    return are_many(int(np.count_nonzero(first != np.arange(len(first)))), len(first))


def refuse_many_repeats(first: Ints, names: Sequence[str], role: str = "table") -> None:
    if too_many_repeats(first):
        raise people_repeat(names, role)


def people_repeat(names: Sequence[str], role: str = "table") -> InputError:
    return InputError(
        f"People repeat in the {role}, by {' and '.join(map(repr, names))}: a tenth of the "
        "rows or more are not a person's first, so one person could stand behind a value "
        "alone. Give one row per person (the first visit, or a summary of all); if the column "
        "does not identify people, set person = false for it in a --schema file."
    )


def _is_personal(sign: Sign, values: Floats, traits: Traits) -> bool:
    if sign.points in (Points.SURELY, Points.NEVER):
        return sign.points is Points.SURELY
    likeness = traits.likeness(values)
    return not likeness.refutes if sign.points is Points.LIKELY else likeness.confirms


def _could_be_code(reading: Reading, first: Reading) -> bool:
    column = reading.column
    if column.is_label:
        many = len(column.labels) >= 2 * FEW_PEOPLE
        return many and mostly(sample_labels(column), CODE)
    if column.kind is not Kind.WHOLE or headings.QUANTITY.search(headings.words(column.name)):
        return False
    held = np.unique(reading.values[reading.values > 0])
    if len(held) < 2 * FEW_PEOPLE:
        return False
    packed = 2 * len(held) > held[-1] - held[0]
    one_length = held[0] >= 1000 and len(f"{held[0]:.0f}") == len(f"{held[-1]:.0f}")
    return bool(packed or one_length or reading is first)


def _follows_people(values: Floats, traits: Traits, others: Sequence[Reading]) -> bool:
    # With fewer repeats, a few rows entered twice would make an income pass for a code.
    if not are_many(count_repeats(values), len(values)):
        return False
    likeness = traits.likeness(values)
    if likeness.sex is not None and likeness.age is not None:
        return likeness.confirms
    one_agrees = likeness.confirms or (likeness.sex or 0) >= 0.95
    return one_agrees and traits.count_steady(values, others) >= 3


_WORDS = (
    r"(?i)^(\W*|n\W?[acdr]\W?|nan|null|nil|none|no|missing|unknown|unk|refused|anon\w*|tbd|x+"
    r"|no\W?(e?mail|reply)|not \w+|inconnue?|aucune?|non \w+|unbekannt|keine?|k\W?a\W?"
    r"|desconocid[oa]|ninguno|sconosciut[oa]|nessuno|desconhecid[oa]|nenhum|onbekend|geen)(@.*)?$"
)
_ROUND = r"^\D*(0[0\W]*|(9\W*){2,}[78]?)$"


def without_fillers(column: Column, values: Floats) -> Floats:
    """The values, with a missing value for each filler."""
    held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if not len(held) or counts.max() == 1:
        return values
    if column.is_label:
        texts = pl.Series(column.labels, dtype=pl.String).gather(held.astype(np.int64))
        filler = texts.str.contains(_WORDS).to_numpy() | _lack(texts, r"\d") | _lack(texts, "@")
    else:
        texts = pl.Series(held).cast(pl.Int64, strict=False).cast(pl.String).fill_null("")
        filler = (held < 0) & ((held < 0).mean() < 0.1 or (held < 0).sum() == 1)
    return np.where(np.isin(values, held[filler | _round(texts, counts, filler)]), np.nan, values)


def _lack(texts: pl.Series, pattern: str) -> Bools:
    """The few texts that lack what nearly all others have."""
    has = texts.str.contains(pattern).to_numpy()
    return ~has & (has.mean() >= 0.9)


def _round(texts: pl.Series, counts: Ints, filler: Bools) -> Bools:
    """0 and 999 are also somebody's number, so they are fillers only if they stand out."""
    is_round = texts.str.contains(_ROUND).to_numpy()
    return is_round & (counts > counts[~is_round & ~filler].max(initial=1))
