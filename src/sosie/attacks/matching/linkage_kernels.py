"""The compiled loops of `linkage`: sort keys, the scores of neighbouring records, and a test of
which columns the release repeats. `points` and `shares` are those of `linkage.RankedRows`.
"""

import numpy as np
from numpy.typing import NDArray

from sosie.arrays import Floats, Ints, Singles
from sosie.stats.parallel import compiled

Wholes = NDArray[np.int32]
WINDOW = 5
"""Each record is compared with so many that follow it in a sort. Time grows in proportion."""
BLOCK = 256
"""The records compared at a time. This keeps tens of columns in the fastest cache."""
_SPAN = BLOCK + WINDOW
SLOPE = 4.0
"""A difference counts twice on each side, as the attacker does not know how much blur to expect."""
ONE = np.float32(1).view(np.int32)
NATS = np.log(2) / (1 << 15)
"""The unit of a score. A float's bits are its logarithm to within 0.06, at a fraction of the cost.
They count halvings in units of 2**-23, and eight bits are dropped so that sums cannot overflow."""


def own_scores(shares: Singles) -> Floats:
    """What an exact copy of each record would score."""
    return np.einsum("aj->a", (ONE - np.minimum(shares, 1).view(np.int32)) >> 8) * NATS


@compiled()
def fill_keys(points: Singles, digits: Floats, whole: NDArray[np.uint64], keys: Ints) -> None:
    """Each row of `digits` holds a column, an offset, a factor and a base that is a power of 2.
    `whole` has the same as integers."""
    for a in range(len(points)):
        key = np.int64(0)
        for d in range(len(digits)):
            base = np.int64(whole[d, 3])
            digit = np.int64((points[a, whole[d, 0]] + digits[d, 1]) * digits[d, 2])
            key = key * base + (digit & (base - 1))
        keys[a] = key


def compare_neighbours(points: Singles, shares: Singles, order: Ints, best: Wholes) -> None:
    """Compare each record with the next few in `order`.

    The people are the first records, and each has a row in `best`: the highest score with a
    released row, the two highest with other people, and the records of the first two of these.
    A score is a whole number of `NATS`. The last row takes what is found for the released rows.
    """
    point, share = np.zeros((2, points.shape[1], _SPAN), np.float32)
    totals, own = np.empty((WINDOW, BLOCK), np.int32), np.empty(6 * _SPAN, np.int32)
    _compare_blocks(points, shares, order, best, point, share, totals, own)


@compiled(fastmath=True)
def _compare_blocks(
    points: Singles,
    shares: Singles,
    order: Ints,
    best: Wholes,
    point: Singles,
    share: Singles,
    totals: Wholes,
    own: Wholes,
) -> None:
    """A block of records is laid out by column, so that the processor compares many at once.
    Pair by pair, a large table takes three times as long.

    `own` holds their five columns of `best`, and then their numbers.
    """
    people, width = len(best) - 1, points.shape[1]
    for start in range(0, len(order), BLOCK):
        block = order[start : start + _SPAN]
        for i in range(len(block)):
            a = block[i]
            p, s, kept = points[a], shares[a], best[a if a < people else people]
            for j in range(width):
                point[j, i], share[j, i] = p[j], s[j]
            for j in range(5):
                own[j * _SPAN + i] = kept[j]
            own[5 * _SPAN + i] = a
        for d in range(WINDOW):
            total = totals[d]
            for i in range(BLOCK):
                total[i] = 0
            for j in range(width):
                p, s, q, t = point[j], share[j], point[j, d + 1 :], share[j, d + 1 :]
                for i in range(BLOCK):
                    alike = np.float32(0.5) * (s[i] + t[i]) + np.float32(SLOPE) * abs(p[i] - q[i])
                    bits = np.int32(ONE - np.float32(alike).view(np.int32))
                    total[i] += np.int32(bits * (bits > 0)) >> 8
        for step in range(-WINDOW, WINDOW + 1):
            if step:
                # Pairs that both lie beyond BLOCK belong to the next block.
                apart, ahead = abs(step), step * (step > 0)
                scores = totals[apart - 1, : len(block[apart:])]
                _keep_best(own[apart - ahead :], scores, own[5 * _SPAN + ahead :], people)
        for i in range(len(block)):
            kept = best[block[i] if block[i] < people else people]
            for j in range(5):
                kept[j] = own[j * _SPAN + i]


@compiled(inner=True)
def _keep_best(own: Wholes, scores: Wholes, others: Wholes, people: int) -> None:
    """Without a branch, which the processor would guess wrongly half of the time."""
    for i in range(len(scores)):
        score, other = scores[i], others[i]
        made, first, second = own[i], own[_SPAN + i], own[2 * _SPAN + i]
        row, neighbour = own[3 * _SPAN + i], own[4 * _SPAN + i]
        is_real = other < np.int32(people)
        is_row, is_first = ~is_real & (score > made), is_real & (score > first)
        is_second = is_real & (score > second) & (other != neighbour)
        own[i], own[3 * _SPAN + i] = score if is_row else made, other if is_row else row
        own[2 * _SPAN + i] = first if is_first else score if is_second else second
        own[_SPAN + i] = score if is_first else first
        own[4 * _SPAN + i] = other if is_first else neighbour


def evenness(cells: Ints, codes: Ints, levels: Ints, people: int) -> Floats:
    """For each row of `codes`, crossed with `cells`: by how many standard errors the people and
    the released rows share the cells more evenly than two independent samples would.

    Both count from 0, and the codes of a row stay below its `levels`.
    """
    bits, found = len(cells).bit_length() + 2, np.zeros(len(codes))
    counts = np.zeros((2, 1 << bits), np.int32)
    _fill_evenness(cells, codes, levels, levels * (cells.max() + 1), people, bits, counts, found)
    return found


@compiled(fastmath=True, error_model="numpy")
def _fill_evenness(
    cells: Ints,
    codes: Ints,
    levels: Ints,
    spans: Ints,
    people: int,
    bits: int,
    counts: Wholes,
    found: Floats,
) -> None:
    real, made, share = counts[0], counts[1], people / len(cells)
    for c in range(len(codes)):
        # Each crossed cell has a counter of its own, unless they are so many that they are hashed.
        span, factor, shift = spans[c], np.uint64(1), np.uint64(0)
        if span > len(real):
            span, factor, shift = len(real), np.uint64(0x9E3779B97F4A7C15), np.uint64(64 - bits)
        own, width = codes[c], levels[c]
        for a in range(len(cells)):
            slot = np.uint64(cells[a] * width + own[a]) * factor >> shift
            counts[np.uint64(a >= people), slot] += 1
        total = variance = 0.0
        for cell in range(span):
            size = real[cell] + made[cell]
            off, is_shared = real[cell] - size * share, size > 1
            part = 1 / (size if is_shared else 1)
            total += is_shared * (1 - off * off * part / (share * (1 - share)))
            variance += 2 - 2 * part
            real[cell] = made[cell] = 0
        found[c] = total / np.sqrt(variance + 1)
