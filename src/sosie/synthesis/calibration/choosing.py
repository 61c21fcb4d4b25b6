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
from scipy.sparse import csc_array
from scipy.special import expit

from sosie.arrays import Bools, Floats, Ints, among_equals
from sosie.stats.parallel import in_threads
from sosie.synthesis.calibration.measuring import PART, Products


class Round(NamedTuple):
    """A descent of so many `steps`, on the weightiest `figures` for each person chosen that weigh
    over `least`. The smooth step has this `width`, beside random scores with a spread of 1.8."""

    steps: int
    figures: float
    least: float
    width: float


TILT = Round(32, 1.5, 0, 0.15)
"""About as many people as there are figures end up on the step, where chance takes or leaves them.
More figures would therefore only be missed by more."""
LANDING = Round(16, 0.15, 2, 0.04)
"""Then those people are settled for the few figures that were asked for and a survey's totals,
which alone weigh so much, as in the cube method of balanced sampling (Deville and Tillé 2004)."""
MANY = 2_000
"""Beyond so many figures, the steps grow with the root of their number."""
LONG = 24_000
"""A longer table has about two people for each product of terms, so a short tilt does."""
MOST_TILT = 0.5
"""No multiplier goes beyond this, or a target that the pool cannot reach would spoil the others."""
RESTORING = 4
"""How often the counts of common values are set right, since one may upset another."""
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


class _Part(NamedTuple):
    """Some of the pool's people: the aims on them alone, their scores so far, and their groups."""

    aims: list[Aim]
    start: Floats
    groups: Ints


def score(
    aims: Sequence[Aim], weights: Floats, groups: Ints, quotas: Ints, rng: np.random.Generator
) -> Floats:
    """Each person's score, such that the best `quotas[g]` of each group g meet the aims.

    Before the tilt, each person's chance is in proportion to their weight.
    """
    rows, spare = int(quotas.sum()), len(groups) - int(quotas.sum())
    quotas = np.minimum(quotas, np.bincount(groups, minlength=len(quotas)))
    chances = (weights * quotas[groups] / np.bincount(groups, weights)[groups]).clip(1e-9, SURE)
    scores = np.log(chances / (1 - chances)) + rng.logistic(size=len(groups))
    every = np.concatenate([aim.weights for aim in aims])
    ranks, ends = (
        np.argsort(np.argsort(-every, kind="stable")),
        np.cumsum([len(aim.weights) for aim in aims]),
    )
    more = 1 / 3 if rows > LONG else np.sqrt(min(len(every), TILT.figures * rows) / MANY).clip(1, 2)
    for turn in (TILT._replace(steps=round(more * TILT.steps)), LANDING) if spare > 0 else ():
        own = (ranks < turn.figures * rows) & (every > turn.least)
        parts = zip(aims, np.split(own, ends[:-1]), strict=True)
        worthiest = [aim.only(figures) for aim, figures in parts if figures.any()]
        if turn.least and not worthiest:
            break
        # A long table's pool has few to spare, and only the doubtful cases are worth the work.
        doubtful = np.sort(np.argsort(np.abs(scores))[: 2 * spare])
        tilted = _tilted(worthiest, scores, doubtful, groups, quotas, turn)
        scores += np.sign(scores) * np.abs(tilted).max()
        scores[doubtful] = tilted
    return scores


def restore(scores: Floats, groups: Ints, quotas: Ints, flags: csc_array, wanted: Floats) -> Floats:
    """The scores, shifted for each row of `flags` whose chosen are far from the number `wanted`.

    Where the pool cannot show a small group's relations, the tilt would rather drop its people.
    """
    scores, members = scores.copy(), flags.tocsr()
    for _ in range(RESTORING):
        order, sizes = np.lexsort([-scores, groups]), np.bincount(groups, minlength=len(quotas))
        last = np.cumsum(sizes) - sizes + np.minimum(quotas, sizes - 1)
        margins = scores - scores[order[last.clip(0, len(order) - 1)]][groups]
        counts = members @ (margins > 0).astype(np.float32)
        off = np.abs(counts - wanted) > 0.5 + np.sqrt(wanted) / 4
        if not off.any():
            break
        for kind in np.flatnonzero(off & (np.diff(members.indptr) > 0)).tolist():
            own = members.indices[members.indptr[kind] : members.indptr[kind + 1]]
            shift = 1e-9 - np.sort(margins[own])[-np.clip(round(wanted[kind]), 1, len(own))]
            scores[own] += shift
            margins[own] += shift
    return scores


def best(scores: Floats, groups: Ints, quotas: Ints) -> Ints:
    """The best `quotas[g]` of each group g. Where one has too few, the best others fill in."""
    order = np.lexsort([-scores, groups])
    is_beyond = np.empty(len(order), bool)
    is_beyond[order] = among_equals(groups[order]) >= quotas[groups[order]]
    return np.lexsort([-scores, is_beyond])[: quotas.sum()]


def _tilted(
    aims: Sequence[Aim], scores: Floats, people: Ints, groups: Ints, quotas: Ints, turn: Round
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
        taken = [replace(aim, products=aim.products.take(own)) for aim in aims]
        return _Part(taken, scores[own], groups[own])

    def tilted(point: Floats, part: _Part) -> Floats:
        intercepts, *multipliers = np.split(point, ends[:-1])
        tilts = (aim.scores(own) for aim, own in zip(part.aims, multipliers, strict=True))
        return np.asarray(sum(tilts, part.start + (intercepts * units)[part.groups]))

    def sums(point: Floats, part: _Part) -> Floats:
        own, among = tilted(point, part) / turn.width, part.groups
        taken = _one_of_each(own, among) * (surplus < 0)[among] if is_paired else expit(own)
        sizes = np.bincount(among, taken, count) * units
        return np.concatenate([sizes, *(aim.misses(taken) for aim in part.aims)])

    def slope(point: Floats) -> Floats:
        return np.asarray(sum(in_threads(partial(sums, point), parts), fixed + ridge * point))

    parts = [
        *in_threads(part_of, np.array_split(people, 1 if is_paired else len(people) // PART + 1))
    ]
    first = expit(scores[people] / turn.width)
    length = turn.width / (3 * max(first @ (1 - first), 1))
    point = _descend(slope, np.where(ridge, MOST_TILT, np.inf), length, turn.steps)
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
