"""What steering aims at when no model is named: the covariances between the columns' terms.

Trees weaken the effects that a regression looks for. Closing the whole gap would copy the sample's
accidents, and so show who is in it. So the fewer people there are, the less of it is closed.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats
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
    predictors apart and which `colour` undoes. Each pair closes its share of that gap."""

    shapes: Shapes
    real: Floats
    whiten: Floats
    colour: Floats
    shares: Floats
    strong: Bools
    people: int

    @property
    def precision(self) -> Floats:
        return self.whiten @ self.whiten

    def part(self, gap: Floats, shares: Floats | Bools) -> Floats:
        return np.asarray(self.colour @ (shares * (self.whiten @ gap @ self.whiten)) @ self.colour)


def measure_covariances(
    model: Model, plan: Plan, budget: float, rng: np.random.Generator
) -> Covariances | None:
    """None if there is nothing to steer. `budget` is the share of the full one to be spent."""
    if not budget:
        return None
    shapes, people = fit_shapes(model, plan, rng), model.real.rows
    if len(np.unique(shapes.owners)) < 2:
        return None
    weights = (1 + BLUR * rng.standard_normal(people)).clip(0.1)
    real = moments_of(shapes, plan.whole.values, weights).covariances
    variances, axes = np.linalg.eigh(real)
    spreads = np.sqrt(np.maximum(variances, 0) + RIDGE)
    whiten, colour = (axes / spreads) @ axes.T, (axes * spreads) @ axes.T
    return Covariances(
        shapes, real, whiten, colour, *_allot(shapes, colour, people, budget), people
    )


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


def _allot(shapes: Shapes, colour: Floats, people: int, budget: float) -> tuple[Floats, Bools]:
    """The share of its gap that each pair of terms may close, and which pairs are strong."""
    worth, between = np.outer(shapes.worth, shapes.worth), shapes.owners[:, None] < shapes.owners
    pairs = worth[between].sum()
    # An attacker's evidence grows with the gaps closed, and their noise with this root.
    by_root = max(PER_ROOT * np.sqrt(people * pairs), FEW_PAIRS)
    total = budget * min(PER_PERSON * people, by_root)
    most = budget * min(STRONG * PER_PERSON * people, STRONG_PER_ROOT * by_root, MAX_STRONG)
    least = budget * min((1 - STRONG) * PER_PERSON * people, by_root)
    # The root of the covariances holds half of each weak correlation, less part of what other
    # terms explain. So a cluster of alike columns does not take all the places.
    own = np.sqrt(colour.diagonal())
    z = 2 * np.sqrt(people) * np.abs(colour) / np.outer(own, own) * between
    claims, strong = np.where(z > MIN_Z, z * np.sqrt(worth), 0), np.zeros(z.shape, bool)
    count = min(int(most), int(np.count_nonzero(claims)))
    strong.flat[np.argsort(-claims, axis=None)[:count]] = True
    strong |= strong.T
    if total >= pairs and budget >= 1:
        return np.ones(z.shape), strong
    weak = np.minimum(worth * max(total - count, least) / pairs, min(budget, 1))
    return np.maximum(weak, strong), strong
