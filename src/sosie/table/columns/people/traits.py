"""Compare pairs of rows, column by column, with pairs of strangers: rows paired at random.

`Traits` holds what strangers have in common in a table, which every search for people takes as
its baseline. It also knows the columns of sex and age, which tell whether rows can be one person.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.table.columns import headings
from sosie.table.columns.form import Reading
from sosie.table.columns.schema import Kind
from sosie.table.columns.thresholds import LEAST_COUNT, NEARLY_ALL

_WORDS = """
male female man woman men women boy girl homme femme masculin féminin garçon fille männlich weiblich
mann frau hombre mujer masculino femenino feminino maschio femmina uomo donna homem mulher vrouw
"""
_SEX_WORDS = frozenset(_WORDS.split())
_SEX_LETTERS = ({"m", "f"}, {"h", "f"}, {"m", "w"}, {"m", "v"}, {"h", "m"})
_BACKGROUND = re.compile(
    r"^(years? (of )?)?(ed|edu|educ|education|schooling|race|ethnic(ity)?|black|hispanic|minority"
    r"|nationality|nationalite|diplome|bildung|opleiding|educacion|istruzione|escolaridade"
    r"|height|taille|grosse|altezza|estatura|altura)"
    r"( (level|group|years|cm))?$"
)
MAX_PAIRS = 2_000
"""This many pairs give the share that agree in a column with a standard error of about 0.01."""
_ALIKE, _UNLIKE = 0.8, 0.35
"""Judgements. One person's rows fall short of 1 as they age or are mistyped, and relatives lie
above 0, so between the two nothing is concluded."""
_HEAPING = 5
"""People round to fives, even where a column has whole numbers."""

Pairs = tuple[Ints, Ints]


@dataclass(frozen=True)
class Likeness:
    """How alike the rows of a value are: 0 as strangers, 1 identical, None if nothing tells.

    Their `background`, such as schooling, decides only where sex and age cannot.
    """

    sex: float | None
    age: float | None
    background: float | None

    @property
    def refutes(self) -> bool:
        return any(x is not None and x < _UNLIKE for x in (self.sex, self.age))

    @property
    def allows(self) -> bool:
        if self.sex is None and self.age is None:
            return self.background is None or self.background >= _UNLIKE
        return all(x is None or x >= _ALIKE for x in (self.sex, self.age))

    @property
    def confirms(self) -> bool:
        """Sex alone does not: it goes with a first name."""
        return self.age is not None and self.allows


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`steps[j, p]` is the difference in column j within pair p, NaN if either value is missing.

    `scale` holds, by column, the difference from which two values count as wholly unlike.
    """

    steps: Floats
    scale: Floats

    @cached_property
    def known(self) -> Ints:
        return np.asarray((~np.isnan(self.steps)).sum(axis=1))

    @cached_property
    def equal(self) -> Floats:
        """By column, the share of the known pairs that are equal."""
        return np.asarray((self.steps == 0).sum(axis=1) / np.maximum(self.known, 1))

    @cached_property
    def apart(self) -> Floats:
        """By column, the mean distance: 0 if all pairs are equal, 1 if all are unlike."""
        distances = np.minimum(np.abs(self.steps) / self.scale[:, None], 1)
        return np.asarray(np.nansum(distances, axis=1) / np.maximum(self.known, 1))

    def shifted(self, j: int) -> float:
        """The share of the known pairs that differ in column j by its commonest step other than 0.

        An age at a fixed date is always one less for those who were born a year later.
        """
        steps = self.steps[j, np.abs(self.steps[j]) > 0]
        return np.unique(steps, return_counts=True)[1].max(initial=0) / max(self.known[j], 1)

    def agree_on(self, columns: Bools) -> float:
        """The share of pairs that differ in none of these columns."""
        return float(1 - (np.abs(self.steps[columns]) > 0).any(axis=0).mean())


