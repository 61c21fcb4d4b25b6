"""Swap values between rows of one leaf until the covariances have moved as far as they may."""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import compiled
from sosie.synthesis.covariances import Covariances, moments_of
from sosie.synthesis.drawing import Draft, leaf_pairs
from sosie.synthesis.model import Model
from sosie.synthesis.shapes import Singles

ROUNDS = 4
MOVABLE = 6_000
OFFERS = 4_000
"""So many rows are offered a swap in each round at least: in a small table, each several times."""


def steer_covariances(
    model: Model,
    draft: Draft,
    goal: Covariances,
    faults: Callable[[Floats], Bools],
    rng: np.random.Generator,
) -> None:
    """Change the draft, which has no faults, in place. `faults` is as for `mend`."""
    shapes, precision, rows = goal.shapes, goal.precision, draft.values.shape[1]
    if rows < min(2 * len(precision), goal.people / 2):
        return
    now = moments_of(shapes, draft.values)
    gap = -goal.to_close(goal.real - now.covariances) * rows
    # The swaps needed grow more slowly than the rows, so a long table offers a part of them.
    movable = rng.permutation(rows)[: max(MOVABLE, rows // 8)]
    part = draft.take(movable)

    def terms() -> Singles:
        return ((shapes.evaluate(part.values).T - now.means) @ now.scale).astype(np.float32)

    design, offers = terms(), max(1, OFFERS // len(movable))
    for _ in range(ROUNDS):
        before = design.T @ design
        pull, leaning = precision @ gap @ precision, design @ precision.astype(np.float32)
        partners = np.tile(np.arange(len(movable)), (len(part.values), 1))
        for j in rng.permutation(np.unique(shapes.owners)).tolist():
            first, last = np.searchsorted(shapes.owners, [j, j + 1])
            pairs = leaf_pairs(model, part, j, rng, offers)
            taken, change = _swap(design, leaning, precision, pull[first:last].copy(), first, pairs)
            half = precision[:, first:last] @ (change @ precision)
            pull += half + half.T
            part.swap(j, pairs[:, taken])
            partners[j, pairs[:, taken]] = pairs[::-1, taken]
        _undo_faulty(part, partners, faults)
        design = terms()
        gap += design.T @ design - before
    draft.codes[:, movable], draft.values[:, movable] = part.codes, part.values


def _undo_faulty(draft: Draft, partners: Ints, faults: Callable[[Floats], Bools]) -> None:
    """Swap back what may be to blame for a faulty row. `partners` says who swapped with whom."""
    rows = np.flatnonzero((partners != np.arange(partners.shape[1])).any(axis=0))
    while len(rows):
        blamed = faults(draft.values[:, rows]) & (partners[:, rows] != rows)
        touched = [rows[:0]]
        for j in np.flatnonzero(blamed.any(axis=1)).tolist():
            pairs = np.stack([rows[blamed[j]], partners[j, rows[blamed[j]]]])
            draft.swap(j, pairs)
            partners[j, pairs] = pairs
            touched.append(pairs.ravel())
        rows = np.unique(np.concatenate(touched))


def _swap(
    design: Singles, leaning: Singles, precision: Floats, pull: Floats, first: int, pairs: Ints
) -> tuple[Bools, Floats]:
    """Swap one column's terms in each pair of rows where that shrinks the whitened gap.

    With D the gap in sums of products and P the `precision`, the loss is trace(PDPD). `pull` holds
    the column's rows of PDP, and `leaning` is `design` times P. Returns the pairs that were
    swapped, and the change in the column's rows of D.
    """
    taken, change = np.zeros(pairs.shape[1], bool), np.zeros(pull.shape)
    used, room = np.zeros(len(design), bool), np.empty((4, pull.shape[1]))
    _try_pairs(design, leaning, precision, pull, first, pairs, taken, change, used, room)
    return taken, change


@compiled(fastmath=True)
def _try_pairs(
    design: Singles,
    leaning: Singles,
    precision: Floats,
    pull: Floats,
    first: int,
    pairs: Ints,
    taken: Bools,
    change: Floats,
    used: Bools,
    room: Floats,
) -> None:
    own, count = pull.shape
    step, apart, lean_step, lean_apart = room[0], room[1], room[2], room[3]
    for pair in range(pairs.shape[1]):
        a, b = pairs[0, pair], pairs[1, pair]
        if used[a] or used[b]:
            continue
        for t in range(count):
            apart[t] = design[a, t] - design[b, t]
        for i in range(own):
            step[i], apart[first + i] = -apart[first + i], 0.0
        slope = 0.0
        for i in range(own):
            if step[i]:
                total = 0.0
                for t in range(count):
                    total += pull[i, t] * apart[t]
                slope += step[i] * total
        if slope >= 0:
            continue
        for t in range(count):
            lean_step[t] = 0.0
        for i in range(own):
            for t in range(count):
                lean_step[t] += step[i] * precision[first + i, t]
        steps = aparts = both = 0.0
        for t in range(count):
            lean_apart[t] = leaning[a, t] - leaning[b, t] + lean_step[t]
            aparts += apart[t] * lean_apart[t]
            both += apart[t] * lean_step[t]
        for i in range(own):
            steps += step[i] * lean_step[first + i]
        if 2 * slope + steps * aparts + both * both >= 0:
            continue
        taken[pair] = used[a] = used[b] = True
        for i in range(own):
            design[a, first + i] += step[i]
            design[b, first + i] -= step[i]
            one, other = lean_step[first + i], lean_apart[first + i]
            for t in range(count):
                pull[i, t] += one * lean_apart[t] + other * lean_step[t]
                change[i, t] += step[i] * apart[t]
        for t in range(count):
            leaning[a, t] += lean_step[t]
            leaning[b, t] -= lean_step[t]
