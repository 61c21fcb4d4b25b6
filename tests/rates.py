"""Judge rates, since a seed repeats only on one kind of processor.

A last digit in the algebra gives another synthetic table, so a test must hold at nearly any seed.
"""

from scipy.stats import binom

FALSE_ALARMS = 0.05
"""The share of clean releases that an audit may fail, as the docs promise."""


def most_false_alarms(audits, rate=FALSE_ALARMS):
    """More failures than this refute the rate, at the 1% level."""
    return int(binom.isf(0.01, audits, rate))


def holds_but_for_false_alarms(passes):
    """Whether `passes(seed)` is true, for an audit that is too slow to repeat every time.

    One miss is put down to chance only if three of four further seeds pass. A table that misses
    3 times in 100 is then refused once in 6,000, and one that mostly misses is refused.
    """
    return passes(0) or sum(map(passes, range(1, 5))) >= 3
