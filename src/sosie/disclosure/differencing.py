"""What sums over groups of people give away when they are set beside each other."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from sosie.arrays import Bools, Floats, Ints

NEARLY = 0.97
"""A weighted sum rests on some people if they hold this share of its squared weights."""
_ROUNDS, _EACH_ROUND = 5, 40
_SUSPECTS, _CHUNK = 40, 2_000
_DEPENDENT = 1e-9


@dataclass(frozen=True)
class Grouping:
    """The groups of people that a result tells something about.

    `cell` is each person's group, or -1. `shown[cell]` is false where it was suppressed.
    """

    cell: Ints = field(repr=False)
    shown: tuple[bool, ...]

    def among(self, people: Bools) -> "Grouping":
        return Grouping(np.where(people, self.cell, -1), self.shown)

    def members(self, group: int) -> Bools:
        """The group after the last stands for all that are shown."""
        if group < len(self.shown):
            return np.asarray(self.cell == group)
        return np.asarray(np.array([*self.shown, False])[self.cell])

    def sums(self) -> sparse.csr_array:
        """A row of ones and zeros for each shown group."""
        people = np.flatnonzero(self.members(len(self.shown)))
        rows = (np.cumsum(self.shown) - 1)[self.cell[people]]
        shape = sum(self.shown), len(self.cell)
        return sparse.csr_array((np.ones(len(people)), (rows, people)), shape)


@dataclass(frozen=True)
class Remainders:
    """For each group of one result, and last for their total: the `people` who are left when the
    other's groups are taken from it, and whether those are a `suppressed` group of the other.
    `matched` is false for a group that is not shown, or that nothing can be taken from.
    """

    people: Ints
    suppressed: Bools
    matched: Bools


def remainders(one: Grouping, other: Grouping) -> Remainders:
    rows, columns = np.array([False, *one.shown]), np.array([False, *other.shown])
    pairs = (one.cell.astype(np.int64) + 1) * len(columns) + other.cell + 1
    counts = np.bincount(pairs, minlength=len(rows) * len(columns)).reshape(len(rows), -1)
    sizes, groups = counts.sum(axis=0), np.vstack([counts[1:], counts[rows].sum(axis=0)])
    # Taking away each shown cell that lies mostly inside leaves the fewest people.
    taken = columns & (2 * groups > sizes)
    left = np.where(taken, sizes - groups, groups)
    people = left.sum(axis=1)
    is_cell = (left[:, 1:] == sizes[1:]) & (left[:, 1:] == people[:, None]) & ~columns[1:]
    matched = np.array([*one.shown, True]) & taken.any(axis=1)
    return Remainders(people, is_cell.any(axis=1) & (people > 0), matched)


def isolating_sums(new: sparse.csr_array, earlier: sparse.csr_array, few: int) -> Ints:
    """The earlier sums that, with the new ones, add up to a sum over `few` people or fewer.

    Each row holds the weights of one sum. What the new or the earlier sums do alone does not
    count. To find the sparsest sum is NP-hard, so this looks around the people of most leverage.
    """
    if not new.shape[0] or not earlier.shape[0]:
        return np.zeros(0, np.int64)
    new, earlier = _unit_rows(new), _unit_rows(earlier)
    nearest = _nearest(new, earlier)
    both = _Span(sparse.vstack([new, earlier[nearest]], format="csr"))
    own, before = _Span(new), _Span(earlier[nearest])
    leverages = both.leverages()
    gains = leverages - np.maximum(own.leverages(), before.leverages())
    # The leverages of a group add up to at least its share, so one of them must be this high.
    gains[leverages < NEARLY / few] = 0
    for _ in range(_SUSPECTS):
        if gains[person := int(gains.argmax())] < 0.01:
            break
        fitted = np.abs(both.weights(np.array([person]))[:, 0] @ both.whitening @ both.sums)
        group = np.argsort(-fitted, kind="stable")[:few]
        group = group[fitted[group] > 0.1 * fitted[group[0]]]
        gains[group] = gains[person] = 0
        share, direction = both.share(group)
        if share > NEARLY and max(own.share(group)[0], before.share(group)[0]) <= NEARLY:
            used = np.abs(direction @ both.whitening)[new.shape[0] :]
            return np.asarray(nearest[used > 0.1 * used.max()])
    return np.zeros(0, np.int64)


class _Span:
    """All weighted sums of some sums. The rows of `whitening @ sums` are orthonormal."""

    def __init__(self, sums: sparse.csr_array) -> None:
        self.sums = sums.tocsc()
        sizes, directions = np.linalg.eigh((sums @ sums.T).toarray())
        kept = sizes > _DEPENDENT
        self.whitening = (directions[:, kept] / np.sqrt(sizes[kept])).T

    def weights(self, people: Ints) -> Floats:
        return np.asarray(self.whitening @ self.sums[:, people])

    def leverages(self) -> Floats:
        """Computed once for all the people who have the same weights."""
        signatures = np.cos(np.arange(self.sums.shape[0])) @ self.sums
        _, people, kind = np.unique(signatures, return_index=True, return_inverse=True)
        chunks = np.array_split(people, len(people) // _CHUNK + 1)
        return np.concatenate([(self.weights(chunk) ** 2).sum(axis=0) for chunk in chunks])[kind]

    def share(self, group: Ints) -> tuple[float, Floats]:
        """The most that the group holds of the squared weights of any sum, and that sum."""
        if not len(self.whitening):
            return 0.0, np.zeros(0)
        directions, sizes, _ = np.linalg.svd(self.weights(group), full_matrices=False)
        return float(sizes[0] ** 2), directions[:, 0]


def _unit_rows(sums: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(sums.power(2).sum(axis=1))
    scales = np.repeat(1 / np.where(lengths > 0, lengths, 1), np.diff(sums.indptr))
    return sparse.csr_array((sums.data * scales, sums.indices, sums.indptr), sums.shape)


def _nearest(new: sparse.csr_array, earlier: sparse.csr_array) -> Ints:
    """All earlier sums or, of many, those that best explain the new (by matching pursuit)."""
    if earlier.shape[0] <= _ROUNDS * _EACH_ROUND:
        return np.arange(earlier.shape[0])
    distinct = np.unique(earlier @ np.cos(np.arange(earlier.shape[1])), return_index=True)[1]
    earlier = earlier[distinct]
    aims = new.T @ np.cos(np.outer(np.arange(new.shape[0]), [0, 1, 2]))
    chosen, left = np.zeros(0, np.int64), aims
    for _ in range(_ROUNDS):
        order = np.argsort(-((earlier @ left) ** 2).sum(axis=1), kind="stable")
        chosen = np.r_[chosen, order[~np.isin(order, chosen)][:_EACH_ROUND]]
        span = _Span(earlier[chosen])
        left = aims - span.sums.T @ (span.whitening.T @ (span.whitening @ (span.sums @ aims)))
    return np.asarray(distinct[chosen])


def follows_but_for_few(values: Floats, others: Floats, group: Bools, few: int) -> bool:
    """Whether in the group, but for `few` people or none, `values` are a weighted sum of `others`.

    Their totals then leave a total over those few. A rule that holds for everybody leaves nothing.
    """
    known = ~np.isnan(values) & ~np.isnan(others).any(axis=0)
    inside = np.flatnonzero(group & known)
    few = min(few, len(inside) // 4)
    if len(inside) - few < 2 * len(others) + 4:
        return False
    x = np.c_[np.ones(len(inside)), (others[:, inside].T - others[:, inside].mean(axis=1))]
    y, kept = values[inside], np.arange(len(inside))
    for _ in range(3):
        slopes = np.linalg.lstsq(x[kept], y[kept])[0]
        misses = np.abs(y - x @ slopes)
        kept = np.argsort(misses, kind="stable")[: len(inside) - few]
    # Room for figures that were rounded after they were computed.
    slack = 1e-3 * y[kept].std()
    if not slack or misses[kept].max() > slack:
        return False
    rest = values[known] - slopes[1:] @ others[:, known]
    return bool(np.ptp(rest) > 4 * slack)
