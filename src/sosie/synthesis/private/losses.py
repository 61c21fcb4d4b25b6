"""Notes on what a private table left out or lost to the noise, and on what would help.

They read only the header, the schema and the noisy counts, so they cost no epsilon.
"""

import math

import numpy as np

from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.phrases import several
from sosie.synthesis.private.groups import Grouping
from sosie.synthesis.private.model import Model
from sosie.table.columns.choices import Choice, Role
from sosie.table.columns.notations import NUMBER, Notation
from sosie.table.columns.schema import POOLED, Kind

MUCH = 0.1
"""The share of people without a value of their own from which a column gets a note. It is a
judgement: nearly every column loses a few people, and a lower share would bury the real losses."""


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
            "The first row holds texts like the others, so it may be a person. It was "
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
    if any("\ufffd" in word for column in model.columns for word in column.margin.bins.words):
        text = "Some labels show \ufffd for a letter: their rows are not in the header's encoding."
        notes.append(Note("encoding", text))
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
                f"{share:.0%} of the rows have a number drawn at random within a range. "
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
        elif is_lost(column):
            lost.append(name)
        elif share > MUCH:
            is_noise = True
            text = f"In {name!r}, about {share:.0%} of the people have values too rare to show."
            notes.append(Note("thinned", text, name))
    if lost:
        names = several(lost)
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
            f"about {unplaced:.0%} of the people have a value that the schema does not list, "
            "and were given a listed one. Spell its labels as the table does."
        )
    bins = column.margin.bins
    pooled = column.shares[bins.ranges :][[word == POOLED for word in bins.words]].sum()
    is_measure = choice.kind not in (None, Kind.LABEL) or (choice.min, choice.max) != (None, None)
    if is_measure and pooled > MUCH:
        return (
            f"about {pooled:.0%} of the people have a cell that is not the number or date "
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
    if len(margin.bins) > 1 or not is_lost(column) or POOLED in margin.bins.words:
        return False
    return bool(margin.counts[0] - 2 * margin.variances[0] ** 0.5 > (1 - MUCH) * people)


def is_lost(column: Grouping) -> bool:
    """Whether the column came out empty, or with one value."""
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


def _round(people: float) -> int:
    return max(int(float(f"{people:.2g}")), FLOORS.show)
