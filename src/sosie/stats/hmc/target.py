"""The density to sample, and a change of variables that makes it about standard normal."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats
from sosie.errors import InputError


@dataclass(frozen=True)
class Target:
    """Both functions take one point per row. The density need not be normalised."""

    log_density: Callable[[Floats], Floats]
    gradient: Callable[[Floats], Floats]


def whiten(target: Target, start: Floats) -> tuple[Floats, Floats]:
    """The mode that is reached from `start`, and from the curvature there a `root` of the
    covariance: `mode + z @ root` is about a draw from the target if z is standard normal."""
    from scipy.optimize import minimize  # Slow to load, and most commands never need it.

    point = start[None]
    height, slope = target.log_density(point), target.gradient(point)
    if (
        height.shape != (1,)
        or slope.shape != point.shape
        or not np.isfinite([*height, *slope[0]]).all()
    ):
        raise InputError(
            "At the start, the log density must be one finite number, and its gradient one for "
            "each dimension. Check the two functions, or start elsewhere."
        )
    with np.errstate(all="ignore"):
        found = minimize(
            lambda x: -target.log_density(x[None])[0],
            start,
            jac=lambda x: -target.gradient(x[None])[0],
        )
        # The optimiser's own guess of the scales sets the steps of the differences.
        steps = np.diag(1e-3 * np.sqrt(np.abs(np.diag(found.hess_inv))))
        change = target.gradient(found.x - steps) - target.gradient(found.x + steps)
        curvature = change / (2 * np.diag(steps))[:, None]
    try:
        root = np.linalg.inv(np.linalg.cholesky((curvature + curvature.T) / 2))
    except np.linalg.LinAlgError:
        root = np.full_like(curvature, np.nan)
    if not np.isfinite(root).all():
        raise InputError(
            "The density has no smooth peak near the start. Use proper priors, and put bounded "
            "parameters on a log or logit scale."
        )
    return found.x, root
