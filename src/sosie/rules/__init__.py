"""Rules that a table's rows obey, such as `total = net + tax` or `admitted <= discharged`.

`discovery` finds them, `parsing` reads them from one line of text each, and `learning` prepares
them for a synthesis. Each kind has a module, in which `discover_*` seeks it and `fit_*` or `make_*`
builds it for given columns. `support` says how much evidence any of them needs.
"""

from collections.abc import Callable

import numpy as np

from sosie.arrays import Ints
from sosie.rules.cell_parts import goes_without_saying, without_counts
from sosie.rules.discovery import discover_rules
from sosie.rules.parsing import parse_rules
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.table.columns.schema import Table

__all__ = ["Derivation", "Rule", "find_rules", "in_order"]

_STREAM = 1
"""Sets the draws of the rules apart from all others that the same seed gives."""


def find_rules(
    table: Table,
    declared: tuple[str, ...] | None,
    seed: int | None = None,
    person: Ints | None = None,
    accepts: Callable[[Rule], bool] = lambda _: True,
) -> tuple[Rule, ...]:
    """Exactly the `declared` rules or, for None, those that the table shows and the caller
    `accepts`. Where people have several rows, `person` says whose each is."""
    rng = np.random.default_rng(None if seed is None else [seed, _STREAM])
    if declared is not None:
        return parse_rules(table, declared, rng)
    found = discover_rules(without_counts(table), person, accepts, rng)
    return tuple(rule for rule in found if not goes_without_saying(table, rule) and accepts(rule))
