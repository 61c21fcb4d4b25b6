"""When a statistic of a group's numbers would give somebody's away."""

import numpy as np

from sosie.arrays import Floats
from sosie.site.analysis.thresholds import Thresholds


def why_disclosive(values: Floats, limits: Thresholds) -> str | None:
    """What is wrong with the group, to follow "because", or None."""
    if len(values) < limits.min_people:
        return f"fewer than {limits.min_people} people are in it, or nobody"
    if len(values) - np.unique(values, return_counts=True)[1].max() < limits.min_people:
        return f"all, or all but fewer than {limits.min_people}, have the same value"
    second, largest = np.partition(np.abs(values), -2)[-2:]
    total = np.abs(values).sum()
    if largest + second >= limits.max_two_largest * total:
        return f"two people hold {limits.max_two_largest:.0%} or more of its total"
    if total - largest - second < limits.min_rest * largest:
        return f"its largest value could be estimated within {limits.min_rest:.0%}"
    return None
