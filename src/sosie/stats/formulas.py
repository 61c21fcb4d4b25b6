"""Model formulas such as `y ~ a + C(b)`. They are parsed by a small grammar, never evaluated."""

import operator
import re
from collections.abc import Sequence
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

MAX_LENGTH = 1_000
MAX_TERMS = 30
MAX_ORDER = 3
MAX_POWER = 5
COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
FAMILIES = {"poisson": Family.POISSON, "binomial": Family.LOGISTIC, "gaussian": Family.LINEAR}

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


@dataclass(frozen=True)
class Condition:
    """What counts as the event, as in `status == 2`. The `value` of a label is its text."""

    comparison: str
    value: float | str


@dataclass(frozen=True)
class Formula:
    """In a survival model, `outcome` is the time and `event` names the other column.

    The `condition` applies to the event, or else to the outcome. Without a `family`, the
    outcome's values decide it.
    """

    text: str
    outcome: Factor
    event: str | None
    terms: tuple[Term, ...]
    condition: Condition | None = None
    family: Family | None = None
    offset: Factor | None = None
    plain: bool = False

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
        """Every column that the model reads."""
        event = () if self.event is None else (self.event,)
        predictors = (factor.column for factor in self.inputs)
        return tuple(dict.fromkeys((self.outcome.column, *event, *predictors)))

    @property
    def units(self) -> dict[str, str]:
        """The unit into which each column that mixes several is brought."""
        return {f.column: f.conversion.unit for f in (self.outcome, *self.inputs) if f.conversion}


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


def parse_formula(text: str, columns: Sequence[Column], *, plain: bool = False) -> Formula:
    """Read `outcome ~ term + term`, or raise `InputError`.

    A `plain` formula has no power, condition, offset or family, with which someone who may not
    see the table could ask about one value.

    >>> columns = [Column(name, Kind.NUMBER) for name in ("y", "a", "b c")]
    >>> formula = parse_formula("y ~ a * `b c`", columns)
    >>> [[factor.column for factor in term] for term in formula.terms]
    [['a'], ['b c'], ['a', 'b c']]
    """
    if len(text) > MAX_LENGTH:
        refuse(text, f"is longer than {MAX_LENGTH:,} characters. Shorten it.")
    parser = _Parser(text.strip(), columns, plain)
    outcome, event, condition = parser.outcome()
    parser.expect("~")
    terms, offset = parser.right_side()
    family = parser.family()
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
    _check_family(formula)
    for factor in formula.inputs:
        if factor.column in (outcome.column, event):
            refuse(text, f"has {factor.column!r} on both sides. Drop it on the right.")
    return formula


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
    )


def _check_family(formula: Formula) -> None:
    text, family = formula.text, formula.family
    if formula.offset and family is not Family.POISSON:
        refuse(text, "has an offset, which only a Poisson model takes. Add , family = poisson.")
    if family and formula.event:
        refuse(text, "is a Cox model, which has no family. Drop it.")
    if family is Family.POISSON and formula.outcome.transform is Transform.LOG:
        refuse(text, "takes the logarithm of a count, which the model does itself. Drop log().")


def _as_it_is(column: Column) -> Factor:
    return Factor(column.name, Transform.LEVELS if column.is_label else Transform.NUMBER)


class _Parser:
    """Recursive descent. `tokens` holds what is left to read, the next one last."""

    def __init__(self, text: str, columns: Sequence[Column], plain: bool) -> None:
        self.text, self.plain = text, plain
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
        if self.accept("Surv", "("):
            time = self.number("a survival time")
            self.expect(",")
            event, condition = self.compared()
            self.expect(")")
            has_many = len(event.labels) > 2 and not condition
            if event.name == time or event.kind is Kind.DATE or has_many:
                advice = "" if self.plain else ', or name the event, as in status == "died"'
                cause = f"cannot use {event.name!r} as the event. Give a 0/1 column{advice}."
                refuse(self.text, cause)
            return Factor(time, Transform.NUMBER), event.name, condition
        if self.tokens[-2:] in (["(", "log"], ["(", "C"]):
            factor, condition = self.factor(), None
        else:
            column, condition = self.compared()
            factor = _as_it_is(column)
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
        while not (terms or offsets) or self.accept("+"):
            if self.accept_extra("offset", "("):
                offsets.append(self.factor())
                self.expect(")")
            else:
                terms += self.product()
        if not terms or len(offsets) > 1 or any(f.transform is Transform.LEVELS for f in offsets):
            refuse(self.text, "needs a term, and one number as offset: y ~ a + offset(log(years)).")
        return terms, offsets[0] if offsets else None

    def family(self) -> Family | None:
        """`, family = poisson`, in each of the ways in which R's `glm` takes it."""
        if not self.accept_extra(","):
            return None
        self.accept("family", "=")
        name = self.tokens[-1].strip("\"'").lower() if self.tokens else ""
        if name not in FAMILIES:
            refuse(self.text, "has no known family after its comma. Write family = poisson.")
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
        elif self.accept("C", "("):
            column = self.column()
            if column.kind is Kind.DATE:
                refuse(self.text, f"cannot take the dates in {column.name!r} as levels. Drop C().")
            factor = Factor(column.name, Transform.LEVELS)
        else:
            return _as_it_is(self.column())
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

    def column(self) -> Column:
        if not self.tokens or not _NAME.fullmatch(self.tokens[-1]):
            self.stumble("a column")
        token = self.tokens.pop()
        name = token[1:-1].replace("``", "`") if token.startswith("`") else token
        if self.accept("("):
            known = "C(x), log(x)" if self.plain else "C(x), log(x), I(x^2), offset()"
            refuse(self.text, f"calls {name!r}. Use only {known} and, on the left, Surv().")
        if name not in self.columns:
            hint = did_you_mean(name, self.columns, "Put odd names in `back quotes`.")
            refuse(self.text, f"names {name!r}, which is not a column that can be used. {hint}")
        if self.columns[name].kind is Kind.IDENTIFIER:
            refuse(self.text, f"names {name!r}, which is left out as an identifier. Drop it.")
        return self.columns[name]
