"""Check the content of a survey file, and build the survey that it describes."""

import re
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, NoReturn

from sosie.errors import InputError
from sosie.survey.designs import Arms, Binary, Design, Wave, binary_for, subset_for, wave_for
from sosie.survey.questions import SEPARATOR, Grid, Kind, Question, Survey

VERSION = 1
DEFAULT_EPSILON = 1.5
EPSILONS = (0.05, 10)
MAX_QUESTIONS = 200
MAX_CHOICES = 500
MAX_POINTS = 5_001
MAX_DENOMINATOR = 10**6
MAX_TEXT = 2_000
LANGUAGES = ("en", "fr")
_FRACTION = re.compile(r"\s*(\d{1,9}(\.\d{1,9})?|\d{1,9}/[1-9]\d{0,8})\s*")


class _Keys:
    """A TOML table whose keys are taken one by one, so that a stray one is noticed."""

    def __init__(self, table: object, where: str) -> None:
        if not isinstance(table, Mapping):
            raise InputError(f"{where} must be a table of keys. See docs/survey.md.")
        self.left, self.where = dict(table), where

    def refuse(self, key: str, problem: str) -> NoReturn:
        raise InputError(f"{self.where}: the key {key!r} {problem}.")

    def take(self, key: str, kinds: type | tuple[type, ...], what: str, default: Any = ...) -> Any:
        if key not in self.left:
            return self.refuse(key, f"is missing. Give {what}") if default is ... else default
        value = self.left.pop(key)
        if isinstance(value, bool) or not isinstance(value, kinds):
            self.refuse(key, f"must be {what}")
        return value

    def text(self, key: str) -> str:
        text: str = self.take(key, str, "a text in quotes")
        if not 0 < len(text.strip()) <= MAX_TEXT:
            self.refuse(key, f"must have 1 to {MAX_TEXT:,} characters")
        return text.strip()

    def word(self, key: str, words: tuple[str, ...], default: Any = ...) -> Any:
        what = f"one of {', '.join(words)}"
        word = self.take(key, str, what, default)
        if word is not default and (word := word.strip().lower()) not in words:
            self.refuse(key, f"must be {what}")
        return word

    def number(self, key: str, default: Any = ...) -> Decimal:
        number = Decimal(repr(self.take(key, (int, float), "a number", default)))
        if not number.is_finite() or abs(number) > 10**12 or number != round(number, 6):
            self.refuse(key, "must be a number within 10^12, with at most 6 decimals")
        return number

    def chance(self, key: str) -> Fraction:
        what = 'a probability from 0 to 1, such as 0.25 or "2/3"'
        given = str(self.take(key, (int, float, str), what))
        chance = Fraction(given.strip()) if _FRACTION.fullmatch(given) else Fraction(-1)
        if not 0 <= chance <= 1 or chance.denominator > MAX_DENOMINATOR:
            self.refuse(key, f"must be {what}, with at most 6 decimals")
        return chance

    def finish(self) -> None:
        for key in self.left:
            self.refuse(key, "is unknown or does not apply here. Remove it, or mend its spelling")


def build_survey(content: Mapping[str, Any]) -> Survey:
    keys = _Keys(content, "The survey file")
    if keys.take("version", int, "a whole number", VERSION) != VERSION:
        keys.refuse("version", f"is not {VERSION}, the one that this sosie reads. Upgrade sosie")
    title, language = keys.text("title"), keys.word("language", LANGUAGES, None)
    tables = keys.take("question", list, "one [[question]] table for each question")
    keys.finish()
    if not 0 < len(tables) <= MAX_QUESTIONS:
        keys.refuse("question", f"must be given 1 to {MAX_QUESTIONS} times")
    questions: dict[str, Question] = {}
    for number, table in enumerate(tables, start=1):
        question = _question(_Keys(table, f"Question {number}"))
        if questions.setdefault(question.name.casefold(), question) is not question:
            raise InputError(f"Question {question.name!r}: the key 'name' is used twice.")
    return Survey(title, tuple(questions.values()), language)


