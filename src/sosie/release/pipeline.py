"""The one way to a release: fit, audit, try remedies, and then withhold or produce."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sosie.attacks.evidence import population_of
from sosie.attacks.findings import Assumption, Privacy, Verdict
from sosie.disclosure.rounding import to_tens
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Progress, Words, read_population
from sosie.outputs import write_outputs
from sosie.release.advice import after_synthesis, all_named, narrower_pass, price, safe_remedies
from sosie.release.assumption import read_assumption
from sosie.release.attempts import Attempt, Auditor
from sosie.release.engine import Engine, InMemory
from sosie.release.guaranteed import guaranteed_release
from sosie.release.job import DEFAULT_K, Files, Job
from sosie.release.remedies import Outcome, settle
from sosie.release.result import AuditFailedError, Release
from sosie.release.shares import Shares, plan_shares
from sosie.report.audit import Audit, Tried
from sosie.report.codebook import Codebook
from sosie.report.rules import kept_note
from sosie.stats.parallel import single_threaded_algebra
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Source, check_writable
from sosie.table.syntheses import Syntheses, unused_name
from sosie.uniqueness.assessment import Exposure
from sosie.uniqueness.estimate import assumptions, real_rows_exposure


@dataclass(frozen=True, repr=False)
class _Order:
    """What is to be made: so many `rows` by this `method`. `notes` has what the user is told."""

    job: Job
    engine: Engine
    rows: int
    method: Method
    shares: Shares
    syntheses: Syntheses | None
    assumption: Assumption | None
    risk: Exposure | None
    notes: tuple[Note, ...]

    @property
    def settings(self) -> dict[str, object]:
        unit, method = self.engine.source.table.unit, self.method
        settings: dict[str, object] = {"method": method.name, "k": method.k, unit: self.rows}
        settings |= {"shares": dict(self.shares.asked)} if self.shares.asked else {}
        return settings | ({"syntheses": self.syntheses.count} if self.syntheses else {})


def make_release(job: Job, engine: Engine, progress: Progress, command: Words = ()) -> Release:
    """Raises `AuditFailedError`, before any row is produced, if the table must be withheld.

    `command` holds the words of the user's command up to its options, for the advice.
    """
    rows, unit = int(job.rows or engine.people), engine.source.table.unit
    if (in_all := rows * job.tables) > engine.most_rows:
        raise InputError(f"{in_all:,} {unit} are too many. Ask for at most {engine.most_rows:,}.")
    if not job.method_type.reads_rows:
        return guaranteed_release(job, engine, rows)
    for_table, for_audit, for_shares = np.random.default_rng(job.seed).spawn(3)
    order = _prepare(job, engine, rows, for_shares, progress)
    if not job.audit:
        return _produce(order, None, None, for_table)
    with single_threaded_algebra():
        order, outcome = _climb(order, for_table, for_audit, progress)
        progress("Measuring utility", 0, 1)
        audit = _audit(order, outcome, command or _synthesize(job, "OUT"))
    chosen, narrower = outcome.chosen, None
    made = chosen.draw.synthetic
    # In blocks, the rows that were judged are not those that are released.
    if isinstance(engine, InMemory) and (found := narrower_pass(job, chosen.judged)):
        passed = replace(audit, privacy=found.public, usefulness=chosen.usefulness, next_steps=())
        narrower = _produce(order, passed, made, for_table)
    if job.withholds(audit.verdict):
        raise AuditFailedError(replace(audit, notes=order.notes + made.notes), narrower)
    return replace(_produce(order, audit, made, for_table), narrower=narrower)


def write_release(job: Job, engine: Engine, files: Files, progress: Progress) -> Release:
    """Write every file or, if the table is withheld, the report and the figures that say why."""
    if files.pairs and not engine.source.table.is_flat:
        raise InputError("People have several rows here, so no rows are paired. Drop --pairs.")
    if not job.has_several_tables:
        check_writable(files.table, (job.rows or engine.people) * job.tables)
    try:
        return make_release(job, engine, progress, _synthesize(job, files.table)).written_to(files)
    except AuditFailedError as failure:
        write_outputs(failure.audit.documents(files.json, files.report))
        raise


def _synthesize(job: Job, output: Path | str) -> Words:
    return "synthesize", *all_named(job.table, "IN"), "-o", output


def _prepare(
    job: Job, engine: Engine, rows: int, rng: np.random.Generator, progress: Progress
) -> _Order:
    """Read the options against the table, and find its rules."""
    source = engine.source
    assumption = read_assumption(job.attacker_knows, source)
    risk, risk_notes = _risk(job, source)
    progress("Finding rules", 0, 1)
    first = job.first_method(source)
    shares = plan_shares(job.shares, source.table, rows, first.k, rng)
    method = replace(first, groups=shares.groups, syntheses=job.tables)
    job.check_models_in_shares(source.table, method)
    syntheses, notes = _syntheses(job, source, rows), source.notes + risk_notes
    if method.k < DEFAULT_K and job.k is None:
        size = f"{engine.people} {source.table.unit}"
        text = f"Lowered k from {DEFAULT_K} to {method.k}: the table has {size}."
        notes += (Note("k_lowered", text),)
    notes += job.model_notes(source) + shares.notes
    if syntheses:
        text = f"Numbered the {syntheses.count} syntheses in the column {syntheses.column!r}."
        notes += (Note("syntheses", text),)
    if method.rules:
        notes += (kept_note(method.rules, source.table),)
    return _Order(job, engine, rows, method, shares, syntheses, assumption, risk, notes)


def _climb(
    order: _Order,
    for_table: np.random.Generator,
    for_audit: np.random.Generator,
    progress: Progress,
) -> tuple[_Order, Outcome]:
    """The order with the k that the attacks ask for, and the attempts that led there."""
    job, real = order.job, order.engine.source.table
    progress("Preparing attacks", 0, 1)
    rows = math.ceil(order.rows * real.rows / order.engine.people)
    people = population_of(real, for_audit, order.assumption)
    auditor = Auditor(people, rows, job.recipients, job.usefulness, for_table, for_audit, progress)
    outcome = settle(auditor, order.method, job)
    notes = order.notes + _remedy_notes(auditor, outcome, real.unit)
    return replace(order, method=outcome.chosen.method, notes=notes), outcome


def _audit(order: _Order, outcome: Outcome, command: Words) -> Audit:
    """The verdicts on the chosen table, with the ways out."""
    job, source, chosen = order.job, order.engine.source, outcome.chosen
    made, privacy = chosen.draw.synthetic, _said_of_sample(chosen.privacy.public, order.engine)
    return Audit(
        "rehearsal",
        privacy,
        safe_remedies(chosen.usefulness, privacy),
        source,
        made.table,
        made.sources,
        order.settings,
        real_rows_risk=order.risk,
        stamp=job.stamp,
        next_steps=after_synthesis(job, outcome, command),
        spent=made.spent,
        attempts=tuple(_tried(each, each is chosen) for each in outcome.attempts),
        _alike=(
            job.to_compare(source.table, order.method),
            order.method.first_synthesis(made.table),
        ),
    )


def _produce(
    order: _Order, audit: Audit | None, audited: Synthetic | None, rng: np.random.Generator
) -> Release:
    job, engine, method = order.job, order.engine, order.method
    with single_threaded_algebra():
        product = engine.produce(method, order.rows, audited, rng)
    codebook = Codebook(
        engine.source,
        method.first_synthesis(product.sample),
        order.rows,
        engine.people,
        product.notes,
        method.rules,
        method.is_guarded,
        groups=order.shares.groups,
        shares=order.shares.notes,
        syntheses=order.syntheses,
    )
    notes = order.notes + product.notes
    return Release(
        order.settings, notes, order.risk, product, audit, codebook, job.inputs, job, method
    )


def _risk(job: Job, source: Source) -> tuple[Exposure | None, tuple[Note, ...]]:
    """That of the real rows, if the user asked for it, and what it assumes."""
    if job.known is None:
        return None, ()
    if not source.table.is_flat:
        raise InputError(
            "The risk of the real rows needs one row per person. Drop --known and --population."
        )
    risk = real_rows_exposure(source, job.known, read_population(job.population), job.seed)
    notes = assumptions(risk, source)
    return risk, tuple(Note(note.code, f"Risk of the real rows: {note}") for note in notes)


def _syntheses(job: Job, source: Source, rows: int) -> Syntheses | None:
    if job.tables == 1:
        return None
    names = (name for own in source.sources for name in own.roles)
    return Syntheses(job.tables, rows, unused_name(names))


def _said_of_sample(privacy: Privacy, engine: Engine) -> Privacy:
    if engine.source.table.rows == engine.people:
        return privacy
    said = (
        f"The audit ran on a random sample of about {to_tens(engine.source.table.rows):,} of "
        f"the {to_tens(engine.people):,} people, synthesized in the same way."
    )
    return replace(privacy, reasons=(*privacy.reasons, said))


def _remedy_notes(auditor: Auditor, outcome: Outcome, unit: str) -> tuple[Note, ...]:
    usual, first, chosen, notes = outcome.usual, outcome.attempts[0], outcome.chosen, []
    if chosen is not first:
        why = f"The first audit, at k = {first.k}, gave {first.verdict}. {first.privacy.reasons[0]}"
        notes.append(Note("first_audit", why))
    if chosen.k > usual.k:
        why = f"since a table of so few {unit} gives too much away with less"
        why = why if chosen is first else "as nothing less was enough"
        notes.append(Note("k_raised", f"Raised k from {usual.k} to {chosen.k}, {why}."))
        notes.append(Note("price", f"The price: {price(auditor.drawn(usual), chosen.draw)}."))
    if outcome.too_dear and chosen.verdict is not Verdict.PASS:
        text = f"Did not raise k to {outcome.too_dear}, at which the table's usefulness is poor."
        notes.append(Note("k_too_dear", text))
    return tuple(notes)


def _tried(attempt: Attempt, is_taken: bool) -> Tried:
    found = attempt.privacy.public.attacks["membership"]
    auc, grade = found.estimate if found else None, attempt.usefulness.verdict
    return Tried(attempt.k, attempt.trials, attempt.verdict, auc, grade, is_taken)
