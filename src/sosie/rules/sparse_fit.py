"""Find the columns of which another is a linear function, despite some wrong rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.rules.support import MIN_SUPPORT

MAX_TERMS = 60
TRIMMED = 0.06
MIN_T_SQUARED = 16
MAX_UNEXPLAINED = 0.02
MAX_LEFT = 0.15
"""Of a sum's variance, so much may be left before its wrong rows are set aside."""
MAX_TRIES = 40


@dataclass(frozen=True)
class Scores:
    """Columns in standard units, with 0 wherever a value is missing or wildly out of range."""

    values: Floats
    known: Bools
    scales: Floats
    promising: Bools


def standardise(columns: Floats) -> Scores:
    values, known = np.zeros(columns.shape), np.isfinite(columns)
    scales = np.ones(len(columns))
    for j, column in enumerate(columns):
        if known[j].sum() < MIN_SUPPORT:
            known[j] = False
            continue
        low, high = np.quantile(column[known[j]], [0.02, 0.98])
        if high > low:
            known[j] &= np.abs(column - (low + high) / 2) <= 4 * (high - low)
        held = column[known[j]]
        scales[j] = held.std() or 1
        values[j, known[j]] = (held - held.mean()) / scales[j]
    return Scores(values, known, scales, _promising(values, known))


def _promising(values: Floats, known: Bools) -> Bools:
    """The columns that all the others together explain well enough to be worth a search."""
    terms = np.vstack([values, np.unique(known, axis=0)])
    width, rows = terms.shape
    if rows < width + 5 * MIN_SUPPORT:
        return np.ones(len(values), bool)
    precision = np.linalg.inv(terms @ terms.T / rows + 1e-9 * np.eye(width))
    misses = ((precision @ terms) / np.diag(precision)[:, None])[: len(values)] ** 2
    # A few slipped decimal points can be most of a column's variance.
    kept = rows - int(rows * TRIMMED / 2)
    unexplained = rows / (rows - width) * np.sort(misses, axis=1)[:, :kept].mean(axis=1)
    # Missing values hide as much of a relation as they are many.
    least_known = known.mean(axis=1)[known.any(axis=1)].min(initial=1)
    return 1 - unexplained > 0.7 * least_known


def pursue(scores: Scores, target: int) -> dict[int, float]:
    """Coefficients by column, or nothing if the target is not explained almost wholly."""
    chosen: list[int] = []
    rows = trusted = np.flatnonzero(scores.known[target])
    if len(rows) < MIN_SUPPORT or not scores.promising[target]:
        return {}
    while len(chosen) < MAX_TERMS and (best := _next_term(scores, target, chosen, trusted)) >= 0:
        chosen.append(best)
        rows = rows[scores.known[best, rows]]
        if len(rows) < MIN_SUPPORT + len(chosen):
            return {}
        slopes, trusted, unexplained = _trimmed_fit(scores, target, chosen, rows)
    if not chosen or unexplained > MAX_UNEXPLAINED:
        return {}
    # A column picked early, for its mere correlation, ends with no weight.
    noise = max(4 * np.sqrt(unexplained / len(trusted)), 1e-7)
    chosen = [j for j, slope in zip(chosen, slopes, strict=True) if abs(slope) > noise]
    rows = np.flatnonzero(scores.known[[target, *chosen]].all(axis=0))
    slopes = _trimmed_fit(scores, target, chosen, rows)[0] * scores.scales[target]
    return dict(sorted(zip(chosen, (slopes / scores.scales[chosen]).tolist(), strict=True)))


def simple_powers(slopes: dict[int, float]) -> dict[int, float]:
    """Slopes between logarithms as whole or half powers, or nothing if they are not.

    >>> simple_powers({0: 0.99, 1: -2.02, 2: 0.01}), simple_powers({0: 0.8})
    ({0: 1.0, 1: -2.0}, {})
    """
    powers = {i: round(2 * slope) / 2 for i, slope in slopes.items() if abs(slope) > 0.25}
    return {} if any(abs(slopes[i] - power) > 0.05 for i, power in powers.items()) else powers


