"""A differentially private release, for `--epsilon`. Nothing is audited, retried or withheld."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sosie.errors import InputError
from sosie.fidelity.usefulness import Usefulness
from sosie.notes import Note
from sosie.options import Progress
from sosie.release.engine import Engine
from sosie.release.job import Job
from sosie.release.plan import Plan
from sosie.release.result import Release
from sosie.report.private import PrivateReport
from sosie.report.result import Result
from sosie.synthesis.private.budget import Budget
from sosie.synthesis.private.guarantee import Guarantee
from sosie.synthesis.private.losses import model_notes
from sosie.synthesis.private.method import Private, learn
from sosie.synthesis.private.model import Model
from sosie.table import Column, Form, Kind, ReadOptions, Schema, Source
from sosie.table.columns.choices import Role
from sosie.table.columns.form import ColumnForm, Origin, Reading


@dataclass(frozen=True, eq=False)
class NoisySource(Source):
    """Made-up people, drawn from the `model` of noisy counts, in the place of the real ones."""

    model: Model = field(kw_only=True, repr=False)


def load_privately(job: Job, budget: Budget, progress: Progress) -> NoisySource:
    """Fit a model to noisy counts, which uses up epsilon. No use of it weakens the guarantee."""
    choices, seed = job.choices, job.seed
    model = learn(job.table, job.read or ReadOptions(), choices, budget, seed, progress)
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
    return NoisySource(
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


@dataclass(frozen=True, repr=False, eq=False)
class PrivateRelease(Release):
    """Its table, notes, figures and pages all come from the header, the schema and noisy counts."""

    @property
    def guarantee(self) -> Guarantee:
        return self._report.model.guarantee

    @cached_property
    def usefulness(self) -> Usefulness:
        raise InputError(
            "Judging usefulness reads the real rows, which the guarantee does not cover. "
            "Use sosie.audit, and keep its result to yourself."
        )

    def to_dict(self) -> dict[str, Any]:
        return self._report.to_dict()

    def to_html(self, block: str | None = None) -> str:
        return self._report.to_html(block)

    def summary(self) -> str:
        return self._report.summary()

    def _repr_html_(self) -> str:
        return Result._repr_html_(self)

    def _codebook_page(self) -> str:
        return self._report.to_codebook()

    @property
    def _report(self) -> PrivateReport:
        source, stamp = self._plan.source, self._plan.job.stamp
        assert isinstance(source, NoisySource)
        return PrivateReport(source.model, self.settings, self.notes, self._codebook, stamp)


def private_release(job: Job, engine: Engine, rows: int) -> PrivateRelease:
    source = engine.source
    assert isinstance(source, NoisySource)
    method, rng = Private(model=source.model), np.random.default_rng(job.seed)
    plan = Plan(job, source, engine.people, rows, method, source.notes, job.inputs)
    return PrivateRelease(plan, engine.produce(method, rows, None, rng))
