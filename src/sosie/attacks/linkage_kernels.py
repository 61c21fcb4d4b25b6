"""Compiled loops of record linkage. `points` and `shares` have one row for each record."""

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Floats, Ints
from sosie.attacks.distance_kernels import Singles
from sosie.stats.parallel import compiled

BLOCK = 256
WINDOW = 5
SLOPE = 4.0
"""A difference counts twice on each side, as the attacker does not know how much blur to expect."""
_ONE = 127 << 23
_NATS = np.log(2) / (1 << 15)


def own_scores(shares: Singles) -> Floats:
    """What an exact copy of each record would score."""
    return np.einsum("aj->a", (_ONE - np.minimum(shares, 1).view(np.int32)) >> 8) * _NATS


def sort_keys(points: Singles, digits: Floats, ties: Ints) -> Ints:
    """Each row of `digits` holds a column, an offset, a factor and a base that is a power of 2."""
    keys = np.empty(len(points), np.int64)
    _fill_keys(points, digits, digits.astype(np.uint64), keys)
    return keys * 1024 + ties


@compiled()
def _fill_keys(points: Singles, digits: Floats, whole: NDArray[np.uint64], keys: Ints) -> None:
    for a in range(len(points)):
        key = np.int64(0)
        for d in range(len(digits)):
            base = np.int64(whole[d, 3])
            digit = np.int64((points[a, whole[d, 0]] + digits[d, 1]) * digits[d, 2])
            key = key * base + (digit & (base - 1))
        keys[a] = key


def compare_neighbours(
    points: Singles, shares: Singles, order: Ints, best: Floats, who: Ints
) -> None:
    """Compare each record with the next few in `order`.

    The people are the first records. `best` holds each one's highest score with a released row,
    and the two highest with other people; `who` holds the first two of these records.
    """
    point, share = np.zeros((2, points.shape[1], BLOCK + WINDOW), np.float32)
    # By how far apart two records are in the order. Nobody is linked to themselves.
    totals = np.full((WINDOW + 1, BLOCK), np.iinfo(np.int32).min, np.int32)
    compare_blocks(points, shares, order, best, who, point, share, totals)


@compiled(fastmath=True)
def compare_blocks(
    points: Singles,
    shares: Singles,
    order: Ints,
    best: Floats,
    who: Ints,
    point: Singles,
    share: Singles,
    totals: NDArray[np.int32],
) -> None:
    people, width = len(best), points.shape[1]
    for start in range(0, len(order), BLOCK):
        block = order[start : start + BLOCK + WINDOW]
        for i in range(len(block)):
            p, s = points[block[i]], shares[block[i]]
            for j in range(width):
                point[j, i], share[j, i] = p[j], s[j]
        for d in range(WINDOW):
            total = totals[d + 1]
            for i in range(BLOCK):
                total[i] = 0
            for j in range(width):
                p, s, q, t = point[j], share[j], point[j, d + 1 :], share[j, d + 1 :]
                for i in range(BLOCK):
                    alike = np.float32(0.5) * (s[i] + t[i]) + np.float32(SLOPE) * abs(p[i] - q[i])
                    # A float's bits are its logarithm to within 0.06, at a fraction of the cost.
                    bits = np.int32(_ONE - np.float32(alike).view(np.int32))
                    total[i] += np.int32(bits * (bits > 0)) >> 8
        for i in range(len(block)):
            a = block[i]
            if a >= people:
                continue
            # Pairs that both lie beyond BLOCK belong to the next block.
            end, own = i + WINDOW + 1 if i < BLOCK else BLOCK, best[a]
            for other in range(i - WINDOW if i > WINDOW else 0, len(block[:end])):
                # Unsigned places need no check for a count from the end.
                apart, first = np.uint64(abs(i - other)), np.uint64(i if i < other else other)
                score, b = totals[apart, first] * _NATS, block[np.uint64(other)]
                if score <= own[np.uint64(2 * (b < people))]:
                    continue
                if b >= people:
                    own[0], who[a, 0] = score, b - people
                elif score > own[1]:
                    own[2], own[1], who[a, 1] = own[1], score, b
                elif b != who[a, 1]:
                    own[2] = score


def evenness(cells: Ints, codes: Ints, people: int) -> Floats:
    """For each row of `codes`, crossed with `cells`: by how many standard errors the people and
    the released rows share the cells more evenly than two independent samples would."""
    bits, found = len(cells).bit_length() + 2, np.zeros(len(codes))
    counts, slots = np.zeros((1 << bits, 2), np.int32), np.empty(len(cells), np.int64)
    _fill_evenness(cells, codes, people, bits, counts, slots, found)
    return found


@compiled(fastmath=True)
def _fill_evenness(
    cells: Ints,
    codes: Ints,
    people: int,
    bits: int,
    counts: NDArray[np.int32],
    slots: Ints,
    found: Floats,
) -> None:
    records = len(cells)
    share = people / records
    for c in range(len(codes)):
        used = 0
        for a in range(records):
            slot = ((cells[a] * 1_000_003 + codes[c, a]) * -0x61C8864680B583EB) >> (64 - bits)
            slot &= (1 << bits) - 1
            slots[used] = slot
            used += counts[slot, 0] == 0
            counts[slot, 0] += 1
            counts[slot, 1] += a < people
        total = variance = 0.0
        for slot in slots[:used]:
            size, real = counts[slot, 0], counts[slot, 1]
            counts[slot, 0] = counts[slot, 1] = 0
            if size > 1:
                off = real - size * share
                total += 1 - off * off / (size * share * (1 - share))
                variance += 2 - 2 / size
        found[c] = total / np.sqrt(variance + 1)
