"""A ridge-penalised multinomial regression of one known column on the earlier ones in the chain.

It can have over 100,000 coefficients, too many for Newton's method, so L-BFGS fits it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from sosie.arrays import Floats, Ints, Singles
from sosie.stats.parallel import batches
from sosie.uniqueness.column_levels import ColumnLevels

PENALTY = 1.5
"""On the squares of the coefficients, as a normal prior with an SD of 0.6 log odds. A judgement."""


@dataclass(frozen=True)
class Multinomial:
    """logit(level) = `base` + (x - `centre`) · `slopes`. `shares` are by level."""

    shares: Floats
    base: Singles
    centre: Singles
    slopes: Singles

    def log_chances(self, x: Singles, level: Ints) -> Floats:
        chances = []
        for rows in batches(len(x), len(self.base)):
            logits = (x[rows] - self.centre) @ self.slopes + self.base
            chances.append(_normalise(logits, level[rows])[0])
        return np.concatenate(chances).astype(np.float64)


def fit_multinomial(
    x: Singles, level: Ints, sizes: Floats, target: ColumnLevels, counts: Floats, steps: int
) -> Multinomial:
    """`x`, `level` and `sizes` are by cell; `counts` are the people at each level."""
    from scipy.optimize import minimize  # Slow to load, and most commands never need it.

    shares = _shares(counts)
    base, weights = np.log(shares).astype(np.float32), sizes.astype(np.float32)
    centre = weights @ x / max(weights.sum(), np.float32(1))
    x = np.column_stack([x - centre, np.ones(len(x), np.float32)])
    variances = np.r_[
        target.own**2 * shares * (1 - shares),
        shares @ target.bumps**2 - (shares @ target.bumps) ** 2,
    ]
    # Searching in these units makes every direction about equally steep, so few steps suffice.
    units = 1 / np.sqrt(np.outer(weights @ x**2, variances) + 2 * PENALTY)

    def by_level(w: Floats) -> Singles:
        return (w[:, : len(base)] * target.own + w[:, len(base) :] @ target.bumps.T).astype(
            np.float32
        )

    def loss(scaled: Floats) -> tuple[float, Floats]:
        w = scaled.reshape(units.shape) * units
        slopes, total, pull = by_level(w), 0.0, np.zeros((len(w), len(base)), np.float32)
        slopes[-1] += base
        for rows in batches(len(x), len(base)):
            chosen, odds, sums = _normalise(x[rows] @ slopes, level[rows])
            total -= float(chosen.astype(np.float64) @ sizes[rows])
            odds[np.arange(len(odds)), level[rows]] -= sums
            pull += (x[rows] * (weights[rows] / sums)[:, None]).T @ odds
        gradient = np.hstack([pull * target.own, pull @ target.bumps]) + 2 * PENALTY * w
        return total + PENALTY * float(np.sum(w**2)), (gradient * units).ravel()

    options = {"maxiter": steps, "maxcor": 5, "ftol": 1e-5}
    found = minimize(loss, np.zeros(units.size), jac=True, method="L-BFGS-B", options=options)
    slopes = by_level(found.x.reshape(units.shape) * units)
    return Multinomial(shares, base + slopes[-1], centre, slopes[:-1])


def _shares(counts: Floats) -> Floats:
    """Observed shares, pulled towards equal ones by the Dirichlet prior that best explains them.

    Left alone, a level that a small sample happens to hold little of passes for a rare one.
    """
    priors = np.outer(np.geomspace(0.3, 30, 12) + 0.2, np.ones(len(counts)))
    totals = priors.sum(axis=1)
    fit = (gammaln(priors + counts) - gammaln(priors)).sum(axis=1)
    best = priors[np.argmax(fit - gammaln(totals + counts.sum()) + gammaln(totals))] + counts
    return best / best.sum()


def _normalise(logits: Singles, level: Ints) -> tuple[Singles, Singles, Singles]:
    """The log chance of each row's level; and, in place of `logits`, odds with their sums."""
    logits -= logits.max(axis=1, keepdims=True)
    chosen = logits[np.arange(len(logits)), level]
    sums = np.exp(logits, out=logits).sum(axis=1)
    return chosen - np.log(sums), logits, sums
