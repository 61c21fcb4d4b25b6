"""Secondary suppression: which further cells of a table to hide, so that no unsafe cell can be
worked out from the totals."""

from itertools import product

import numpy as np

from sosie.arrays import Bools, Ints


def protect(counts: Ints, unsafe: Bools, min_people: int) -> Bools:
    """The cells to suppress: each unsafe one is the corner of a box of suppressed cells.

    Adding and taking one person at alternate corners leaves every total as it is, so the
    totals cannot tell the true table from that one (the hypercube method). No total comes with
    a table, but they can be asked for, and the stand-in shows the grand one.
    """
    shape = counts.shape
    counts, unsafe = counts.squeeze(), unsafe.squeeze()
    hidden = unsafe.copy()
    for cell in np.argwhere(unsafe) if counts.ndim else ():
        opposite = _cheapest_box(counts, hidden, cell, min_people)
        hidden[np.ix_(*zip(cell, opposite, strict=True))] = True
    return hidden.reshape(shape)


def _cheapest_box(counts: Ints, hidden: Bools, cell: Ints, min_people: int) -> tuple[int, ...]:
    """The opposite corner. Arrays here hold one entry for each candidate."""
    cost, weak = np.zeros(counts.shape), np.zeros(counts.shape)
    movable = [np.ones(counts.shape, bool), np.ones(counts.shape, bool)]
    for far in product((False, True), repeat=counts.ndim):
        corner = tuple(
            slice(None) if f else slice(i, i + 1) for f, i in zip(far, cell, strict=True)
        )
        cost += np.where(hidden[corner], 0, counts[corner] + min_people)
        movable[sum(far) % 2] &= counts[corner] > 0
        if sum(far) == 1:
            # With its partner in each line, the cell must not be known to be a handful.
            weak += counts[corner] + counts[tuple(cell)] < min_people
    weak += ~(movable[0] | movable[1])
    cost += weak * (cost.max() + 1)
    for axis, index in enumerate(cell):
        cost.swapaxes(0, axis)[index] = np.inf
    return tuple(map(int, np.unravel_index(cost.argmin(), counts.shape)))
