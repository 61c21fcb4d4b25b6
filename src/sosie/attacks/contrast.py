"""Compare an attack's mean score on members with that on controls, with standard errors.

A person may be scored in many games of a cross-validation, so the errors are clustered by person
and by deal. Each comparison comes twice: exact for the verdict, and blunted for showing.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sosie.arrays import Floats, Ints
from sosie.attacks.game import Tally
from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import A_FEW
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

    @property
    def excess(self) -> Estimate:
        return highest(self.members - self.controls, self.errors)


@dataclass(frozen=True)
class ExactContrast(Contrast):
    """`blunt` is the same comparison for showing. It is alike for all counts of people from 1 to 9,
    and its errors are wide enough for each of them."""

    blunt: Contrast


def contrast(rounds: Sequence[Sequence[Tally]]) -> ExactContrast | None:
    """`rounds` holds the tallies of each split of the same people. None if a group is empty.

    A person's scores are summed over all games before the variance is taken, so repeating a
    cross-validation removes the luck of the split and never passes for more people.
    """
    tallies = [tally for split in rounds for tally in split]
    people = np.unique(np.concatenate([t.people for t in tallies]), return_inverse=True)[1]
    member = np.concatenate([t.is_member for t in tallies])
    if member.all() or not member.any():
        return None
    scores = np.hstack([t.scores for t in tallies])
    split = np.repeat(np.arange(len(rounds)), [sum(len(t.people) for t in r) for r in rounds])
    shape = len(rounds), int(people.max()) + 1
    sides = [_side(scores[:, g], people[g], split[g], shape) for g in (member, ~member)]
    exact, blunt = (_compare(tallies[0], *both) for both in zip(*sides, strict=True))
    return ExactContrast(**vars(exact), blunt=blunt)


def highest(
    values: Floats, errors: Floats, least: float = -1, is_log_ratio: bool = False
) -> Estimate:
    """The highest of several estimates, from `least` to 1. Minus a log ratio is given as a risk.

    Only the lower end needs widening for the choice: the upper end is wrong only if that of the
    truly highest one is.
    """
    chosen = ndtri(1 - 0.025 / len(values))
    ends = np.max([values, values - chosen * errors, values + Z95 * errors], axis=1)
    return Estimate(*(1 - np.exp(-ends) if is_log_ratio else ends).clip(least, 1).tolist())


@dataclass(frozen=True)
class _Side:
    """One group's `means`, and one person's weight in them.

    `influence[v, s, p]` is how far person p moves the mean of variant v by their games in split s.
    `hidden` is one person's part in each mean that stands for 1 to 9 people, and 0 for the others.
    """

    means: Floats
    influence: Floats
    unit: float
    hidden: Floats


def _side(scores: Floats, people: Ints, split: Ints, shape: tuple[int, int]) -> tuple[_Side, _Side]:
    """The exact side and the blunt one. Where 1 to 9 people score above all the others, or below,
    the blunt side takes five to do so."""
    means, count = scores.mean(axis=1), _count(people)
    cells, centred = split * shape[1] + people, (scores - means[:, None]) / len(people)
    sums = [np.bincount(cells, row, shape[0] * shape[1]) for row in centred]
    influence = np.array(sums, float).reshape(-1, *shape)
    # The group's size is rounded too: it may be everybody but the few who have a twin.
    unit = 1 / max(count // FLOORS.show * FLOORS.show, 1)
    least, most = scores.min(axis=1), scores.max(axis=1)
    above, below = (
        np.array([0 < _count(people[row]) < FLOORS.show for row in apart])
        for apart in (scores > least[:, None], scores < most[:, None])
    )
    shift, kept = (most - least) * min(A_FEW * unit, 0.5), ~(above | below)
    blunt = np.select([above, below], [least + shift, most - shift], means)
    return (
        _Side(means, influence, 1 / count, np.zeros(len(means))),
        _Side(blunt, influence * kept[:, None, None], unit, (most - least) * unit * ~kept),
    )


def _count(people: Ints) -> int:
    return int(np.count_nonzero(np.bincount(people)))


def _compare(tally: Tally, one: _Side, other: _Side) -> Contrast:
    ones = np.ones(len(tally.variants))
    fails = [np.maximum(1 - side.means, 0) + side.unit / 2 for side in (one, other)]
    # An AUC moves by half of the difference between the two sides' means.
    scale = 0.5 if tally.is_auc else 1
    errors = _errors(one, other, ones, ones, scale)
    ratio_errors = _errors(one, other, 1 / fails[0], 1 / fails[1], scale)
    return Contrast(
        tally.variants, one.means, other.means, errors, fails[0] / fails[1], ratio_errors
    )


def _errors(one: _Side, other: _Side, a: Floats, b: Floats, scale: float) -> Floats:
    """The standard errors of `a` times one side's means less `b` times the other's.

    People in one game share a release, which only the spread between splits can show. The sum
    over people already has the part of that spread which is each one's own luck, so only the rest
    is added (Cameron, Gelbach and Miller 2011).
    """
    influence = a[:, None, None] * one.influence - b[:, None, None] * other.influence
    by_person, by_split = ((influence.sum(axis=axis) ** 2).sum(axis=1) for axis in (1, 2))
    variance = by_person + np.maximum(scale**2 * by_split - (influence**2).sum(axis=(1, 2)), 0)
    # One imagined success in each group, or no success at all would pass for certainty.
    variance += (scale * one.unit * a) ** 2 + (scale * other.unit * b) ** 2
    # A hidden count varies as nine people do at most, and lies within five of what stands for it.
    hidden = np.array([one.hidden * a, other.hidden * b])
    variance += (FLOORS.show - 1) * (hidden**2).sum(axis=0)
    return np.sqrt(variance) + A_FEW * hidden.sum(axis=0) / Z95
