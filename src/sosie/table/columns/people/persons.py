"""Find the columns that tell people apart, and the rows that are one person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sosie.arrays import Floats, Ints
from sosie.errors import InputError
from sosie.phrases import listed
from sosie.table.columns.form import Reading
from sosie.table.columns.identifiers.fillers import without_fillers
from sosie.table.columns.identifiers.signs import OnePerson, Sign
from sosie.table.columns.people.different_people import numbers_strangers
from sosie.table.columns.people.frequent import FrequentPerson, find_frequent, telling_columns
from sosie.table.columns.people.groupings import SAMPLE_ROWS
from sosie.table.columns.people.histories import (
    Histories,
    find_histories,
    first_rows,
    too_many_repeats,
)
from sosie.table.columns.people.traits import Traits, find_traits
from sosie.table.columns.thresholds import LEAST_COUNT, NEARLY_ALL

BY_VALUES = Sign("a code whose rows look like one person's", OnePerson.SURELY)
SHARED = Sign(
    "a number that several people share, in a set or as a line of a family", OnePerson.NEVER
)


class PeopleRepeatError(InputError):
    """People have several rows, in a job that needs one for each."""


@dataclass(frozen=True, eq=False, repr=False)
class Persons:
    """`keys` holds the values, less fillers, of each column in which a value is one person.

    `shared` names the columns that only look like such a key. `histories` is what the values
    showed, if no key shows that many people repeat.
    """

    keys: dict[str, Floats]
    shared: tuple[str, ...]
    histories: Histories | None

    @property
    def repeated(self) -> tuple[str, ...]:
        """The columns that show somebody twice."""
        if self.histories:
            return self.histories.shown_by
        return tuple(name for name, values in self.keys.items() if count_repeats(values))

    def first(self, rows: int) -> Ints:
        """For each row, the first row of its person."""
        if self.histories:
            return self.histories.first
        return first_rows((self.keys[name] for name in self.repeated), rows)


def find_persons(
    readings: Sequence[Reading],
    signs: Mapping[str, Sign],
    declared: Mapping[str, bool],
    *,
    search: bool = True,
) -> Persons:
    """Without `search`, only the columns with a sign and the declared ones are looked at."""
    traits, keys, shared = find_traits(readings), {}, []
    named = {reading.column.name: reading for reading in readings}
    for j, (name, reading) in enumerate(named.items()):
        if declared.get(name, name in signs):
            values = without_fillers(reading.column, reading.values)
            if name in declared:
                keys[name] = values
            elif _is_personal(signs[name], values, traits):
                if count_repeats(values) and numbers_strangers(traits, j):
                    shared.append(name)
                else:
                    keys[name] = values
    for group in [keys[name] for name in keys if name in declared]:
        for name in [n for n in keys if n not in declared and numbers_within(keys[n], group)]:
            shared.append(name)
            del keys[name]
    found = Persons(keys, tuple(shared), None)
    not_persons = [name for name, said in declared.items() if not said]
    if not search:
        return found
    if too_many_repeats(first := found.first(len(readings[0].values))):
        is_sure = any(
            n in declared or signs[n].one_person is OnePerson.SURELY for n in found.repeated
        )
        return found if is_sure else _above_key(found, first, readings, not_persons)
    histories = find_histories(traits, not_persons)
    if histories and (key := histories.key):
        keys = {key: without_fillers(named[key].column, named[key].values)} | keys
    elif frequent := find_frequent(traits, not_persons):
        histories = _with_frequent(Persons(keys, found.shared, histories), frequent, readings)
    return Persons(keys, found.shared, histories)


def _above_key(
    found: Persons, first: Ints, readings: Sequence[Reading], not_persons: Sequence[str]
) -> Persons:
    """A key that is not named as a person's may number orders, of which one person has many."""
    rows, unit = np.unique(first, return_inverse=True)
    once = [replace(r, values=r.values[rows]) for r in readings if r.column.name not in found.keys]
    above = find_histories(find_traits(once), not_persons) if once else None
    if above is None:
        return found
    keys = {r.column.name: r.values for r in readings if r.column.name == above.key}
    return Persons(keys, found.shared, replace(above, first=rows[above.first][unit]))


