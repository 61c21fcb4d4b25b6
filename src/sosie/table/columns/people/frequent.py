"""Find single people with many rows, in a table whose other rows show no repeats.

Ten rows would carry a rare diagnosis or an exact income past every floor. So the rows that share
a value are one person if they agree in so much else that strangers would not.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.table.columns import headings
from sosie.table.columns.people.different_people import is_institution
from sosie.table.columns.people.groupings import LEAST_GROUPS, SAMPLE_ROWS, by_values
from sosie.table.columns.people.score import ONE_COLUMN
from sosie.table.columns.people.traits import Traits
from sosie.table.columns.thresholds import CERTAIN, NEARLY_ALL

MOSTLY = 0.75
"""The share of a value's rows that must be one person's. The rest have it by chance."""
COARSE = 0.1
"""A column is coarse if so many pairs of strangers agree in it: about ten labels or fewer."""
CROWDED = 3
"""Rows that tie so many times as often as strangers may be those of a few people."""
LEAST_BITS = 1.5
"""More than a sex alone gives, which a label such as `prostate cancer` settles."""


@dataclass(frozen=True, repr=False)
class FrequentPerson:
    """The `values` that all of somebody's rows have in the `columns`, the telling one first."""

    columns: tuple[int, ...]
    values: tuple[float, ...]

    def has(self, table: Floats | Sequence[Floats]) -> Bools:
        """Which rows are this person's. A cell may be empty, but not the first column's."""
        found = table[self.columns[0]] == self.values[0]
        for j, value in zip(self.columns[1:], self.values[1:], strict=True):
            found[found] = ~(np.abs(table[j][found] - value) > 0)
        return np.asarray(found)


def find_frequent(traits: Traits, not_persons: Collection[str]) -> list[FrequentPerson]:
    """Look at the rows of every value that ten rows have, from the finest column down."""
    search, found = _Search(traits), []
    taken = np.zeros(len(traits.shuffled), bool)
    for j in np.argsort(-traits.rarity, kind="stable").tolist():
        for rows in () if j in traits.weights else search.likely_rows(j):
            if not taken[rows].all() and (people := search.people_in(j, rows)):
                taken[rows] = True
                found += people
    denied = {j for j, r in enumerate(traits.readings) if r.column.name in not_persons}
    return [person for person in found if denied.isdisjoint(person.columns)]


def telling_columns(people: Sequence[FrequentPerson]) -> list[int]:
    """The columns that show these people, with the one that shows each best before the rest."""
    columns = [*(p.columns[0] for p in people), *(j for p in people for j in p.columns)]
    return list(dict.fromkeys(columns))


