"""Choose the people of a pool whose figures meet their targets, by the smallest tilt that does.

Each person has a random score, to which their products add, each times a multiplier. Those with the
highest scores are chosen. The multipliers that make the chosen meet the targets minimise a convex
function, in which a smooth step stands in for the choice. This also cancels the luck of the draw.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from sosie.arrays import Bools, Floats, Ints, Singles
from sosie.stats.parallel import in_threads
from sosie.synthesis.calibration.measuring import PART, Products

STEPS, WIDTH = 32, 0.15
"""The steps of the descent, and the smooth step's width beside random scores with a spread of 1.8.
A narrower one needs more steps, and a wider one leaves more people to chance."""
FIGURES = 1.5
"""The weightiest so many figures are aimed at for each person chosen. About as many people as there
are figures end up on the step, so more figures would only be missed by more."""
MANY = 2_000
"""Beyond so many figures, the steps grow with the root of their number."""
LONG = 24_000
"""A longer table has about two people for each product of terms, so a short tilt does."""
MOST_TILT = 0.5
"""No multiplier goes beyond this, or a target that the pool cannot reach would spoil the others."""
SURE = 0.98
"""Nobody's chance before the tilt is higher, so that the tilt can still tell people apart."""


@dataclass(frozen=True, repr=False, eq=False)
class Aim:
    """The `targets` of the pool's `used` figures. A miss counts in `spreads`, by its `weights`."""

    products: Products
    used: Bools
    targets: Floats
    spreads: Floats
    weights: Floats

    def only(self, figures: Bools) -> "Aim":
        used = self.used.copy()
        used[self.used] = figures
        own = (each[figures] for each in (self.targets, self.spreads, self.weights))
        return Aim(self.products, used, *own)

    def take(self, people: Ints) -> "Aim":
        return replace(self, products=self.products.take(people))

    @cached_property
    def _scale(self) -> Floats:
        return np.asarray(np.sqrt(np.minimum(self.weights, 1)) / self.spreads)

    def scores(self, multipliers: Floats) -> Floats:
        own = np.zeros(self.used.shape)
        own[self.used] = multipliers * self._scale
        return np.asarray(self.products.scores(own) - own[self.used] @ self.targets)

    def misses(self, chances: Floats) -> Floats:
        """How far the sums over people with these chances are from their targets."""
        sums = self.products.sums(chances)[self.used]
        return np.asarray((sums - chances.sum() * self.targets) * self._scale)

    def parts(self, people: Ints) -> Singles:
        """What each of these people adds to each of the `misses`, but for a constant."""
        return self.products.take(people).each(self.used) * self._scale[:, None].astype(np.float32)


class _Part(NamedTuple):
    """Some of the pool's people: the aims on them alone, their scores so far, and their groups."""

    aims: list[Aim]
    start: Floats
    groups: Ints


def tilt(
    aims: Sequence[Aim], weights: Floats, groups: Ints, quotas: Ints, rng: np.random.Generator
) -> Floats:
    """Each person's score, such that the best `quotas[g]` of each group g meet the aims.

    Before the tilt, each person's chance is in proportion to their weight.
    """
    rows, spare = int(quotas.sum()), len(groups) - int(quotas.sum())
    quotas = np.minimum(quotas, np.bincount(groups, minlength=len(quotas)))
    chances = (weights * quotas[groups] / np.bincount(groups, weights)[groups]).clip(1e-9, SURE)
    scores = np.log(chances / (1 - chances)) + rng.logistic(size=len(groups))
    if spare <= 0:
        return scores
    every = np.concatenate([aim.weights for aim in aims])
    is_aimed_at = np.argsort(np.argsort(-every, kind="stable")) < FIGURES * rows
    ends = np.cumsum([len(aim.weights) for aim in aims])
    parts = zip(aims, np.split(is_aimed_at, ends[:-1]), strict=True)
    worthiest = [aim.only(figures) for aim, figures in parts if figures.any()]
    more = 1 / 3 if rows > LONG else np.sqrt(is_aimed_at.sum() / MANY).clip(1, 2)
    # A long table's pool has few to spare, and only the doubtful cases are worth the work.
    doubtful = np.sort(np.argsort(np.abs(scores))[: 2 * spare])
    tilted = _tilted(worthiest, scores, doubtful, groups, quotas, round(more * STEPS))
    scores += np.sign(scores) * np.abs(tilted).max()
    scores[doubtful] = tilted
    return scores


