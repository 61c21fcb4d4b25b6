"""The compiled loops behind `trees.py`: growing a tree on binned features, and descending it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints

Codes = NDArray[np.uint16]

# The fields of a node. Its people are order[START:END], and its children LEFT and LEFT + 1.
# An ordered feature sends the bins up to CUT left. A nominal one sends the bins in
# listed[CUT:CUT_END] left, which is the smaller side, so unseen labels follow the majority.
START, END, FEATURE, LEFT, CUT, CUT_END = range(6)
LEAF = -1


@njit(cache=True, nogil=True, inline="always")
def _sort_by(items: Ints, keys: Floats, size: int) -> None:
    """Shell sort of items[:size] by keys[item]; it allocates nothing and compiles quickly."""
    gap = 1
    while gap < size // 3:
        gap = 3 * gap + 1
    while gap > 0:
        for i in range(gap, size):
            item, j = items[i], i
            while j >= gap and keys[items[j - gap]] > keys[item]:
                items[j] = items[j - gap]
                j -= gap
            items[j] = item
        gap //= 3


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _line_up_labels(
    bins: Ints, used: int, counts: Floats, sums: Floats, axis: Floats, keys: Floats
) -> None:
    """Order labels along the main axis of their mean targets, so that a cut can split them."""
    dims, strongest = len(axis), -1.0
    for b in bins[:used]:
        strength = 0.0
        for d in range(dims):
            strength += sums[d, b] ** 2 / counts[b]
        if strength > strongest:
            strongest = strength
            for d in range(dims):
                axis[d] = sums[d, b]
    for _ in range(1 if dims == 1 else 3):
        for b in bins[:used]:
            keys[b] = 0.0
            for d in range(dims):
                keys[b] += sums[d, b] * axis[d] / counts[b]
        for d in range(dims):
            axis[d] = 0.0
            for b in bins[:used]:
                axis[d] += sums[d, b] * keys[b]
    _sort_by(bins, keys, used)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _best_cut(
    bins: Ints, used: int, counts: Floats, sums: Floats, left: Floats, size: int, min_leaf: int
) -> tuple[float, int, float]:
    """The fall in squared error, the bins on the left and the people in them."""
    best, best_bins, best_count, count = 0.0, 0, 0.0, 0.0
    for d in range(len(left)):
        left[d] = 0.0
    for i in range(used - 1):
        count += counts[bins[i]]
        if size - count < min_leaf:
            break
        squares = 0.0
        for d in range(len(left)):
            left[d] += sums[d, bins[i]]
            squares += left[d] ** 2
        gain = squares * size / (count * (size - count))
        if count >= min_leaf and gain > best:
            best, best_bins, best_count = gain, i + 1, count
    return best, best_bins, best_count


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def grow(
    codes: Codes,
    widths: Ints,
    nominal: Bools,
    features: Ints,
    target: Floats,
    min_leaf: int,
    wary: bool,
) -> tuple[Ints, Ints, Ints]:
    """The nodes, the labels that they list, and the people in leaf order."""
    dims, people = target.shape
    most = 2
    for f in features:
        most = max(most, widths[f])
    nodes = np.empty((2 * (people // min_leaf) + 1, 6), np.int64)
    listed, listed_end = np.empty(most, np.int64), 0
    order, spare = np.empty(people, np.int64), np.empty(people, np.int64)
    bins, kept_bins = np.empty(most, np.int64), np.empty(most, np.int64)
    centred, sums = np.empty((dims, people)), np.empty((dims, most))
    counts, keys, work = np.empty(most), np.empty(most), np.empty(dims)
    here = np.empty(people, np.uint16)
    for i in range(people):
        order[i] = i
    for b in range(most):
        counts[b] = 0.0
        for d in range(dims):
            sums[d, b] = 0.0
    nodes[0, START], nodes[0, END] = 0, people
    node, grown = -1, 1
    while node + 1 < grown:
        node += 1
        nodes[node, FEATURE] = LEAF
        rows = order[nodes[node, START] : nodes[node, END]]
        size = len(rows)
        if size < 2 * min_leaf:
            continue
        variance = 0.0
        for d in range(dims):
            mean = 0.0
            for i in range(size):
                centred[d, i] = target[d, np.uint64(rows[i])]
                mean += centred[d, i] / size
            for i in range(size):
                centred[d, i] -= mean
                variance += centred[d, i] ** 2 / size
        if variance < 1e-14:
            continue

        # A split must beat luck, except in the largest nodes, where effects may cancel out.
        best = variance if wary and size < max(people // 4, 10 * min_leaf) else -1e300
        chosen, cut, kept = LEAF, 0, 0
        for f in features:
            column, used = codes[f], 0
            for i in range(size):
                here[i] = column[np.uint64(rows[i])]
                counts[here[i]] += 1.0
                sums[0, here[i]] += centred[0, i]
            for d in range(1, dims):
                for i in range(size):
                    sums[d, here[i]] += centred[d, i]
            if nominal[f] and widths[f] > size:
                for i in range(size):
                    keys[here[i]] = 0.0
                for i in range(size):
                    if keys[here[i]] == 0.0:
                        keys[here[i]], bins[used] = 1.0, here[i]
                        used += 1
            else:
                for b in range(widths[f]):
                    bins[used] = b
                    used += counts[b] > 0
                    if used == most:
                        break
            if used > 1:
                if nominal[f]:
                    _line_up_labels(bins, used, counts, sums, work, keys)
                gain, at, count = _best_cut(bins, used, counts, sums, work, size, min_leaf)
                # What the best cut of this feature would gain on pure noise. Without this
                # handicap, features with many values win by chance and the tree learns people.
                luck = 1 + (0.64 * (used - 2) if nominal[f] else 0.8 * np.log(used - 1))
                gain -= luck * variance
                if at > 0 and gain > best:
                    best, chosen = gain, f
                    cut = (bins[at - 1] + bins[at] - 1) // 2
                    first, kept = (0, at) if 2 * count <= size else (at, used - at)
                    for i in range(kept):
                        kept_bins[i] = bins[first + i]
            for b in bins[:used]:
                counts[b] = 0.0
                for d in range(dims):
                    sums[d, b] = 0.0
        if chosen == LEAF:
            continue

        nodes[node, FEATURE], nodes[node, LEFT], nodes[node, CUT] = chosen, grown, cut
        if nominal[chosen]:
            for b in kept_bins[:kept]:
                keys[b] = b
            _sort_by(kept_bins, keys, kept)
            if listed_end + kept > len(listed):
                longer = np.empty(2 * (listed_end + kept), np.int64)
                for i in range(listed_end):
                    longer[i] = listed[i]
                listed = longer
            nodes[node, CUT], nodes[node, CUT_END] = listed_end, listed_end + kept
            for b in kept_bins[:kept]:
                listed[listed_end] = b
                listed_end += 1
        lefts = rights = 0
        for i in range(size):
            row = rows[i]
            goes_left = _goes_left(nodes, listed, node, nominal[chosen], codes[chosen, row])
            rows[lefts], spare[rights] = row, row
            lefts += goes_left
            rights += not goes_left
        for i in range(rights):
            rows[lefts + i] = spare[i]
        middle = nodes[node, START] + lefts
        nodes[grown, START], nodes[grown, END] = nodes[node, START], middle
        nodes[grown + 1, START], nodes[grown + 1, END] = middle, nodes[node, END]
        grown += 2
    return nodes[:grown], listed[:listed_end], order


@njit(cache=True, nogil=True, inline="always")
def _goes_left(nodes: Ints, listed: Ints, node: int, is_nominal: bool, code: int) -> bool:
    if not is_nominal:
        return bool(code <= nodes[node, CUT])
    low, high = nodes[node, CUT], nodes[node, CUT_END] - 1
    while low < high:
        middle = (low + high) // 2
        if listed[middle] < code:
            low = middle + 1
        else:
            high = middle
    return bool(listed[low] == code)


@njit(cache=True, nogil=True)
def descend(nodes: Ints, listed: Ints, nominal: Bools, codes: Codes) -> Ints:
    """The leaf that each column of `codes` falls in."""
    leaves = np.empty(codes.shape[1], np.int64)
    for row in range(len(leaves)):
        node = 0
        while nodes[node, FEATURE] != LEAF:
            f = nodes[node, FEATURE]
            goes_left = _goes_left(nodes, listed, node, nominal[f], codes[f, row])
            node = nodes[node, LEFT] + (not goes_left)
        leaves[row] = node
    return leaves
