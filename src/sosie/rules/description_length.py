"""Rank rules for the same column by minimum description length: the bits that it takes to write
the column, less those of the rule and of what it misses."""

from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from sosie.arrays import Floats
from sosie.rules.rule import Derivation, Recoding
from sosie.rules.support import SEARCH_ROWS
from sosie.table.columns.schema import Column, Table

MISS = 8
"""A rule overwrites what it misses, so a miss counts as much as this many hits. A base without any
then beats one that has 3% and a third more bits."""
TREES = 3
"""Bits a row that the trees would save anyway, so a close base beats a loose one in more rows."""
LAST_DIGITS = 5e-5
"""In standard deviations. What numbers of seven digits lose in a subtraction is no miss."""

Ranked = TypeVar("Ranked", bound=Derivation)


def bits(column: Column, values: Floats) -> Floats:
    """What each value takes to write: which of the distinct values it is, and its share in listing
    those on the column's grid. So a square takes more than its root."""
    levels, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    known, listing = levels[~np.isnan(levels)], 0.0
    if len(known) > 1 and not column.is_label:
        spread = known[-1 - len(known) // 10] - known[len(known) // 10]
        listing = np.log2(max(spread / (column.step or 1e-9 * spread) / len(known), 1))
    return np.asarray(np.log2(len(values) / counts) + listing / counts)[level]


def saving(proposal: Derivation | Recoding, table: Table) -> float:
    """The bits of the columns that a proposal computes, less those of what it needs instead."""
    if isinstance(proposal, Recoding):
        rows = proposal.where(table.values, proposal.values)
        replaced = ((table.columns[j], table.values[j]) for j in proposal.results)
        saved = sum(bits(column, own)[rows].sum() for column, own in replaced) - TREES * rows.sum()
        added = zip(proposal.columns, proposal.values, strict=True)
        return float(saved - sum(bits(column, own).sum() for column, own in added))
    own, (answers, decided) = table.values[proposal.columns[0]], proposal.decide(table.values)
    is_free = np.isnan(own) & (proposal.own_missing | ~decided) | proposal.is_partial & ~decided
    is_off = ~(np.abs(answers - own) <= LAST_DIGITS * np.ma.masked_invalid(own).std())
    is_missed = proposal.exceptions(table) | proposal.broken(table.values) & is_off
    worth = np.select([is_missed, is_free, decided], [-MISS, 0, 1], -1)
    return float(worth @ bits(table.columns[proposal.columns[0]], own) - proposal.cost(table))


def best_first(proposals: Iterable[Ranked], table: Table) -> list[Ranked]:
    """Of two that save as much, the one for the later column: results are usually appended."""
    few = table.head(SEARCH_ROWS)
    return sorted(proposals, key=lambda rule: (-round(saving(rule, few)), -rule.columns[0]))
