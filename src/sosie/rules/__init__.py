"""Rules that a table's rows obey: discovered, or read from one line of text each."""

from sosie.rules.discovery import discover_rules
from sosie.rules.parsing import parse_rules
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.table.columns.schema import Table

__all__ = ["Derivation", "Rule", "find_rules", "in_order"]


def find_rules(table: Table, declared: tuple[str, ...] | None) -> tuple[Rule, ...]:
    """Exactly the `declared` rules or, for None, those that the table shows."""
    return discover_rules(table) if declared is None else parse_rules(table, declared)
