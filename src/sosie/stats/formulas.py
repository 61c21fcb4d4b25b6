"""Model formulas such as `y ~ a + C(b)`. They are parsed by a small grammar, never evaluated."""

import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import combinations
from typing import NoReturn

from sosie.errors import InputError, did_you_mean
from sosie.stats.likelihoods import Family
from sosie.stats.units import (
    Conversion,
    MixedUnitsError,
    find_conversion,
    has_unnamed_unit,
    units_of,
)
from sosie.table.columns.schema import Column, Kind, Table

MAX_LENGTH, MAX_TERMS, MAX_ORDER, MAX_POWER = 1_000, 30, 3, 5
"""Of a formula's characters and terms, of the columns in an interaction, and of a power. They lie
beyond the models that papers report, and bound the work that a stranger's request can cause."""
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
FAMILIES = {"poisson": Family.POISSON, "binomial": Family.LOGISTIC, "gaussian": Family.LINEAR}

_AS_LEVELS = ("C", "factor", "as.factor")
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_PLAIN_TOKEN = r"`(?:[^`]|``)+`|[^\W\d][\w.]*|\S"
_TOKEN = rf""""[^"]*"|'[^']*'|\*\*|[=!<>]=|{_NUMBER.pattern}|{_PLAIN_TOKEN}"""
_NAME = re.compile(r"`.+`|[^\W\d][\w.]*", re.DOTALL)


class Transform(Enum):
    """How a column enters a model."""

    NUMBER = "number"
    LOG = "log"
    LEVELS = "levels"


@dataclass(frozen=True)
class Factor:
    """A column that mixes units has a `conversion` into one of them."""

    column: str
    transform: Transform
    power: int = 1
    conversion: Conversion | None = None


Term = tuple[Factor, ...]
EVERY = Factor("", Transform.NUMBER)
"""The outcome of `. ~ arm`, which stands for every other column."""


@dataclass(frozen=True)
class Condition:
    """What counts as the event, as in `status == 2`. The `value` of a label is its text."""

    comparison: str
    value: float | str


@dataclass(frozen=True)
class Group:
    """What has a random intercept: a column, or else the key of that `level` of a study."""

    column: str
    level: int | None = None


@dataclass(frozen=True)
class Expansion:
    """A formula such as `. ~ arm`, and the columns for which it has no model."""

    text: str
    passed_over: tuple[str, ...]


@dataclass(frozen=True)
class Formula:
    """In a survival model, `outcome` is the time, `event` names its column, and a row is at risk
    only after its `entry`.

    The `condition` applies to the event, or else to the outcome. Without a `family`, the
    outcome's values decide it. In a study, the model is of the rows of its `level`.
    """

    text: str
    outcome: Factor
    event: str | None
    terms: tuple[Term, ...]
    condition: Condition | None = None
    family: Family | None = None
    offset: Factor | None = None
    plain: bool = False
    entry: Factor | None = None
    group: Group | None = None
    weight: str | None = None
    level: int = 0
    part_of: Expansion | None = None

    @property
    def given(self) -> str:
        """What the user wrote."""
        return self.part_of.text if self.part_of else self.text

    def qualified(self, term: str) -> str:
        """A term's name among all those that the user's formula stands for."""
        if not self.part_of:
            return term
        label = f"[{self.condition.value}]" if self.condition else ""
        return f"{self.outcome.column}{label} ~ {term}"

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The predictors, each once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def inputs(self) -> tuple[Factor, ...]:
        """The predictors and the offset."""
        return self.factors if self.offset is None else (*self.factors, self.offset)

    @property
    def names(self) -> tuple[str, ...]:
        """The columns that the model is about."""
        others = (part.column for part in (*self.inputs, self.entry, self.group) if part)
        return tuple(dict.fromkeys(filter(None, (self.outcome.column, self.event, *others))))

    @property
    def variables(self) -> tuple[Factor, ...]:
        """The outcome, the inputs, and the time of entry."""
        return (self.outcome, *self.inputs, *filter(None, [self.entry]))

    @property
    def reads(self) -> tuple[str, ...]:
        """Every column that the fit needs, with those of the units and the weights."""
        units = (factor.conversion.holder for factor in self.variables if factor.conversion)
        return tuple(dict.fromkeys(filter(None, (*self.names, *units, self.weight))))

    @property
    def units(self) -> dict[str, str]:
        """The unit into which each column that mixes several is brought."""
        return {f.column: f.conversion.unit for f in self.variables if f.conversion}


