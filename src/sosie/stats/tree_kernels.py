"""The compiled loops behind `trees.py`: growing a tree on binned features, and descending it."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import compiled

Codes = NDArray[np.uint16]
CODES = 1 << 16
"""How many different bins those can tell apart."""
Slots = NDArray[np.uint32]
Lanes = NDArray[np.float32]
LANES = 8
"""A person, or a bin, is one vector: a count, then the sum of each dimension of the target. Eight
single floats fill a 256-bit register."""

# The fields of a node. Its people are order[START:END], and its children LEFT and LEFT + 1.
# An ordered feature sends the bins up to CUT left. A nominal one sends the bins in
# listed[CUT:CUT_END] left, which is the smaller side, so unseen labels follow the majority.
START, END, FEATURE, LEFT, CUT, CUT_END = range(6)
LEAF = -1
"""The `FEATURE` of a node that is not split."""
AHEAD = 12
"""How many rows ahead are fetched from memory. It affects speed alone."""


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


def _bin_filling(_: Any, rows: Any, slots: Any, target: Any, sums: Any) -> Any:
    """Add each row's centred target, and a count of 1, to its bins in `sums`: `slots[row]` lists
    them. Returns the sum of the squares. The rows lie far apart, so they are fetched ahead."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, slots, target, sums = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        singles, doubles = (ir.VectorType(t, LANES) for t in (ir.FloatType(), ir.DoubleType()))
        size, width, lane = rows.nitems, builder.extract_value(slots.shape, 1), ir.IntType(32)
        takes = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, lane, lane, lane])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [cgutils.voidptr_t], takes)

        def lanes(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, singles.as_pointer()), [index])

        def row_at(i: Any, ahead: int = 0) -> Any:
            later = builder.add(i, size.type(ahead))
            later = builder.select(builder.icmp_signed("<", later, size), later, i)
            return builder.load(builder.gep(rows.data, [later]))

        def slot(row: Any, f: Any) -> Any:
            return builder.gep(slots.data, [builder.add(builder.mul(row, width), f)])

        def fetch(place: Any) -> None:
            address = builder.bitcast(place, cgutils.voidptr_t)
            builder.call(prefetch, [address, lane(0), lane(3), lane(1)])

        def wide_target(i: Any) -> Any:
            fetch(lanes(target, row_at(i, AHEAD)))
            return builder.fpext(builder.load(lanes(target, row_at(i)), align=4), doubles)

        def add(place: Any, more: Any) -> None:
            builder.store(builder.fadd(builder.load(place, align=4), more), place, align=4)

        total, squares = (cgutils.alloca_once_value(builder, doubles(None)) for _ in range(2))
        with cgutils.for_range(builder, size) as loop:
            add(total, wide_target(loop.index))
        count = builder.insert_element(
            doubles(None), builder.sitofp(size, doubles.element), lane(0)
        )
        count = builder.shuffle_vector(count, count, ir.VectorType(lane, LANES)(None))
        means = builder.fdiv(builder.load(total), count)
        with cgutils.for_range(builder, size) as loop:
            for f in (size.type(0), builder.sub(width, size.type(1))):
                fetch(slot(row_at(loop.index, AHEAD), f))
            centred, row = builder.fsub(wide_target(loop.index), means), row_at(loop.index)
            add(squares, builder.fmul(centred, centred))
            own = builder.fptrunc(centred, singles)
            own = builder.insert_element(own, singles.element(1), lane(0))
            with cgutils.for_range(builder, width) as feature:
                bin_ = builder.zext(builder.load(slot(row, feature.index)), size.type)
                add(lanes(sums, bin_), own)
        parts = (builder.extract_element(builder.load(squares), lane(i)) for i in range(LANES))
        return reduce(builder.fadd, parts)

    return types.float64(rows, slots, target, sums), emit


_add_lanes: Any = intrinsic(_lane_addition)
_fill_bins: Any = intrinsic(_bin_filling)


_inner = compiled(inner=True, fastmath=True, error_model="numpy")


@_inner
def _sort_by(items: Ints, keys: Floats) -> None:
    """Shell sort of items by keys[item]; it allocates nothing and compiles quickly."""
    stride, size = 1, len(items)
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


