"""Read true answers or reports from a table into codes, and write reports as a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.stats.levels import row_keys
from sosie.survey.designs import Subset, Wave
from sosie.survey.questions import NO_ANSWER, SEPARATOR, Answers, Grid, Question, Survey
from sosie.table import Column, Form, Kind, ReadOptions, Table
from sosie.table.columns.cells import MISSING_WORDS
from sosie.table.columns.form import ColumnForm, Origin, Reading
from sosie.table.columns.numbers import NumberSpelling
from sosie.table.columns.typed import write_text
from sosie.table.files.read import Input

_WORDS = {
    **dict.fromkeys(("no", "n", "0", "0.0", "0,0", "false", "f", "non", "faux"), 0),
    **dict.fromkeys(("yes", "y", "1", "1.0", "1,0", "true", "t", "oui", "vrai"), 1),
}
_WRONG = -2
"""The code of a cell that is neither an answer nor empty."""


@dataclass(frozen=True, eq=False)
class Collected:
    """`plain` holds the other columns, which were never randomised."""

    answers: Answers
    plain: Table

    def respondents(self) -> "Collected":
        """Without the rows that answer no question, such as a row of units under the header."""
        rows = np.any([self.answers.answered(name) for name in self.answers.codes], axis=0)
        return self if rows.all() else Collected(self.answers.take(rows), self.plain.take(rows))


class _Kinds(dict[str, Kind]):
    """Finds a column's kind under a header in any case, so that the choice 01 stays a label."""

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(name, super().get(_key(name), default))


def options_for(survey: Survey, options: ReadOptions) -> ReadOptions:
    kinds = {_key(q.name): Kind.NUMBER if q.grid else Kind.LABEL for q in survey.questions}
    others = {name: kind for name, kind in options.kinds.items() if _key(name) not in kinds}
    has_sets = any(isinstance(q.design, Subset) and q.design.size > 1 for q in survey.questions)
    return replace(
        options, kinds=_Kinds(others | kinds), within_cells=SEPARATOR * has_sets, takes_apart=False
    )


def reading_notes(survey: Survey, given: Input, plain: tuple[str, ...] = ()) -> tuple[str, ...]:
    """What the reader decided about the file, its counts and numbers, and these `plain` columns."""
    used = {_key(name) for name in (*plain, *(q.name for q in survey.questions if q.grid))}
    about = (note for r in given.readings if _key(r.column.name) in used for note in r.notes)
    return (*given.notes, *about)


def read_truths(survey: Survey, given: Input) -> Answers:
    """`given` was read with `options_for`."""
    columns, codes = _Columns(given), {}
    for question in survey.questions:
        found = _codes(question, columns.take(question.name), 0, 1)[:, 0]
        wrong = (found == _WRONG) | (found >= len(question.answers))
        columns.refuse(wrong, question.name, f"is not {_possible(question, 0, 1)}")
        codes[question.name] = found
    return Answers(codes)


def read_reports(survey: Survey, given: Input) -> Collected:
    columns, codes = _Columns(given), {}
    for question in survey.questions:
        design, name = question.design, question.name
        reach = design.reach if isinstance(design, Wave) else 0
        size = design.size if isinstance(design, Subset) else 1
        found = _codes(question, columns.take(name), reach, size)
        answered = found[:, 0] != NO_ANSWER
        found = found if isinstance(design, Subset) else found[:, 0]
        if len(question.binaries) > 1:
            arm = _numbers(columns.take(question.arm_column))
            columns.refuse(answered & (arm != 1) & (arm != 2), question.arm_column, "is not 1 or 2")
            found = found + 2 * ((found >= 0) & (arm == 2))
        problem = f"is not a report of its design ({_possible(question, reach, size)})"
        columns.refuse(answered & ~design.can_produce(found), name, problem)
        codes[name] = found
    answers, rest = Answers(codes), list(columns.left.values())
    values = np.reshape([r.values for r in rest], (len(rest), answers.people))
    return Collected(answers, Table(tuple(r.column for r in rest), values))


def reports_table(
    survey: Survey, reports: Answers, origin: Origin | None = None
) -> tuple[Table, Form]:
    """Ready for `table.encode` or `table.to_frame`, as a frame of `origin`'s library."""
    readings = [
        r
        for q in survey.questions
        for r in _readings(q, reports.codes[q.name], reports.answered(q.name))
    ]
    table = Table(tuple(r.column for r in readings), np.stack([r.values for r in readings]))
    plain = Origin(origin.library if origin else "polars", {})
    return table, Form({r.column.name: r.form for r in readings}, ",", plain)


