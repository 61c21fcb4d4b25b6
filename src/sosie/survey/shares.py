"""From counts of reports to the shares of the true answers, for yes/no questions and choices."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np
from scipy.special import ndtr

from sosie.arrays import Bools, Floats, Ints
from sosie.stats.intervals import Z95, Measured
from sosie.survey.designs import Binary, Subset


def estimate_shares(arms: Sequence[Binary | Subset], listed: Ints, people: Ints) -> list[Measured]:
    """`listed[arm, label]` of the `people[arm]` report that label. Of yes and no, give yes alone.

    Arms that pass on more of the truth count for more. The intervals are those of Feldman and
    Cousins (1998): near 0 or 1 they cover 95%, and never shrink to nothing as clipped ones do.
    """
    floors, slopes = np.array([[[arm.floor], [arm.slope]] for arm in arms]).transpose(1, 0, 2)
    people = people[:, None]
    scale = np.sum(people * slopes**2)
    raw = np.sum(slopes * (listed - people * floors), axis=0) / scale

    def error(rates: Floats) -> Floats:
        return np.sqrt(np.sum(slopes**2 * people * rates * (1 - rates), axis=0)) / scale

    def is_too_low(side: int, share: Floats) -> Bools:
        se = np.maximum(error(floors + slopes * share), 1e-300)
        below, above = _accepted(np.minimum(share, 1 - share) / se)
        below, above = np.where(share > 0.5, (-above, -below), (below, above))
        return np.asarray((raw - share) / se > (below if side else above))

    values = raw.clip(0, 1)
    if len(raw) > 1:
        values = _onto_simplex(raw, error(floors + slopes * values) ** 2)
    lows = np.minimum(_bisect(partial(is_too_low, 0), np.ones(len(raw)))[0], values)
    highs = np.maximum(_bisect(partial(is_too_low, 1), np.ones(len(raw)))[1], values)
    rows = np.column_stack([values, lows, highs, error(listed / np.maximum(people, 1))])
    return [Measured(*row) for row in rows.tolist()]


def _bisect(is_too_low: Callable[[Floats], Bools], high: Floats) -> tuple[Floats, Floats]:
    """For each entry, the ends of a range between 0 and `high` in which `is_too_low` turns."""
    low = np.zeros(len(high))
    for _ in range(np.finfo(float).nmant):
        middle = (low + high) / 2
        low, high = np.where(is_too_low(middle), (middle, high), (low, middle))
    return low, high


def _onto_simplex(raw: Floats, variances: Floats) -> Floats:
    """The nearest shares that are not negative and sum to 1; the noisiest move most."""

    def moved(by: Floats) -> Floats:
        return np.maximum(raw - by * variances, 0)

    far = np.max(raw / variances, keepdims=True)
    shares = moved(_bisect(lambda by: moved(by).sum(keepdims=True) > 1, far)[0])
    return shares / shares.sum()


def _accepted(room: Floats) -> tuple[Floats, Floats]:
    """The z-scores accepted for a true value that lies `room` standard errors above its bound."""
    rooms, reaches = _reaches()
    reach, room = np.interp(room, rooms, reaches), np.clip(room, 1e-12, 1e6)
    return _lower_z(room, reach), reach


def _lower_z(room: Floats, reach: Floats) -> Floats:
    return np.where(room >= reach, -reach, -(room**2 + reach**2) / (2 * room))


@cache
def _reaches() -> tuple[Floats, Floats]:
    """For each room, the highest z-score that is accepted, so that 95% of them are."""
    rooms = np.linspace(1e-3, Z95, 100)
    found = _bisect(lambda z: ndtr(z) - ndtr(_lower_z(rooms, z)) < 0.95, np.full(100, 2.0))
    return rooms, found[1]