@_inner
def _place_labels(bins: Ints, sums: Lanes, axis: Floats, keys: Floats, dims: int) -> None:
    """Place labels along the main axis of their mean targets, so that a cut can split them."""
    if dims == 1:
        for b in bins:
            keys[b] = sums[b, 1] / sums[b, 0]
        return
    strongest, leader = -1.0, bins[0]
    for b in bins:
        strength = 0.0
        for lane in range(1, LANES):
            strength += sums[b, lane] * sums[b, lane]
        if strength > strongest * sums[b, 0]:
            strongest, leader = strength / sums[b, 0], b
    for lane in range(1, LANES):
        axis[lane], axis[LANES + lane] = sums[leader, lane], 0.0
    for _ in range(3):
        for b in bins:
            key = 0.0
            for lane in range(1, LANES):
                key += sums[b, lane] * axis[lane]
            keys[b] = key = key / sums[b, 0]
            for lane in range(1, LANES):
                axis[LANES + lane] += sums[b, lane] * key
        for lane in range(1, LANES):
            axis[lane], axis[LANES + lane] = axis[LANES + lane], 0.0


@_inner
def _best_cut(
    bins: Ints, sums: Lanes, left: Lanes, size: int, min_left: int, min_right: int
) -> tuple[float, int, float]:
    """The fall in squared error, the bins on the left and the people in them."""
    best, best_bins, best_count = 0.0, 0, 0.0
    for lane in range(LANES):
        left[0, lane] = 0
    for i in range(len(bins) - 1):
        _add_lanes(left, 0, sums, bins[i])
        count, squares = np.float64(left[0, 0]), np.float32(0)
        if count < min_left:
            continue
        if size - count < min_right:
            break
        for lane in range(1, LANES):
            squares += left[0, lane] * left[0, lane]
        if squares * size > best * count * (size - count):
            best = squares * size / (count * (size - count))
            best_bins, best_count = i + 1, count
    return best, best_bins, best_count


@_inner
def _used_bins(
    rows: Ints, slots: Slots, f: int, sums: Lanes, start: int, end: int, bins: Ints, marks: Floats
) -> int:
    """List the bins from `start` to `end` that hold somebody, by the shorter way."""
    used = 0
    if end - start <= 256 or end - start <= len(rows):
        for b in range(start, end):
            # Unsigned places need no check for a count from the end.
            bins[np.uint64(used)] = b
            used += sums[np.uint64(b), 0] > 0
        return used
    for row in rows:
        marks[slots[row, f]] = 0
    for row in rows:
        if not marks[slots[row, f]]:
            marks[slots[row, f]], bins[used] = 1, slots[row, f]
            used += 1
    return used


@_inner
def _least_rows(
    rows: Ints, slots: Slots, f: int, person: Ints, bins: Ints, sums: Lanes, people: int, room: Ints
) -> tuple[Any, Any]:
    """The rows that a cut of these bins must leave on its left and right, for so many people."""
    used, places, lowest, highest = len(bins), room[0], room[1], room[2]
    for i in range(used):
        places[bins[i]], lowest[i], highest[i] = i, 0, 0
    low, high = used, 0
    for i in range(len(rows)):
        place = places[slots[rows[i], f]]
        low, high = place if place < low else low, place if place > high else high
        if i + 1 == len(rows) or person[rows[i + 1]] != person[rows[i]]:
            lowest[low] += 1
            highest[used - 1 - high] += 1
            low, high = used, 0
    on_left = on_right = 0
    left = right = np.int64(0)
    for i in range(used):
        if on_left < people:
            on_left += lowest[i]
            left += np.int64(sums[bins[i], 0])
        if on_right < people:
            on_right += highest[i]
            right += np.int64(sums[bins[used - 1 - i], 0])
    return left, right


@_inner
def _split(
    rows: Ints, spare: Ints, codes: Codes, node: Ints, listed: Ints, nominal: Bools, marks: Bools
) -> int:
    """Put the rows that go left first, and count them. `marks` is all False, before and after."""
    column, is_nominal, cut = codes[node[FEATURE]], nominal[node[FEATURE]], node[CUT]
    labels = listed[cut : node[CUT_END] if is_nominal else cut]
    for label in labels:
        marks[label] = True
    lefts = rights = 0
    for row in rows:
        code = column[np.uint64(row)]
        goes_left = marks[code] if is_nominal else code <= cut
        rows[np.uint64(lefts)], spare[np.uint64(rights)] = row, row
        lefts += goes_left
        rights += not goes_left
    for i in range(rights):
        rows[np.uint64(lefts + i)] = spare[i]
    for label in labels:
        marks[label] = False
    return lefts


