"""What never happens in a history: a row after `dead`, a man's pregnancy, a second first visit."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FLOORS
from sosie.stats.tree_kernels import Codes

MOST_CLASSES = 62
"""So many fit the bits of one integer, which marks those that a history has had."""
SIZE = MOST_CLASSES + 1
EXPECTED = 5
"""What so many rows would be expected to have, and next to none has, is ruled out."""
SLIPS = 20
"""One row in so many of those expected may be a slip, if they are of few people."""


@dataclass(frozen=True, repr=False)
class Transitions:
    """By the classes' bins: whether one is possible `given` each bin of some features, whether it
    `stands` before a history's last row and in it, and whether a history may have it twice."""

    given: dict[int, Bools]
    stands: Bools
    recurs: Bools

    def allow(self, now: Codes, codes: Codes, is_final: Bools, had: Ints) -> Bools:
        found = self.stands[is_final * 1, now] & (self.recurs[now] | (had >> now & 1 == 0))
        return np.all([found, *(own[codes[f], now] for f, own in self.given.items())], axis=0)


def fit_transitions(
    now: Ints, features: dict[int, Ints], left: Ints, owner: Ints, person: Ints
) -> Transitions:
    """From the real rows' bins, and how many are `left` after each in its `owner`'s history. The
    first of the `features` is the last class, and the others are the parent's."""
    (f, last), *others = features.items()
    moved, both = now != last, (now > 0) & (last > 0)
    # Where a label seldom changes, no one change is that of many people. So leaving a class is
    # judged first, and where to is then judged among those who leave.
    leaves = _possible(last[both], moved[both] * 1, person[both])
    follows = _possible(last[both & moved], now[both & moved], person[both & moved])
    follows &= leaves[:, 1:2]
    np.fill_diagonal(follows, _possible(last, now, person).diagonal())
    follows[0], follows[:, 0] = _possible(np.sign(last), now, person)[0], True
    is_first = np.zeros(len(now), bool)
    is_first[np.unique(owner * SIZE + now, return_index=True)[1]] = True
    expected = np.bincount(now, left * is_first, SIZE) * np.bincount(now, None, SIZE) / len(now)
    recurs = _is_seen(expected, now[~is_first], person[~is_first])
    # What a parent has is the same in all its rows, so each person counts once for a class.
    once = np.unique(person * SIZE + now, return_index=True)[1]
    given = {g: _possible(own[once], now[once], person[once]) for g, own in others}
    return Transitions({f: follows} | given, _possible((left == 0) * 1, now, person), recurs)


def _possible(state: Ints, answer: Ints, person: Ints) -> Bools:
    """For each state and answer, whether they are not ruled out together."""
    expected = np.outer(np.bincount(state, None, SIZE), np.bincount(answer, None, SIZE))
    seen = _is_seen(expected.ravel() / max(len(state), 1), state * SIZE + answer, person)
    return seen.reshape(SIZE, SIZE)


def _is_seen(expected: Floats, cells: Ints, person: Ints) -> Bools:
    size = len(expected)
    people = np.bincount(np.unique(person * size + cells) % size, None, size)
    return np.asarray((expected < EXPECTED) | (people >= np.minimum(expected / SLIPS, FLOORS.show)))
