"""Look for a released column that was left in the order of the real rows.

Anybody who knows that order could read off each person's value. The column is compared in place,
shifted, reversed, with the real rows sorted, and in stretches that may lie anywhere.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from sosie.arrays import Floats, Ints
from sosie.attacks.counts import PROMISING, Count, against, any_of, either
from sosie.stats.levels import coarse_codes, is_categorical
from sosie.table.columns.schema import Table

AROUND = (*range(-8, 0), *range(1, 9))
"""The shifts that show how often two columns agree by chance."""
FIRST_ROWS = 5_000
"""Sort orders are screened, and stretches sought, in so many rows, since both try many places."""
SPARE_BITS = 20
"""A stretch counts if chance would put it anywhere in the release once in 2**20 times, which leaves
room under the level for hundreds of columns."""
_MOST_CODES = 32
"""Labels are folded into so many, so that the first rows can estimate their transitions."""

Codes = NDArray[np.uint16]


@dataclass(frozen=True, repr=False)
class Orders:
    """What orders the rows, other than the columns that are audited.

    `positions` gives the place of each real row in its file, if some rows were dropped.
    `real` and `released` hold the sort keys of each table's identifiers.
    """

    positions: Ints | None = None
    real: tuple[Floats, ...] = ()
    released: tuple[Floats, ...] = ()


AS_GIVEN = Orders()


def row_order(real: Table, release: Table, orders: Orders = AS_GIVEN) -> list[Count]:
    """By column, how often released row i agrees with real row i, beside the rows around it.

    The same is asked of the best shift of the release, read forwards and backwards, and of the
    real rows once they are sorted by any column.
    """
    positions = np.arange(real.rows) if orders.positions is None else orders.positions
    true, made = (np.empty(table.values.shape, np.uint16) for table in (real, release))
    moved, stretches = [], []
    for j, name in enumerate(real.names):
        true[j] = coarse_codes(real, j, real.values[j])
        # A measurement goes by its own deciles, whatever its units.
        has_own = not is_categorical(real, j) and not np.isnan(release.values[j]).all()
        made[j] = coarse_codes(release if has_own else real, j, release.values[j])
        if not len(rows := _telling(true[j])):
            continue
        stretches.append(replace(shared_stretches(true[j], made[j]), columns=(name,)))
        for shown in (made[j], made[j, ::-1]):
            best, rival = _best_shifts(true[j], positions, shown)
            count = _agreement(true[j, rows], positions[rows] + best, shown, rival - best)
            shifts = int(positions.max()) + release.rows
            moved.append(replace(count, columns=(name,)).one_of(shifts))
    in_place = _in_place(real.names, true, positions, made)
    return either(
        in_place, any_of(moved), any_of(stretches), _once_sorted(real, true, made, orders)
    )


def _in_place(names: tuple[str, ...], true: Codes, positions: Ints, made: Codes) -> list[Count]:
    return any_of(
        replace(_agreement(codes[rows], positions[rows], shown), columns=(name,))
        for name, codes, shown in zip(names, true, made, strict=True)
        if len(rows := _telling(codes))
    )


def _telling(codes: Codes) -> Ints:
    """The rows without the commonest code, or none if the codes come in long runs: there, equal
    totals alone make the two tables change at the same rows."""
    shares = np.bincount(codes) / len(codes)
    is_mixed = np.mean(codes[1:] != codes[:-1]) > (1 - shares @ shares) / 3
    return np.flatnonzero(is_mixed & (codes != shares.argmax()))


def _once_sorted(real: Table, true: Codes, made: Codes, orders: Orders) -> list[Count]:
    """The real rows are sorted up or down by each column, and the release by its identifiers."""
    keys = [np.arange(real.rows, dtype=np.float64), *orders.real, *real.values]
    keys = [np.nan_to_num(sign * key, nan=np.inf) for key in keys for sign in (1, -1)]
    releases = [made, *(made[:, np.argsort(key, kind="stable")] for key in orders.released)]
    size = min(FIRST_ROWS, real.rows, made.shape[1])
    leads = np.zeros((len(keys), len(releases)))
    for i, key in enumerate(keys):
        low = np.flatnonzero(key <= np.partition(key, size - 1)[size - 1])
        first = true.take(low[np.argsort(key[low], kind="stable")[:size]], axis=1)
        leads[i] = [_lead(first, shown[:, :size]) for shown in releases]
    if leads.max() < PROMISING:
        return []
    key, shown = np.unravel_index(leads.argmax(), leads.shape)
    ordered = true[:, np.argsort(keys[key], kind="stable")]
    counts = _in_place(real.names, ordered, np.arange(real.rows), releases[shown])
    return [count.one_of(leads.size) for count in counts]


def _lead(true: Codes, made: Codes) -> float:
    """In the column where most, by how many standard errors rows agree more than a row apart."""

    def count(bits: NDArray[np.uint8]) -> Ints:
        return np.bitwise_count(bits).sum(axis=1, dtype=np.int64)

    pairs = (true[:, 1:], made[:, 1:]), (true[:, 1:], made[:, :-1]), (true[:, :-1], made[:, 1:])
    same, *shifted = (np.packbits(one == other, axis=1) for one, other in pairs)
    leads = [(count(same) - count(other)) / np.sqrt(count(same ^ other) + 1) for other in shifted]
    return float(np.minimum(*leads).max())


def _agreement(true: Codes, places: Ints, made: Codes, rival: int = 1) -> Count:
    """Tables that are merely both sorted agree just as well when one is shifted by a row, and a
    pattern that repeats itself agrees just as well at a `rival` shift."""
    shared = (places >= 0) & (places < len(made))
    true, places = true[shared], places[shared]
    twice = np.concatenate([made, made])
    agree = {
        d: int(np.count_nonzero(true == twice[d % len(made) :].take(places)))
        for d in {0, rival, *AROUND}
    }
    usual = max(sum(agree[d] for d in AROUND), *(len(AROUND) * agree[d] for d in (-1, 1, rival)))
    return against(agree[0], usual, 1 / len(AROUND))


def _best_shifts(true: Codes, positions: Ints, made: Codes) -> tuple[int, int]:
    """The two shifts at which the codes agree most, by their cross-correlation."""
    # Imported late: a run without the audit does not load it.
    from scipy.fft import fft, ifft, next_fast_len

    size, levels = next_fast_len(int(positions.max()) + len(made) + 1), int(true.max()) + 1
    turns = np.exp(2j * np.pi * np.arange(levels) / levels).astype(np.complex64)
    one, other = turns[true], turns.take(made, mode="wrap")
    spread = np.zeros(size, np.complex64)
    spread[positions] = one - one.mean()
    fit = ifft(fft(spread).conj() * fft(other - other.mean(), size)).real
    rival, best = (int(d if d < len(made) else d - size) for d in np.argpartition(fit, -2)[-2:])
    return best, rival


def shared_stretches(true: Codes, made: Codes) -> Count:
    """The real rows in stretches that the release has too, at any place.

    Rows that were left out or moved in blocks shift the rest, so that no one shift lines them up.
    """
    true, made = true[:FIRST_ROWS] % _MOST_CODES, made[:FIRST_ROWS] % _MOST_CODES
    steps = true[:-1] * _MOST_CODES + true[1:]
    bits = np.log2(np.bincount(true[:-1])[true[:-1]] / np.bincount(steps)[steps])
    needed = np.log2(len(true) * len(made)) + SPARE_BITS
    length = int(1.1 * needed / max(bits.mean(), 1e-3)) + 2
    if 2 * length > min(len(true), len(made)):
        return Count(0, 0, 1.0)
    # A stretch must be surprising enough, each code given the one before it.
    sums = np.cumsum(np.r_[0, bits])
    starts = np.flatnonzero(sums[length - 1 :] - sums[: 1 - length] >= needed)
    # Each stretch as one string of bytes.
    kind = f"V{length * true.itemsize}"
    own, shown = (sliding_window_view(codes, length).view(kind)[:, 0] for codes in (true, made))
    stretches, released = own[starts].tolist(), set(shown.tolist())
    shared = starts[np.array([stretch in released for stretch in stretches], bool)]
    # A column that repeats its own stretches follows a pattern, which a release may share.
    if not len(shared) or len(set(stretches)) < len(stretches):
        return Count(0, 0, 1.0)
    return Count(int(np.minimum(np.diff(shared), length).sum()) + length, 0, 2.0**-SPARE_BITS)
