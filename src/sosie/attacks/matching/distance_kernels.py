"""An exact search for the nearest rows, in a distance to which each column adds a capped square.

It is a flat k-d tree. Similar rows are packed into boxes, and similar boxes onto shelves. The
processor measures all boxes of a shelf at once, and then all rows of each box that could hold a
nearer one. Arrays of points have one row for each column of the table.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from sosie.arrays import Ints, Singles
from sosie.stats.parallel import compiled

WIDE = 32
"""The rows in a box, and the boxes on a shelf: two to four vector registers of floats."""


class Boxes(NamedTuple):
    """`points[b, j]` is column j of box b, whose `rows` are -1 where they only fill it up.

    `lows[s, j]` and `highs[s, j]` bound column j in the boxes of shelf s. It adds at most `caps[j]`
    to a distance. `cuts` holds, for each halving, each part's column and its value in the middle.
    """

    points: Singles
    rows: Ints
    lows: Singles
    highs: Singles
    caps: Singles
    cuts: list[tuple[Ints, Singles]]

    def homes(self, targets: Singles) -> Ints:
        """The box that each target would have been packed into."""
        part, each = np.zeros(targets.shape[1], np.int64), np.arange(targets.shape[1])
        for columns, middles in self.cuts:
            part = 2 * part + (targets[columns[part], each] >= middles[part])
        return part


def pack(base: Singles, caps: Singles) -> Boxes:
    """Halve the rows again and again, each part along the column in which it varies most."""
    count, cuts = base.shape[1], []
    boxes = -(-count // WIDE)
    places = np.arange(WIDE << (boxes - 1).bit_length())[None]
    while (size := places.shape[1]) > WIDE:
        # Places beyond the rows stay last, so that every box but one is full.
        places = places[: -(-count // size)]
        known, parts = np.minimum(places, count - 1), np.arange(len(places))[:, None]
        probes = base.take(known[:, :: size // 32], axis=1)
        apart = np.minimum(np.square(probes[:, :, :16] - probes[:, :, 16:]), caps[:, None, None])
        columns = apart.sum(axis=2).argmax(axis=0)
        keys = np.where(places < count, base[columns[:, None], known], np.inf)
        order = keys.argsort(axis=1)
        cuts.append((columns, keys[parts[:, 0], order[:, size // 2]]))
        places = places[parts, order].reshape(-1, size // 2)
    places = places[:boxes]
    points = base.take(places, axis=1, mode="clip")
    shelves = np.arange(boxes + -boxes % WIDE).reshape(-1, WIDE)
    lows, highs = (
        ends.take(shelves, axis=1, mode="clip").transpose(1, 0, 2).copy()
        for ends in (points.min(axis=2), points.max(axis=2))
    )
    rows = np.where(places < count, places, -1)
    return Boxes(points.transpose(1, 0, 2).copy(), rows, lows, highs, caps, cuts)


def search(targets: Singles, boxes: Boxes, count: int, without: bool) -> tuple[Singles, Ints]:
    """For each target, the squared distances to its `count` nearest rows, and those rows.

    `without` asks instead for the one nearest row when each of `count` columns in turn is unknown.
    Of rows at the same distance, the earlier comes first.
    """
    homes = boxes.homes(targets)
    # Targets that follow each other then need the same shelf, which is still in the cache.
    order = homes.argsort()
    best, where = (
        np.full((len(order), count), np.inf, np.float32),
        np.zeros((len(order), count), np.int64),
    )
    given = targets.T.take(order, axis=0), homes[order], *boxes[:5]
    totals, turns = np.empty(WIDE, np.float32), 1 << (len(boxes.lows) - 1).bit_length()
    _search(*given, turns, without, best, where, totals)
    back = order.argsort()
    return best[back], where[back]


def _measuring(ranges: bool) -> Any:
    """Measure WIDE rows or `ranges` of rows in registers, which the compiler does not find itself.

    `lows[at]` and `highs[at]` hold them, and `totals` gets their least distances from `targets[t]`.
    The result has a bit set for each that may be as near as the last of `best[t]` or, `without`
    some column, as near as that column's.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lows, highs, at, caps, targets, best, t, without, totals = (
            context.make_array(kind)(context, builder, x) if isinstance(kind, types.Array) else x
            for kind, x in zip(signature.args, arguments, strict=True)
        )
        vector, lane = ir.VectorType(ir.FloatType(), WIDE), ir.IntType(32)
        width, count = (builder.extract_value(x.shape, 1) for x in (targets, best))

        def place(array: Any, index: Any) -> Any:
            return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [index])

        def spread(array: Any, index: Any) -> Any:
            one = builder.load(builder.gep(array.data, [index]))
            first = builder.insert_element(vector(None), one, lane(0))
            return builder.shuffle_vector(first, first, ir.VectorType(lane, WIDE)(None))

        def pick(comparison: str, a: Any, b: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, a, b), a, b)

        total, bar = (cgutils.alloca_once_value(builder, vector(None)) for _ in range(2))
        with cgutils.for_range(builder, width) as loop:
            column = builder.add(builder.mul(at, width), loop.index)
            value = spread(targets, builder.add(builder.mul(t, width), loop.index))
            closest = builder.load(place(lows, column), align=4)
            if ranges:
                high = builder.load(place(highs, column), align=4)
                closest = pick("<", pick(">", closest, value), high)
            apart = builder.fsub(closest, value)
            square = pick("<", builder.fmul(apart, apart), spread(caps, loop.index))
            builder.store(builder.fadd(builder.load(total), square), total)
            with builder.if_then(without):
                own = spread(best, builder.add(builder.mul(t, count), loop.index))
                builder.store(pick(">", builder.fadd(square, own), builder.load(bar)), bar)
        builder.store(builder.load(total), place(totals, at.type(0)), align=4)
        last = spread(best, builder.add(builder.mul(t, count), builder.sub(count, at.type(1))))
        # A little less, so that rounding rules out nothing.
        least = builder.fmul(builder.load(total), vector([0.9999] * WIDE))
        near = builder.fcmp_ordered("<=", least, builder.select(without, builder.load(bar), last))
        return builder.zext(builder.bitcast(near, ir.IntType(WIDE)), at.type)

    def typed(
        _: Any, lows: Any, highs: Any, at: Any, caps: Any, targets: Any, best: Any, t: Any,
        without: Any, totals: Any,
    ) -> Any:  # fmt: skip
        index = types.int64
        return index(lows, highs, index, caps, targets, best, index, without, totals), emit

    return intrinsic(typed)


