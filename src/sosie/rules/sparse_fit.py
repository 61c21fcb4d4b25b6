"""Find the few columns of which another is a linear function, by forward selection with trimmed
least squares, so that some wrong rows do not hide it."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints, mid_ranks
from sosie.rules.support import ERROR_SHARE, MIN_SUPPORT, SURPRISE

MAX_TERMS = 60
"""The most terms that are added one at a time. A longer sum is tried all at once."""
TRIMMED = 1.5 * ERROR_SHARE
"""The share of the worst rows that a fit may set aside."""
MAX_UNEXPLAINED = 0.02
"""Of a column's variance. Rounding a formula's result to a few levels leaves about so much."""
CLOSE = 0.9
"""Two columns with a lower rank correlation are not tried as functions of each other. Ties and a
few errors take it so far from 1."""


@dataclass(frozen=True)
class Scores:
    """Columns in standard units, with 0 wherever a value is missing or wildly out of range.

    `slopes[j]` are those of column j on all the others, which leave `unexplained[j]` of it.
    """

    values: Floats
    known: Bools
    scales: Floats
    slopes: Floats
    unexplained: Floats


def standardise(columns: Floats) -> Scores:
    values, known = np.zeros(columns.shape), np.isfinite(columns)
    scales = np.ones(len(columns))
    for j, column in enumerate(columns):
        if known[j].sum() < MIN_SUPPORT:
            known[j] = False
            continue
        low, high = np.sort(column[known[j]])[[tail := known[j].sum() // 50, -1 - tail]]
        if high > low:
            known[j] &= np.abs(column - (low + high) / 2) <= 4 * (high - low)
        held = column[known[j]]
        scales[j] = held.std() or 1
        values[j, known[j]] = (held - held.mean()) / scales[j]
    return Scores(values, known, scales, *_full_fits(values, known))


def _full_fits(values: Floats, known: Bools) -> tuple[Floats, Floats]:
    patterns = {row.tobytes(): row for row in known if row.any()}
    terms = np.vstack([values, *patterns.values()])
    width, rows = terms.shape
    if rows < width + 5 * MIN_SUPPORT:
        return np.zeros((len(values),) * 2), np.zeros(len(values))
    precision = np.linalg.inv(terms @ terms.T / rows + 1e-9 * np.eye(width))
    weights = (precision / np.diag(precision)[:, None])[: len(values)]
    # A few slipped decimal points can be most of a column's variance.
    kept = rows - int(rows * TRIMMED / 2)
    misses = np.partition((weights @ terms) ** 2, kept - 1, axis=1)[:, :kept]
    return -weights[:, : len(values)], rows / (rows - width) * misses.mean(axis=1)


def pursue(scores: Scores, target: int) -> dict[int, float]:
    """Coefficients by column, or nothing if the target is not explained almost wholly."""
    chosen, unexplained = list[int](), 1.0
    rows = trusted = np.flatnonzero(scores.known[target])
    # Missing values hide as much of a relation as they are many.
    least_known = scores.known.mean(axis=1)[scores.known.any(axis=1)].min(initial=1)
    if len(rows) < MIN_SUPPORT or 1 - scores.unexplained[target] <= 0.7 * least_known:
        return {}
    while len(chosen) < MAX_TERMS:
        evidence = _evidence_for_terms(scores, target, chosen, trusted)
        if evidence.max() < (needed := SURPRISE + np.log(len(evidence))):
            # A part that is nearly always zero varies only in the rows that were set aside.
            inside, overall = (scores.values[:, some].std(axis=1) for some in (trusted, rows))
            evidence = (inside < overall / 2) * _evidence_for_terms(scores, target, chosen, rows)
        if evidence[best := int(evidence.argmax())] < needed:
            break
        chosen.append(best)
        rows = rows[scores.known[best, rows]]
        if len(rows) < MIN_SUPPORT + len(chosen):
            break
        slopes, trusted, unexplained = _trimmed_fit(scores, target, chosen, rows)
    # In a long sum no part stands out, so all that are smaller than the total are tried at once.
    sizes = np.abs(scores.slopes[target]) * (scores.scales < scores.scales[target])
    parts = np.flatnonzero(sizes > 0.005).tolist()
    rows = np.flatnonzero(scores.known[[target, *parts]].all(axis=0))
    if unexplained > 1e-4 and len(chosen) < len(parts) < len(rows) / 2:
        fit = _trimmed_fit(scores, target, parts, rows)
        if fit[2] < 1e-4:
            chosen, (slopes, trusted, unexplained) = parts, fit
    if unexplained > MAX_UNEXPLAINED or len(slopes) < len(chosen):
        return {}
    # A column picked early, for its mere correlation, ends with no weight.
    noise = max(4 * np.sqrt(unexplained / len(trusted)), 1e-7)
    chosen = [j for j, slope in zip(chosen, slopes, strict=True) if abs(slope) > noise]
    rows = np.flatnonzero(scores.known[[target, *chosen]].all(axis=0))
    slopes = _trimmed_fit(scores, target, chosen, rows)[0] * scores.scales[target]
    return dict(sorted(zip(chosen, (slopes / scores.scales[chosen]).tolist(), strict=True)))


def rank_correlations(columns: Floats) -> Floats:
    """Spearman's, for each two columns that enough rows have; otherwise 0."""
    known, ranks = ~np.isnan(columns), np.zeros(columns.shape)
    for j, column in enumerate(columns):
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        ranks[j] = mid_ranks(counts)[level] * known[j]
    both, sums = np.maximum(1.0 * known @ known.T, 1), ranks @ known.T
    spreads = np.maximum(ranks**2 @ known.T - sums**2 / both, 1e-9)
    links = (ranks @ ranks.T - sums * sums.T / both) / np.sqrt(spreads * spreads.T)
    return np.where((both >= MIN_SUPPORT) & ~np.eye(len(both), dtype=bool), links, 0)


