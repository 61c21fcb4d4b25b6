"""Read the rules that a user wrote or kept in a schema file."""

import re
from collections.abc import Sequence

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.rules.bounds import LinearBound, Ranges, fit_linear_bound, fit_ranges
from sosie.rules.calendar import fit_open_times, make_valid_date
from sosie.rules.column_groups import make_distinct, make_one_hot
from sosie.rules.computed import Computed, fit_computed
from sosie.rules.conditions import Conditional, make_statement, only_if, parse_condition, split_at
from sosie.rules.exclusions import Limits, fit_limits
from sosie.rules.expressions import DATE_PARTS, NAME, column_named, parse_expression, unit_of
from sosie.rules.lookup_keys import Key, column_key, comparison_key, part_key
from sosie.rules.lookups import Lookup, fit_lookup
from sosie.rules.missing_bands import MissingBands, fit_missing_bands
from sosie.rules.monotone import fit_monotone
from sosie.rules.order import Order, make_order
from sosie.rules.rule import Derivation, Rule, in_order
from sosie.rules.support import Evidence
from sosie.rules.ties import make_tie
from sosie.table.columns.schema import Kind, Table

MAX_RULES, MAX_LENGTH = 2_000, 50_000
"""Limits on a schema's rules and their characters, far above a sum of a thousand columns."""
MAX_BROKEN = 0.1
"""A declared rule that more real rows break is taken for the user's mistake."""
_WORDS = r"limits|bounds|often\s+equals|(?:rises|falls)\s+with"
_PAIR = re.compile(rf"({NAME})\s*(<=|>=|<|>|\b(?:{_WORDS})\b)\s*({NAME})")
_MISSING_BANDS = re.compile(rf"gaps of\s+({NAME})\s+follow\s+({NAME})")
_RANGES = re.compile(rf"range of\s+({NAME})\s+follows\s+({NAME})")
_LOOKUP = re.compile(rf"({NAME})\s*\bfollows\b\s*(.+)", re.DOTALL)
_DATE_PART = re.compile(rf"({'|'.join(DATE_PARTS)})\s*\(\s*({NAME})\s*\)")
_LIST = rf"((?:(?:{NAME})\s*,\s*)+(?:{NAME}))"
_ONE_HOT = re.compile(rf"at most one of\s+{_LIST}")
_DISTINCT = re.compile(rf"{_LIST}\s+differ")
_CALENDAR = re.compile(rf"calendar of\s+({NAME})")
_VALID_DATE = re.compile(rf"valid date of\s+({NAME})\s*,\s*({NAME})\s*,\s*({NAME})")
_EQUATION = re.compile(rf"({NAME})\s*==?(.+)", re.DOTALL)
_EXCEPTIONS = re.compile(r",\s*with exceptions$")


def parse_rules(table: Table, texts: Sequence[str], rng: np.random.Generator) -> tuple[Rule, ...]:
    if len(texts) > MAX_RULES or any(len(text) > MAX_LENGTH for text in texts):
        raise InputError(f"Give at most {MAX_RULES:,} rules, of {MAX_LENGTH:,} characters each.")
    rules: list[Rule] = []
    for text in texts:
        try:
            rules.append(rule := _parse(table, text.strip(), rng))
            derivations = (r for r in rules if isinstance(r, Derivation) and not r.is_partial)
            if isinstance(rule, Derivation) and in_order(derivations) is None:
                raise InputError("its column would be computed twice, or from itself")
        except InputError as error:
            message = f"Cannot keep the rule {text!r}: {error}. Correct or remove it."
            raise InputError(message) from None
    return tuple(rules)


def _parse(table: Table, text: str, rng: np.random.Generator) -> Rule:
    plain = _EXCEPTIONS.sub("", text).strip()
    rule = _named_form(table, plain, rng) or _conditional(table, plain, rng)
    inner, bound = rule, table
    if isinstance(rule, Conditional):
        inner, bound = rule.rule, rule.condition.select(table)
    if _share_broken(inner, bound) > MAX_BROKEN:
        raise InputError("more than a tenth of the real rows break it")
    if plain == text:
        return rule
    is_lenient = isinstance(rule, Lookup | Order | Limits | MissingBands)
    if not (is_lenient or isinstance(inner, Computed)):
        raise InputError("a rule of this kind can have no exceptions")
    return rule.allow_exceptions(table, FLOORS.draw_one(rng))


