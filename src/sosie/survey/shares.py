"""From counts of reports to the shares of the true answers, for choices and for numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import ndtr

from sosie.arrays import Floats, Ints
from sosie.stats.intervals import Z95, Measured
from sosie.survey.designs import Binary, Subset, Wave

_BISECTIONS = 40


def arm_weights(arms: Sequence[Binary]) -> Floats:
    """Arms that pass on more of the truth count for more."""
    return np.array([arm.slope for arm in arms])


def yes_share(arms: Sequence[Binary], counts: Ints) -> Measured:
    """`counts[arm]` holds the reports of no and of yes."""
    floors, slopes = (np.array([[getattr(arm, a)] for arm in arms]) for a in ("floor", "slope"))
    people, weights = counts.sum(axis=1, keepdims=True), arm_weights(arms)[:, None]
    scale = np.sum(weights * people * slopes)
    raw = np.sum(weights * (counts[:, 1:] - people * floors), axis=0) / scale

    def error(rates: Floats) -> Floats:
        return np.sqrt(np.sum(weights**2 * people * rates * (1 - rates), axis=0)) / scale

    se = error(counts[:, 1:] / np.maximum(people, 1))
    return _measured(raw, raw.clip(0, 1), se, lambda share: error(floors + slopes * share))[0]


def choice_shares(design: Subset, counts: Ints, people: int) -> list[Measured]:
    """`counts` holds how many reports list each label."""

    def error(rates: Floats) -> Floats:
        return np.sqrt(rates * (1 - rates) / people) / design.slope

    def at(shares: Floats) -> Floats:
        return error(design.floor + design.slope * shares)

    raw = (counts / people - design.floor) / design.slope
    return _measured(raw, _onto_simplex(raw, at(raw.clip(0, 1)) ** 2), error(counts / people), at)


def _onto_simplex(raw: Floats, variances: Floats) -> Floats:
    """The nearest shares that are not negative and sum to 1; the noisiest move most."""
    low, high = 0.0, float(np.max(raw / variances))
    for _ in range(60):
        middle = (low + high) / 2
        too_much = np.maximum(raw - middle * variances, 0).sum() > 1
        low, high = (middle, high) if too_much else (low, middle)
    shares = np.maximum(raw - low * variances, 0)
    return shares / shares.sum()


def _measured(
    raw: Floats, values: Floats, se: Floats, error_at: Callable[[Floats], Floats]
) -> list[Measured]:
    """Intervals in the manner of Feldman and Cousins (1998): near 0 or 1 they still cover 95%
    of the time, and never shrink to nothing as clipped ones do."""
    ends = []
    for side in (0, 1):
        low, high = np.zeros(len(raw)), np.ones(len(raw))
        for _ in range(_BISECTIONS):
            share = (low + high) / 2
            error = np.maximum(error_at(share), 1e-300)
            below, above = _accepted(np.minimum(share, 1 - share) / error)
            below, above = np.where(share > 0.5, (-above, -below), (below, above))
            too_low = (raw - share) / error > (below if side else above)
            low, high = np.where(too_low, share, low), np.where(too_low, high, share)
        ends.append((np.maximum(high, values) if side else np.minimum(low, values)).tolist())
    return [Measured(*each) for each in zip(values.tolist(), *ends, se.tolist(), strict=True)]


def _accepted(room: Floats) -> tuple[Floats, Floats]:
    """The z-scores accepted for a true value that lies `room` standard errors above its bound."""
    rooms, reaches = _reaches()
    reach, room = np.interp(room, rooms, reaches), np.clip(room, 1e-12, 1e6)
    return _lower_z(room, reach), reach


def _lower_z(room: Floats, reach: Floats) -> Floats:
    return np.where(room >= reach, -reach, -(room**2 + reach**2) / (2 * room))


@cache
def _reaches() -> tuple[Floats, Floats]:
    rooms = np.linspace(1e-3, Z95, 100)
    low, high = np.ones(100), np.full(100, 2.0)
    for _ in range(_BISECTIONS):
        reach = (low + high) / 2
        short = ndtr(reach) - ndtr(_lower_z(rooms, reach)) < 0.95
        low, high = np.where(short, reach, low), np.where(short, high, reach)
    return rooms, high


SMOOTHINGS = np.array([1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001])
FOLDS = 5
REPLICATES = 30
ROUNDS = 1_500
FINE = 128
"""Past so many points a grid is reconstructed in groups; the reports cannot tell them apart."""


@dataclass(frozen=True)
class Reconstruction:
    """`errors` are rough: smoothing biases single values, and only part of that is counted."""

    shares: Floats
    errors: Floats


def reconstruct(design: Wave, counts: Ints, rng: np.random.Generator) -> Reconstruction:
    """`counts` is by report. The smoothing is the one that best predicts held-out reports."""
    groups, table, counts = _coarsened(design, counts)
    held = rng.multinomial(counts, np.full(FOLDS, 1 / FOLDS)).T
    tries = len(SMOOTHINGS)
    fits = _bayes(table, np.repeat(counts - held, tries, axis=0), np.tile(SMOOTHINGS, FOLDS))
    scores = np.repeat(held, tries, axis=0) * np.log(np.maximum(fits @ table, 1e-300))
    smoothing = SMOOTHINGS[scores.sum(axis=1).reshape(FOLDS, tries).sum(axis=0).argmax()]

    resampled = rng.multinomial(counts.sum(), counts / counts.sum(), REPLICATES)
    rougher = np.r_[smoothing, np.full(REPLICATES, smoothing / 3)]
    shares, *replicates = _bayes(table, np.vstack([counts, resampled]), rougher)
    errors = np.sqrt(np.mean((replicates - shares) ** 2, axis=0))
    widths = np.bincount(groups)
    return Reconstruction((shares / widths)[groups], (errors / widths)[groups])


def _coarsened(design: Wave, counts: Ints) -> tuple[Ints, Floats, Ints]:
    """Each point's group, and the table and the counts by groups."""
    width = max(1, min(-(-design.points // FINE), design.window // 4))
    groups = np.arange(design.points) // width
    edges = np.r_[
        np.arange(0, design.reports, max(width, design.reports // (8 * FINE))), design.reports
    ]
    truths = np.arange(design.points)[:, None]
    near = np.diff(np.clip(edges, truths, truths + design.window))
    weights = near * float(design.inside - design.outside) + np.diff(edges) * float(design.outside)
    table = np.add.reduceat(weights, np.arange(0, design.points, width))
    return groups, table / table.sum(axis=1, keepdims=True), np.add.reduceat(counts, edges[:-1])


def _bayes(table: Floats, counts: Ints, smoothings: Floats) -> Floats:
    """One distribution for each row of `counts`. After each round, shares move part of the way
    to the 1-2-1 average of their neighbours."""
    seen = (counts + 1e-12) / (counts + 1e-12).sum(axis=1, keepdims=True)
    shares = np.full((len(counts), len(table)), 1 / len(table))
    for _ in range(max(30, min(ROUNDS, int(4e7 / table.size)))):
        shares *= (seen / (shares @ table + 1e-300)) @ table.T
        flow = np.diff(shares) * smoothings[:, None] / 4
        shares[:, :-1] += flow
        shares[:, 1:] -= flow
    return shares / shares.sum(axis=1, keepdims=True)
