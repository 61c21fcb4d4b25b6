"""Read the rules that a user wrote or kept in a schema file."""

import re
from collections.abc import Sequence

import numpy as np

from sosie.errors import InputError
from sosie.rules.computed import Computed, fit_computed
from sosie.rules.exclusions import fit_limits
from sosie.rules.expressions import NAME, column_named, unit_of
from sosie.rules.follows import Follows, fit_follows
from sosie.rules.missing_bands import fit_missing_bands
from sosie.rules.order import make_order
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.table.columns.schema import Table

MAX_LENGTH = 10_000
MAX_RULES = 2_000
MAX_BROKEN = 0.1
_PAIR = re.compile(rf"\s*({NAME})\s*(<=|>=|<|>|\bfollows\b|\blimits\b)\s*({NAME})\s*")
_MISSING_BANDS = re.compile(rf"\s*gaps of\s+({NAME})\s+follow\s+({NAME})\s*")
_EQUATION = re.compile(rf"\s*({NAME})\s*=(.+)", re.DOTALL)


def parse_rules(table: Table, texts: Sequence[str]) -> tuple[Rule, ...]:
    if len(texts) > MAX_RULES or any(len(text) > MAX_LENGTH for text in texts):
        raise InputError(f"Give at most {MAX_RULES:,} rules, of {MAX_LENGTH:,} characters each.")
    rules: list[Rule] = []
    for text in texts:
        try:
            rules.append(rule := _parse(table, text))
            if _share_broken(rule, table) > MAX_BROKEN:
                raise InputError("more than a tenth of the real rows break it")
            derivations = (r for r in rules if isinstance(r, Derivation))
            if isinstance(rule, Derivation) and in_order(derivations) is None:
                raise InputError("its column would be computed twice, or from itself")
        except InputError as error:
            raise InputError(
                f"Cannot keep the rule {text!r}: {error}. Correct or remove it."
            ) from None
    return tuple(rules)


def _parse(table: Table, text: str) -> Rule:
    if pair := _PAIR.fullmatch(text):
        a, word, b = column_named(table, pair[1]), pair[2], column_named(table, pair[3])
        if word in ("follows", "limits"):
            return fit_follows(table, a, b) if word == "follows" else fit_limits(table, a, b)
        if (
            table.columns[a].is_label
            or table.columns[b].is_label
            or unit_of(table, a) != unit_of(table, b)
        ):
            raise InputError("an order needs two dates or two numbers")
        return make_order(table, *((a, b) if "<" in word else (b, a)), strict="=" not in word)
    if missing := _MISSING_BANDS.fullmatch(text):
        return fit_missing_bands(
            table, column_named(table, missing[1]), column_named(table, missing[2])
        )
    if equation := _EQUATION.fullmatch(text):
        j = column_named(table, equation[1])
        if table.columns[j].is_label:
            raise InputError(f"column {table.names[j]!r} holds labels, not numbers")
        return fit_computed(table, j, equation[2])
    raise InputError(
        "write `a follows b`, `a limits b`, `a <= b` or `a = b + c`, with odd names in back quotes"
    )


def _share_broken(rule: Rule, table: Table) -> float:
    broken = rule.broken(table.values)
    if isinstance(rule, Follows):
        broken |= ~rule.decide(table.values)[1] & ~np.isnan(table.values[rule.columns[1]])
    if isinstance(rule, Computed):
        own = table.values[rule.columns[0]]
        misses = np.abs(rule.decide(table.values)[0] - own)
        broken &= ~(misses <= 2 * rule.rounding(own) + rule.inherited_rounding(table))
        complete = ~np.isnan(table.values[list(rule.columns)]).any(axis=0)
        broken |= complete & np.isnan(misses)
    return float(broken.mean())
