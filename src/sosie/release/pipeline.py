"""The one way to a release: fit, audit, try again, and then withhold or produce."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sosie.attacks.evidence import Evidence, population_of, without_controls
from sosie.attacks.findings import Privacy, Verdict
from sosie.attacks.rare_labels import count_rare_labels
from sosie.attacks.trial import Population
from sosie.attacks.verdict import CHECKS, judge
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import Context, Progress, read_population
from sosie.outputs import write_outputs
from sosie.release.auditing import describe
from sosie.release.cross_validation import cross_validate
from sosie.release.engine import Engine
from sosie.release.job import DEFAULT_K, Files, Job
from sosie.release.result import AuditFailedError, Release
from sosie.report.codebook import Codebook
from sosie.report.wording import share_of
from sosie.stats.parallel import single_threaded_algebra
from sosie.synthesis.method import Method, Synthetic
from sosie.table import Table, check_writable
from sosie.uniqueness.study import assumptions, real_rows_exposure

MAX_RETRIES = 3


@dataclass(frozen=True)
class Attempt:
    """A synthetic table, with the cross-validation of its method and the search for copies."""

    method: Method
    synthetic: Synthetic
    evidence: tuple[Evidence, Evidence]

    def judged(self, real: Table, context: Context) -> Privacy:
        made = self.synthetic.table
        too_rare = count_rare_labels(real, made, min(self.method.k, FEW_PEOPLE))
        concerns = [(Verdict.FAIL, CHECKS["rare_labels"])] if too_rare else []
        return judge(self.evidence, context, count_rare_labels(real, made, FEW_PEOPLE), concerns)


def attempt(
    population: Population,
    method: Method,
    rows: int,
    for_table: np.random.Generator,
    for_audit: np.random.Generator,
    progress: Progress,
) -> Attempt:
    synthetic = method.fit(population.people, for_table, progress).sample(rows, for_table)
    on_folds = cross_validate(population, method, rows, for_audit, progress)
    progress("Searching for copies", 0, 1)
    copies = without_controls(population, synthetic.table, for_audit)
    return Attempt(method, synthetic, (on_folds, copies))


def make_release(job: Job, engine: Engine, progress: Progress) -> Release:
    """Raises `AuditFailedError`, before any row is produced, if the last audit fails."""
    source, rows = engine.source, int(job.rows or engine.people)
    if rows > engine.most_rows:
        raise InputError(f"{rows:,} rows are too many. Ask for at most {engine.most_rows:,}.")
    notes, risk = source.notes, None
    if job.known is not None:
        risk = real_rows_exposure(source, job.known, read_population(job.population), job.seed)
        notes += tuple(Note(n.code, f"Risk of the real rows: {n}") for n in assumptions(risk))
    progress("Finding rules", 0, 1)
    method = first = job.first_method(source)
    for_table, for_audit = np.random.default_rng(job.seed).spawn(2)
    audit = audited = None
    with single_threaded_algebra():
        if job.audit:
            share = math.ceil(rows * source.table.rows / engine.people)
            tried, privacy = _audit(job, source.table, first, share, for_table, for_audit, progress)
            method, audited = tried.method, tried.synthetic
            progress("Measuring utility", 0, 1)
            privacy = _said_of_sample(privacy, engine)
            usefulness = job.usefulness(source.table, audited.table, method)
            audit = describe(source, audited, None, usefulness, privacy, "rehearsal", for_audit)
        settings = {"method": method.name, "k": method.k, "rows": rows}
        notes += _method_notes(job, first, method, engine.people)
        if audit and audited:
            audit = replace(audit, settings=settings, real_rows_risk=risk, original=job.name)
            if audit.verdict is Verdict.FAIL:
                notes += _pooling_notes(audited.pooled, source.table.rows)
                raise AuditFailedError(replace(audit, notes=notes), _advice(job))
        product = engine.produce(method, rows, audited, for_table)
    changes = _pooling_notes(product.pooled, engine.people)
    codebook = Codebook(
        source, product.sample, rows, engine.people, changes, method.rules, method.is_guarded
    )
    return Release(
        settings, notes + changes, risk, product, audit, codebook, job.inputs, job, method
    )


def write_release(job: Job, engine: Engine, files: Files, progress: Progress) -> Release:
    """Write every file or, if the table is withheld, the report and the figures that say why."""
    check_writable(files.table, job.rows or engine.people)
    try:
        return make_release(job, engine, progress).written_to(files)
    except AuditFailedError as failure:
        write_outputs(failure.audit.documents(files.json, files.report))
        raise


def _audit(
    job: Job,
    real: Table,
    method: Method,
    rows: int,
    for_table: np.random.Generator,
    for_audit: np.random.Generator,
    progress: Progress,
) -> tuple[Attempt, Privacy]:
    """The first attempt that does not fail, or else the last."""
    progress("Preparing attacks", 0, 1)
    population = population_of(real, for_audit)
    for _ in range(1 + MAX_RETRIES):
        tried = attempt(population, method, rows, for_table, for_audit, progress)
        privacy, stronger = tried.judged(real, job.recipients), method.stronger(real.rows)
        if privacy.verdict is not Verdict.FAIL or job.k or stronger is None:
            break
        method = stronger
    return tried, privacy


def _said_of_sample(privacy: Privacy, engine: Engine) -> Privacy:
    if engine.source.table.rows == engine.people:
        return privacy
    said = (
        f"The audit ran on a random sample of about {round(engine.source.table.rows, -1):,} of "
        f"the {round(engine.people, -1):,} people, synthesized in the same way."
    )
    return replace(privacy, reasons=(*privacy.reasons, said))


def _method_notes(job: Job, first: Method, last: Method, people: int) -> tuple[Note, ...]:
    notes = []
    if first.k < DEFAULT_K and job.k is None:
        text = f"Lowered k from {DEFAULT_K} to {first.k}: the table has {people} rows."
        notes.append(Note("k_lowered", text))
    if last.k > first.k:
        text = f"Raised k from {first.k} to {last.k}: below that, the audit failed."
        notes.append(Note("k_raised", text))
    if count := len(last.rules):
        rules = "1 rule" if count == 1 else f"{count} rules"
        notes.append(Note("rules", f"Kept {rules} between columns; `sosie inspect` lists them."))
    return tuple(notes)


def _pooling_notes(pooled: dict[str, int], people: int) -> tuple[Note, ...]:
    text = "Pooled or replaced values too rare to show in {!r}: {} of the rows."
    return tuple(
        Note("pooled", text.format(name, share_of(n / people, people)), name)
        for name, n in pooled.items()
    )


def _advice(job: Job) -> str:
    ways = [] if job.method_type.is_guarded else ["use the default method"]
    if job.k:
        ways.append("raise k")
    ways.append("give more rows or fewer columns")
    if job.recipients is not Context.INTERNAL:
        ways.append("share in a narrower --context")
    return f"You can {', or '.join(ways)}."
