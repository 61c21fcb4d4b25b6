"""Rules that a table's rows obey: discovered, or read from one line of text each."""

import numpy as np

from sosie.rules.discovery import discover_rules
from sosie.rules.parsing import parse_rules
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.table.columns.schema import Table

__all__ = ["Derivation", "Rule", "find_rules", "in_order"]

_STREAM = 1
"""Sets the draws of the rules apart from all others that the same seed gives."""


def find_rules(
    table: Table, declared: tuple[str, ...] | None, seed: int | None = None
) -> tuple[Rule, ...]:
    """Exactly the `declared` rules or, for None, those that the table shows."""
    rng = np.random.default_rng(None if seed is None else [seed, _STREAM])
    return discover_rules(table, rng) if declared is None else parse_rules(table, declared, rng)
