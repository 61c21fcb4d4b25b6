"""Leave out the rules between two columns that others already enforce, through a third."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np

from sosie.arrays import Bools, Floats
from sosie.rules.rule import Rule
from sosie.rules.support import least_support
from sosie.table.columns.schema import Table

MAX_POINTS = 120
MAX_LEFT = 100


def not_implied(
    table: Table, kept: Iterable[Rule], candidates: Iterable[Rule], floor: int
) -> Iterator[Rule]:
    """Each candidate that would stop many rows of unrelated values, beyond those that the `kept`
    rules and the candidates before it stop."""
    allowed: dict[int, dict[int, Bools]] = defaultdict(dict)

    @cache
    def points(j: int) -> tuple[Floats, Floats]:
        """Values that stand for column j, and their shares."""
        values, counts = np.unique(table.values[j], return_counts=True)
        if len(values) > MAX_POINTS:
            some = np.linspace(0, table.rows - 1, MAX_POINTS).astype(np.int64)
            values, counts = np.unique(np.sort(table.values[j])[some], return_counts=True)
        return values, counts / counts.sum()

    def grid(rule: Rule) -> Bools:
        one, other = (points(j)[0] for j in rule.columns)
        values = np.empty((max(rule.columns) + 1, len(one) * len(other)))
        values[list(rule.columns)] = np.repeat(one, len(other)), np.tile(other, len(one))
        return ~rule.broken(values).reshape(len(one), len(other))

    def learn(rule: Rule, permits: Bools) -> None:
        a, b = rule.columns
        allowed[a][b] = permits & allowed[a].get(b, True)
        allowed[b][a] = allowed[a][b].T

    for rule in kept:
        if len(rule.columns) == 2 and not rule.has_exceptions:
            learn(rule, grid(rule))
    for rule in candidates:
        (a, b), permits = rule.columns, grid(rule)
        stopped = ~permits & allowed[a].get(b, True)
        for third in allowed[a].keys() & allowed[b].keys():
            stopped &= allowed[a][third].astype(np.float32) @ allowed[third][b] > 0
        new, whole = (
            float(table.rows * points(a)[1] @ s @ points(b)[1]) for s in (stopped, ~permits)
        )
        # What is left of a rule that is mostly implied is likely to be an accident.
        least = max(least_support(floor), min(MAX_LEFT, table.rows / 100))
        if new >= min(least, whole / 2):
            learn(rule, permits)
            yield rule
        else:
            learn(rule, permits | stopped)
