"""Make every row sound, by the least change that works: a swap, a new cell or a new row."""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.synthesis.drawing import Draft, redraw
from sosie.synthesis.model import Model

SWAP_ROUNDS = 8
OFFERS = (4, 16)
OFFERS_IN_ALL = 4_000
"""Each faulty row is offered the more swaps in a round, the fewer such rows there are."""
PARTNERS = 4_000
REDRAW_ROUNDS = 20
NEW_DRAFTS = 5
LEAST_DRAFT = 100

Faults = Callable[[Floats], Bools]
"""Marks, in drawn values, the cells that may be to blame for their row."""


def make_sound(
    model: Model,
    draft: Draft,
    sources: Ints,
    more: Callable[[int], tuple[Ints, Draft]],
    faults: Faults,
    rng: np.random.Generator,
) -> int:
    """Change the draft and its `sources` in place, and say how many rows had to be repeated.

    A row that cannot be mended gives way to a new one; `more` draws so many, with their sources.
    """
    rows = len(sources)
    left = np.delete(np.arange(rows), mend(model, draft, faults, rng))

    def fill(places: Ints, new: Draft, behind: Ints) -> None:
        draft.codes[:, places], draft.values[:, places] = new.codes, new.values
        sources[places] = behind

    for _ in range(NEW_DRAFTS):
        if not len(left):
            return 0
        needed = 2 * len(left) * rows // max(rows - len(left), 1)
        behind, new = more(max(min(needed, 2 * rows), LEAST_DRAFT))
        sound = rng.permutation(mend(model, new, faults, rng))[: len(left)]
        fill(left[: len(sound)], new.take(sound), behind[sound])
        left = left[len(sound) :]
    if len(left) == rows:
        raise InputError(
            "Every row that can be drawn is a real person's or breaks a rule. "
            "Add rows, or remove rules in the schema."
        )
    again = np.resize(rng.permutation(np.delete(np.arange(rows), left)), len(left))
    fill(left, draft.take(again), sources[again])
    return len(left)


def mend(model: Model, draft: Draft, faults: Faults, rng: np.random.Generator) -> Ints:
    """Change faulty rows in place, and return the rows that are sound in the end."""
    everybody = np.arange(draft.values.shape[1])
    faulty = _swap_away(model, draft, faults, rng)
    for attempt in range(REDRAW_ROUNDS + 1):
        blamed = faults(draft.values[:, faulty])
        faulty, blamed = faulty[blamed.any(axis=0)], blamed[:, blamed.any(axis=0)]
        if not len(faulty) or attempt == REDRAW_ROUNDS:
            break
        columns = _one_blamed(blamed, rng)
        for j in np.unique(columns):
            redraw(model, draft, int(j), faulty[columns == j], rng)
    return np.delete(everybody, faulty)


def _swap_away(model: Model, draft: Draft, faults: Faults, rng: np.random.Generator) -> Ints:
    """Give a blamed cell to another row of its leaf, where that lessens the blame on the one row
    and puts none on the other.

    It is mostly rare and extreme values that break a rule, so drawing them again would thin them
    out. A swap keeps every column as it is. Returns the rows that may still be faulty.
    """
    blamed = faults(draft.values)
    faulty = np.flatnonzero(blamed.any(axis=0))
    pool = np.union1d(faulty, rng.permutation(blamed.shape[1])[:PARTNERS])
    codes, queues = draft.codes.take(pool, axis=1), dict[int, tuple[Ints, Ints]]()

    def partners(j: int, rows: Ints) -> Ints:
        if j not in queues:
            leaves = model.columns[j].sweep.leaves(codes)
            queues[j] = leaves, np.argsort(leaves, kind="stable")
        leaves, queue = queues[j]
        own = leaves[np.searchsorted(pool, rows)]
        first, last = np.searchsorted(leaves[queue], [own, own + 1])
        return pool[queue[rng.integers(first, last)]]

    for _ in range(SWAP_ROUNDS):
        if not len(faulty):
            break
        one = np.repeat(faulty[:PARTNERS], np.clip(OFFERS_IN_ALL // len(faulty), *OFFERS))
        columns, other = _one_blamed(blamed[:, one], rng), np.empty_like(one)
        for j in np.unique(columns).tolist():
            other[columns == j] = partners(j, one[columns == j])
        pairs = np.stack([one, other])
        tried = draft.values[:, pairs]
        tried[columns, :, np.arange(len(one))] = draft.values[columns, pairs[::-1]].T
        after = faults(tried.reshape(len(tried), -1)).reshape(tried.shape)
        left = after.sum(axis=0)
        better = np.flatnonzero((left[0] < blamed[:, one].sum(axis=0)) & (left[1] == 0))
        taken, used = np.zeros(len(one), bool), set[int]()
        for offer in better[np.argsort(left[0, better], kind="stable")].tolist():
            if used.isdisjoint(both := pairs[:, offer].tolist()):
                taken[offer] = True
                used.update(both)
        for j in np.unique(columns[taken]).tolist():
            draft.swap(j, pairs[:, taken & (columns == j)])
        blamed[:, pairs[:, taken]] = after[:, :, taken]
        faulty = faulty[blamed[:, faulty].any(axis=0)]
    return faulty


def _one_blamed(blamed: Bools, rng: np.random.Generator) -> Ints:
    return np.asarray((blamed + rng.random(blamed.shape)).argmax(axis=0))
