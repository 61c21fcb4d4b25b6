"""Members against controls, with intervals that count each person once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sosie.arrays import Bools, Floats, Ints
from sosie.attacks.trial import Tally
from sosie.stats.intervals import Z95, Estimate


@dataclass(frozen=True)
class Contrast:
    """For each variant: mean scores, the error of their difference, and the ratio of failures
    on members to failures on controls, with the error of its logarithm."""

    variants: tuple[str, ...]
    members: Floats
    controls: Floats
    errors: Floats
    ratios: Floats
    ratio_errors: Floats


def contrast(rounds: Sequence[Sequence[Tally]]) -> Contrast | None:
    """`rounds` holds the tallies of each split of the same people. None if a group is empty.

    A person's scores are summed over all trials before the variance is taken, so repeating a
    cross-validation removes the luck of the split and never passes for more people.
    """
    tallies = [tally for split in rounds for tally in split]
    people = np.unique(np.concatenate([t.people for t in tallies]), return_inverse=True)[1]
    member = np.concatenate([t.is_member for t in tallies])
    if member.all() or not member.any():
        return None
    scores = np.hstack([t.scores for t in tallies])
    split = np.repeat(np.arange(len(rounds)), [sum(len(t.people) for t in r) for r in rounds])
    sides = [_Side.of(scores, group, people, split) for group in (member, ~member)]
    fails = [np.maximum(1 - side.means, 0) + side.unit / 2 for side in sides]
    return Contrast(
        tallies[0].variants,
        sides[0].means,
        sides[1].means,
        _errors(sides, [np.ones(len(scores))] * 2),
        fails[0] / fails[1],
        _errors(sides, [1 / fail for fail in fails]),
    )


def worst(values: Floats, errors: Floats) -> Estimate:
    """The highest of several estimates. Only its lower end needs widening for the choice: the
    upper end is wrong only if that of the truly highest one is."""
    chosen = ndtri(1 - 0.025 / len(values))
    low, high = (values - chosen * errors).max(), (values + Z95 * errors).max()
    return Estimate(float(values.max()), float(low), float(high))


@dataclass(frozen=True)
class _Side:
    """One group's means, each person's and each split's pull on them, and one person's weight."""

    means: Floats
    by_person: Floats
    by_split: Floats
    unit: float

    @staticmethod
    def of(scores: Floats, group: Bools, people: Ints, split: Ints) -> "_Side":
        means = scores[:, group].mean(axis=1)
        pulls = (scores - means[:, None]) * group / group.sum()
        by_person = np.array([np.bincount(people, row) for row in pulls], float)
        by_split = np.array([np.bincount(split, row) for row in pulls], float)
        return _Side(means, by_person, by_split, 1 / len(np.unique(people[group])))


def _errors(sides: list[_Side], weights: list[Floats]) -> Floats:
    (one, other), (a, b) = sides, (weight[:, None] for weight in weights)
    variance = ((a * one.by_person - b * other.by_person) ** 2).sum(axis=1)
    # People in one trial share a release, which only the spread between splits can show.
    variance += ((a * one.by_split - b * other.by_split) ** 2).sum(axis=1)
    # One imagined success in each group, or no success at all would pass for certainty.
    return np.sqrt(variance + (one.unit * weights[0]) ** 2 + (other.unit * weights[1]) ** 2)
