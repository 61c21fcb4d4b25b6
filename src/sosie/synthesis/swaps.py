"""Swap values between rows of one leaf until the covariances have moved as far as they may."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import block_diag

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.parallel import compiled
from sosie.synthesis.covariances import Covariances, moments_of
from sosie.synthesis.drawing import Draft, leaf_pairs
from sosie.synthesis.model import Model
from sosie.synthesis.plan import Plan
from sosie.synthesis.shapes import Singles

ROUNDS = 5
PUSH = 0.4
"""Swaps for the many weak pairs wear the strong ones down. So after each round their aim moves on,
by this share of what they still lack."""
MOVABLE = 6_000
OFFERS = 4_000
"""So many rows are offered a swap in each round at least: in a small table, each several times."""


def steer_covariances(
    model: Model,
    plan: Plan,
    draft: Draft,
    goal: Covariances,
    faults: Callable[[Floats], Bools],
    rng: np.random.Generator,
) -> None:
    """Change the draft, which has no faults, in place. `faults` is as for `mend`."""
    shapes, rows = goal.shapes, draft.values.shape[1]
    if rows < min(2 * len(shapes.terms), goal.people / 2):
        return
    now = moments_of(shapes, plan.filled(draft.values))
    # A last term of 1 holds the means of computed columns, which a swap may change.
    gap = np.pad(goal.part(now.covariances - goal.real, goal.shares) * rows, (0, 1))
    precision = block_diag(goal.precision, 1.0)
    # The swaps needed grow more slowly than the rows, so a long table offers a part of them.
    movable = rng.permutation(rows)[: max(MOVABLE, rows // 8)]
    part, every = draft.take(movable), np.arange(len(shapes.terms))

    def terms(drawn: Floats, chosen: Ints) -> Floats:
        raw = shapes.evaluate(plan.filled(drawn), chosen).T
        return (raw - now.means[chosen]) @ now.scale[np.ix_(chosen, chosen)]

    def all_terms() -> Singles:
        return np.c_[terms(part.values, every), np.ones(len(movable))].astype(np.float32)

    def steps(j: int, own: Ints, pairs: Ints) -> Floats:
        before = design[:, own][pairs].astype(float)
        if shapes.inputs[own].sum(axis=1).max() == 1:
            return before[1:] - before[:1]
        tried = part.values[:, pairs.ravel()]
        tried[j] = part.values[j, pairs[::-1].ravel()]
        one, other = terms(tried, own).reshape(before.shape) - before
        return np.stack([one - other, one + other]) / 2

    design, offers = all_terms(), max(1, OFFERS // len(movable))
    beyond = np.zeros(gap.shape)
    for _ in range(ROUNDS):
        before = design.T @ design
        pull = precision @ (gap + beyond) @ precision
        leaning = design @ precision.astype(np.float32)
        partners = np.tile(np.arange(len(movable)), (len(part.values), 1))
        for j in rng.permutation(np.flatnonzero(shapes.inputs.any(axis=0))).tolist():
            own, pairs = every[shapes.inputs[:, j]], leaf_pairs(model, part, j, rng, offers)
            taken, change = _swap(
                design, leaning, precision, pull[own], own, pairs, steps(j, own, pairs)
            )
            half = precision[:, own] @ (change @ precision)
            pull += half + half.T
            part.swap(j, pairs[:, taken])
            partners[j, pairs[:, taken]] = pairs[::-1, taken]
        _undo_faulty(part, partners, faults)
        design = all_terms()
        gap += design.T @ design - before
        beyond[:-1, :-1] += PUSH * goal.part(gap[:-1, :-1], goal.strong)
    draft.codes[:, movable], draft.values[:, movable] = part.codes, part.values


def _undo_faulty(draft: Draft, partners: Ints, faults: Callable[[Floats], Bools]) -> None:
    """Swap back what may be to blame for a faulty row. `partners` says who swapped with whom."""
    rows = np.flatnonzero((partners != np.arange(partners.shape[1])).any(axis=0))
    while len(rows):
        at_fault, swapped = faults(draft.values[:, rows]), partners[:, rows] != rows
        # A column that is drawn in another's place is never blamed, yet its swap may be the cause.
        is_unexplained = at_fault.any(axis=0) & ~(at_fault & swapped).any(axis=0)
        blamed = (at_fault | is_unexplained) & swapped
        touched = [rows[:0]]
        for j in np.flatnonzero(blamed.any(axis=1)).tolist():
            pairs = np.stack([rows[blamed[j]], partners[j, rows[blamed[j]]]])
            draft.swap(j, pairs)
            partners[j, pairs] = pairs
            touched.append(pairs.ravel())
        rows = np.unique(np.concatenate(touched))


def _swap(
    design: Singles,
    leaning: Singles,
    precision: Floats,
    pull: Floats,
    own: Ints,
    pairs: Ints,
    steps: Floats,
) -> tuple[Bools, Floats]:
    """Swap one column in each pair of rows where that shrinks the whitened gap.

    With D the gap in sums of products and P the `precision`, the loss is trace(PDPD). A swap
    changes the `own` terms: `steps[0]` is added in the first row and taken off in the second, and
    `steps[1]`, if a term has other inputs too, is added in both. `pull` holds those terms' rows of
    PDP, and `leaning` is `design` times P. Returns the pairs that were swapped, and the change in
    the terms' rows of D.
    """
    taken, change = np.zeros(pairs.shape[1], bool), np.zeros(pull.shape)
    used, room = np.zeros(len(design), bool), np.empty((3, len(steps), pull.shape[1]))
    steps = np.ascontiguousarray(steps)
    _try_pairs(design, leaning, precision, pull, own, pairs, steps, taken, change, used, room)
    return taken, change


@compiled(fastmath=True)
def _try_pairs(
    design: Singles,
    leaning: Singles,
    precision: Floats,
    pull: Floats,
    own: Ints,
    pairs: Ints,
    steps: Floats,
    taken: Bools,
    change: Floats,
    used: Bools,
    room: Floats,
) -> None:
    # Each step changes D by its product with `apart`, and the transpose of that.
    parts, moved, count = len(steps), len(own), pull.shape[1]
    apart, lean_step, lean_apart = room[0], room[1], room[2]
    for pair in range(pairs.shape[1]):
        a, b = pairs[0, pair], pairs[1, pair]
        if used[a] or used[b]:
            continue
        slope = 0.0
        for r in range(parts):
            sign = 2.0 * r - 1
            for t in range(count):
                apart[r, t] = design[a, t] + sign * design[b, t]
            for i in range(moved):
                apart[r, own[i]] += steps[r, pair, i]
            for i in range(moved):
                if steps[r, pair, i]:
                    total = 0.0
                    for t in range(count):
                        total += pull[i, t] * apart[r, t]
                    slope += steps[r, pair, i] * total
        if slope >= 0:
            continue
        for r in range(parts):
            sign = 2.0 * r - 1
            for t in range(count):
                lean_step[r, t] = 0.0
            for i in range(moved):
                step, term = steps[r, pair, i], own[i]
                for t in range(count):
                    lean_step[r, t] += step * precision[term, t]
            for t in range(count):
                lean_apart[r, t] = leaning[a, t] + sign * leaning[b, t] + lean_step[r, t]
        curve = 0.0
        for r in range(parts):
            for q in range(parts):
                squares = aparts = one = other = 0.0
                for t in range(count):
                    aparts += apart[r, t] * lean_apart[q, t]
                for i in range(moved):
                    squares += steps[r, pair, i] * lean_step[q, own[i]]
                    one += steps[q, pair, i] * lean_apart[r, own[i]]
                    other += steps[r, pair, i] * lean_apart[q, own[i]]
                curve += squares * aparts + one * other
        if 2 * slope + curve >= 0:
            continue
        taken[pair] = used[a] = used[b] = True
        for r in range(parts):
            sign = 2.0 * r - 1
            for i in range(moved):
                step, one, other = steps[r, pair, i], lean_step[r, own[i]], lean_apart[r, own[i]]
                design[a, own[i]] += step
                design[b, own[i]] += sign * step
                for t in range(count):
                    pull[i, t] += one * lean_apart[r, t] + other * lean_step[r, t]
                    change[i, t] += step * apart[r, t]
            for t in range(count):
                leaning[a, t] += lean_step[r, t]
                leaning[b, t] += sign * lean_step[r, t]
