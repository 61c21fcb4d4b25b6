"""Flag a result that, set beside an earlier one, would tell about a few people."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.suppression import SOLVABLE, Thresholds
from sosie.errors import InputError
from sosie.site.analysis import models
from sosie.site.analysis.cells import cross
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Grouping
from sosie.site.analysis.selection import find_column
from sosie.stats.levels import Keys, row_keys
from sosie.table import Column, Source, Table

MAX_NAMED = 5


@dataclass(frozen=True, eq=False)
class Asked:
    """A request with the version of the table that answers it, whose people are `keys`."""

    name: str
    request: Request
    table: Table
    keys: Keys = field(repr=False)
    thresholds: Thresholds


@dataclass(frozen=True)
class Subjects:
    """`counted` are the groups whose sizes the answer gives away, and `summed` names the column
    whose total it gives in each.

    People who share a usual value, such as no debt, hide nobody in a difference of two totals.
    `contributors` therefore holds the groups without them, by that value.
    """

    counted: list[Grouping]
    summed: str = ""
    contributors: dict[float, list[Grouping]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Overlap:
    """Where the people of the new table and of an old one stand among all `people` of both.

    Holding `old_keys` keeps their id, by which this is found, from passing to another array.
    """

    old_keys: Keys
    ours: Ints
    theirs: Ints
    people: int


def ledger_flags(new: Asked, earlier: Iterable[Asked]) -> tuple[str, ...]:
    own, least = find_subjects(new.request, new.table, new.thresholds), new.thresholds.min_people
    overlaps: dict[int, _Overlap] = {}
    close = []
    for old in earlier:
        if _is_repeat(new, old):
            continue
        if id(old.keys) not in overlaps:
            overlaps[id(old.keys)] = _overlap(new.keys, old.keys)
        pairs = _comparable(own, find_subjects(old.request, old.table, old.thresholds))
        if any(_any_close(ours, theirs, overlaps[id(old.keys)], least) for ours, theirs in pairs):
            close.append(old.name)
    flags = [
        f"Its people differ from those of request {name} by fewer than {least}, or by a "
        "suppressed cell, so the two together would tell about them."
        for name in close[:MAX_NAMED]
    ]
    if len(close) > MAX_NAMED:
        flags.append(f"The same goes for {len(close) - MAX_NAMED} more.")
    return tuple(flags)


def _is_repeat(new: Asked, old: Asked) -> bool:
    return (
        old.request == new.request and old.table is new.table and old.thresholds == new.thresholds
    )


def _comparable(one: Subjects, other: Subjects) -> Iterator[tuple[list[Grouping], list[Grouping]]]:
    yield one.counted, other.counted
    if one.summed == other.summed:
        for usual in one.contributors.keys() & other.contributors.keys():
            yield one.contributors[usual], other.contributors[usual]


def _overlap(new: Keys, old: Keys) -> _Overlap:
    everyone, place = np.unique(np.r_[new, old], return_inverse=True)
    return _Overlap(old, place[: len(new)], place[len(new) :], len(everyone))


def _any_close(own: list[Grouping], others: list[Grouping], overlap: _Overlap, least: int) -> bool:
    ours = (_placed(grouping, overlap.ours, overlap.people) for grouping in own)
    theirs = [_placed(grouping, overlap.theirs, overlap.people) for grouping in others]
    return any(_differ_by_few(a, b, least) for a in ours for b in theirs)


def _placed(grouping: Grouping, places: Ints, people: int) -> Grouping:
    cell = np.full(people, -1)
    cell[places] = grouping.cell
    return Grouping(cell, grouping.shown)


def _differ_by_few(one: Grouping, other: Grouping, least: int) -> bool:
    """Whether a shown cell of either, or the total of them, nearly equals a sum of the other's."""
    shape = len(one.shown) + 1, len(other.shown) + 1
    shared = np.bincount((one.cell + 1) * shape[1] + other.cell + 1, minlength=shape[0] * shape[1])
    counts = shared.reshape(shape)
    first, second = (np.array([False, *each.shown]) for each in (one, other))
    return _nearly_a_sum(counts, first, second, least) or _nearly_a_sum(
        counts.T, second, first, least
    )


def _nearly_a_sum(counts: Ints, rows: Bools, columns: Bools, least: int) -> bool:
    """`counts` crosses two groupings, each with nobody's cell first; the masks mark shown cells."""
    if not rows.any() or not columns.any():
        return False
    sizes, groups = counts.sum(axis=0), np.vstack([counts[rows], counts[rows].sum(axis=0)])
    # Taking away each shown cell that lies mostly inside leaves the fewest people.
    taken = columns & (2 * groups > sizes)
    left = np.where(taken, sizes - groups, groups)
    people = left.sum(axis=1)
    is_suppressed = (left[:, 1:] == sizes[1:]) & (left[:, 1:] == people[:, None]) & ~columns[1:]
    return bool(((people > 0) & ((people < least) | is_suppressed.any(axis=1))).any())


def find_subjects(request: Request, table: Table, limits: Thresholds) -> Subjects:
    try:
        if request.is_model:
            prepared = models.prepare(request, table)
            groupings = models.model_groupings(prepared, table.rows)
            formula = prepared.coding.formula
            summed = "" if formula.event else formula.outcome.column
        else:
            groupings, summed = [cross(request, table, limits).grouping], request.of
    except InputError:
        return Subjects([])
    if not summed:
        return Subjects(groupings)
    values = table.values[find_column(table, summed)]
    held = np.unique(values[groupings[0].cell >= 0])
    solved = held if len(held) <= SOLVABLE else ()
    by_value = [grouping.among(values == value) for value in solved for grouping in groupings]
    contributors = {
        usual: [grouping.among(values != usual) for grouping in groupings]
        for usual in _usual_values(values, limits.min_people)
    }
    return Subjects(groupings + by_value, summed, contributors)


def _usual_values(values: Floats, least: int) -> set[float]:
    """Zero and the commonest value, if `least` people have them."""
    held, holders = np.unique(values[~np.isnan(values)], return_counts=True)
    commonest = np.arange(len(held)) == (holders.argmax() if len(held) else 0)
    return set(held[(commonest | (held == 0)) & (holders >= least)].tolist())


def person_keys(source: Source) -> Keys:
    """A number for each person that stays theirs in later versions of the table, in any order.

    It stands for their identifier or, where there is none, for their whole row.
    """
    table = source.table
    by_name = sorted(zip(table.columns, table.values, strict=True), key=lambda pair: pair[0].name)
    keys = row_keys(np.array([_stable(column, values) for column, values in by_name]))
    for reading in source.left_out:
        if reading.column.name in source.persons[:1]:
            own = _stable(reading.column, reading.values[source.positions])
            keys = np.where(np.isnan(own), keys, row_keys(own[None]))
    # People with equal rows are told apart by their number among those.
    order = np.argsort(keys, kind="stable")
    among_equals = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    keys[order] += among_equals.astype(np.uint64)
    return keys


def _stable(column: Column, values: Floats) -> Floats:
    """Labels by their text, since their codes change with the list of labels."""
    if not column.is_label:
        return values
    digests = (hashlib.blake2b(label.encode(), digest_size=6).digest() for label in column.labels)
    numbers = np.array([*map(int.from_bytes, digests), np.nan])
    return numbers[np.nan_to_num(values, nan=-1).astype(np.int64)]