class _Search:
    """Tests the rows of single values: first ten rows of each at once, then all of a likely one."""

    def __init__(self, traits: Traits) -> None:
        self.traits, self._determined = traits, dict[int, Bools]()
        self._sample = np.sort(traits.cells[:, traits.shuffled[:SAMPLE_ROWS]], axis=1)
        self._is_label = np.array([reading.column.is_label for reading in traits.readings])
        self._is_coarse = traits.strangers.equal >= COARSE

    def _shares(self, values: Floats) -> Floats:
        """How common each value is in its column, where `values` has a line for each column."""
        counts = [
            np.searchsorted(known, own, "right") - np.searchsorted(known, own)
            for known, own in zip(self._sample, values, strict=True)
        ]
        return np.maximum(counts, 1) / self._sample.shape[1]

    def _may_tell(self, j: int) -> Bools:
        """The columns that column j does not settle for most rows, as a code settles its name."""
        if j not in self._determined:
            traits = self.traits
            # The incomes of three people may well rise with their ages.
            are_few = (traits.sparsity > 0) & (traits.strangers.equal > 1 / LEAST_GROUPS)
            found = traits.moves_with(j) & ~are_few
            if groups := next(by_values(traits, j), None):
                # It must hold for most values, and not only for those with the most rows.
                equal = np.minimum(groups.evenly.equal, groups.within.equal)
                found |= 1 - equal <= (1 - traits.strangers.equal) / 2
            found[[j, *traits.weights]] = True
            self._determined[j] = found
        return ~self._determined[j]

    def likely_rows(self, j: int) -> Iterator[Ints]:
        """The rows of each value, unless ten of them already show that they are strangers."""
        values = self.traits.readings[j].values
        held, sizes = np.unique(values, return_counts=True)
        # A 0 is nobody's own, and goes with the zeros of other columns.
        wanted = (sizes >= FLOORS.show) & ~np.isnan(held) & ((held != 0) | self._is_label[j])
        wanted &= sizes <= MOSTLY * len(values)
        if not wanted.any():
            return
        order, starts, sizes = np.argsort(values), (sizes.cumsum() - sizes)[wanted], sizes[wanted]
        spaced = starts[:, None] + sizes[:, None] * np.arange(FLOORS.show) // FLOORS.show
        cells = self.traits.cells[:, order[spaced]]
        usual = _usual(cells)
        shares, known = self._shares(usual), ~np.isnan(usual)
        known[j] = False
        # Ten rows are a rough guide, so each limit is looser here than in `_person_in`.
        differing = (np.abs(cells - usual[..., None]) > 0).mean(axis=2)
        agree = known & (differing <= (1 - shares) / 3)
        coarse = known & self._is_coarse[:, None] & (shares < NEARLY_ALL)
        is_alike = 5 * (agree & coarse).sum(axis=0) >= 2 * np.maximum(coarse.sum(axis=0), 1)
        bits, least = agree * -np.log2(shares), np.where(is_alike, LEAST_BITS, ONE_COLUMN)
        likely = (differing[self.traits.sexes] <= 0.3).all(axis=0) & (bits.sum(axis=0) >= least)
        if likely.any():
            likely &= bits[self._may_tell(j)].sum(axis=0) >= least
        if self._is_label[j]:
            likely |= self._crowding(j, cells).max(axis=0) >= CROWDED
        for start, size in zip(starts[likely], sizes[likely], strict=True):
            yield order[start : start + size][:: 1 + size // 1000]

    def _crowding(self, j: int, cells: Floats) -> Floats:
        """How many times as often as strangers' these rows tie, by column and by value of j."""
        count = cells.shape[2]
        ties = sum((cells[..., n:] == cells[..., :-n]).sum(axis=2) for n in range(1, count))
        expected = np.maximum(self.traits.strangers.equal * count * (count - 1) / 2, 2)
        return ties * (self._may_tell(j) / expected)[:, None]

    def people_in(self, j: int, rows: Ints) -> list[FrequentPerson]:
        """The one person behind a value, or the few behind a label, told apart by one column."""
        if person := self._person_in(j, rows):
            return [person]
        if not self._is_label[j]:
            return []
        crowding = self._crowding(j, self.traits.cells[:, rows[None, :: 1 + len(rows) // 40]])[:, 0]
        if crowding.max() < CROWDED:
            return []
        # If a column shows only some people, the others may share a value in it, such as an age.
        for k in np.argsort(-crowding, kind="stable").tolist():
            found = self._people_by(j, rows, k)
            if not found or 2 * sum(size for size, _ in found) > len(rows):
                return [person for _, person in found]
        return []

    def _people_by(self, j: int, rows: Ints, k: int) -> list[tuple[int, FrequentPerson]]:
        """The people that the values of column k set apart, each with their number of rows."""
        values = self.traits.readings[k].values[rows]
        parts = [rows[values == value] for value in np.unique(values[~np.isnan(values)])]
        if len(parts) >= 2 * FLOORS.show:
            return []
        return [(len(own), p) for own in parts if (p := self._person_in(j, own, k))]

    def _person_in(self, j: int, rows: Ints, given: int | None = None) -> FrequentPerson | None:
        """The person whose rows most of these are, if their sex and age allow it to be one.

        The rows were chosen to agree in column j, and in the `given` one.
        """
        if len(rows) < (least := FLOORS.show if given is None else 3):
            return None
        traits, cells = self.traits, self.traits.cells[:, rows]
        usual = _usual(cells)
        differs, is_known = np.abs(cells - usual[:, None]) > 0, ~np.isnan(usual)
        if np.sum(is_known & (differs.mean(axis=1) <= 1 - MOSTLY)) < 2:
            return None
        shares = self._shares(usual)
        steady = is_known & (differs.mean(axis=1) <= (1 - MOSTLY) * (1 - shares))
        is_own = ~differs[steady].any(axis=0)
        own, telling = rows[is_own], steady & self._may_tell(j)
        columns = [j, *sorted(np.flatnonzero(telling).tolist(), key=lambda k: shares[k])]
        telling[[] if given is None else given] = False
        if len(own) < least or differs[traits.sexes][:, is_own].any():
            return None
        likeness = traits.likeness((own[1:], own[:-1]), (j,))
        # All the pupils of a girls' school agree in whatever describes it.
        alone = np.flatnonzero(steady & (MOSTLY * shares <= shares[j])).tolist()
        is_place = traits.is_named(j, headings.PLACE)
        is_shared = is_place or any(is_institution(traits, k) for k in alone)
        if not likeness.allows or (is_shared and not likeness.confirms):
            return None

        # A person with very many rows makes their own values common, though the column is fine.
        others = np.maximum(shares - shares[j], 2.0 ** -(traits.rarity + traits.sparsity))
        each = np.minimum(-np.log2(np.minimum(shares, others)), ONE_COLUMN)
        bits = self._bits(j, usual, each, telling)
        # Among all the values of all the columns, chance must not be expected to do that once.
        if (len(own) - 1) * bits < np.log2(len(traits.shuffled) * len(usual)):
            return None
        # The rows must share two rare values, or else a rare one and nearly every coarse one.
        coarse = is_known & self._may_tell(j) & self._is_coarse & (shares < NEARLY_ALL)
        needed = (0.5 if self._has_wave(cells[:, is_own]) else NEARLY_ALL) * max(coarse.sum(), 1)
        agrees = is_own.mean() >= NEARLY_ALL and steady[coarse].sum() >= needed
        is_rare = shares[j] <= 1 - MOSTLY and bits >= LEAST_BITS and telling.sum() > 1
        if (is_rare and agrees) or self._own_bits(j, usual, each, telling) >= 2 * ONE_COLUMN:
            return FrequentPerson(tuple(columns), tuple(usual[columns].tolist()))
        return None

    def _own_bits(self, j: int, usual: Floats, each: Floats, telling: Bools) -> float:
        """The `_bits` of the values other than 0, and more for those that seldom fit two people."""
        traits, own = self.traits, telling & ((usual != 0) | self._is_label)
        # One age, where the label does not settle it, is itself a sign of one person.
        bits = self._bits(j, usual, each, own) + (each * telling)[traits.ages].max(initial=0) / 2
        # Two fine values that are both shared are enough, as a date of birth and an income are.
        is_fine = ~self._is_label & (traits.rarity + traits.sparsity >= 2 * ONE_COLUMN)
        is_pair = is_fine[j] and (is_fine & own).any()
        return float(bits + (ONE_COLUMN if is_pair else min(traits.sparsity[j], ONE_COLUMN) / 4))

    def _bits(self, j: int, usual: Floats, each: Floats, columns: Bools) -> float:
        """How seldom a row without the value in column j has the usual ones in these columns."""
        rows, readings = self.traits.shuffled[:SAMPLE_ROWS], self.traits.readings
        rows = others = rows[readings[j].values[rows] != usual[j]]
        for k in np.flatnonzero(columns).tolist():
            rows = rows[readings[k].values[rows] == usual[k]]
        together = -np.log2(len(rows) / len(others)) if len(rows) else np.inf
        return float(min(together, each[columns].sum()))

    def _has_wave(self, cells: Floats) -> bool:
        """Whether a column never has a value twice, though strangers' rows surely would."""
        pairs = cells.shape[1] * (cells.shape[1] - 1) / 2
        differ = (np.diff(np.sort(cells, axis=1), axis=1) > 0).all(axis=1)
        return bool((differ & (pairs * self.traits.strangers.equal >= CERTAIN / 2)).any())


def _usual(cells: Floats) -> Floats:
    """Along the last axis, the majority's value if there is one. NaN if too many are empty."""
    known = (~np.isnan(cells)).sum(axis=-1, keepdims=True)
    middle = np.take_along_axis(np.sort(cells, axis=-1), known // 2, axis=-1)
    return np.where(known >= MOSTLY * cells.shape[-1], middle, np.nan)[..., 0]
