"""A differentially private release as notes, text, JSON and pages, from its noisy counts alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosie import __version__
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.phrases import quoted
from sosie.report.codebook import Codebook
from sosie.report.stamp import Stamp
from sosie.report.wording import percent
from sosie.synthesis.private.guarantee import LARGE_EPSILON, Guarantee
from sosie.synthesis.private.method import Model, spell
from sosie.synthesis.private.views import Grouping, gathered
from sosie.table.columns.choices import Choice, Role
from sosie.table.columns.notations import NUMBER, Notation
from sosie.table.columns.schema import POOLED, Kind

MOST_RANGES = 10
MOST_WORDS = 20
MOST_NAMED = 12
MUCH = 0.1
"""The share of people without a value of their own from which a column is named."""
STEPS = {
    "rows": "The number of rows",
    "values": "The common values of each column",
    "ranges": "Ranges of numbers and dates",
    "pairs": "Pairs of columns",
    "corners": "Combinations that nobody has",
}


@dataclass(frozen=True)
class Share:
    """A value, a range or a rest, its share of the people, and the 95% margin of the noise."""

    value: str
    share: float
    margin: float


@dataclass(frozen=True, repr=False, eq=False)
class PrivateReport:
    model: Model
    settings: dict[str, Any]
    notes: tuple[Note, ...]
    codebook: Codebook
    stamp: Stamp

    @property
    def columns(self) -> dict[str, list[Share]]:
        return {column.name: _shares(column, self.model.people) for column in self.model.columns}

    @property
    def least(self) -> int:
        return self.model.columns[0].margin.least

    def summary(self) -> str:
        guarantee = self.model.guarantee
        made = "Made {rows:,} synthetic rows (method {method}).".format(**self.settings)
        if not guarantee.holds:
            return f"{made}\n{promise(guarantee)}"
        public = "the column names, which are the first row as it stands"
        public += "; the schema" * guarantee.has_schema
        return (
            f"{made}\n{promise(guarantee)}\n"
            f"  Not covered: {public}; and any other run on the real table, such as an audit."
        )

    def to_dict(self) -> dict[str, Any]:
        guarantee = self.model.guarantee
        return self.settings | {
            "guarantee": {
                "holds": guarantee.holds,
                "epsilon": guarantee.epsilon,
                "delta": guarantee.delta,
                "unit": guarantee.unit,
                "key": guarantee.key,
                "person": guarantee.person,
                "rho": float(guarantee.rho),
                "spent": {step: float(cost) for step, cost in guarantee.spent.items()},
            },
            "noise": {
                "rows": guarantee.rows_sigma,
                "pairs": guarantee.pairs_sigma,
                "people_for_a_label": self.least,
            },
            "noisy_rows": self.model.people,
            "lost_columns": [column.name for column in self.model.columns if _is_lost(column)],
            "left_out": self.model.header.reasons,
            "version": __version__,
        }

    def to_html(self, block: str | None = None) -> str:
        return self._page("private.html", self.stamp, block)

    def to_codebook(self) -> str:
        return self._page("private/codebook.html", Stamp())

    def _page(self, template: str, stamp: Stamp, block: str | None = None) -> str:
        from sosie.report.pages import render

        guarantee = self.model.guarantee
        return render(
            template,
            block,
            report=self,
            stamp=stamp,
            codebook=self.codebook,
            guarantee=guarantee,
            large_epsilon=LARGE_EPSILON,
            factor=math.exp(guarantee.epsilon),
            steps={STEPS[step]: float(c / guarantee.rho) for step, c in guarantee.spent.items()},
        )


def promise(guarantee: Guarantee) -> str:
    if not guarantee.holds:
        return (
            "No guarantee: whoever guesses the seed can take the noise away. "
            "Drop --seed for a table that you share."
        )
    terms = f"Differentially private at epsilon {guarantee.epsilon:g}, delta {guarantee.delta:g}"
    if guarantee.person:
        return (
            f"{terms}, per person: one row was used for each value of {guarantee.person!r}. "
            "Somebody with several such values, or with several rows without one, gets less."
        )
    if guarantee.key:
        return (
            f"{terms}, per value of {guarantee.key!r}, which was taken for a key by its name. "
            "One row was used for each. If it only numbers the rows, somebody with several gets "
            "less. Name each person's key with --person."
        )
    return f"{terms}, per row. If a person can have several rows, name their key with --person."


def model_notes(model: Model) -> tuple[Note, ...]:
    header = model.header
    notes = [
        Note("role", f"Replaced {name!r} by made-up identifiers, as the schema asks.", name)
        if header.columns[name].role is Role.INVENT
        else Note("role", f"Left out {name!r}, {reason}.", name)
        for name, reason in header.reasons.items()
    ]
    if header.is_numbered:
        text = (
            "The first row holds labels like the others, so it seems to be a person. It was "
            "left out, and the columns were numbered. Add a header row or, if this is one, name "
            "any of its columns in a schema."
        )
        notes.append(Note("no_header", text))
    if model.ragged:
        text = (
            f"About {_round(model.ragged):,} rows have more or fewer cells than the header, and "
            "were cut or padded."
        )
        notes.append(Note("ragged", text))
    notes += _loss_notes(model)
    for column in model.columns:
        if column.margin.are_codes:
            text = (
                f"Read the numbers of {column.name!r} as codes. If they are amounts, give it "
                'kind = "whole number" in a schema.'
            )
            notes.append(Note("codes", text, column.name))
        elif _choice(model, column).kind is None and (share := _between_codes(column)) > MUCH:
            text = (
                f"If {column.name!r} holds codes, only its commonest are real: about "
                f"{percent(share)} of the rows have a number drawn at random within a range. "
                "Read those as ranges, or replace any that is no code, which costs no epsilon."
            )
            notes.append(Note("codes", text, column.name))
    return tuple(notes)


def _loss_notes(model: Model) -> list[Note]:
    """What did not come through. The noise is blamed only where less of it could have helped."""
    notes, lost, is_noise = [], [], False
    for column in model.columns:
        name, share = column.name, _unplaced(column, model)
        misfit = _misfit(_choice(model, column), column, share)
        if details := column.margin.details:
            text = (
                f"In {name!r}, common values that look like {details} were treated as rare ones, "
                "and do not show. If they are public, list the column's labels in a schema."
            )
            notes.append(Note("details", text, name))
        elif misfit:
            notes.append(Note("undeclared", f"In {name!r}, {misfit}", name))
        elif _is_constant(column, model.people):
            text = f"In {name!r}, everybody has the same value, as far as noisy counts can tell."
            notes.append(Note("constant", text, name))
        elif _is_lost(column):
            lost.append(name)
        elif share > MUCH:
            is_noise = True
            text = (
                f"In {name!r}, about {percent(share)} of the people have values too rare to show."
            )
            notes.append(Note("thinned", text, name))
    if lost:
        names = quoted(lost, MOST_NAMED)
        text = f"Came out empty or with one value, since too few people share any other: {names}."
        notes.insert(0, Note("lost", text))
    return notes + [Note("too_little", _advice(model))] * bool(lost or is_noise)


def _choice(model: Model, column: Grouping) -> Choice:
    """The schema says nothing of a further piece."""
    return Choice() if column.margin.part_of else model.header.columns[column.name]


def _misfit(choice: Choice, column: Grouping, unplaced: float) -> str:
    """What to say if many cells are not what the schema declares."""
    if choice.labels is not None and unplaced > MUCH:
        return (
            f"about {percent(unplaced)} of the people have a value that the schema does not list, "
            "and were given a listed one. Spell its labels as the table does."
        )
    bins = column.margin.bins
    pooled = column.shares[bins.ranges :][[word == POOLED for word in bins.words]].sum()
    is_measure = choice.kind not in (None, Kind.LABEL) or (choice.min, choice.max) != (None, None)
    if is_measure and pooled > MUCH:
        return (
            f"about {percent(pooled)} of the people have a cell that is not the number or date "
            f"that the schema declares. They show as {POOLED}."
        )
    return ""


def _advice(model: Model) -> str:
    least, person = model.columns[0].margin.least, model.header.person
    text = (
        f"A label needs about {_round(least):,} people to show, and the table has about "
        f"{_round(model.people):,}, give or take {_round(2 * model.guarantee.rows_sigma):,}. "
        "It would help to declare public labels, min and max in a schema, to drop columns, "
        "to give more rows, or to raise epsilon. Each further run spends its epsilon again."
    )
    if person and model.people < 2 * least:
        text += f" Only one row was used for each value of {person!r}."
    return text


def _is_constant(column: Grouping, people: int) -> bool:
    """Whether one value holds all but a few people, with room for twice the noise on its count."""
    margin = column.margin
    if len(margin.bins) > 1 or not _is_lost(column) or POOLED in margin.bins.words:
        return False
    return bool(margin.counts[0] - 2 * margin.variances[0] ** 0.5 > (1 - MUCH) * people)


def _is_lost(column: Grouping) -> bool:
    bins = column.margin.bins
    values = int((bins.high - bins.low + 1).sum()) + len(set(bins.words) - {POOLED})
    return values == 0 or (values == 1 and (len(bins) == 1 or "" in bins.words))


def _unplaced(column: Grouping, model: Model) -> float:
    """The share of people who were pooled or given another's value, if it exceeds the noise."""
    margin, people = column.margin, model.people
    is_own = np.r_[[True] * margin.bins.ranges, [word != POOLED for word in margin.bins.words]]
    rest = people - margin.counts[is_own.astype(bool)].sum()
    noise = math.sqrt(margin.variances.sum() + model.guarantee.rows_sigma**2)
    return min(rest / people, 1) if rest > 3 * noise else 0.0