def _tilted(
    aims: Sequence[Aim], scores: Floats, people: Ints, groups: Ints, quotas: Ints, steps: int
) -> Floats:
    """The new scores of these `people`. Any other counts as chosen if theirs is above 0."""
    certain, count, is_paired = (scores > 0).astype(float), len(quotas), quotas.max() == 1
    certain[people] = 0
    # Each group has an intercept, in units that make its curvature like that of a figure.
    units = np.sqrt(len(people) / np.maximum(np.bincount(groups[people], minlength=count), 1))
    surplus = (np.bincount(groups, certain, count) - quotas) * units
    ends = np.cumsum([count, *(len(aim.targets) for aim in aims)])
    fixed = np.pad(surplus, (0, ends[-1] - count))
    if certain.any():
        fixed = np.concatenate([surplus, *(aim.misses(certain) for aim in aims)])
    # With this ridge, a figure is off by as many standard errors as its multiplier is large.
    ridge = np.sqrt(quotas.sum()) * (np.arange(len(fixed)) >= count)

    def part_of(own: Ints) -> _Part:
        return _Part([aim.take(own) for aim in aims], scores[own], groups[own])

    def tilted(point: Floats, part: _Part) -> Floats:
        intercepts, *multipliers = np.split(point, ends[:-1])
        tilts = (aim.scores(own) for aim, own in zip(part.aims, multipliers, strict=True))
        return np.asarray(sum(tilts, part.start + (intercepts * units)[part.groups]))

    def sums(point: Floats, part: _Part) -> Floats:
        own, among = tilted(point, part) / WIDTH, part.groups
        taken = _one_of_each(own, among) * (surplus < 0)[among] if is_paired else expit(own)
        sizes = np.bincount(among, taken, count) * units
        return np.concatenate([sizes, *(aim.misses(taken) for aim in part.aims)])

    def slope(point: Floats) -> Floats:
        return np.asarray(sum(in_threads(partial(sums, point), parts), fixed + ridge * point))

    parts = [
        *in_threads(part_of, np.array_split(people, 1 if is_paired else len(people) // PART + 1))
    ]
    first = expit(scores[people] / WIDTH)
    length = WIDTH / (3 * max(first @ (1 - first), 1))
    point = _descend(slope, np.where(ridge, MOST_TILT, np.inf), length, steps)
    return np.concatenate([tilted(point, part) for part in parts])


def _one_of_each(scores: Floats, groups: Ints) -> Floats:
    """The smooth choice of each group's best. So many intercepts would take too many steps."""
    tops = np.full(groups.max() + 1, -np.inf)
    np.maximum.at(tops, groups, scores)
    odds = np.exp(scores - tops[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])


def _descend(
    slope_at: Callable[[Floats], Floats], most: Floats, length: float, steps: int
) -> Floats:
    """The flattest point that steps of Barzilai and Borwein's length reach, within ± `most`.

    SciPy's L-BFGS-B needs twice the steps to come as near, and longer to load than these take.
    """
    flattest = point = np.zeros(len(most))
    slope = slope_at(point)
    least = slope @ slope
    for _ in range(steps):
        moved = np.clip(point - length * slope, -most, most)
        is_free, new_slope = np.abs(moved) < most, slope_at(moved)
        move, turn = (moved - point) * is_free, (new_slope - slope) * is_free
        point, slope = moved, new_slope
        if (steepness := slope**2 @ is_free) < least:
            flattest, least = point, steepness
        if move @ turn > 0:
            length = float(move @ turn / (turn @ turn))
    return flattest