def _question(keys: _Keys) -> Question:
    name = keys.text("name")
    if not re.fullmatch(r"\w{1,60}", name) or name.isdigit():
        keys.refuse("name", "may hold only letters, digits and _, and at most 60 of them")
    keys.where = f"Question {name!r}"
    text, kind = keys.text("text"), Kind(keys.word("kind", tuple(Kind)))
    design: Design
    if kind is Kind.YES_NO:
        answers, grid = ("no", "yes"), None
        design = _arms(keys) if "arms" in keys.left else _binary(keys)
        question = Question(name, text, kind, answers, design)
    elif kind is Kind.CHOICE:
        choices = _choices(keys)
        question = Question(name, text, kind, choices, subset_for(len(choices), _epsilon(keys)))
    else:
        grid = _grid(keys, kind)
        spelt = tuple(map(grid.spell, range(grid.points)))
        question = Question(name, text, kind, spelt, _wave(keys, grid), grid)
    keys.finish()
    return question


def _epsilon(keys: _Keys) -> float:
    epsilon = float(keys.take("epsilon", (int, float), "a number", DEFAULT_EPSILON))
    if not EPSILONS[0] <= epsilon <= EPSILONS[1]:
        keys.refuse("epsilon", f"must be from {EPSILONS[0]} to {EPSILONS[1]}")
    return epsilon


def _binary(keys: _Keys) -> Binary:
    name = keys.word("design", ("coin", "forced", "mirrored", "unrelated"), None)
    if name is None:
        return binary_for(_epsilon(keys))
    truth = Fraction(1, 2) if name == "coin" else keys.chance("truth")
    if name == "forced":
        yes = keys.chance("yes")
        if truth + yes + keys.chance("no") != 1:
            keys.refuse("truth", "must add up to 1 with 'yes' and 'no'")
    else:
        yes = (1 - truth) * (keys.chance("unrelated_yes") if name == "unrelated" else 1)
    chances = (yes, truth if name == "mirrored" else yes + truth)
    if chances[0] == chances[1]:
        keys.refuse("truth", "leaves the reports unrelated to the answers. Change it")
    if abs(chances[1] - chances[0]) == 1:
        keys.refuse("truth", "makes every report give the answer away. Change it")
    return Binary(name, chances)


def _arms(keys: _Keys) -> Arms:
    tables = keys.take("arms", list, "a list of two designs")
    if len(tables) != 2:
        keys.refuse("arms", "must list two designs")
    arms = [_Keys(table, f"{keys.where}, arm {i}") for i, table in enumerate(tables, start=1)]
    first, second = map(_binary, arms)
    for arm in arms:
        arm.finish()
    return Arms((first, second))


def _choices(keys: _Keys) -> tuple[str, ...]:
    given = keys.take("choices", list, "a list of texts")
    choices = tuple(str(c).strip() for c in given if isinstance(c, str | int))
    if not 2 <= len(given) <= MAX_CHOICES or len(choices) < len(given):
        keys.refuse("choices", f"must list 2 to {MAX_CHOICES} texts")
    if any(
        not 0 < len(c) <= 100
        or SEPARATOR in c
        or not c.replace("\u00a0", " ").replace("\u202f", " ").isprintable()
        for c in choices
    ):
        keys.refuse(
            "choices", f"must have 1 to 100 characters each, on one line, without {SEPARATOR}"
        )
    if len({choice.casefold() for choice in choices}) < len(choices):
        keys.refuse("choices", "lists a choice twice")
    return choices


def _grid(keys: _Keys, kind: Kind) -> Grid:
    low, high = keys.number("low"), keys.number("high")
    step = keys.number("step") if kind is Kind.NUMBER else Decimal(1)
    if kind is Kind.COUNT and (low < 0 or low % 1):
        keys.refuse("low", "must be a whole number, 0 or more, in a count")
    if step <= 0:
        keys.refuse("step", "must be above 0")
    if high <= low or (high - low) % step:
        keys.refuse("high", "must be above 'low' by a whole number of steps")
    if (high - low) / step >= MAX_POINTS:
        keys.refuse("high", f"makes more than {MAX_POINTS:,} possible answers. Use a larger 'step'")
    return Grid(low, step, int((high - low) / step) + 1)


def _wave(keys: _Keys, grid: Grid) -> Wave:
    if keys.word("design", ("uniform",), None) is None:
        return wave_for(grid.points, _epsilon(keys))
    width = keys.number("width")
    if width <= 0 or width % grid.step or width / grid.step >= MAX_POINTS:
        keys.refuse("width", f"must be a whole number of steps, from 1 to {MAX_POINTS - 1:,}")
    return Wave(grid.points, int(width / grid.step), 1, 0)