def _between_codes(column: Grouping) -> float:
    """The share of people in ranges, if the common numbers are long, far apart and not round.

    Fees and the sizes of towns look the same, so the ranges are not given up for it.
    """
    bins = column.margin.bins
    is_single = bins.low == bins.high
    common = bins.low[is_single]
    is_measure = column.margin.shape or column.margin.part_of or bins.notation != Notation(NUMBER)
    if is_measure or len(common) < 2 or 0 in common:
        return 0.0
    are_codes = np.mean((common > 100) & (common % 50 > 0)) > 0.6 and np.median(np.diff(common)) > 5
    return float(column.shares[: bins.ranges][~is_single].sum()) if are_codes else 0.0


def _shares(column: Grouping, people: int) -> list[Share]:
    bins, ranges = column.margin.bins, column.margin.bins.ranges
    parts = gathered(column.shares[:ranges], ranges, MOST_RANGES)
    words = gathered(column.shares[ranges:], 0, MOST_WORDS)
    parts = np.r_[parts, parts.max(initial=-1) + 1 + words]
    shares = []
    for part in range(parts.max() + 1):
        at = np.flatnonzero(parts == part)
        if at[0] < ranges:
            ends = np.array([bins.low[at[0]], bins.high[at[-1]]]) * bins.notation.step
            spelt, shape = spell(bins, ends), column.margin.shape
            spelt = shape.join([spelt]) if shape and len(shape.pieces) == 1 else spelt
            value = " to ".join(dict.fromkeys(spelt.fill_null(POOLED)))
        else:
            value = "other labels" if len(at) > 1 else bins.words[at[0] - ranges] or "missing"
        margin = 1.96 * math.sqrt(column.margin.variances[at].sum()) / people
        shares.append(Share(value, float(column.shares[at].sum()), min(margin, 1)))
    return shares


def _round(people: float) -> int:
    return max(int(float(f"{people:.2g}")), FLOORS.show)
