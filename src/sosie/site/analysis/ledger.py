"""Flag a result that, set beside an earlier one, would tell about a few people."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.site.analysis.requests import Request
from sosie.site.analysis.results import Grouping
from sosie.site.analysis.running import groupings
from sosie.site.analysis.thresholds import Thresholds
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
    # Twins are told apart by their number among equals.
    order = np.argsort(keys, kind="stable")
    keys[order] += (np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])).astype(
        np.uint64
    )
    return keys


def ledger_flags(new: Asked, earlier: Iterable[Asked]) -> tuple[str, ...]:
    own, least = groupings(new.request, new.table, new.thresholds), new.thresholds.min_people
    places: dict[int, tuple[Keys, Ints, Ints, int]] = {}
    close = []
    for old in earlier:
        if (
            old.request == new.request
            and old.table is new.table
            and old.thresholds == new.thresholds
        ):
            continue
        if id(old.keys) not in places:
            everyone, place = np.unique(np.r_[new.keys, old.keys], return_inverse=True)
            # The keys are kept too, so that their id cannot pass to another array.
            places[id(old.keys)] = (
                old.keys,
                place[: len(new.keys)],
                place[len(new.keys) :],
                len(everyone),
            )
        _, ours, theirs, people = places[id(old.keys)]
        others = [
            _placed(g, theirs, people) for g in groupings(old.request, old.table, old.thresholds)
        ]
        if any(_differ_by_few(_placed(a, ours, people), b, least) for a in own for b in others):
            close.append(old.name)
    flags = [
        f"Its people differ from those of request {name} by fewer than {least}, or by a "
        "suppressed cell, so the two together would tell about them."
        for name in close[:MAX_NAMED]
    ]
    return (
        *flags,
        *[f"The same goes for {len(close) - MAX_NAMED} more."] * (len(close) > MAX_NAMED),
    )


def _stable(column: Column, values: Floats) -> Floats:
    """Labels by their text, since their codes change with the list of labels."""
    if not column.is_label:
        return values
    digests = (hashlib.blake2b(label.encode(), digest_size=6).digest() for label in column.labels)
    numbers = np.array([*map(int.from_bytes, digests), np.nan])
    return numbers[np.nan_to_num(values, nan=-1).astype(np.int64)]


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
