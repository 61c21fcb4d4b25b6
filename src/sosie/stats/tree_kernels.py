"""The compiled loops behind `trees.py`: growing a tree on binned features, and descending it."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import compiled

Codes = NDArray[np.uint16]
Lanes = NDArray[np.float32]
LANES = 8
"""A person, or a bin, is one vector: a count, then the sum of each dimension of the target."""

# The fields of a node. Its people are order[START:END], and its children LEFT and LEFT + 1.
# An ordered feature sends the bins up to CUT left. A nominal one sends the bins in
# listed[CUT:CUT_END] left, which is the smaller side, so unseen labels follow the majority.
START, END, FEATURE, LEFT, CUT, CUT_END = range(6)
LEAF = -1


def _lane_addition(_: Any, into: Any, at: Any, source: Any, row: Any) -> Any:
    """into[at] += source[row], as one vector addition, which the compiler does not find itself."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES).as_pointer()
        arrays = (
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2)
        )
        goal, added = (
            builder.gep(builder.bitcast(array.data, vector), [index])
            for array, index in zip(arrays, arguments[1::2], strict=True)
        )
        total = builder.fadd(builder.load(goal, align=4), builder.load(added, align=4))
        builder.store(total, goal, align=4)

    return types.void(into, types.int64, source, types.int64), emit


_add_lanes: Any = intrinsic(_lane_addition)


@compiled()
def _sort_by(items: Ints, keys: Floats, size: int) -> None:
    """Shell sort of items[:size] by keys[item]; it allocates nothing and compiles quickly."""
    stride = 1
    while stride < size // 3:
        stride = 3 * stride + 1
    while stride > 0:
        for i in range(stride, size):
            item, j = items[i], i
            while j >= stride and keys[items[j - stride]] > keys[item]:
                items[j] = items[j - stride]
                j -= stride
            items[j] = item
        stride //= 3


@compiled(fastmath=True, error_model="numpy")
def _line_up_labels(bins: Ints, used: int, sums: Lanes, axis: Floats, keys: Floats) -> None:
    """Order labels along the main axis of their mean targets, so that a cut can split them."""
    dims, strongest = len(axis), -1.0
    for b in bins[:used]:
        strength = 0.0
        for d in range(dims):
            strength += sums[b, 1 + d] ** 2 / sums[b, 0]
        if strength > strongest:
            strongest = strength
            for d in range(dims):
                axis[d] = sums[b, 1 + d]
    for _ in range(1 if dims == 1 else 3):
        for b in bins[:used]:
            keys[b] = 0.0
            for d in range(dims):
                keys[b] += sums[b, 1 + d] * axis[d] / sums[b, 0]
        for d in range(dims):
            axis[d] = 0.0
            for b in bins[:used]:
                axis[d] += sums[b, 1 + d] * keys[b]
    _sort_by(bins, keys, used)


@compiled(fastmath=True, error_model="numpy")
def _best_cut(
    bins: Ints, used: int, sums: Lanes, left: Lanes, size: int, min_left: int, min_right: int
) -> tuple[float, int, float]:
    """The fall in squared error, the bins on the left and the people in them."""
    best, best_bins, best_count = 0.0, 0, 0.0
    for lane in range(LANES):
        left[0, lane] = 0
    for i in range(used - 1):
        _add_lanes(left, 0, sums, bins[i])
        count, squares = float(left[0, 0]), np.float32(0)
        if size - count < min_right:
            break
        for lane in range(1, LANES):
            squares += left[0, lane] * left[0, lane]
        if count >= min_left and squares * size > best * count * (size - count):
            best = float(squares) * size / (count * (size - count))
            best_bins, best_count = i + 1, count
    return best, best_bins, best_count


@compiled(fastmath=True, error_model="numpy")
def _fill_bins(rows: Ints, slots: NDArray[np.uint32], target: Lanes, sums: Lanes) -> float:
    """Sum the centred targets by bin, for all features in one pass. Returns their variance."""
    means, own, squares = np.zeros(LANES), np.empty((1, LANES), np.float32), 0.0
    for row in rows:
        for lane in range(1, LANES):
            means[lane] += target[row, lane] / len(rows)
    own[0, 0] = 1
    for row in rows:
        for lane in range(1, LANES):
            own[0, lane] = target[row, lane] - means[lane]
            squares += own[0, lane] * own[0, lane]
        for f in range(slots.shape[1]):
            _add_lanes(sums, slots[row, f], own, 0)
    return squares / len(rows)


@compiled()
def _used_bins(
    rows: Ints,
    slots: NDArray[np.uint32],
    sums: Lanes,
    start: int,
    end: int,
    bins: Ints,
    marks: Floats,
) -> int:
    """List the bins from `start` to `end` that hold somebody, by the shorter way."""
    used = 0
    if end - start <= max(len(rows), 256):
        for b in range(start, end):
            bins[used] = b
            used += sums[b, 0] > 0
        return used
    for row in rows:
        marks[slots[row]] = 0
    for row in rows:
        if not marks[slots[row]]:
            marks[slots[row]], bins[used] = 1, slots[row]
            used += 1
    return used


