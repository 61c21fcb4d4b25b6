"""Rules that a table's rows obey: discovered, or read from one line of text each."""

from sosie.table.data import Table
from sosie.table.rules.discovery import discover_rules
from sosie.table.rules.rule import Derivation, Rule, in_order
from sosie.table.rules.text import parse_rules

__all__ = ["Derivation", "Rule", "find_rules", "in_order"]


def find_rules(table: Table, declared: tuple[str, ...] | None) -> tuple[Rule, ...]:
    """Exactly the `declared` rules or, for None, those that the table shows."""
    return discover_rules(table) if declared is None else parse_rules(table, declared)
