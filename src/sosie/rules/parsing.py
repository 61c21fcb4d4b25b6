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
from sosie.rules.conditions import make_statement, only_if, parse_condition, split_at
from sosie.rules.exclusions import Limits, fit_limits
from sosie.rules.expressions import (
    DATE_PARTS,
    NAME,
    column_named,
    number_named,
    parse_expression,
    unit_of,
)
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
_WORD = re.compile(rf"{NAME}|[<>]=|\S")
_LOOKUP = re.compile(rf"({NAME})\s*\bfollows\b\s*(.+)", re.DOTALL)
_DATE_PART = re.compile(rf"({'|'.join(DATE_PARTS)})\s*\(\s*({NAME})\s*\)")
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
    head, *conditions = split_at(plain, "if")
    if not conditions:
        rule = inner = _unconditional(inside := table, plain, rng)
    elif _WORD.findall(head)[1:3] == ["often", "equals"]:
        raise InputError("`often equals` takes no condition")
    else:
        condition = parse_condition(table, " and ".join(conditions))
        if not (inside := condition.select(table)).rows:
            raise InputError("no real row meets its condition")
        rule = only_if(inner := _unconditional(inside, head, rng), condition)
    if _share_broken(inner, inside) > MAX_BROKEN:
        raise InputError("more than a tenth of the real rows break it")
    if plain == text:
        return rule
    is_lenient = isinstance(rule, Lookup | Order | Limits | MissingBands)
    if not (is_lenient or isinstance(inner, Computed)):
        raise InputError("a rule of this kind can have no exceptions")
    return rule.allow_exceptions(table, FLOORS.draw_one(rng))


def _unconditional(table: Table, text: str, rng: np.random.Generator) -> Rule:
    """The forms that `docs/rules.md` lists. Any other text is a formula or a statement."""

    def named(*names: str) -> list[int]:
        return [column_named(table, name) for name in names]

    if found := _LOOKUP.fullmatch(text):
        child, key = column_named(table, found[1]), _key(table, found[2].strip())
        return fit_lookup(table, child, key, Evidence.draw(rng))
    match _WORD.findall(text):
        case [a, "<" | "<=" as sign, b] | [b, ">" | ">=" as sign, a] if _is_list([a, ",", b]):
            return make_order(table, *_alike(table, a, b), strict="=" not in sign)
        case [a, "often", "equals", b]:
            return make_tie(table, *_alike(table, a, b))
        case [a, "rises" | "falls" as way, "with", b]:
            sign = 1 if way == "rises" else -1
            return fit_monotone(table, number_named(table, a), number_named(table, b), sign, rng)
        case [a, "bounds", b]:
            return fit_linear_bound(table, number_named(table, a), number_named(table, b), rng)
        case ["range", "of", a, "follows", b]:
            return fit_ranges(table, number_named(table, a), column_named(table, b), rng)
        case [a, "limits", b]:
            one, other = named(a, b)
            return fit_limits(table, one, other, Evidence.draw(rng))
        case ["gaps", "of", a, "follow", b]:
            child, parent = named(a, b)
            return fit_missing_bands(table, child, parent, Evidence.draw(rng))
        case ["calendar", "of", a]:
            return fit_open_times(table, _date_named(table, a), Evidence.draw(rng))[0]
        case ["valid", "date", "of", year, ",", month, ",", day]:
            return make_valid_date(table, *named(year, month, day))
        case ["at", "most", "one", "of", *words] if _is_list(words):
            return make_one_hot(table, named(*words[::2]))
        case [*words, "differ"] if _is_list(words):
            return make_distinct(table, named(*words[::2]))
    return _equation(table, text, rng)


def _is_list(words: list[str]) -> bool:
    """Whether these are two names or more, with commas between them."""
    return bool(re.fullmatch(rf"(?:{NAME})(?: , (?:{NAME}))+", " ".join(words)))


def _key(table: Table, text: str) -> Key:
    if re.fullmatch(NAME, text):
        return column_key(table, column_named(table, text))
    if not (part := _DATE_PART.fullmatch(text)):
        return comparison_key([parse_condition(table, each) for each in split_at(text, ",")])
    return part_key(table, _date_named(table, part[2]), part[1])


def _alike(table: Table, *names: str) -> tuple[int, int]:
    a, b = (column_named(table, name) for name in names)
    has_labels = table.columns[a].is_label or table.columns[b].is_label
    if has_labels or unit_of(table, a) != unit_of(table, b):
        raise InputError("it needs two dates or two numbers")
    return a, b


def _equation(table: Table, text: str, rng: np.random.Generator) -> Rule:
    """A formula for a column, or else any statement."""
    is_single = all(len(split_at(text, word)) == 1 for word in ("and", "or"))
    if is_single and (equation := _EQUATION.fullmatch(text)):
        j = column_named(table, equation[1])
        is_number = not table.columns[j].is_label
        if is_number and parse_expression(table, equation[2], may_be_constant=True).units:
            return fit_computed(table, j, equation[2], Evidence.draw(rng))
    return make_statement(parse_condition(table, text))


def _date_named(table: Table, spelt: str) -> int:
    if table.columns[j := column_named(table, spelt)].kind is not Kind.DATE:
        raise InputError(f"column {table.names[j]!r} holds no dates")
    return j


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
