"""Check the content of a survey file, and build the survey that it describes."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from sosie.survey.designs import Binary, Wave, YesNo, binary_for, subset_for, wave_for
from sosie.survey.questions import SEPARATOR, Grid, Question, QuestionKind, Survey
from sosie.validation import OpenTomlTable, TomlTable, check_version, key_error, one_of

VERSION = 1
"""Of the survey file's format."""
DEFAULT_EPSILON = 1.5
"""A judgement of protection against precision: a report takes someone from 50% to 82% sure."""
EPSILONS = (0.05, 10)
"""Below, a margin of five points takes over half a million people. Above, nothing is hidden."""
MAX_QUESTIONS, MAX_CHOICES, MAX_POINTS, MAX_TEXT = 200, 500, 5_001, 2_000
"""Far beyond a real questionnaire. They bound the size of its page, and the estimators' time."""
DECIMALS = 6
"""Of a number or a probability, so that the designs' whole-number weights stay small."""
LANGUAGES = ("en", "fr")
_FRACTION = re.compile(r"\s*(\d{1,9}(\.\d{1,9})?|\d{1,9}/[1-9]\d{0,8})\s*")


def _decimal(given: object) -> Decimal:
    number = Decimal(
        str(given) if isinstance(given, int | float) and not isinstance(given, bool) else "nan"
    )
    if not number.is_finite() or abs(number) > 10**12 or number != round(number, DECIMALS):
        raise ValueError
    return number


def _fraction(given: object) -> Fraction:
    chance = Fraction(str(given).strip() if _FRACTION.fullmatch(str(given)) else -1)
    if not 0 <= chance <= 1 or chance.denominator > 10**DECIMALS:
        raise ValueError
    return chance


Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT),
    Field(description=f"a text in quotes, of 1 to {MAX_TEXT:,} characters"),
]
Number = Annotated[
    Decimal,
    BeforeValidator(_decimal),
    Field(description=f"a number within 10^12, with at most {DECIMALS} decimals"),
]
Chance = Annotated[
    Fraction,
    BeforeValidator(_fraction),
    Field(description='a probability from 0 to 1 with at most 6 decimals, such as 0.25 or "2/3"'),
]


class _SurveyKeys(TomlTable):
    title: Text
    language: Annotated[str | None, one_of(LANGUAGES)] = None
    question: list[Any] = Field(
        min_length=1,
        max_length=MAX_QUESTIONS,
        description=f"1 to {MAX_QUESTIONS} [[question]] tables",
    )


class _Named(OpenTomlTable):
    name: Text


class _Asked(OpenTomlTable):
    text: Text
    kind: Annotated[str, one_of(QuestionKind)]


class _Epsilon(TomlTable):
    epsilon: float = Field(
        DEFAULT_EPSILON,
        ge=EPSILONS[0],
        le=EPSILONS[1],
        description="a number from {} to {}".format(*EPSILONS),
    )


class _Mirrored(TomlTable):
    truth: Chance


class _Forced(_Mirrored):
    yes: Chance
    no: Chance


class _Unrelated(_Mirrored):
    unrelated_yes: Chance


_CLASSICS: dict[str, type[TomlTable]] = {
    "coin": TomlTable,
    "forced": _Forced,
    "mirrored": _Mirrored,
    "unrelated": _Unrelated,
}


class _YesNo(OpenTomlTable):
    design: Annotated[str | None, one_of(_CLASSICS)] = None


class _TwoArms(TomlTable):
    arms: list[Any] = Field(min_length=2, max_length=2, description="a list of two designs")


class _Listed(_Epsilon):
    choices: list[str | int | bool] = Field(
        min_length=2, max_length=MAX_CHOICES, description=f"a list of 2 to {MAX_CHOICES} texts"
    )


class _Count(OpenTomlTable):
    low: Number
    high: Number
    design: Annotated[str | None, one_of(["uniform"])] = None


class _Stepped(_Count):
    step: Number


class _Uniform(TomlTable):
    width: Number


def build_survey(content: Mapping[str, Any]) -> Survey:
    keys = _SurveyKeys.read(check_version(content, "The survey file", VERSION), "The survey file")
    questions: dict[str, Question] = {}
    for number, table in enumerate(keys.question, start=1):
        named = _Named.read(table, f"Question {number}")
        if not re.fullmatch(r"\w{1,60}", named.name) or named.name.isdigit():
            raise key_error(
                f"Question {number}", "name", "may hold up to 60 letters, digits and _ only."
            )
        where = f"Question {named.name!r}"
        if named.name.casefold() in questions:
            raise key_error(where, "name", "is used twice.")
        questions[named.name.casefold()] = _question(named.name, named.rest, where)
    return Survey(keys.title, tuple(questions.values()), keys.language)


