"""Record linkage: match people to released rows, counting each agreement by how rare it is.

An agreement scores minus the logarithm of the share of people who agree as closely, so the
tolerance follows the column's local density, and a disagreement costs nothing. Only records that
fall next to each other in one of several sort orders are compared, which keeps the time linear.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.attacks import linkage_kernels as kernels
from sosie.attacks.distance_kernels import Singles
from sosie.table.columns.schema import Table

PLAIN = "record linkage"
VARIANTS = tuple(
    PLAIN + view + part for view in ("", " by rank") for part in ("", " on a few columns")
)
SORTS = 12
FINE_SORTS = 4
MOST_TELLING = 8
SEARCH_CELLS = 20_000_000
_MISSING = 1.3
_KEY_BITS = 52


@dataclass(frozen=True, repr=False)
class Records:
    """The people, then the released rows. A number's point is its rank among the people, from 0
    to 1, and a label's is its code; `shares` holds the share of people who have that value."""

    points: Singles
    shares: Singles
    is_label: Bools
    people: int

    def select(self, columns: Ints) -> "Records":
        points, shares = (np.ascontiguousarray(x[:, columns]) for x in (self.points, self.shares))
        return Records(points, shares, self.is_label[columns], self.people)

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

    records: Records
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
    for records in _views(people, release):
        whole, few = link(records, rng), _telling_columns(records)
        found += [whole, link(records, rng, few) if 0 < len(few) < len(people.columns) else whole]
    return dict(zip(VARIANTS, found * 2, strict=False))


def link(records: Records, rng: np.random.Generator, columns: Ints | None = None) -> Links:
    columns = np.arange(len(records.is_label)) if columns is None else columns
    part, people = records.select(columns), records.people
    points, shares = part.points, part.shares
    best, who = np.full((people, 3), -1e-9), np.zeros((people, 2), np.int64)
    who[:, 1] = np.roll(np.arange(people), 1)
    crowding = part.shares[:people].mean(axis=0)
    fine = [[j] for j in np.argsort(crowding)[:FINE_SORTS] if crowding[j] < 0.02]
    mixed = [rng.permutation(len(columns)).tolist() for _ in range(min(SORTS, 2 * len(columns)))]
    levels, ties = part.points.max(axis=0) + 1, rng.integers(1024, size=len(points))
    for turn, leading in enumerate(fine + mixed):
        keys = kernels.sort_keys(points, _digits(leading, part.is_label, levels, rng), ties)
        order = np.argsort(keys)
        kernels.compare_neighbours(points, shares, order, best, who)
        if turn % 4 == 0 or len(order) > 3 * people:
            # Where the release is dense, people seldom fall next to each other.
            kernels.compare_neighbours(points, shares, order[order < people], best, who)
    row, first, second = best.T
    own = kernels.own_scores(shares[:people])
    return Links(records, columns, who[:, 0], who[:, 1], row - first, first - second, own - first)


def as_records(people: Table, release: Table) -> Records:
    shape = len(people.columns), people.rows + release.rows
    points, shares = np.empty(shape, np.float32), np.empty(shape, np.float32)
    is_label = np.array([column.is_label for column in people.columns])
    for j, both in enumerate(np.hstack([people.values, release.values])):
        levels, level = np.unique(both, return_inverse=True)
        held = np.bincount(level[: people.rows], minlength=len(levels)) / people.rows
        ranks = np.where(np.isnan(levels), _MISSING, mid_ranks(held))
        points[j] = level if is_label[j] else ranks[level]
        shares[j] = np.maximum(held, 1 / people.rows)[level]
    return Records(points.T.copy(), shares.T.copy(), is_label, people.rows)


def _views(people: Table, release: Table) -> list[Records]:
    """The tables as they are, and with each released number that is distributed otherwise than
    the real one replaced by the real value of the same rank. That undoes any change of units."""
    plain, mapped, moved = as_records(people, release), release.values.copy(), []
    for j in np.flatnonzero(~plain.is_label):
        known = ~np.isnan(mapped[j])
        real, made = np.sort(people.values[j][~np.isnan(people.values[j])]), mapped[j, known]
        if len(real) and len(made):
            _, level, counts = np.unique(made, return_inverse=True, return_counts=True)
            ranks = (mid_ranks(counts) / len(made))[level]
            among_real = plain.points[people.rows :, j][known] * people.rows / len(real)
            if np.abs(ranks - among_real).max() ** 2 > 1 / len(real) + 1 / len(made):
                mapped[j, known] = real[(ranks * len(real)).astype(np.int64)]
                moved.append(j)
    if not moved:
        return [plain]
    ranked = as_records(people, Table(release.columns, mapped))
    # Every mapped value is a real one, so equalling it is no rarer than being a few ranks off.
    ranked.shares[:, moved] = np.maximum(ranked.shares[:, moved], 8 / people.rows)
    return [plain, ranked]


def _digits(
    columns: list[int], is_label: Bools, levels: Singles, rng: np.random.Generator
) -> Floats:
    """A sort order: by these columns in turn, roughly at first and then ever more finely."""
    digits, bits, step = [], 0, int(rng.integers(2, 4))
    offsets = rng.random(len(is_label)) / 2**step * ~is_label
    for turn, j in product(range(8), columns):
        if turn and is_label[j]:
            continue
        size = int(levels[j]).bit_length() if is_label[j] else step + (turn == 0)
        if (bits := bits + size) > _KEY_BITS:
            break
        digits.append((j, offsets[j], 1 if is_label[j] else 2 ** (step * (turn + 1)), 2**size))
    return np.array(digits, np.float64)


def _telling_columns(records: Records) -> Ints:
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
    best, chosen = 4.0, []
    for first in range(min(len(codes) - 1, 1 + SEARCH_CELLS // codes.size)):
        found = kernels.evenness(codes[first], codes[first + 1 :], records.people)
        found[columns[first + 1 :] == columns[first]] = 0
        if found.max() > best:
            best, chosen = found.max(), [first, first + 1 + int(found.argmax())]
    while 0 < len(chosen) < MOST_TELLING:
        cells = 1_000_033 ** np.arange(len(chosen)) @ codes[chosen]
        found = kernels.evenness(cells, codes, records.people)
        found[np.isin(columns, columns[chosen])] = 0
        if found.max() < 0.9 * best:
            break
        best = max(best, found.max())
        chosen.append(int(found.argmax()))
    return np.sort(columns[chosen])
