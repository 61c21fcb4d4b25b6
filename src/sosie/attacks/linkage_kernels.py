"""Compiled loops of record linkage. `points` and `shares` have one row for each record."""

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.attacks.distance_kernels import BLOCK, Singles
from sosie.stats.parallel import compiled

WINDOW = 5
SLOPE = 4.0
"""A difference counts twice on each side, as the attacker does not know how much blur to expect."""
_ONE = 127 << 23
_NATS = np.log(2) / (1 << 15)


@compiled(fastmath=True, inline="always")
def _score(point: float, share: float, other_point: float, other_share: float) -> np.int32:
    apart = np.float32(SLOPE) * abs(point - other_point)
    alike = min(np.float32(0.5) * (share + other_share) + apart, np.float32(1))
    # A float's bits are its logarithm to within 0.06, at a fraction of the cost.
    return np.int32(np.int32(_ONE - np.float32(alike).view(np.int32)) >> 8)


@compiled(fastmath=True)
def own_scores(shares: Singles) -> Floats:
    """What an exact copy of each record would score."""
    scores = np.zeros(len(shares))
    for a in range(len(shares)):
        for share in shares[a]:
            scores[a] += _score(share, share, share, share)
    return scores * _NATS


@compiled()
def sort_keys(points: Singles, digits: Floats, ties: Ints) -> Ints:
    """Each row of `digits` holds a column, an offset, a factor and a base that is a power of 2."""
    keys = np.empty(len(points), np.int64)
    for a in range(len(points)):
        key = 0
        for d in range(len(digits)):
            base = int(digits[d, 3])
            digit = int((points[a, int(digits[d, 0])] + digits[d, 1]) * digits[d, 2])
            key = key * base + (digit & (base - 1))
        keys[a] = key * 1024 + ties[a]
    return keys


@compiled(fastmath=True)
def compare_neighbours(
    points: Singles, shares: Singles, order: Ints, best: Floats, who: Ints
) -> None:
    """Compare each record with the next few in `order`.

    The people are the first records. `best` holds each one's highest score with a released row,
    and the two highest with other people; `who` holds the first two of these records.
    """
    people, width = len(best), points.shape[1]
    point, share = np.zeros((2, width, BLOCK + WINDOW), np.float32)
    totals = np.empty((WINDOW, BLOCK), np.int32)
    for start in range(0, len(order), BLOCK):
        block = order[start : start + BLOCK + WINDOW]
        for i, a in enumerate(block):
            for j in range(width):
                point[j, i], share[j, i] = points[a, j], shares[a, j]
        totals[:] = 0
        for d in range(WINDOW):
            total = totals[d]
            for j in range(width):
                p, s, q, t = point[j], share[j], point[j, d + 1 :], share[j, d + 1 :]
                for i in range(BLOCK):
                    total[i] += _score(p[i], s[i], q[i], t[i])
        for i, a in enumerate(block):
            if a >= people:
                continue
            for other in range(max(i - WINDOW, 0), min(i + WINDOW + 1, len(block))):
                if other == i or min(i, other) >= BLOCK:
                    continue
                score, b = totals[abs(i - other) - 1, min(i, other)] * _NATS, block[other]
                if score <= best[a, 0 if b >= people else 2]:
                    continue
                if b >= people:
                    best[a, 0], who[a, 0] = score, b - people
                elif score > best[a, 1]:
                    best[a, 2], best[a, 1], who[a, 1] = best[a, 1], score, b
                elif b != who[a, 1]:
                    best[a, 2] = score


@compiled(fastmath=True)
def evenness(cells: Ints, codes: Ints, people: int) -> Floats:
    """For each row of `codes`, crossed with `cells`: by how many standard errors the people and
    the released rows share the cells more evenly than two independent samples would."""
    records, bits = len(cells), int(np.log2(len(cells))) + 3
    counts, slots = np.zeros((1 << bits, 2), np.int32), np.empty(records, np.int64)
    share, found = people / records, np.zeros(len(codes))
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
                total += 1 - (real - size * share) ** 2 / (size * share * (1 - share))
                variance += 2 - 2 / size
        found[c] = total / np.sqrt(variance + 1)
    return found
