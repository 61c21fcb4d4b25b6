"""Flag a result that, set beside an earlier one, would tell about a few people."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Ints
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Grouping
from sosie.site.analysis.subjects import Subjects, find_subjects
from sosie.site.analysis.thresholds import Thresholds
from sosie.stats.levels import Keys
from sosie.table import Table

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