@compiled()
def _least_rows(
    rows: Ints, slots: NDArray[np.uint32], person: Ints, bins: Ints, sums: Lanes, people: int
) -> Ints:
    """The rows that a cut of these bins must leave on its left and right, for so many people."""
    used, least = len(bins), np.zeros(2, np.int64)
    places, reached = np.empty(len(sums), np.int64), np.zeros((2, used), np.int64)
    for i in range(used):
        places[bins[i]] = i
    low, high = used, 0
    for i in range(len(rows)):
        low, high = min(low, places[slots[rows[i]]]), max(high, places[slots[rows[i]]])
        if i + 1 == len(rows) or person[rows[i + 1]] != person[rows[i]]:
            reached[0, low] += 1
            reached[1, used - 1 - high] += 1
            low, high = used, 0
    for side in range(2):
        found = 0
        for i in range(used):
            if found < people:
                found += reached[side, i]
                least[side] += int(sums[bins[used - 1 - i if side else i], 0])
    return least


@compiled(fastmath=True, error_model="numpy")
def grow(
    codes: Codes,
    widths: Ints,
    nominal: Bools,
    features: Ints,
    target: Lanes,
    dims: int,
    min_leaf: int,
    wary: bool,
    person: Ints,
) -> tuple[Ints, Ints, Ints]:
    """The nodes, the labels that they list, and the people in leaf order.

    Unless it is empty, `person` says whose each row is, ascending, and `min_leaf` counts those.
    """
    people, count = len(target), len(features)
    offsets, slots = np.zeros(count + 1, np.int64), np.empty((people, count), np.uint32)
    for f in range(count):
        offsets[f + 1] = offsets[f] + widths[features[f]]
    for row in range(people):
        for f in range(count):
            slots[row, f] = offsets[f] + codes[features[f], row]
    most = offsets[count] + 1
    nodes = np.empty((2 * (people // min_leaf) + 1, 6), np.int64)
    listed, listed_end = np.empty(most, np.int64), 0
    order, spare = np.arange(people), np.empty(people, np.int64)
    bins, kept_bins = np.empty(most, np.int64), np.empty(most, np.int64)
    sums, left = np.zeros((most, LANES), np.float32), np.empty((1, LANES), np.float32)
    keys, axis = np.empty(most), np.empty(dims)
    nodes[0, START], nodes[0, END] = 0, people
    # Depth first: a branch's people stay in the cache until all its leaves are found.
    stack, waiting, grown = np.zeros(len(nodes), np.int64), 1, 1
    while waiting:
        waiting -= 1
        node = stack[waiting]
        nodes[node, FEATURE] = LEAF
        rows = order[nodes[node, START] : nodes[node, END]]
        size = len(rows)
        if size < 2 * min_leaf:
            continue
        variance = _fill_bins(rows, slots, target, sums)
        # A split must beat luck, except in the largest nodes, where effects may cancel out.
        best = variance if wary and size < max(people // 4, 10 * min_leaf) else -1e300
        chosen, cut, kept = LEAF, 0, 0
        for f in range(count):
            used = _used_bins(rows, slots[:, f], sums, offsets[f], offsets[f + 1], bins, keys)
            is_nominal = nominal[features[f]]
            if used > 1 and variance > 1e-12:
                if is_nominal:
                    _line_up_labels(bins, used, sums, axis, keys)
                gain, at, on_left = _best_cut(bins, used, sums, left, size, min_leaf, min_leaf)
                # What the best cut of this feature would gain on pure noise. Without this
                # handicap, features with many values win by chance and the tree learns people.
                luck = 1 + (0.64 * (used - 2) if is_nominal else 0.8 * np.log(used - 1))
                if len(person) and at > 0 and gain - luck * variance > best:
                    least = _least_rows(rows, slots[:, f], person, bins[:used], sums, min_leaf)
                    gain, at, on_left = _best_cut(bins, used, sums, left, size, least[0], least[1])
                gain -= luck * variance
                if at > 0 and gain > best:
                    best, chosen = gain, features[f]
                    cut = (bins[at - 1] + bins[at] - 1) // 2 - offsets[f]
                    first, kept = (0, at) if 2 * on_left <= size else (at, used - at)
                    for i in range(kept):
                        kept_bins[i] = bins[first + i] - offsets[f]
            for b in bins[:used]:
                for lane in range(LANES):
                    sums[b, lane] = 0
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
        stack[waiting], stack[waiting + 1] = grown + 1, grown
        waiting += 2
        grown += 2
    return nodes[:grown], listed[:listed_end], order


@compiled(inline="always")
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


@compiled()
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
