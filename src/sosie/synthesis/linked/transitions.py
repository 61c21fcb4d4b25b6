"""What never happens in a history: a row after `dead`, a man's pregnancy, a second first visit.

Each is a thin pair, as in a flat table: it is ruled out whether nobody or a few people have it, so
that a release does not tell which.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import Floors
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.checks.combinations import is_thin

MOST_CLASSES = 62
"""The classes that a history has had are marked in the bits of one 64-bit integer."""
SIZE = MOST_CLASSES + 1
"""The classes and a missing value."""
EXPECTED = 5
"""A pair may be ruled out if so many rows are expected to have it. Chance leaves it empty less than
once in a hundred times."""


@dataclass(frozen=True, repr=False)
class Transitions:
    """By the classes' bins: whether one is possible `given` each bin of some features, whether it
    `stands` before a history's last row and in it, and whether a history may have it twice."""

    given: dict[int, Bools]
    stands: Bools
    recurs: Bools

    def allow(self, now: Codes, rows: Ints, codes: Codes, is_final: Bools, had: Ints) -> Bools:
        """Whether each of these `rows` may have its class in `now`."""
        found = self.stands[is_final[rows] * 1, now]
        found &= self.recurs[now] | (had[rows] >> now & 1 == 0)
        for f, is_possible in self.given.items():
            found &= is_possible[codes[f, rows], now]
        return found


def fit_transitions(
    now: Ints,
    features: dict[int, Ints],
    left: Ints,
    owner: Ints,
    person: Ints,
    floors: Floors,
    rng: np.random.Generator,
) -> Transitions:
    """From the real rows' bins, and how many are `left` after each in its `owner`'s history. The
    first of the `features` is the last class, and the others are the parent's."""

    def is_seen(expected: Floats, cells: Ints, rows: Bools | Ints) -> Bools:
        size = len(expected)
        people = np.bincount(np.unique(person[rows] * size + cells[rows]) % size, None, size)
        return ~is_thin(people, expected, EXPECTED, floors, rng)

    def possible(state: Ints, answer: Ints, rows: Bools | Ints) -> Bools:
        """For each state and answer, whether these rows leave them possible together."""
        states, answers = (np.bincount(own[rows], None, SIZE) for own in (state, answer))
        expected = np.outer(states, answers).ravel() / max(states.sum(), 1)
        return is_seen(expected, state * SIZE + answer, rows).reshape(SIZE, SIZE)

    (f, last), *others = features.items()
    every, moved, both = np.arange(len(now)), now != last, (now > 0) & (last > 0)
    # Where a label seldom changes, no one change is that of many people. So leaving a class is
    # judged first, and where to is then judged among those who leave.
    follows = possible(last, now, both & moved) & possible(last, moved * 1, both)[:, 1:2]
    np.fill_diagonal(follows, possible(last, now, every).diagonal())
    follows[0], follows[:, 0] = possible(np.sign(last), now, every)[0], True
    is_first = np.zeros(len(now), bool)
    is_first[np.unique(owner * SIZE + now, return_index=True)[1]] = True
    repeats = np.bincount(now, left * is_first, SIZE) * np.bincount(now, None, SIZE) / len(now)
    # What a parent has is the same in all its rows, so each person counts once for a class.
    once = np.unique(person * SIZE + now, return_index=True)[1]
    given = {f: follows} | {g: possible(own, now, once) for g, own in others}
    given = {g: own for g, own in given.items() if not own.all()}
    stands = possible((left == 0) * 1, now, every)
    return Transitions(given, stands, is_seen(repeats, now, ~is_first))
