"""Look for real people's identifiers in a release."""

import numpy as np

from sosie.arrays import Floats
from sosie.attacks.counts import Count
from sosie.stats.exact import binomial_tail
from sosie.stats.levels import holders


def real_identifiers(name: str, real: Floats, shown: Floats, are_numbers: bool) -> Count:
    """`real` has one identifier for each person, and `shown` the release's, coded alike.

    Chance explains a match only if real people share identifiers, as they share names, or if
    made-up numbers are drawn from a range that the real ones fill thinly.
    """
    real, shown = real[~np.isnan(real)], np.unique(shown[~np.isnan(shown)])
    if not len(real):
        return Count(0, 0, 1.0)
    values = np.unique(real[holders(real) == 1])
    found, twins = int(np.isin(shown, values).sum()), int(np.sum(holders(real) == 2))
    rate = (twins + 2 * np.sqrt(2 * twins)) / len(real)
    if are_numbers:
        shown = shown[(shown >= real.min()) & (shown <= real.max())]
        filled = len(values) / (real.max() - real.min() + 1)
        rate += filled * (filled < 0.5)
    rate = min(float(rate), 0.5)
    if found and not rate:
        return Count.proof(found, (name,))
    return Count(found, rate * len(shown), binomial_tail(found, len(shown), rate), (name,))
