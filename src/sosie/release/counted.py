"""The source of a method that is not handed the real rows: a table drawn from noisy counts.

Whatever the pipeline does with it from here on cannot weaken the guarantee.
"""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from sosie.notes import Note
from sosie.synthesis.private.losses import model_notes
from sosie.synthesis.private.method import Model
from sosie.table import Column, Form, Kind, Schema, Source
from sosie.table.columns.choices import Choices, Role
from sosie.table.columns.form import ColumnForm, Origin, Reading


@dataclass(frozen=True, eq=False)
class Counted(Source):
    model: Model = field(kw_only=True, repr=False)


def counted(model: Model, choices: Choices, seed: int | None) -> Counted:
    header = model.header
    table = model.sample(model.people, np.random.default_rng(seed)).table
    absent = {n: Column(n, Kind.IDENTIFIER, reason=why) for n, why in header.reasons.items()}
    columns = absent | dict(zip(table.names, table.columns, strict=True))
    notes = model_notes(model)
    if choices.rules:
        notes += (Note("rules", "The schema's rules are not enforced with epsilon."),)
    for name, choice in choices.columns.items():
        if choice.role is Role.SURVEY_WEIGHT:
            text = f"With epsilon, {name!r} is an ordinary number: weighted totals are not kept."
            notes += (Note("role", text, name),)
    return Counted(
        schema=Schema(tuple(columns[name] for name in header.columns)),
        table=table,
        form=Form(model.forms, header.separator, Origin(header.library, {})),
        notes=notes,
        left_out=tuple(Reading(c, np.zeros(0), ColumnForm(pl.String())) for c in absent.values()),
        roles={name: choice.role or Role.KEEP for name, choice in header.columns.items()},
        identifiers=tuple(absent),
        persons=(),
        repeated=(),
        positions=np.arange(table.rows),
        first=np.arange(table.rows),
        model=model,
    )
