"""When a statistic of a group's numbers would give somebody's away."""

import numpy as np

from sosie.arrays import Floats
from sosie.site.analysis.thresholds import Thresholds

SOLVABLE = 3
"""With so few distinct values, a count, a mean and an SD give the number of people with each."""


def why_disclosive(values: Floats, limits: Thresholds) -> str | None:
    """What is wrong with the group, to follow "because", or None."""
    if len(values) < limits.min_people:
        return f"fewer than {limits.min_people} people are in it, or nobody"
    holders = np.unique(values, return_counts=True)[1]
    if len(values) - holders.max() < limits.min_people:
        return f"all, or all but fewer than {limits.min_people}, have the same value"
    if len(holders) <= SOLVABLE and holders.min() < limits.min_people:
        return f"it has three values, and fewer than {limits.min_people} people have one of them"
    second, largest = np.partition(np.abs(values), -2)[-2:]
    total = np.abs(values).sum()
    if largest + second >= limits.max_two_largest * total:
        return f"two people hold {limits.max_two_largest:.0%} or more of its total"
    if total - largest - second < limits.min_rest * largest:
        return f"its largest value could be estimated within {limits.min_rest:.0%}"
    squares = (values - values.mean()) ** 2
    if np.partition(squares, -2)[-2:].sum() > limits.max_two_largest * squares.sum():
        return f"two people make over {limits.max_two_largest:.0%} of its variance"
    return None
