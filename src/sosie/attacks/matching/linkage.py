"""Record linkage: match people to released rows, counting each agreement by how rare it is.

An agreement scores minus the logarithm of the share of people who agree as closely, so the
tolerance follows the column's local density, and a disagreement costs nothing. Only records that
fall next to each other in one of several sort orders are compared, which keeps the time linear.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.attacks.matching import linkage_kernels as kernels
from sosie.attacks.matching.distance_kernels import Singles
from sosie.table.columns.schema import Table

PLAIN = "record linkage"
VARIANTS = tuple(
    PLAIN + view + part for view in ("", " by rank") for part in ("", " on a few columns")
)
SORTS = 12
FINE_SORTS = 4
MOST_TELLING = 8
SEARCH_CELLS = 20_000_000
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
    part, people = records if columns is None else records.select(columns), records.people
    columns = np.arange(len(records.is_label)) if columns is None else columns
    points, shares = part.points, part.shares
    best = np.full((people + 1, 5), -1, np.int32)
    best[:, 3], best[:people, 4] = people, np.roll(np.arange(people), 1)
    crowding = part.shares[:people].mean(axis=0)
    fine = [[j] for j in np.argsort(crowding)[:FINE_SORTS] if crowding[j] < 0.02]
    mixed = [rng.permutation(len(columns)).tolist() for _ in range(min(SORTS, 2 * len(columns)))]
    levels, ties = part.points.max(axis=0) + 1, rng.integers(1024, size=len(points))
    label_bits = [int(n).bit_length() if part.is_label[j] else None for j, n in enumerate(levels)]
    for turn, leading in enumerate(fine + mixed):
        keys = kernels.sort_keys(points, _digits(leading, label_bits, rng), ties)
        order = np.argsort(keys)
        kernels.compare_neighbours(points, shares, order, best)
        if turn % 4 == 0 or len(order) > 3 * people:
            # Where the release is dense, people seldom fall next to each other.
            kernels.compare_neighbours(points, shares, order[order < people], best)
    made, first, second = best[:people, :3].T.clip(0) * kernels.NATS
    row, neighbour = best[:people, 3:].T.astype(np.int64, order="C")
    own = kernels.own_scores(shares[:people])
    return Links(
        records, columns, row - people, neighbour, made - first, first - second, own - first
    )


def as_records(people: Table, release: Table) -> Records:
    return _ranked(people, release.values, np.arange(len(people.columns)))[0]


def _ranked(people: Table, released: Floats, columns: Ints) -> tuple[Records, Bools]:
    """The records of these columns, for each of which `released` has a row, and which of them
    are numbers that the release distributes otherwise than the real table."""
    filled = np.empty((len(columns), 2, people.rows + released.shape[1]), np.float32)
    is_label, gaps = np.array([people.columns[j].is_label for j in columns]), np.zeros(len(columns))
    known = np.stack([(~np.isnan(x)).sum(axis=1) for x in (people.values[columns], released)], 1)
    for i, j in enumerate(columns):
        both = np.fmin(np.concatenate([people.values[j], released[i]]), np.inf)
        gaps[i] = kernels.fill_ranks(
            both, both.argsort(), known[i], people.rows, is_label[i], filled[i]
        )
    is_moved = ~is_label & known.all(axis=1) & (gaps**2 > (1 / known.clip(1)).sum(axis=1))
    return Records(filled[:, 0].T.copy(), filled[:, 1].T.copy(), is_label, people.rows), is_moved


def _views(people: Table, release: Table) -> list[Records]:
    """The tables as they are, and with each released number that is distributed otherwise than
    the real one replaced by the real value of the same rank. That undoes any change of units."""
    plain, is_moved = _ranked(people, release.values, np.arange(len(people.columns)))
    if not is_moved.any():
        return [plain]
    mapped = release.values[is_moved]
    for true, made in zip(people.values[is_moved], mapped, strict=True):
        real, known = np.sort(true[~np.isnan(true)]), ~np.isnan(made)
        _, level, counts = np.unique(made[known], return_inverse=True, return_counts=True)
        made[known] = real[(mid_ranks(counts) / len(level) * len(real)).astype(np.int64)[level]]
    moved = _ranked(people, mapped, np.flatnonzero(is_moved))[0]
    points, shares = plain.points.copy(), plain.shares.copy()
    # Every mapped value is a real one, so equalling it is no rarer than being a few ranks off.
    points[:, is_moved], shares[:, is_moved] = moved.points, moved.shares.clip(8 / people.rows)
    return [plain, replace(plain, points=points, shares=shares)]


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