def exact_sums(columns: Floats) -> Iterator[tuple[int, dict[int, float]]]:
    """Columns that those before them explain in nearly all rows, with their coefficients.

    Unlike `pursue`, it finds sums in which no single part stands out.
    """
    known = ~np.isnan(columns)
    usable, rows = np.zeros(len(columns), bool), np.ones(columns.shape[1], bool)
    for j in np.argsort(-known.sum(axis=1), kind="stable"):
        if np.sum(rows & known[j]) >= max(len(rows) / 3, usable.sum() + 2 * MIN_SUPPORT):
            usable[j], rows = True, rows & known[j]
    if usable.sum() < 3:
        return
    places = np.flatnonzero(usable & (np.ptp(columns[:, rows], axis=1) > 0))
    values = columns[places][:, rows]
    scales = values.std(axis=1)
    values = (values - values.mean(axis=1, keepdims=True)) / scales[:, None]
    left, basis, tries = values @ values.T / rows.sum(), list[int](), 0
    constants: list[Floats] = []
    for j in range(len(places)):
        if left[j, j] < MAX_LEFT and basis and (tries := tries + 1) <= MAX_TRIES:
            design = np.vstack([values[basis], np.ones(rows.sum())]).T
            slopes, unexplained = _exact_fit(design, values[j])
            if unexplained < 1e-4:
                slopes[np.abs(slopes) <= max(np.sqrt(unexplained) / 2, 1e-6)] = 0
                weights = np.zeros(len(columns))
                weights[places[basis]] = slopes * scales[j] / scales[basis]
                weights = reduce(_with_fewer_terms, constants, weights)
                yield int(places[j]), {int(i): float(weights[i]) for i in np.flatnonzero(weights)}
                constants.append(weights - (np.arange(len(columns)) == places[j]))
                continue
        if left[j, j] > 1e-9:
            basis.append(j)
            left -= np.outer(left[j], left[j]) / left[j, j]


def _with_fewer_terms(weights: Floats, constant: Floats) -> Floats:
    """Adding a sum that is the same for everybody changes nothing, and may cancel terms."""
    shared = (weights != 0) & (constant != 0)
    options = weights - np.r_[0, weights[shared] / constant[shared]][:, None] * constant
    options[np.abs(options) <= 1e-5 * np.abs(weights)] = 0
    return options[np.argmin(np.count_nonzero(options, axis=1))]


def _exact_fit(design: Floats, goal: Floats) -> tuple[Floats, float]:
    """Slopes on the rows that fit best, and the variance that is left in those."""
    kept = np.ones(len(goal), bool)
    for _ in range(4):
        gram = design[kept].T @ design[kept] + 1e-9 * np.eye(design.shape[1])
        slopes = np.linalg.solve(gram, design[kept].T @ goal[kept])
        misses = np.abs(goal - design @ slopes)
        kept = misses <= 2 * np.quantile(misses, 1 - TRIMMED) + 1e-6
    return slopes[:-1].astype(float), float(
        np.mean(misses[kept] ** 2) / max(goal[kept].var(), 1e-30)
    )


def _design(scores: Scores, chosen: list[int], rows: Ints) -> Floats:
    return np.vstack([scores.values[chosen][:, rows], np.ones(len(rows))]).T


def _next_term(scores: Scores, target: int, chosen: list[int], rows: Ints) -> int:
    values = scores.values[:, rows]
    basis = np.linalg.qr(_design(scores, chosen, rows))[0]
    inside = values @ basis
    residual = values[target] - basis @ inside[target]
    norms = np.einsum("jr,jr->j", values, values) - (inside**2).sum(axis=1)
    gains = np.where(
        norms > 1e-10 * len(rows), (values @ residual) ** 2 / np.maximum(norms, 1e-30), 0
    )
    gains[[target, *chosen]] = 0
    left = residual @ residual
    worth = left > 1e-18 * len(rows) and gains.max() * len(rows) > MIN_T_SQUARED * (
        left - gains.max()
    )
    return int(gains.argmax()) if worth else -1


def _trimmed_fit(
    scores: Scores, target: int, chosen: list[int], rows: Ints
) -> tuple[Floats, Ints, float]:
    """Slopes, the rows that fit best, and the share of their variance that is left."""
    design, goal = _design(scores, chosen, rows), scores.values[target, rows]
    kept = np.arange(len(rows))
    for _ in range(3):
        slopes = np.linalg.lstsq(design[kept], goal[kept])[0]
        misses = np.abs(goal - design @ slopes)
        # Rows are only dropped for being far out, or a sum of small counts would lose its ends.
        kept = np.flatnonzero(misses <= 2 * np.quantile(misses, 1 - TRIMMED) + 1e-12)
    return slopes[:-1], rows[kept], float(np.mean(misses[kept] ** 2) / max(goal[kept].var(), 1e-30))