class FormulaError(InputError):
    """`cause` ends the sentence, for a caller whose user never saw the formula."""

    def __init__(self, text: str, cause: str) -> None:
        super().__init__(text, cause)
        self.text, self.cause = text, cause

    def __str__(self) -> str:
        shown = self.text if len(self.text) <= 80 else self.text[:77] + "..."
        return f"The formula {shown!r} {self.cause}"


def refuse(text: str, cause: str) -> NoReturn:
    raise FormulaError(text, cause)


def spell_name(name: str) -> str:
    """A column's name as a formula writes it.

    >>> spell_name("age"), spell_name("a`b c")
    ('age', '`a``b c`')
    """
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name.replace('`', '``')}`"


def parse_formula(
    text: str,
    columns: Sequence[Column],
    *,
    plain: bool = False,
    keys: Mapping[str, int] | None = None,
) -> Formula:
    """Read `outcome ~ term + term`, or raise `InputError`.

    A `plain` formula has no power, condition, offset or family, with which someone who may not
    see the table could ask about one value. Nor has it weights, groups or times of entry.
    `keys` are those that a random intercept may name, with their levels.

    >>> columns = [Column(name, Kind.NUMBER) for name in ("y", "a", "b c")]
    >>> formula = parse_formula("y ~ a * `b c`", columns)
    >>> [[factor.column for factor in term] for term in formula.terms]
    [['a'], ['b c'], ['a', 'b c']]
    """
    if len(text) > MAX_LENGTH:
        refuse(text, f"is longer than {MAX_LENGTH:,} characters. Shorten it.")
    parser = _Parser(text.strip(), columns, plain, keys or {})
    outcome, event, condition = parser.outcome()
    parser.expect("~")
    terms, offset = parser.right_side()
    family = parser.options()
    if parser.tokens:
        parser.stumble("'+', '*' or ':'")
    distinct: dict[frozenset[Factor], Term] = {}
    for term in sorted(terms, key=len):
        distinct.setdefault(frozenset(term), term)
    if len(distinct) > MAX_TERMS:
        refuse(text, f"has more than {MAX_TERMS} terms. Drop some.")
    formula = Formula(
        text.strip(), outcome, event, tuple(distinct.values()), condition, family, offset, plain
    )
    formula = replace(formula, entry=parser.entry, group=parser.group)
    _check_family(formula)
    for part in filter(None, (*formula.inputs, formula.group)):
        if part.column in (outcome.column, event):
            refuse(text, f"has {part.column!r} on both sides. Drop it on the right.")
    # A model of the weights, or one that adjusts for them, is not weighted by them as well.
    weight = next(iter(parser.weights), None)
    return formula if weight in formula.names else replace(formula, weight=weight)


def in_one_unit(formula: Formula, real: Table) -> Formula:
    """The formula with each column that mixes units brought into one, or `InputError`.

    In an interaction with its own units, a column stays as it is, since each has its own slope.
    """

    def converted(factor: Factor, term: Term = ()) -> Factor:
        part = units_of(real, factor.column)
        if part is None or any(other.column == part for other in term):
            return factor
        try:
            conversion = find_conversion(real.columns[real.names.index(part)].labels)
        except MixedUnitsError:
            refuse(
                formula.text,
                f"takes {factor.column!r}, whose cells are in several units that cannot be "
                "converted. Give that column in one unit or, on the right, fit a slope for each: "
                f"{spell_name(part)} + {spell_name(factor.column)}:{spell_name(part)}.",
            )
        if not conversion and has_unnamed_unit(real, factor.column, part):
            refuse(
                formula.text,
                f"takes {factor.column!r}, whose numbers without a unit seem to be in another "
                "one than the rest. Give each number its unit.",
            )
        return replace(factor, conversion=conversion and replace(conversion, holder=part))

    return replace(
        formula,
        outcome=converted(formula.outcome),
        terms=tuple(tuple(converted(factor, term) for factor in term) for term in formula.terms),
        offset=formula.offset and converted(formula.offset),
        entry=formula.entry and converted(formula.entry),
    )


def _check_family(formula: Formula) -> None:
    text, family = formula.text, formula.family
    if formula.offset and family is not Family.POISSON:
        refuse(text, "has an offset, which only a Poisson model takes. Add , family = poisson.")
    if family and formula.event:
        refuse(text, "is a Cox model, which has no family. Drop it.")
    if family and formula.outcome == EVERY:
        refuse(text, "is about every column, and each decides its own family. Drop it.")
    if formula.group and formula.event:
        refuse(text, "is a Cox model, which takes no random intercept. Use factor(), or drop it.")
    if family is Family.POISSON and formula.outcome.transform is Transform.LOG:
        refuse(text, "takes the logarithm of a count, which the model does itself. Drop log().")


def as_it_is(column: Column) -> Factor:
    return Factor(column.name, Transform.LEVELS if column.is_label else Transform.NUMBER)


class _Parser:
    """Recursive descent. `tokens` holds what is left to read, the next one last."""

    def __init__(
        self, text: str, columns: Sequence[Column], plain: bool, keys: Mapping[str, int]
    ) -> None:
        self.text, self.plain, self.keys = text, plain, keys
        self.entry: Factor | None = None
        self.group: Group | None = None
        self.weights = [c.name for c in columns if c.is_survey_weight and not plain]
        self.columns = {column.name: column for column in columns}
        self.tokens: list[str] = re.findall(_PLAIN_TOKEN if plain else _TOKEN, text)[::-1]

    def accept(self, *tokens: str) -> bool:
        found = tuple(self.tokens[: -len(tokens) - 1 : -1]) == tokens
        if found:
            del self.tokens[-len(tokens) :]
        return found

    def accept_extra(self, *tokens: str) -> bool:
        return not self.plain and self.accept(*tokens)

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.stumble(repr(token))

    def stumble(self, wanted: str) -> NoReturn:
        found = f"has {self.tokens[-1]!r}" if self.tokens else "ends"
        power = "" if self.plain else " + I(a^2)"
        refuse(
            self.text,
            f"{found} where {wanted} should be. Write it like y ~ a{power} + C(b) + log(c) + a:d, "
            "with odd names in `back quotes`.",
        )

    def outcome(self) -> tuple[Factor, str | None, Condition | None]:
        if self.accept_extra("."):
            return EVERY, None, None
        if self.accept("Surv", "("):
            time = self.number("a survival time")
            self.expect(",")
            if self.tokens[-2:-1] == [","] and not self.plain:
                self.entry, time = Factor(time, Transform.NUMBER), self.number("a survival time")
                self.expect(",")
            event, condition = self.compared()
            self.expect(")")
            has_many = len(event.labels) > 2 and not condition
            if event.name == time or event.kind is Kind.DATE or has_many:
                advice = "" if self.plain else ', or name the event, as in status == "died"'
                cause = f"cannot use {event.name!r} as the event. Give a 0/1 column{advice}."
                refuse(self.text, cause)
            return Factor(time, Transform.NUMBER), event.name, condition
        if self.tokens[-2:] in (["(", name] for name in ("log", *_AS_LEVELS)):
            factor, condition = self.factor(), None
        else:
            column, condition = self.compared()
            factor = as_it_is(column)
        column = self.columns[factor.column]
        if column.kind is Kind.DATE or (len(column.labels) > 2 and not condition):
            held = "dates" if column.kind is Kind.DATE else "more than two labels"
            advice = "" if self.plain else ', or name the event, as in status == "died"'
            refuse(
                self.text,
                f"has the outcome {column.name!r}, which holds {held}. "
                f"Choose a number or a column of two values{advice}.",
            )
        return factor, None, condition

    def compared(self) -> tuple[Column, Condition | None]:
        """`status`, or `status == 2`, which may stand in `()` or `I()`."""
        bracketed = self.accept_extra("I", "(") or self.accept_extra("(")
        column, condition = self.column(), None
        if comparison := next((c for c in COMPARISONS if self.accept_extra(c)), None):
            if column.is_label and comparison not in ("==", "!="):
                refuse(self.text, f"orders the labels of {column.name!r}. Use == or !=.")
            condition = Condition(comparison, self.value(column))
        elif bracketed or (self.tokens[-1:] == ["="] and not self.plain):
            self.stumble("'=='")
        if bracketed:
            self.expect(")")
        return column, condition

    def value(self, column: Column) -> float | str:
        sign, token = "-" * self.accept("-"), self.tokens[-1] if self.tokens else ""
        is_quoted = len(token) > 1 and token[0] in "\"'"
        if not (is_quoted or _NUMBER.fullmatch(token) or token.lower() in ("true", "false")):
            self.stumble('a number or a "label" in quotes')
        text = sign + (self.tokens.pop()[1:-1] if is_quoted else self.tokens.pop())
        if column.is_label:
            return text
        number = {"true": "1", "false": "0"}.get(text.lower(), text)
        if not _NUMBER.fullmatch(number.removeprefix("-")):
            refuse(self.text, f"compares {column.name!r} with a label. Give a number.")
        return float(number)

    def right_side(self) -> tuple[list[Term], Factor | None]:
        terms: list[Term] = []
        offsets: list[Factor] = []
        while True:
            if self.accept_extra("offset", "("):
                offsets.append(self.factor())
                self.expect(")")
            elif "|" in self.tokens and self.accept_extra("("):
                self.random_intercept()
            elif not self.accept_extra("1"):
                terms += self.product()
            if not self.accept("+"):
                break
        has_levels = any(factor.transform is Transform.LEVELS for factor in offsets)
        if not (terms or self.group) or len(offsets) > 1 or has_levels:
            refuse(self.text, "needs a term, and one number as offset: y ~ a + offset(log(years)).")
        return terms, offsets[0] if offsets else None

    def random_intercept(self) -> None:
        if not self.group and self.accept("1", "|"):
            name = self.name()
            level = self.keys.get(name)
            self.group = Group(self.column(name).name if level is None else name, level)
            if self.accept(")"):
                return
        refuse(self.text, "may have one random intercept, and no random slope: (1 | school).")

    def options(self) -> Family | None:
        """`, family = poisson` and `, weights = w`, as R's `glm` takes them."""
        family = None
        while self.accept_extra(","):
            if not self.accept("weights", "="):
                family = self.family()
            elif self.accept("NULL"):
                self.weights = []
            elif (column := self.column()).is_survey_weight:
                self.weights = [column.name]
            else:
                way = 'Give it role = "survey weight" in a --schema file.'
                refuse(self.text, f"is weighted by {column.name!r}, which is no weight. {way}")
        return family

    def family(self) -> Family:
        self.accept("family", "=")
        name = self.tokens[-1].strip("\"'").lower() if self.tokens else ""
        if name not in FAMILIES:
            way = "Write family = poisson or weights = w."
            refuse(self.text, f"has no known family or weights after its comma. {way}")
        self.tokens.pop()
        self.accept("(", ")")
        return FAMILIES[name]

    def product(self) -> list[Term]:
        parts = [self.interaction()]
        while self.accept("*"):
            parts.append(self.interaction())
        if sum(map(len, parts)) > MAX_ORDER:
            refuse(self.text, f"has an interaction of more than {MAX_ORDER} columns. Drop some.")
        names = [factor.column for part in parts for factor in part]
        if len(set(names)) < len(names):
            refuse(self.text, "has an interaction of a column with itself. Drop it.")
        sizes = range(1, len(parts) + 1)
        return [sum(chosen, ()) for size in sizes for chosen in combinations(parts, size)]

    def interaction(self) -> Term:
        factors = [self.factor()]
        while self.accept(":"):
            factors.append(self.factor())
        return tuple(factors)

    def factor(self) -> Factor:
        if self.accept("log", "("):
            factor = Factor(self.number("a logarithm"), Transform.LOG)
        elif self.accept_extra("I", "("):
            factor = Factor(self.number("a power"), Transform.NUMBER, self.power())
        elif any(self.accept(name, "(") for name in _AS_LEVELS):
            column = self.column()
            if column.kind is Kind.DATE:
                refuse(self.text, f"cannot take the dates in {column.name!r} as levels. Drop C().")
            factor = Factor(column.name, Transform.LEVELS)
        else:
            return as_it_is(self.column())
        self.expect(")")
        return factor

    def power(self) -> int:
        if self.accept("^") or self.accept("**"):
            for power in range(1, MAX_POWER + 1):
                if self.accept(str(power)):
                    return power
        refuse(self.text, f"may have only a power up to {MAX_POWER} in I(). Write it like I(a^2).")

    def number(self, purpose: str) -> str:
        column = self.column()
        if column.kind not in (Kind.NUMBER, Kind.WHOLE):
            refuse(
                self.text,
                f"needs numbers for {purpose}, but {column.name!r} holds {column.kind}s. "
                "Choose another column.",
            )
        return column.name

    def name(self) -> str:
        if not self.tokens or not _NAME.fullmatch(self.tokens[-1]):
            self.stumble("a column")
        token = self.tokens.pop()
        return token[1:-1].replace("``", "`") if token.startswith("`") else token

    def column(self, name: str | None = None) -> Column:
        name = name or self.name()
        if self.accept("("):
            known = "C(x), log(x)" if self.plain else "factor(x), log(x), I(x^2), offset()"
            refuse(self.text, f"calls {name!r}. Use only {known} and, on the left, Surv().")
        if name in self.keys:
            way = f"Drop it, or give it a random intercept: (1 | {spell_name(name)})."
            refuse(self.text, f"names the key {name!r}. {way}")
        if name not in self.columns:
            hint = did_you_mean(name, self.columns, "Put odd names in `back quotes`.")
            refuse(self.text, f"names {name!r}, which is not a column that can be used. {hint}")
        if self.columns[name].kind is Kind.IDENTIFIER:
            refuse(self.text, f"names {name!r}, which is left out as an identifier. Drop it.")
        return self.columns[name]
