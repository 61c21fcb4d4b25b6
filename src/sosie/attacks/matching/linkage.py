"""Record linkage: match people to released rows, counting each agreement by how rare it is.

An agreement scores minus the logarithm of the share of people who agree as closely, so the
tolerance follows the column's local density, and a disagreement costs nothing. Only records that
fall next to each other in one of several sort orders are compared, which keeps the time linear.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from sosie.arrays import Bools, Floats, Ints, Singles, mid_ranks
from sosie.attacks.matching import linkage_kernels as kernels
from sosie.table.columns.schema import Table

PLAIN = "record linkage"
VARIANTS = tuple(
    PLAIN + view + part for view in ("", " by rank") for part in ("", " on a few columns")
)
SORTS = 12
"""The random sort orders. Each more finds a few more of the best matches, and takes as long."""
FINEST = 4
"""The four columns in which the fewest people agree are also searched on their own. Coarser
ones seldom point at a person, and each costs a pass."""
MOST_TELLING = 8
"""The most columns in a subset. A leak in more is left to the linkage on all columns."""
SEARCH_CELLS = 20_000_000
"""Pairs of columns are tried until so many cells were read, which bounds a wide table's time."""
_KEY_BITS = 52
"""A sort key has 62 bits, of which the last ten break ties at random."""


@dataclass(frozen=True, repr=False)
class RankedRows:
    """The people, then the released rows. A number's point is its rank among the people, from 0
    to 1, and a label's is its code; `shares` holds the share of people who have that value."""

    points: Singles
    shares: Singles
    is_label: Bools
    people: int

    def agreement(self, one: Ints, other: Ints) -> Floats:
        """For each pair of records, the score of each column."""
        apart = kernels.SLOPE * np.abs(self.points[one] - self.points[other])
        alike = (self.shares[one] + self.shares[other]) / 2 + apart
        return -np.log(np.minimum(alike, 1), dtype=np.float64)


@dataclass(frozen=True, repr=False)
class Links:
    """Each person's best released row and best other person, found on `columns`.

    `lead` is by how much that row outscores that person, and `usual` by how much that person
    outscores the next one. `copy` is the lead that an exact copy would have.
    """

    records: RankedRows
    columns: Ints
    row: Ints
    neighbour: Ints
    lead: Floats
    usual: Floats
    copy: Floats

    def leads_by_column(self, people: Ints) -> Floats:
        """The mean lead of these people, on every column of the table."""
        agree, rows = self.records.agreement, self.records.people + self.row[people]
        leads = agree(people, rows) - agree(people, self.neighbour[people])
        return leads.mean(axis=0) * np.isin(np.arange(leads.shape[1]), self.columns)


def link_every_way(people: Table, release: Table, rng: np.random.Generator) -> dict[str, Links]:
    """The links of each of `VARIANTS`. One that has nothing to add repeats the one before it."""
    found: list[Links] = []
    for records in as_records(people, release):
        whole, few = link(records, rng), _telling_columns(records)
        found += [whole, link(records, rng, few) if 0 < len(few) < len(people.columns) else whole]
    return dict(zip(VARIANTS, found * 2, strict=False))


def link(records: RankedRows, rng: np.random.Generator, columns: Ints | None = None) -> Links:
    """By the sorted neighbourhood method, on all the columns or on these."""
    columns = np.arange(len(records.is_label)) if columns is None else columns
    people, is_label = records.people, records.is_label[columns]
    points, shares = (x.take(columns, axis=1) for x in (records.points, records.shares))
    best = np.full((people + 1, 5), -1, np.int32)
    best[:, 3], best[:people, 4] = people, np.roll(np.arange(people), 1)
    crowding = shares[:people].mean(axis=0)
    fine = [[j] for j in np.argsort(crowding)[:FINEST] if crowding[j] < 0.02]
    mixed = [rng.permutation(len(columns)).tolist() for _ in range(min(SORTS, 2 * len(columns)))]
    levels, ties = points.max(axis=0) + 1, rng.integers(1024, size=len(points))
    label_bits = [int(n).bit_length() if is_label[j] else None for j, n in enumerate(levels)]
    for turn, leading in enumerate(fine + mixed):
        digits, keys = _digits(leading, label_bits, rng), np.empty(len(points), np.int64)
        kernels.fill_keys(points, digits, digits.astype(np.uint64), keys)
        order = np.argsort(keys * 1024 + ties)
        kernels.compare_neighbours(points, shares, order, best)
        if turn % 4 == 0 or len(order) > 3 * people:
            # Where the release is dense, people seldom fall next to each other.
            kernels.compare_neighbours(points, shares, order[order < people], best)
    made, first, second = best[:people, :3].T.clip(0) * kernels.NATS
    row, neighbour = best[:people, 3:].T.astype(np.int64, order="C")
    copy = kernels.own_scores(shares[:people])
    return Links(
        records, columns, row - people, neighbour, made - first, first - second, copy - first
    )


