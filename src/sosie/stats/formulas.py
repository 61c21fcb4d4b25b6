"""Model formulas such as `y ~ a + C(b)`. They are parsed by a small grammar, never evaluated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import combinations
from typing import NoReturn

from sosie.errors import InputError, did_you_mean
from sosie.table.columns.schema import Column, Kind

MAX_LENGTH = 1_000
MAX_TERMS = 30
MAX_ORDER = 3

_TOKEN = re.compile(r"`(?:[^`]|``)+`|[^\W\d][\w.]*|\S")
_NAME = re.compile(r"`.+`|[^\W\d][\w.]*", re.DOTALL)


class Transform(Enum):
    """How a column enters a model."""

    NUMBER = "number"
    LOG = "log"
    LEVELS = "levels"


@dataclass(frozen=True)
class Factor:
    column: str
    transform: Transform


Term = tuple[Factor, ...]


@dataclass(frozen=True)
class Formula:
    """In a survival model, `outcome` is the time and `event` names the other column."""

    text: str
    outcome: Factor
    event: str | None
    terms: tuple[Term, ...]

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The predictors, each once."""
        return tuple(dict.fromkeys(factor for term in self.terms for factor in term))

    @property
    def names(self) -> tuple[str, ...]:
        """Every column that the model reads."""
        event = () if self.event is None else (self.event,)
        predictors = (factor.column for factor in self.factors)
        return tuple(dict.fromkeys((self.outcome.column, *event, *predictors)))


def refuse(text: str, cause: str) -> NoReturn:
    shown = text if len(text) <= 80 else text[:77] + "..."
    raise InputError(f"The formula {shown!r} {cause}")


def spell_name(name: str) -> str:
    """A column's name as a formula writes it.

    >>> spell_name("age"), spell_name("a`b c")
    ('age', '`a``b c`')
    """
    return name if re.fullmatch(r"[^\W\d]\w*", name) else f"`{name.replace('`', '``')}`"


def parse_formula(text: str, columns: Sequence[Column]) -> Formula:
    """Read `outcome ~ term + term`, or raise `InputError`.

    >>> columns = [Column(name, Kind.NUMBER) for name in ("y", "a", "b c")]
    >>> formula = parse_formula("y ~ a * `b c`", columns)
    >>> [[factor.column for factor in term] for term in formula.terms]
    [['a'], ['b c'], ['a', 'b c']]
    """
    if len(text) > MAX_LENGTH:
        refuse(text, f"is longer than {MAX_LENGTH:,} characters. Shorten it.")
    parser = _Parser(text.strip(), columns)
    outcome, event = parser.outcome()
    parser.expect("~")
    terms = parser.product()
    while parser.accept("+"):
        terms += parser.product()
    if parser.tokens:
        parser.stumble("'+', '*' or ':'")
    distinct: dict[frozenset[Factor], Term] = {}
    for term in sorted(terms, key=len):
        distinct.setdefault(frozenset(term), term)
    if len(distinct) > MAX_TERMS:
        refuse(text, f"has more than {MAX_TERMS} terms. Drop some.")
    formula = Formula(text.strip(), outcome, event, tuple(distinct.values()))
    for factor in formula.factors:
        if factor.column in (outcome.column, event):
            refuse(text, f"has {factor.column!r} on both sides. Drop it on the right.")
    return formula


class _Parser:
    """Recursive descent. `tokens` holds what is left to read, the next one last."""

    def __init__(self, text: str, columns: Sequence[Column]) -> None:
        self.text = text
        self.columns = {column.name: column for column in columns}
        self.tokens: list[str] = _TOKEN.findall(text)[::-1]

    def accept(self, *tokens: str) -> bool:
        found = tuple(self.tokens[: -len(tokens) - 1 : -1]) == tokens
        if found:
            del self.tokens[-len(tokens) :]
        return found

    def expect(self, token: str) -> None:
        if not self.accept(token):
            self.stumble(repr(token))

    def stumble(self, wanted: str) -> NoReturn:
        found = f"has {self.tokens[-1]!r}" if self.tokens else "ends"
        refuse(
            self.text,
            f"{found} where {wanted} should be. Write it like y ~ a + C(b) + log(c) + a:d, "
            "with odd names in `back quotes`.",
        )

    def outcome(self) -> tuple[Factor, str | None]:
        if self.accept("Surv", "("):
            time = self.number("a survival time")
            self.expect(",")
            event = self.column()
            self.expect(")")
            if event.name == time or event.kind is Kind.DATE or len(event.labels) > 2:
                refuse(self.text, f"cannot use {event.name!r} as the event. Give a 0/1 column.")
            return Factor(time, Transform.NUMBER), event.name
        factor = self.factor()
        column = self.columns[factor.column]
        if column.kind is Kind.DATE or len(column.labels) > 2:
            held = "dates" if column.kind is Kind.DATE else "more than two labels"
            refuse(
                self.text,
                f"has the outcome {column.name!r}, which holds {held}. "
                "Choose a number or a column of two values.",
            )
        return factor, None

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
        elif self.accept("C", "("):
            column = self.column()
            if column.kind is Kind.DATE:
                refuse(self.text, f"cannot take the dates in {column.name!r} as levels. Drop C().")
            factor = Factor(column.name, Transform.LEVELS)
        else:
            column = self.column()
            return Factor(column.name, Transform.LEVELS if column.is_label else Transform.NUMBER)
        self.expect(")")
        return factor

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
            refuse(self.text, f"calls {name!r}. Use only C(x), log(x) and, on the left, Surv().")
        if name not in self.columns:
            hint = did_you_mean(name, self.columns, "Put odd names in `back quotes`.")
            refuse(self.text, f"names {name!r}, which is not a column that can be used. {hint}")
        if self.columns[name].kind is Kind.IDENTIFIER:
            refuse(self.text, f"names {name!r}, which is left out as an identifier. Drop it.")
        return self.columns[name]
