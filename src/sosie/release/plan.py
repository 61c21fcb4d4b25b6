"""Read a job's options against its table: what is to be made, and by which method."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sosie.disclosure.floors import DEFAULT_K
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import read_population
from sosie.release.job import Job
from sosie.release.shares import Shares, plan_shares
from sosie.report.rules import kept_note
from sosie.synthesis.method import Method
from sosie.table import Source
from sosie.table.syntheses import Syntheses, unused_name

if TYPE_CHECKING:
    from sosie.uniqueness.assessment import Exposure


@dataclass(frozen=True, repr=False)
class Plan:
    """So many `rows` by this `method`, from so many real `people`, of whom `source` holds all or a
    sample. No output may replace the `inputs`. `risk` is that of the real rows, if asked for."""

    job: Job
    source: Source
    people: int
    rows: int
    method: Method
    notes: tuple[Note, ...]
    inputs: list[Path]
    shares: Shares = field(default_factory=Shares)
    risk: "Exposure | None" = None

    @property
    def syntheses(self) -> Syntheses | None:
        names = (name for own in self.source.sources for name in own.roles)
        count = self.job.tables
        return Syntheses(count, self.rows, unused_name(names)) if count > 1 else None

    @property
    def settings(self) -> dict[str, object]:
        unit, method = self.source.table.unit, self.method
        settings: dict[str, object] = {
            "method": method.name,
            "k": method.k or None,
            unit: self.rows,
        }
        settings |= {"shares": dict(self.shares.asked)} if self.shares.asked else {}
        return settings | ({"syntheses": self.job.tables} if self.syntheses else {})


def make_plan(job: Job, source: Source, people: int, rows: int, rng: np.random.Generator) -> Plan:
    real, (risk, risk_notes) = source.table, _risk(job, source)
    first = job.first_method(source)
    shares = plan_shares(job.shares, real, rows, first.k, rng)
    method = replace(first, groups=shares.groups, syntheses=job.tables)
    if shares.groups and (job.keep or job.check):
        try:
            job.formulas(job.to_compare(real, method))
        except InputError as error:
            raise InputError(f"Among real people in the asked shares: {error}") from None
    plan = Plan(job, source, people, rows, method, (), job.inputs, shares, risk)
    notes = [*source.notes, *risk_notes]
    if method.k < DEFAULT_K and job.k is None:
        text = f"Lowered k from {DEFAULT_K} to {method.k}: the table has {people} {real.unit}."
        notes.append(Note("k_lowered", text))
    notes += job.model_notes(source) + shares.notes
    if syntheses := plan.syntheses:
        text = f"Numbered the {syntheses.count} syntheses in the column {syntheses.column!r}."
        notes.append(Note("syntheses", text))
    if method.rules:
        notes.append(kept_note(method.rules, real))
    return replace(plan, notes=tuple(notes))


def _risk(job: Job, source: Source) -> tuple["Exposure | None", list[Note]]:
    """That of the real rows, if the user asked for it, and what it assumes."""
    if job.known is None:
        return None, []
    if not source.table.is_flat:
        raise InputError(
            "The risk of the real rows needs one row per person. Drop --known and --population."
        )
    from sosie.uniqueness.estimate import assumptions, real_rows_exposure

    risk = real_rows_exposure(source, job.known, read_population(job.population), job.seed)
    return risk, [Note(n.code, f"Risk of the real rows: {n}") for n in assumptions(risk, source)]
