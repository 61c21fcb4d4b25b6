"""Round shares of unique people, so that none gives away a count of under ten.

The numbers of rows and of people are known, so a share is as good as a count: an exact one if the
table is the whole population, and nearly that if it is much of it.
"""

import math

from sosie.disclosure.floors import FLOORS
from sosie.disclosure.small_counts import A_FEW, is_few, public_count, public_share
from sosie.stats.intervals import Estimate


def shown_share(share: float, rows: int, population: int) -> float:
    """To tens of the population, or to five rows if it is that of 1 to 9 rows of the table.

    >>> [shown_share(share, 1000, 10**6) for share in (0.00002, 0.001, 0.009, 0.123456, 0.998)]
    [0.0001, 0.005, 0.005, 0.12346, 0.995]
    """
    if _is_of_few(share, rows):
        return public_share(share, rows)
    if share and not round(share * rows):
        # Not even one row is expected to be unique, so its order of magnitude says enough.
        return min(10.0 ** math.ceil(math.log10(share)), 0.5 / rows)
    return public_share(share, population)


def shown_estimate(share: Estimate, rows: int, population: int, alone: int) -> Estimate:
    """The interval grows by the rounding. `alone` counts the rows without a twin in the table.

    >>> print(shown_estimate(Estimate(0.03, 0.03, 0.03), 100, 100, 3))
    0.050 (0.010 to 0.090)
    """
    value = shown_share(share.value, rows, population)
    if rows == population:
        count = round(value * rows)
        if count in (0, rows):
            return Estimate(value, value, value)
        reach = A_FEW - 1 if A_FEW in (count, rows - count) else A_FEW
        return Estimate(value, (count - reach) / rows, (count + reach) / rows)
    if is_few(alone) and population <= 2 * rows:
        # Each of these rows is then about as likely unique as not, so even one would show.
        value = A_FEW / rows
    # The ends of a few rows' share tell their number too. Nine rows reach to about twenty.
    if _is_of_few(value, rows):
        far = min(2 * FLOORS.show / rows, 1.0)
        if value < 0.5:
            return Estimate(value, 0.0, max(far, _up(share.high, FLOORS.show, rows)))
        return Estimate(value, 1 - max(far, _up(1 - share.low, FLOORS.show, rows)), 1.0)
    step = (FLOORS.show, population) if round(share.value * rows) else (1, rows)
    low, high = -_up(-share.low, *step), _up(share.high, *step)
    return Estimate(value, min(low + 0.0, value), max(high, value))


def shown_bands(counts: list[int]) -> list[int]:
    """Counts with a known sum. The largest takes the rest, so that subtraction finds nothing.

    >>> shown_bands([1, 0, 95]), shown_bands([9, 0, 87])
    ([5, 0, 91], [5, 0, 91])
    """
    filled = [A_FEW if is_few(count) else count for count in counts]
    filled[counts.index(max(counts))] += sum(counts) - sum(filled)
    return [public_count(count, sum(counts)) for count in filled]


def _is_of_few(share: float, rows: int) -> bool:
    count = round(share * rows)
    return is_few(count) or is_few(rows - count)


def _up(share: float, people: int, among: int) -> float:
    """Rounded up to a multiple of so many `people`."""
    return min(math.ceil(round(share * among / people, 9)) * people / among, 1.0)