_near_rows, _near_boxes = _measuring(False), _measuring(True)


def _trailing_zeros(_: Any, bits: Any) -> Any:
    return bits(bits), lambda _, builder, __, given: builder.cttz(given[0], ir.IntType(1)(1))


_lowest_bit: Any = intrinsic(_trailing_zeros)


@compiled()
def _search(
    targets: Singles,
    homes: Ints,
    points: Singles,
    rows: Ints,
    lows: Singles,
    highs: Singles,
    caps: Singles,
    turns: int,
    without: bool,
    best: Singles,
    where: Ints,
    totals: Singles,
) -> None:
    """The home box comes first, then ever more distant shelves, so that the bar falls early."""
    for turn in range(-1, turns):
        for t in range(len(targets)):
            home = homes[t]
            shelf, boxes = home // WIDE, 1 << home % WIDE
            if turn >= 0:
                shelf ^= turn
                if shelf >= len(lows):
                    continue
                boxes = _near_boxes(lows, highs, shelf, caps, targets, best, t, without, totals)
            while boxes:
                b = shelf * WIDE + _lowest_bit(boxes)
                boxes &= boxes - 1
                if b >= len(points) or (b == home and turn >= 0):
                    continue
                near = _near_rows(points, points, b, caps, targets, best, t, without, totals)
                while near:
                    i = _lowest_bit(near)
                    near &= near - 1
                    row = rows[b, i]
                    if row < 0:
                        break
                    if without:
                        for j in range(len(caps)):
                            apart = points[b, j, i] - targets[t, j]
                            square = apart * apart
                            rest = totals[i] - (square if square < caps[j] else caps[j])
                            if _is_before(rest, row, best[t, j], where[t, j]):
                                best[t, j], where[t, j] = rest, row
                        continue
                    at = best.shape[1] - 1
                    while at >= 0 and _is_before(totals[i], row, best[t, at], where[t, at]):
                        if at + 1 < best.shape[1]:
                            best[t, at + 1], where[t, at + 1] = best[t, at], where[t, at]
                        best[t, at], where[t, at] = totals[i], row
                        at -= 1


@compiled(inner=True)
def _is_before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))