@compiled(fastmath=True, error_model="numpy")
def grow(
    given: tuple[Codes, Bools, Ints, Ints, Slots, Lanes, Ints],
    tree: tuple[Ints, Ints, Ints],
    by_row: Ints,
    by_bin: Ints,
    sums: Lanes,
    keys: Floats,
    marks: Bools,
    dims: int,
    min_leaf: int,
    penalised_below: int,
) -> tuple[int, int]:
    """Fill `tree`, and count its nodes and listed labels. The other arrays are room to work in.

    Unless it is empty, `person` says whose each row is, ascending, and `min_leaf` counts those.
    """
    codes, nominal, features, offsets, slots, target, person = given
    nodes, listed, order = tree
    stack, spare, all_bins = by_row[0], by_row[1], by_bin[3]
    lanes, axis = sums[len(all_bins) :], keys[len(all_bins) :]
    for row in range(len(slots)):
        for f in range(len(features)):
            slots[row, f] = offsets[f] + codes[np.uint64(features[f]), row]
    # Depth first: a branch's people stay in the cache until all its leaves are found.
    stack[0], waiting, grown, listed_end = 0, 1, 1, 0
    while waiting:
        waiting -= 1
        node = nodes[stack[waiting]]
        node[FEATURE] = LEAF
        rows = order[node[START] : node[END]]
        size = len(rows)
        if size < 2 * min_leaf:
            continue
        variance = _fill_bins(rows, slots, target, sums) / size
        best, kept = variance if size < penalised_below else -1e300, 0
        for f in range(len(features)):
            used = _used_bins(rows, slots, f, sums, offsets[f], offsets[f + 1], all_bins, keys)
            bins, is_nominal = all_bins[:used], nominal[features[f]]
            if used > 1 and variance > 1e-12:
                if is_nominal:
                    _place_labels(bins, sums, axis, keys, dims)
                    _sort_by(bins, keys)
                gain, at, on_left = _best_cut(bins, sums, lanes, size, min_leaf, min_leaf)
                # What the best cut of this feature would gain on pure noise. Without this
                # handicap, features with many values win by chance, and the tree memorises people.
                # The best split of labels takes 2/π = 0.64 of the noise between them, and the best
                # of m ordered cuts grows about as log m.
                luck = 1 + (0.64 * (used - 2) if is_nominal else 0.8 * np.log(used - 1.0))
                if len(person) and at > 0 and gain - luck * variance > best:
                    left, right = _least_rows(rows, slots, f, person, bins, sums, min_leaf, by_bin)
                    gain, at, on_left = _best_cut(bins, sums, lanes, size, left, right)
                gain -= luck * variance
                if at > 0 and gain > best:
                    best, node[FEATURE] = gain, features[f]
                    node[CUT] = ((bins[at - 1] + bins[at] - 1) >> 1) - offsets[f]
                    first, kept = (0, at) if 2 * on_left <= size else (at, used - at)
                    kept *= is_nominal
                    for i in range(kept):
                        listed[listed_end + i] = bins[first + i] - offsets[f]
            for b in bins:
                for lane in range(LANES):
                    sums[np.uint64(b), lane] = 0
        if node[FEATURE] == LEAF:
            continue
        if kept:
            node[CUT], node[CUT_END] = listed_end, listed_end + kept
            listed_end += kept
        middle = node[START] + _split(rows, spare, codes, node, listed, nominal, marks)
        node[LEFT] = grown
        nodes[grown, START], nodes[grown, END] = node[START], middle
        nodes[grown + 1, START], nodes[grown + 1, END] = middle, node[END]
        stack[waiting], stack[waiting + 1] = grown + 1, grown
        waiting += 2
        grown += 2
    return grown, listed_end


@compiled(fastmath=True, error_model="numpy")
def descend(
    nodes: Ints,
    listed: Ints,
    nominal: Bools,
    codes: Codes,
    leaves: Ints,
    order: Ints,
    spare: Ints,
    stack: Ints,
    marks: Bools,
) -> None:
    """All rows go down together: row by row, the processor would guess half the turns wrong."""
    at, start, end, waiting = 0, 0, len(order), 0
    while waiting >= 0:
        rows, node = order[start:end], nodes[at]
        if node[FEATURE] == LEAF or start == end:
            for row in rows:
                leaves[row] = at
            waiting -= 1
            at, start, end = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        else:
            middle = start + _split(rows, spare, codes, node, listed, nominal, marks)
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = node[LEFT] + 1, middle, end
            at, end, waiting = node[LEFT], middle, waiting + 1
