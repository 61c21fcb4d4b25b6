"""Audit a synthetic table that any tool made."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sosie.attacks import evidence
from sosie.attacks.counts import LEVEL, any_of
from sosie.attacks.findings import Verdict
from sosie.attacks.searches.copies import copies_by_chance
from sosie.attacks.searches.rare_labels import rare_labels_shown
from sosie.attacks.searches.row_order import Orders
from sosie.attacks.verdict import Concern, judge, mostly
from sosie.disclosure.floors import FLOORS
from sosie.errors import InputError
from sosie.notes import Note
from sosie.options import File
from sosie.outputs import Output, as_one
from sosie.release.advice import after_audit, safe_remedies
from sosie.release.alignment import (
    Aligned,
    audited_rows,
    labels_of_few,
    load_beside,
    load_holdout,
    sort_keys,
)
from sosie.release.assumption import read_assumption
from sosie.release.job import Job
from sosie.release.linked_alignment import load_study_beside
from sosie.release.pairs import read_pairs
from sosie.release.result import AuditFailedError
from sosie.report.audit import Audit, Control
from sosie.report.codebook import Codebook
from sosie.report.stamp import file_name
from sosie.stats.parallel import single_threaded_algebra
from sosie.table import ReadOptions, Source, Table
from sosie.table.columns.choices import Choices
from sosie.table.linked.inputs import paths_in
from sosie.table.linked.source import LinkedSource, load_any
from sosie.table.linked.writing import as_files
from sosie.table.source import require_rows


def audit_release(
    job: Job, synthetic: object, holdout: object, pairs: File | Sequence[int] | None
) -> Audit:
    """`job` names the original. The other tables are read in its terms."""
    choices, rng = job.choices, np.random.default_rng(job.seed)
    options = choices.applied_to(job.read or ReadOptions())
    source, places = audited_rows(load_any(job.table, options, choices))
    assumption = read_assumption(job.attacker_knows, source)
    release, controls, notes = _beside(source, synthetic, holdout, options, choices)
    made = release.table.in_terms_of(controls) if controls else release.table
    real = source.table.in_terms_of(made)
    job.formulas(real)
    notes += job.model_notes(source)
    sources = None if pairs is None else read_pairs(pairs, places, made)
    _check(real, controls)
    job.progress("Attacking", 0, 2)
    with single_threaded_algebra():
        found = [evidence.with_holdout(real, controls, made, rng, assumption)] if controls else []
        # A small holdout sees few chance matches, so it alone could miss plain copies.
        if controls is None or 4 * controls.rows < real.rows:
            people = evidence.population_of(real, rng, assumption)
            found.append(evidence.without_controls(people, made, rng))
        found.append(evidence.search_release(real, made, rng, controls, _orders(source, release)))
        found.append(evidence.Evidence({}, {"identifiers": any_of(release.identifiers)}))
        rare = sum(rare_labels_shown(real, made, FLOORS.show).values()) + release.rare_texts
        judged = partial(judge, found, rare_shown=rare, concerns=_concerns(source, release))
        privacy = judged(job.recipients).public
        # A leak that was found says more than a column that could hide one.
        if release.unknown and privacy.verdict is not Verdict.FAIL:
            raise InputError(release.unknown[0])
        job.progress("Measuring utility", 1, 2)
        control: Control = "holdout" if controls else "none"
        usefulness = safe_remedies(job.usefulness(real, made, None), privacy)
    audit = Audit(control, privacy, usefulness, source, made, sources, _holdout=controls)
    csv = Path("release.csv")
    files = [Output(path, path) for path in dict.fromkeys(paths_in(synthetic))]
    file = as_one(csv, files or as_files(made, source, csv, ""))
    codebook = Codebook(source, made, made.rows, real.rows, name=file_name(synthetic))
    audit = replace(audit, notes=notes, sha256=file.sha256(), codebook=codebook, stamp=job.stamp)
    audit = replace(audit, next_steps=after_audit(job, synthetic, holdout, judged))
    if job.require_pass and job.withholds(audit.verdict):
        raise AuditFailedError(audit)
    return audit


def _beside(
    source: Source, synthetic: object, holdout: object, options: ReadOptions, choices: Choices
) -> tuple[Aligned, Table | None, tuple[Note, ...]]:
    """The release and the controls in the original's terms, and the notes so far."""
    role, controls, notes = "synthetic table", None, source.notes
    if isinstance(source, LinkedSource):
        release = load_study_beside(source, source.table, synthetic, role, options, choices)
        if holdout is not None:
            controls = load_study_beside(
                source, release.table, holdout, "holdout", options, choices
            ).table
        return release, controls, notes
    release = load_beside(source, source.table.columns, synthetic, role, options)
    if holdout is not None:
        controls, remarks = load_holdout(source, release.table.columns, holdout, options)
        notes += remarks
    return release, controls, notes


def _orders(source: Source, release: Aligned) -> Orders:
    keys = tuple(key[source.positions] for key in sort_keys(source.left_out))
    return Orders(source.positions, keys, release.keys)


def _concerns(source: Source, release: Aligned) -> list[Concern]:
    """A release cannot pass on what there are no people to test."""
    concerns = []
    if columns := labels_of_few(source, release.table):
        text = "The release shows labels that have many real rows, but too few people to test."
        concerns.append(Concern(Verdict.UNCLEAR, text + mostly(columns), columns))
    if release.rare_texts:
        text = "The release shows words or options that too few real people hold to test them."
        concerns.append(Concern(Verdict.UNCLEAR, text))
    return concerns


def _check(real: Table, holdout: Table | None) -> None:
    require_rows(real, "original")
    if holdout:
        require_rows(holdout, "holdout")
        # As sure as a search must be to fail a table before all its trials are done.
        if copies_by_chance(real, holdout).chance < LEVEL**2:
            raise InputError(
                "The holdout shares people with the original, which would hide a leak. "
                "Give people who were not used to make the release."
            )
