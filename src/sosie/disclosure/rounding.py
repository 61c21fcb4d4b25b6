"""Round figures about real people before they are shown."""

import math


def to_tens(count: float) -> int:
    """
    >>> to_tens(14), to_tens(15), to_tens(25)
    (10, 20, 30)
    """
    return int(count + 5) // 10 * 10


def round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is at least `least`.

    >>> round_step(0.13), round_step(600)
    (0.2, 1000.0)
    """
    power = math.floor(math.log10(least))
    return next(s for m in (1, 2, 5, 10, 20) if (s := float(f"{m}e{power}")) >= least)


def to_half_error(value: float, error: float) -> float:
    """Round to half a standard error, or a little coarser.

    >>> to_half_error(41.237, 0.9)
    41.0
    """
    if error <= 0:
        return value
    # A round step, because multiples of the exact one would give the standard error away.
    step = round_step(error / 2)
    return float(f"{round(value / step) * step:.15g}")
