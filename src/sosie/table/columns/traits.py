"""Check by sex and age whether the rows that share a value are one person."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.table.columns import headings
from sosie.table.columns.form import Reading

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
