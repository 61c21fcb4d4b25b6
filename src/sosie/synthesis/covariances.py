"""What steering aims at when no model is named: the covariances between the columns' terms.

Trees weaken the effects that a regression looks for. Closing the whole gap would copy the sample's
accidents, and so show who is in it. So the fewer people there are, the less of it is closed.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.parallel import in_parts
from sosie.synthesis.model import Model
from sosie.synthesis.plan import Plan
from sosie.synthesis.shapes import Shapes, Singles, fit_shapes
from sosie.synthesis.steering_goals import BLUR

RIDGE = 0.1
PER_PERSON = 1 / 2
PER_ROOT = 1 / 4
"""The shares of their gaps that all pairs of terms close sum to at most so much for each person,
and so much of the root of people times pairs."""
FEW_PAIRS = 200
"""The root cuts no budget below this, since a narrow table's effects would shrink."""
STRONG = 2 / 3
"""This part of the budget is for pairs that close their whole gap."""
STRONG_PER_ROOT = 1.4
"""Significant pairs may overdraw the root by this factor, or a treatment's effect, which is weak
beside the other relations, would find no place."""
MAX_STRONG = 400
MIN_Z = 2.0
PREDICTORS = 8
SIBLING = 0.8


@dataclass(frozen=True, repr=False)
class Moments:
    """`scale` makes each column's own terms independent and of variance 1, which swaps cannot
    change. `covariances` are those of the terms so scaled."""

    means: Floats
    scale: Floats
    covariances: Floats


@dataclass(frozen=True, repr=False)
class Covariances:
    """The blurred `real` covariances. A gap is measured after `whiten`, which tells correlated
    predictors apart. `budget` is the share of the full budget that may be spent."""

    shapes: Shapes
    real: Floats
    whiten: Floats
    people: int
    budget: float

    @property
    def precision(self) -> Floats:
        return self.whiten @ self.whiten

    def to_close(self, gap: Floats) -> Floats:
        """The part of the gap that the budget allows."""
        owners, whiten = self.shapes.owners, self.whiten
        worth, between = np.outer(self.shapes.worth, self.shapes.worth), owners[:, None] < owners
        pairs = worth[between].sum()
        # An attacker's evidence grows with the gaps closed, and their noise with this root.
        by_root = max(PER_ROOT * np.sqrt(self.people * pairs), FEW_PAIRS)
        total = self.budget * min(PER_PERSON * self.people, by_root)
        most = min(STRONG * PER_PERSON * self.people, STRONG_PER_ROOT * by_root, MAX_STRONG)
        strong = int(self.budget * most)
        least = self.budget * min((1 - STRONG) * PER_PERSON * self.people, by_root)
        if total >= pairs and self.budget >= 1:
            return gap
        colour = np.linalg.inv(whiten)

        def weakly(taken: int) -> Floats:
            spent = max(total - taken, least)
            shares = np.minimum(worth * spent / pairs, min(self.budget, 1))
            return np.asarray(colour @ (shares * (whiten @ gap @ whiten)) @ colour)

        closed = weakly(strong)
        # A pair is strong if a regression would pick it, or if the trees plainly lost it. The
        # largest of many gaps are partly luck, so they count for less. Last come all other pairs
        # that are clearly correlated.
        root = np.sqrt(self.people)
        picked = _with_siblings(_links(self.real, owners), owners)
        lost = 0.7 * np.abs(gap - closed) / (1.05 - self.real**2)
        plain = np.minimum(np.abs(self.real) * root, 2 * MIN_Z) / 2 + MIN_Z / 2
        z = np.maximum(root * np.maximum(picked, lost), plain) * between
        count = min(strong, np.sum(z > MIN_Z))
        closed = weakly(count)
        z = np.where(z > MIN_Z, z * np.sqrt(worth), 0)
        one, other = np.unravel_index(np.argsort(-z, axis=None)[:count], z.shape)
        return closed + _least_change(colour @ colour, gap - closed, one, other)


def measure_covariances(
    model: Model, plan: Plan, budget: float, rng: np.random.Generator
) -> Covariances | None:
    """Of drawn and computed columns, or None if there is nothing to steer."""
    if not budget:
        return None
    shapes, people = fit_shapes(model, plan, rng), model.real.rows
    if len(np.unique(shapes.owners)) < 2:
        return None
    weights = (1 + BLUR * rng.standard_normal(people)).clip(0.1)
    real = moments_of(shapes, plan.whole.values, weights).covariances
    variances, axes = np.linalg.eigh(real)
    whiten = (axes / np.sqrt(np.maximum(variances, 0) + RIDGE)) @ axes.T
    return Covariances(shapes, real, whiten, people, budget)


def moments_of(shapes: Shapes, values: Floats, weights: Floats | None = None) -> Moments:
    owners, count, rows = shapes.owners, len(shapes.owners), values.shape[1]
    weights = np.ones(rows) if weights is None else weights
    products, sums = np.zeros((count, count)), np.zeros(count)

    def add_up(part: slice) -> tuple[Singles, Singles]:
        roots = np.sqrt(weights[part]).astype(np.float32)
        terms = shapes.evaluate(values[:, part]) * roots
        return terms @ terms.T, terms @ roots

    for own_products, own_sums in in_parts(add_up, rows):
        products += own_products
        sums += own_sums
    means = sums / weights.sum()
    raw = products / weights.sum() - np.outer(means, means)
    sturdy = raw + 1e-3 * np.eye(count)
    within = owners[:, None] == owners
    scale = np.linalg.inv(np.linalg.cholesky(sturdy * within)).T
    return Moments(means, scale, np.where(within, np.eye(count), scale.T @ raw @ scale))


def _links(covariances: Floats, owners: Ints) -> Floats:
    """For each two terms, their partial correlation when forward selection picks one to predict
    the other, or 0. Each row is one term's regression, and all of them grow together."""
    rows, links = np.arange(len(owners)), np.zeros(covariances.shape)
    left, norms = covariances.copy(), np.ones(covariances.shape)
    factors: list[Floats] = []
    for _ in range(PREDICTORS):
        spread = np.sqrt(np.maximum(norms, 0.01))
        partial = np.abs(left) / (spread * spread[rows, rows, None])
        best = np.argmax(partial * (owners[:, None] != owners), axis=1)
        links[rows, best] = np.maximum(links[rows, best], partial[rows, best])
        factor = covariances[best] - sum(f[rows, best, None] * f for f in factors)
        factor /= spread[rows, best, None]
        left -= factor[rows, rows, None] * factor
        norms -= factor**2
        factors.append(factor)
    return np.maximum(links, links.T)


def _with_siblings(links: Floats, owners: Ints) -> Floats:
    """If one arm of a trial matters, the others are asked about too; if age does, its square."""
    _, first, column = np.unique(owners, return_index=True, return_inverse=True)
    siblings = SIBLING * np.maximum.reduceat(links, first)[column]
    return np.maximum(links, np.maximum(siblings, siblings.T))


def _least_change(covariances: Floats, gap: Floats, one: Ints, other: Ints) -> Floats:
    """The smallest change, once whitened, that closes the gap of these pairs and of the variances.

    The other pairs move with them, as in a graphical model with these edges (Dempster 1972).
    """
    c, every = covariances, np.arange(len(gap))
    a, b = np.r_[every, one], np.r_[every, other]
    gram = c[np.ix_(a, a)] * c[np.ix_(b, b)] + c[np.ix_(a, b)] * c[np.ix_(b, a)]
    half = (c[:, a] * np.linalg.solve(gram, gap[a, b])) @ c[b]
    return np.asarray(half + half.T)