def _with_frequent(
    others: Persons, frequent: Sequence[FrequentPerson], readings: Sequence[Reading]
) -> Histories:
    table = [reading.values for reading in readings]
    first, owner = others.first(len(table[0])), np.full(len(table[0]), np.nan)
    for number, person in enumerate(frequent):
        owner[person.has(table)] = number
    if others.histories:
        # Among visits, two look-alikes have rows enough to pass for one frequent person.
        owner[np.bincount(first)[first] > 1] = np.nan
    first = first_rows([first.astype(np.float64), owner], len(owner))
    names = tuple(readings[j].column.name for j in telling_columns(frequent))
    return Histories(first, None, others.histories.columns if others.histories else names)


def numbers_within(values: Floats, group: Floats | Ints) -> bool:
    """Whether the values count from 0 or 1 anew in nearly every group, as a household's lines do.

    Large groups do not count: they may be the items of a test that the same people all took.

    >>> homes = np.array([7, 7, 8, 9, 9])
    >>> numbers_within(np.array([1.0, 2, 1, 1, 2]), homes), numbers_within(np.arange(5.0), homes)
    (True, False)
    """
    known = ~np.isnan(values) & ~np.isnan(group)
    pairs = pl.DataFrame({"group": group[known], "value": values[known]}).unique()
    groups = pairs.group_by("group").agg(low=pl.min("value"), high=pl.max("value"), size=pl.len())
    low, high, sizes = (groups[name].to_numpy() for name in ("low", "high", "size"))
    if len(sizes) < 2 or sizes.max() < 2 or np.median(sizes) >= LEAST_COUNT:
        return False
    return bool(np.mean(np.isin(low, (0, 1)) & (high - low == sizes - 1)) >= NEARLY_ALL)


def count_repeats(values: Floats) -> int:
    known = values[~np.isnan(values)]
    return len(known) - len(np.unique(known))


def refuse_many_repeats(first: Ints, names: Sequence[str], role: str = "table") -> None:
    if too_many_repeats(first):
        raise people_repeat(names, role)


def people_repeat(names: Sequence[str], role: str = "table") -> InputError:
    cause = (
        f"People repeat in the {role}, by {listed(map(repr, names))}: a tenth of the "
        "rows or more are not a person's first, so one person could stand behind a value "
        "alone."
    )
    return PeopleRepeatError(
        f"{cause} {way_out(names)}",
        on_page=f"{cause} Give one row per person or, if the rows are different people, say so "
        "under Columns.",
    )


def way_out(names: Sequence[str]) -> str:
    them = "that column" if len(names) == 1 else "those columns"
    return (
        "Give one row per person (the first visit, or a summary of all); if rows that agree there "
        f"are different people, set person = false for {them} in a --schema file."
    )


def _is_personal(sign: Sign, values: Floats, traits: Traits) -> bool:
    """Whether the rows that share an identifier's value are one person, going by sex and age."""
    if sign.one_person in (OnePerson.SURELY, OnePerson.NEVER):
        return sign.one_person is OnePerson.SURELY
    rows = traits.shuffled[: 10 * SAMPLE_ROWS]
    rows = rows[np.argsort(values[rows], kind="stable")]
    same = values[rows[1:]] == values[rows[:-1]]
    likeness = traits.likeness((rows[1:][same], rows[:-1][same]))
    if sign.one_person is OnePerson.PERHAPS or _differ_in_birth(values, traits):
        return likeness.confirms
    return not likeness.refutes


def _differ_in_birth(values: Floats, traits: Traits) -> bool:
    """Whether values repeat, but never with one date of birth, however few such rows there are."""
    if not traits.births:
        return False
    born = traits.cells[traits.births[0]]
    order = np.lexsort((born, values))
    steps = np.diff(born[order])[np.diff(values[order]) == 0]
    return bool(len(steps) and (steps > 0).all())