class _Columns:
    def __init__(self, given: Input) -> None:
        self.given, self.left = given, {r.column.name: r for r in given.readings}

    def take(self, name: str) -> Reading:
        alike = [n for n in self.left if _key(n) == _key(name)]
        if name not in self.left and len(alike) > 1:
            raise InputError(f"Several columns could be {name!r}. Rename all but one.")
        if not alike:
            raise InputError(f"The table has no column {name!r}. Give one for each question.")
        return self.left.pop(name if name in self.left else alike[0])

    def refuse(self, wrong: Bools, name: str, problem: str) -> None:
        if wrong.any():
            place = self.given.place(int(wrong.argmax()))
            raise InputError(f"In {place}, column {name!r} {problem}. Correct or empty the cell.")


def _key(name: str) -> str:
    return name.strip().casefold()


def _possible(question: Question, reach: int, size: int) -> str:
    """In words: an answer, or a report that lies up to `reach` steps out or lists `size` labels."""
    if grid := question.grid:
        first, last = grid.spell(-reach), grid.spell(grid.points - 1 + reach)
        return f"a number from {first} to {last} in steps of {grid.step}"
    if size > 1:
        return f"{size} choices joined by {SEPARATOR}, in the order of the survey file"
    return "yes or no" if question.binaries else "one of the choices"


def _codes(question: Question, reading: Reading, reach: int, size: int) -> Ints:
    """One row of `size` codes per person."""
    if question.grid:
        return _positions(question.grid, _numbers(reading), reach)[:, None]
    held, level = np.unique(reading.values, return_inverse=True)
    texts = _folded(write_text(reading.column, held, reading.form).fill_null(""))
    known = dict(
        zip(_folded(pl.Series(question.answers)), range(len(question.answers)), strict=True)
    )
    known = _WORDS if question.binaries else known
    parts = texts.str.split(SEPARATOR)
    fits = (parts.list.len() == size).to_numpy()
    labels = parts.filter(fits).explode().str.strip_chars()
    codes = np.full((len(held), size), _WRONG)
    if fits.any():
        codes[fits] = labels.replace_strict(known, default=_WRONG).to_numpy().reshape(-1, size)
    codes[texts.is_in([word for word in MISSING_WORDS if word not in known]).to_numpy()] = NO_ANSWER
    return codes[level]


def _folded(texts: pl.Series) -> pl.Series:
    # Not NFKC, which would take the choices m2 and m² for one.
    plain = texts.str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    return plain.str.strip_chars().str.to_lowercase()


def _numbers(reading: Reading) -> Floats:
    """NaN for no answer, and infinity for what is not a number."""
    if reading.column.kind in (Kind.NUMBER, Kind.WHOLE):
        return reading.values
    texts = write_text(reading.column, reading.values, reading.form)
    absent = texts.fill_null("").str.to_lowercase().is_in(MISSING_WORDS).to_numpy()
    return np.where(
        absent, np.nan, texts.cast(pl.Float64, strict=False).fill_null(np.inf).to_numpy()
    )


def _positions(grid: Grid, numbers: Floats, reach: int) -> Ints:
    exact = np.nan_to_num((numbers - float(grid.low)) / float(grid.step) + reach).clip(-1, 1e9)
    position = np.round(exact).astype(np.int64)
    position[(np.abs(exact - position) > 1e-4) | (position < 0)] = _WRONG
    return np.where(np.isnan(numbers), NO_ANSWER, position)


def _readings(question: Question, codes: Ints, answered: Bools) -> list[Reading]:
    design, name = question.design, question.name

    def numbers(title: str, values: Floats | Ints, decimals: int = 0) -> Reading:
        column = Column(title, Kind.NUMBER, True, 10.0**-decimals, decimals)
        form = ColumnForm(
            pl.Float64() if decimals else pl.Int64(), NumberSpelling(decimals=decimals)
        )
        return Reading(column, np.where(answered, values, np.nan), form)

    def labels(spelt: tuple[str, ...], values: Ints) -> Reading:
        column = Column(name, Kind.LABEL, True, labels=spelt)
        return Reading(column, np.where(answered, values, np.nan), ColumnForm(pl.String()))

    if isinstance(design, Wave) and question.grid:
        return [
            numbers(name, question.grid.at(codes - float(design.reach)), question.grid.decimals)
        ]
    if isinstance(design, Subset):
        return [labels(*_sets(question.answers, codes, answered))]
    arms = [numbers(question.arm_column, codes // 2 + 1)] if len(question.binaries) > 1 else []
    return [labels(question.answers, codes % 2), *arms]


def _sets(choices: tuple[str, ...], codes: Ints, answered: Bools) -> tuple[tuple[str, ...], Ints]:
    """Each distinct set spelt once, and each row's position among them."""
    given, level = codes[answered], np.zeros(len(codes), np.int64)
    keys = row_keys(given.T.astype(np.float64))
    _, first, level[answered] = np.unique(keys, return_index=True, return_inverse=True)
    names = pl.Series(choices)
    parts = pl.DataFrame({str(i): names.gather(part) for i, part in enumerate(given[first].T)})
    spelt = parts.select(pl.concat_str(pl.all(), separator=SEPARATOR)).to_series()
    return tuple(spelt.to_list()), level