def simple_powers(slopes: dict[int, float]) -> dict[int, float]:
    """Slopes between logarithms as whole or half powers, or nothing if they are not.

    >>> simple_powers({0: 0.99, 1: -2.02, 2: 0.01}), simple_powers({0: 0.8})
    ({0: 1.0, 1: -2.0}, {})
    """
    powers = {i: round(2 * slope) / 2 for i, slope in slopes.items() if abs(slope) > 0.25}
    return {} if any(abs(slopes[i] - power) > 0.05 for i, power in powers.items()) else powers


def _design(scores: Scores, chosen: list[int], rows: Ints) -> Floats:
    return np.vstack([scores.values[chosen][:, rows], np.ones(len(rows))]).T


def _evidence_for_terms(scores: Scores, target: int, chosen: list[int], rows: Ints) -> Floats:
    """For each column, the log-likelihood ratio of adding it to the `chosen`: half its t²."""
    values = scores.values[:, rows]
    basis = np.linalg.qr(_design(scores, chosen, rows))[0]
    inside = values @ basis
    residual = values[target] - basis @ inside[target]
    norms = np.einsum("jr,jr->j", values, values) - (inside**2).sum(axis=1)
    gains = np.where(
        norms > 1e-10 * len(rows), (values @ residual) ** 2 / np.maximum(norms, 1e-30), 0
    )
    gains[[target, *chosen]] = 0
    left = np.maximum(residual @ residual - gains, 1e-18 * len(rows))
    return np.asarray(gains * len(rows) / left / 2)


def _trimmed_fit(
    scores: Scores, target: int, chosen: list[int], rows: Ints
) -> tuple[Floats, Ints, float]:
    """Slopes, the rows that fit best, and the share of their variance that is left."""
    design, goal = _design(scores, chosen, rows), scores.values[target, rows]
    kept, last = np.ones(len(rows), bool), int((1 - TRIMMED) * len(rows))
    for _ in range(3):
        own = design[kept]
        slopes = np.linalg.solve(own.T @ own + 1e-10 * np.eye(own.shape[1]), goal[kept] @ own)
        misses = np.abs(goal - design @ slopes)
        # Rows are only dropped for being far out, or a sum of small counts would lose its ends.
        kept = misses <= 2 * np.partition(misses, last)[last] + 1e-9
    return slopes[:-1], rows[kept], float(np.mean(misses[kept] ** 2) / max(goal[kept].var(), 1e-30))