@dataclass(frozen=True, eq=False, repr=False)
class Traits:
    """A table's columns, the places of those with a sex or an age, and its rows in random order."""

    readings: Sequence[Reading]
    sexes: list[int]
    ages: list[int]
    shuffled: Ints

    @cached_property
    def cells(self) -> Floats:
        """The values, with a line for each column."""
        return np.stack([reading.values for reading in self.readings])

    @cached_property
    def weights(self) -> list[int]:
        """Survey weights are no evidence: strangers of one sex, age and place share them."""
        return [j for j in range(len(self.readings)) if self.is_named(j, headings.SURVEY_WEIGHT)]

    @cached_property
    def backgrounds(self) -> list[int]:
        """The columns of schooling, origin and height, which also stay with a person."""
        return [j for j in range(len(self.readings)) if self.is_named(j, _BACKGROUND)]

    @cached_property
    def births(self) -> list[int]:
        return [j for j in self.ages if self.readings[j].column.kind is Kind.DATE]

    def is_named(self, j: int, *patterns: re.Pattern[str]) -> bool:
        return headings.named(self.readings[j].column.name, *patterns)

    def is_time(self, j: int) -> bool:
        is_date = self.readings[j].column.kind is Kind.DATE
        return j not in self.ages and (is_date or self.is_named(j, headings.WAVE))

    @cached_property
    def strangers(self) -> Comparison:
        rows = self.shuffled[:MAX_PAIRS]
        steps = self._steps((rows[1:], rows[:-1]))
        scale = [
            np.median(sizes[sizes > 0]) if (sizes > 0).any() and not r.column.is_label else 1.0
            for r, sizes in zip(self.readings, np.abs(steps), strict=True)
        ]
        return Comparison(steps, np.array(scale))

    @cached_property
    def _signs(self) -> Floats:
        return np.nan_to_num(np.sign(self.strangers.steps))

    def moves_with(self, j: int) -> Bools:
        """The columns that rise or fall with column j in nine pairs of strangers in ten."""
        signs = self._signs
        return np.asarray(np.abs(signs @ signs[j]) >= 0.8 * np.abs(signs) @ np.abs(signs[j]))

    @cached_property
    def rarity(self) -> Floats:
        """By column, the bits of surprise that two strangers have the same value."""
        return np.asarray(-np.log2(np.maximum(self.strangers.equal, 1 / MAX_PAIRS)))

    @cached_property
    def sparsity(self) -> Floats:
        """By column, the bits by which a measure ties more often than rounding would make it.

        Seventy incomes in whole euros, each on forty rows, leave nearly all of their grid unused.
        """
        steps = np.array([np.inf if r.column.is_label else r.column.step for r in self.readings])
        # Two normal values tie with a chance of 0.27 steps over their median distance.
        by_rounding = np.maximum(_HEAPING * 0.27 * steps / self.strangers.scale, 2.0**-52)
        bits = np.maximum(-np.log2(by_rounding) - self.rarity, 0)
        return np.where(self.strangers.equal < 0.5, bits, 0)

    def compare(self, pairs: Pairs) -> Comparison:
        return Comparison(self._steps(pairs), self.strangers.scale)

    def likeness(self, pairs: Pairs, given: Collection[int] = ()) -> Likeness:
        """The pairs were chosen to agree in the `given` columns, which therefore show nothing."""
        sexes, ages, backgrounds = (
            [x for j in own if j not in given and (x := self._agreement(j, pairs)) is not None]
            for own in (self.sexes, self.ages, self.backgrounds)
        )
        return Likeness(
            max(sexes, default=None), max(ages, default=None), min(backgrounds, default=None)
        )

    def _steps(self, pairs: Pairs) -> Floats:
        return self.cells.take(pairs[0], axis=1) - self.cells.take(pairs[1], axis=1)

    def _agreement(self, j: int, pairs: Pairs) -> float | None:
        values = self.readings[j].values
        steps = values[pairs[0]] - values[pairs[1]], self.strangers.steps[j]
        size = np.sign if self.readings[j].column.is_label else np.positive
        within, strangers = (size(np.abs(own[~np.isnan(own)])) for own in steps)
        # Strangers would differ in too few of these pairs for their agreement to mean anything.
        if not len(strangers) or len(within) * (strangers > 0).mean() < LEAST_COUNT / 2:
            return None
        return float(1 - within.mean() / strangers.mean())


def find_traits(readings: Sequence[Reading]) -> Traits:
    # Shuffled, or neighbours in a table sorted by age would pass for one person. The order needs
    # to be generic, not secret.
    shuffled = np.random.default_rng(0).permutation(len(readings[0].values))
    sexes, ages = {}, {}
    for j, reading in enumerate(readings):
        heading, labels = headings.words(reading.column.name), reading.column.labels
        if _is_sex(reading, heading, shuffled[: 2 * MAX_PAIRS]):
            sexes[j] = heading
        elif headings.AGE.search(heading) or (headings.BIRTH.search(heading) and not labels):
            ages[j] = heading
    return Traits(readings, _own(sexes), _own(ages), shuffled)


def _is_sex(reading: Reading, heading: str, rows: Ints) -> bool:
    """A film's `genre` has too many values, and a priority of H, M or L a third common one."""
    values, labels = reading.values[rows], reading.column.labels
    is_named = bool(headings.SEX.search(heading)) or heading.removeprefix("is ") in _SEX_WORDS
    if not (is_named or labels):
        return False
    held, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    commonest = np.argsort(-counts)[:2]
    spelt = {labels[int(code)].lower() for code in held[commonest]} if labels else set()
    share = counts[commonest].sum() / max(counts.sum(), 1)
    if len(spelt) == 2 and spelt <= _SEX_WORDS:
        return True
    return bool(share >= (0.6 if is_named else NEARLY_ALL)) and (is_named or spelt in _SEX_LETTERS)


_OTHERS = re.compile(rf"\b(head|chef|spouse|partner|conjoint)\b|{headings.GROUP.pattern}")


def _own(found: dict[int, str]) -> list[int]:
    """Relatives share the sex and age of their mother, or of the head of their household."""
    return [j for j, heading in found.items() if not _OTHERS.search(heading)] or list(found)
