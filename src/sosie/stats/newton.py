"""Newton's method with step halving, for every likelihood and estimating equation in sosie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sosie.arrays import Floats

MAX_STEPS = 200
"""A judgement: room for shortened steps, against the wait before a fit is given up."""
TOLERANCE = 1e-8
"""The root of a float's precision: so near a peak, the height no longer changes."""
SINGULAR = 1e-11
"""Per row, on standardised terms: far above the rounding of a sum, far below any real variance."""

Derivatives = tuple[float, Floats, Floats]
"""A log-likelihood, its gradient, and its information: a matrix, or the diagonal of one."""


class Peak(NamedTuple):
    """Where the search stopped. Unless it `converged`, there may be no finite maximum."""

    point: Floats
    converged: bool


def is_singular(information: Floats, rows: int) -> bool:
    return bool(np.linalg.eigvalsh(information)[0] <= SINGULAR * rows)


def maximise(
    derive: Callable[[Floats], Derivatives],
    start: Floats,
    *,
    rows: int = 0,
    ridge: float = 0.0,
    length: Callable[[Floats], float] | None = None,
    slack: float = 0.0,
) -> Peak:
    """Maximise a log-likelihood, less `ridge` times half the squares of its parameters.

    Given its `rows`, the search fails where the information vanishes, as it does under separation.
    A step whose `length` is over 1 is shortened to that. A height that is only approximate may
    fall by `slack` in a step. Equations that belong to no likelihood give a height of 0.

    >>> maximise(lambda x: (-np.cosh(x - 3).sum(), np.sinh(3 - x), np.cosh(x - 3)), np.zeros(1))
    Peak(point=array([3.]), converged=True)
    """

    def penalised(x: Floats) -> Derivatives:
        height, gradient, information = derive(x)
        more = ridge * np.eye(len(x)) if information.ndim == 2 else ridge
        return height - ridge * float(x @ x) / 2, gradient - ridge * x, information + more

    point, (height, gradient, information) = start, penalised(start)
    for _ in range(MAX_STEPS):
        if rows and is_singular(information, rows):
            break
        if information.ndim == 1:
            step = gradient / information
        else:
            step = np.asarray(np.linalg.solve(information, gradient), float)
        # Towards an infinite maximum the gains shrink but the steps do not, so the steps decide.
        # An approximate gradient never lets them vanish, so there the gains do.
        if (step @ gradient if slack else np.abs(step).max()) < TOLERANCE:
            return Peak(point + step, True)
        step = step / max(1.0, length(step) if length else 1.0)
        least = height - 1e-10 * abs(height) - slack
        while not (found := penalised(point + step))[0] >= least:
            step = step / 2
            if not TOLERANCE < np.abs(step).max() < np.inf:
                return Peak(point, False)
        point, (height, gradient, information) = point + step, found
    return Peak(point, False)