def _question(name: str, table: object, where: str) -> Question:
    asked = _Asked.read(table, where)
    text, kind, rest = asked.text, QuestionKind(asked.kind), asked.rest
    if kind is QuestionKind.YES_NO:
        return Question(name, text, kind, ("no", "yes"), _yes_no(rest, where))
    if kind is QuestionKind.CHOICE:
        listed = _Listed.read(rest, where)
        choices = _choices(listed, where)
        return Question(name, text, kind, choices, subset_for(len(choices), listed.epsilon))
    keys = (_Count if kind is QuestionKind.COUNT else _Stepped).read(rest, where)
    grid = _grid(keys, where)
    spelt = tuple(map(grid.spell, range(grid.points)))
    return Question(name, text, kind, spelt, _wave(keys, grid, where), grid)


def _binary(table: object, where: str) -> Binary:
    head = _YesNo.read(table, where)
    if head.design is None:
        return binary_for(_Epsilon.read(head.rest, where).epsilon)
    match _CLASSICS[head.design].read(head.rest, where):
        case _Forced(truth=truth, yes=yes, no=no):
            if truth + yes + no != 1:
                raise key_error(where, "truth", "must add up to 1 with 'yes' and 'no'.")
            chances = yes, yes + truth
        case _Unrelated(truth=truth, unrelated_yes=yes):
            chances = (1 - truth) * yes, (1 - truth) * yes + truth
        case _Mirrored(truth=truth):
            chances = 1 - truth, truth
        case _:
            chances = Fraction(1, 2), Fraction(1)
    if chances[0] == chances[1]:
        raise key_error(where, "truth", "leaves the reports unrelated to the answers. Change it.")
    if abs(chances[1] - chances[0]) == 1:
        raise key_error(where, "truth", "makes every report give the answer away. Change it.")
    return Binary(chances)


def _yes_no(table: Mapping[str, Any], where: str) -> YesNo:
    if "arms" not in table:
        return YesNo((_binary(table, where),))
    arms = enumerate(_TwoArms.read(table, where).arms, start=1)
    return YesNo(tuple(_binary(arm, f"{where}, arm {number}") for number, arm in arms))


def _choices(keys: _Listed, where: str) -> tuple[str, ...]:
    choices = tuple(str(choice).strip() for choice in keys.choices)
    if any(
        not 0 < len(c) <= 100
        or SEPARATOR in c
        or not c.replace("\u00a0", " ").replace("\u202f", " ").isprintable()
        for c in choices
    ):
        raise key_error(
            where,
            "choices",
            f"must have 1 to 100 characters each, on one line, without {SEPARATOR}.",
        )
    if len({choice.casefold() for choice in choices}) < len(choices):
        raise key_error(where, "choices", "lists a choice twice.")
    return choices


def _grid(keys: _Count, where: str) -> Grid:
    low, high, step = keys.low, keys.high, Decimal(1)
    if isinstance(keys, _Stepped):
        step = keys.step
    elif low < 0 or low % 1:
        raise key_error(where, "low", "must be a whole number, 0 or more, in a count.")
    if step <= 0:
        raise key_error(where, "step", "must be above 0.")
    if high <= low or (high - low) % step:
        raise key_error(where, "high", "must be above 'low' by a whole number of steps.")
    if (high - low) / step >= MAX_POINTS:
        raise key_error(
            where, "high", f"makes over {MAX_POINTS:,} possible answers. Use a larger 'step'."
        )
    return Grid(low, step, int((high - low) / step) + 1)


def _wave(keys: _Count, grid: Grid, where: str) -> Wave:
    if keys.design is None:
        return wave_for(grid.points, _Epsilon.read(keys.rest, where).epsilon)
    width = _Uniform.read(keys.rest, where).width
    if width <= 0 or width % grid.step or width / grid.step >= MAX_POINTS:
        raise key_error(
            where, "width", f"must be a whole number of steps, from 1 to {MAX_POINTS - 1:,}."
        )
    return Wave(grid.points, int(width / grid.step), 1, 0)
