"""What never happens in a history: a row after `dead`, or a first diagnosis for the second time."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE

MOST_CLASSES = 62
"""So many fit the bits of one integer, which marks those that a history has had."""
EXPECTED = 5
"""What so many rows would be expected to have, and next to none has, is ruled out."""
SLIPS = 20
"""One row in so many of those expected may be a slip, if they are of few people."""


@dataclass(frozen=True, repr=False)
class Transitions:
    """By the classes' bins: whether one `follows` another, whether one `stands` before a history's
    last row and in it, and whether a history may have one twice."""

    follows: Bools
    stands: Bools
    recurs: Bools

    def allow(self, now: Ints, last: Ints, is_final: Bools, had: Ints) -> Bools:
        is_new = had >> now & 1 == 0
        return (
            self.follows[last, now] & self.stands[is_final * 1, now] & (self.recurs[now] | is_new)
        )


def fit_transitions(now: Ints, last: Ints, left: Ints, owner: Ints, person: Ints) -> Transitions:
    """From the real rows' bins, and how many are `left` after each in its `owner`'s history."""
    size = (MOST_CLASSES + 1,) * 2
    moved, both = now != last, (now > 0) & (last > 0)
    # Where a label seldom changes, no one change is that of many people. So leaving a class is
    # judged first, and where to is then judged among those who leave.
    leaves = _possible(last[both], moved[both] * 1, size, person[both])
    follows = _possible(last[both & moved], now[both & moved], size, person[both & moved])
    follows &= leaves[:, 1:2]
    np.fill_diagonal(follows, _possible(last, now, size, person).diagonal())
    follows[0], follows[:, 0] = _possible(np.sign(last), now, size, person)[0], True
    is_first = np.zeros(len(now), bool)
    is_first[np.unique(owner * size[0] + now, return_index=True)[1]] = True
    expected = (
        np.bincount(now, left * is_first, size[0]) * np.bincount(now, None, size[0]) / len(now)
    )
    recurs = _is_seen(expected, now[~is_first], person[~is_first])
    return Transitions(follows, _possible((left == 0) * 1, now, size, person), recurs)


def _possible(state: Ints, answer: Ints, size: tuple[int, int], person: Ints) -> Bools:
    """For each state and answer, whether they are not ruled out together."""
    expected = np.outer(np.bincount(state, None, size[0]), np.bincount(answer, None, size[1]))
    seen = _is_seen(expected.ravel() / max(len(state), 1), state * size[1] + answer, person)
    return seen.reshape(size)


def _is_seen(expected: Floats, cells: Ints, person: Ints) -> Bools:
    people = np.bincount(
        np.unique(person * len(expected) + cells) % len(expected), None, len(expected)
    )
    return np.asarray((expected < EXPECTED) | (people >= np.minimum(expected / SLIPS, FEW_PEOPLE)))