def _conditional(table: Table, text: str, rng: np.random.Generator) -> Rule:
    head, *conditions = split_at(text, "if")
    if not conditions:
        return _equation(table, text, rng)
    condition = parse_condition(table, " and ".join(conditions))
    inside = condition.select(table)
    if not inside.rows:
        raise InputError("no real row meets its condition")
    rule = _named_form(inside, head, rng) or _equation(inside, head, rng)
    if rule.phrase.template == "{} often equals {}":
        raise InputError("`often equals` takes no condition")
    return only_if(rule, condition)


def _named_form(table: Table, text: str, rng: np.random.Generator) -> Rule | None:
    """A rule that names columns and nothing else."""
    if pair := _PAIR.fullmatch(text):
        a, b = column_named(table, pair[1]), column_named(table, pair[3])
        return _between(table, a, pair[2].split()[0], b, rng)
    if found := _MISSING_BANDS.fullmatch(text):
        a, b = (column_named(table, name) for name in found.groups())
        return fit_missing_bands(table, a, b, Evidence.draw(rng))
    if found := _CALENDAR.fullmatch(text):
        return fit_open_times(table, column_named(table, found[1]), Evidence.draw(rng))[0]
    if found := _VALID_DATE.fullmatch(text):
        return make_valid_date(table, *(column_named(table, name) for name in found.groups()))
    if found := _RANGES.fullmatch(text):
        a, b = (column_named(table, name) for name in found.groups())
        _require_numbers(table, a)
        return fit_ranges(table, a, b, rng)
    if (found := _LOOKUP.fullmatch(text)) and len(split_at(text, "if")) == 1:
        child, key = column_named(table, found[1]), _key(table, found[2].strip())
        return fit_lookup(table, child, key, Evidence.draw(rng))
    for pattern, make in ((_ONE_HOT, make_one_hot), (_DISTINCT, make_distinct)):
        if found := pattern.fullmatch(text):
            return make(table, [column_named(table, name) for name in re.findall(NAME, found[1])])
    return None


def _key(table: Table, text: str) -> Key:
    if re.fullmatch(NAME, text):
        return column_key(table, column_named(table, text))
    if not (part := _DATE_PART.fullmatch(text)):
        return comparison_key([parse_condition(table, each) for each in split_at(text, ",")])
    if table.columns[j := column_named(table, part[2])].kind is not Kind.DATE:
        raise InputError(f"column {table.names[j]!r} holds no dates")
    return part_key(table, j, part[1])


def _between(table: Table, a: int, word: str, b: int, rng: np.random.Generator) -> Rule:
    if word == "limits":
        return fit_limits(table, a, b, Evidence.draw(rng))
    if word in ("bounds", "rises", "falls"):
        _require_numbers(table, a, b)
        if word == "bounds":
            return fit_linear_bound(table, a, b, rng)
        return fit_monotone(table, a, b, 1 if word == "rises" else -1, rng)
    has_labels = table.columns[a].is_label or table.columns[b].is_label
    if has_labels or unit_of(table, a) != unit_of(table, b):
        raise InputError("it needs two dates or two numbers")
    if word == "often":
        return make_tie(table, a, b)
    return make_order(table, *((a, b) if "<" in word else (b, a)), strict="=" not in word)


def _equation(table: Table, text: str, rng: np.random.Generator) -> Rule:
    """A formula for a column, or else any statement."""
    is_single = all(len(split_at(text, word)) == 1 for word in ("and", "or"))
    if is_single and (equation := _EQUATION.fullmatch(text)):
        j = column_named(table, equation[1])
        is_number = not table.columns[j].is_label
        if is_number and parse_expression(table, equation[2], may_be_constant=True).units:
            return fit_computed(table, j, equation[2], Evidence.draw(rng))
    return make_statement(parse_condition(table, text))


def _require_numbers(table: Table, *columns: int) -> None:
    for j in columns:
        if table.columns[j].is_label:
            raise InputError(f"column {table.names[j]!r} holds labels, not numbers")


def _share_broken(rule: Rule, table: Table) -> float:
    if isinstance(rule, Ranges | LinearBound):
        return 0.0
    broken = rule.broken(table.values)
    if isinstance(rule, Lookup) and not rule.key.is_number:
        broken |= rule.unlisted(table.values)
    if isinstance(rule, Computed):
        leeway = rule.target.step + rule.inherited_rounding(table, even_if_whole=True)
        complete = ~np.isnan(table.values[list(rule.columns)]).any(axis=0)
        broken = rule.broken(table.values, leeway) | complete & np.isnan(rule.exact(table.values))
    return float(broken.mean())