def as_records(people: Table, release: Table) -> list[RankedRows]:
    """The tables as they are. If any released number is distributed otherwise than the real one,
    also with it replaced by the real value of the same rank, which undoes any change of units."""
    is_label, size = np.array([column.is_label for column in people.columns]), people.rows
    views = np.empty((2, 2, len(is_label), size + release.rows), np.float32)
    is_moved = False
    for j, both in enumerate(np.fmin(np.hstack([people.values, release.values]), np.inf)):
        levels, level = np.unique(both, return_inverse=True)
        held, shown = (np.bincount(x, minlength=len(levels)) for x in np.split(level, [size]))
        known, shares = np.isfinite(levels), np.maximum(held, 1) / size
        # A missing number is too far from every rank to agree with it.
        points = np.where(known, mid_ranks(held) / size, 1.3)
        points = np.arange(len(levels)) if is_label[j] else points
        views[:, 0, j], views[:, 1, j] = points[level], shares[level]
        if not is_label[j] and (same_rank := _same_rank(held[known], shown[known])) is not None:
            level[size:], is_moved = np.r_[same_rank, len(levels) - 1][level[size:]], True
            # Every mapped value is a real one, so equalling it is no rarer than a few ranks off.
            views[1, :, j] = points[level], shares.clip(8 / size)[level]
    return [RankedRows(p.T.copy(), s.T.copy(), is_label, size) for p, s in views[: 1 + is_moved]]


def _same_rank(held: Ints, shown: Ints) -> Ints | None:
    """For each released level, the real one of that rank, if the ranks differ by more than their
    usual Kolmogorov-Smirnov distance. `held` and `shown` count each level in the two tables."""
    n, m = held.sum(), shown.sum()
    if not (n and m):
        return None
    ranks = mid_ranks(shown) / m
    if np.abs(ranks - mid_ranks(held) / n)[shown > 0].max() ** 2 <= 1 / n + 1 / m:
        return None
    return held.cumsum().searchsorted(ranks * n, side="right")


def _digits(columns: list[int], label_bits: list[int | None], rng: np.random.Generator) -> Floats:
    """A sort order: by these columns in turn, roughly at first and then ever more finely.

    `label_bits` holds the bits that each label takes, and None for a number.
    """
    digits, bits, step = list[float](), 0, int(rng.integers(2, 4))
    offsets = (rng.random(len(label_bits)) / 2**step).tolist()
    for turn, j in product(range(8), columns):
        if (size := label_bits[j]) is None:
            size = step + (turn == 0)
            digit = j, offsets[j], 1 << step * (turn + 1), 1 << size
        elif turn:
            continue
        else:
            digit = j, 0, 1, 1 << size
        if (bits := bits + size) > _KEY_BITS:
            break
        digits += digit
    return np.array(digits, np.float64).reshape(-1, 4)


def _telling_columns(records: RankedRows) -> Ints:
    """The few columns whose combinations the release repeats most faithfully, if any stand out.

    The search does not know who is a member, so it cannot favour members by luck.
    """
    size, numbers = len(records.points), np.flatnonzero(~records.is_label)
    crowding = records.shares[: records.people].mean(axis=0)
    fine = numbers[crowding[numbers] < 1 / 20]
    columns = np.r_[fine, np.argsort(crowding, kind="stable")]
    bins = np.where(records.is_label[columns], 1, 16)
    bins[: len(fine)] = np.clip(size // 40, 32, 256)
    codes = np.ascontiguousarray((records.points[:, columns] * bins).T, np.int64)
    if len(records.is_label) < 3:
        return columns[:0]
    best, chosen, levels = 4.0, [], codes.max(axis=1) + 1
    for first in range(min(len(codes) - 1, 1 + SEARCH_CELLS // codes.size)):
        found = kernels.evenness(
            codes[first], codes[first + 1 :], levels[first + 1 :], records.people
        )
        found[columns[first + 1 :] == columns[first]] = 0
        if found.max() > best:
            best, chosen = found.max(), [first, first + 1 + int(found.argmax())]
    while 0 < len(chosen) < MOST_TELLING:
        cells = 1_000_033 ** np.arange(len(chosen)) @ codes[chosen]
        cells = np.unique(cells, return_inverse=True)[1]
        found = kernels.evenness(cells, codes, levels, records.people)
        found[np.isin(columns, columns[chosen])] = 0
        if found.max() < 0.9 * best:
            break
        best = max(best, found.max())
        chosen.append(int(found.argmax()))
    return np.sort(columns[chosen])
