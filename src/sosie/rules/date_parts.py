"""A weekday, month, quarter or year beside its date, as a number or as a name in any language."""

from collections.abc import Iterator

import numpy as np

from sosie.arrays import Floats
from sosie.rules.computed import fit_computed
from sosie.rules.expressions import DATE_PARTS
from sosie.rules.follows import Part, errors_if_supported, fit_follows
from sosie.rules.rule import Derivation, spell
from sosie.rules.support import draw_floor
from sosie.table.columns.date_spelling import MONTH, month_starts
from sosie.table.columns.schema import DAY, Column, Kind, Table

SCREEN_ROWS = 500
MAX_DATES = 20
MAX_LEVELS = 200
MAX_CHANGES = 0.12


def part_of(date: Column, name: str) -> Part:
    def of(seconds: Floats) -> Floats:
        return DATE_PARTS[name]((month_starts(seconds) if date.step == MONTH else seconds) / DAY)

    return Part(name, of)


def discover_date_parts(table: Table, rng: np.random.Generator) -> Iterator[Derivation]:
    """For each column, the coarsest part of a date that determines it."""
    few = table.values[:, :SCREEN_ROWS]
    dates = [j for j, column in enumerate(table.columns) if column.kind is Kind.DATE][:MAX_DATES]
    if not dates:
        return
    codes = np.array([np.unique(values, return_inverse=True)[1] for values in few])
    usual = np.array([1 - np.sum((np.bincount(row) / len(row)) ** 2) for row in codes])
    usual *= (codes.max(axis=1) < MAX_LEVELS) & ~np.isin(np.arange(len(codes)), dates)
    found = []
    for date, name in ((date, name) for date in dates for name in DATE_PARTS):
        part = part_of(table.columns[date], name)
        keys = part.of(few[date])
        order = np.argsort(keys, kind="stable")
        pairs = np.stack([order[:-1], order[1:]])[:, np.diff(keys[order]) == 0]
        both = ~np.isnan(few[:, pairs]).any(axis=1)
        changes = np.sum((codes[:, pairs[0]] != codes[:, pairs[1]]) & both, axis=1)
        likely = changes < np.minimum(usual / 3, MAX_CHANGES) * both.sum(axis=1)
        for child in np.flatnonzero(likely).tolist():
            rule = fit_follows(table, child, date, floor := draw_floor(rng), part)
            if (errors := errors_if_supported(rule, table, floor)) is None:
                continue
            best: Derivation = rule
            known = np.isfinite(rule.lows)
            # A formula also covers the weeks and years that few people have.
            is_plain = not table.columns[child].is_label and table.columns[date].step != MONTH
            if is_plain and np.array_equal(rule.lows[known], rule.answers[known]):
                best = fit_computed(table, child, f"{name}({spell(table.names[date])})", floor)
            found.append(((errors, len(rule.lows)), best))
    yield from (rule for _, rule in sorted(found, key=lambda pair: pair[0]))
