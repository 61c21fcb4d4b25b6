"""Audit sosie's own synthesis: raise k until the attacks pass it, and gather the verdicts."""

import math
from dataclasses import replace

import numpy as np

from sosie.attacks.evidence import population_of
from sosie.disclosure.rounding import to_tens
from sosie.options import Progress, Words
from sosie.release.advice import after_synthesis, narrower_pass, safe_remedies
from sosie.release.assumption import read_assumption
from sosie.release.attempts import Attempt, Auditor
from sosie.release.choose_k import choose_k
from sosie.release.plan import Plan
from sosie.report.audit import Audit, Tried
from sosie.synthesis.method import Synthetic


def audit_synthesis(
    plan: Plan,
    for_table: np.random.Generator,
    for_audit: np.random.Generator,
    progress: Progress,
    command: Words,
) -> tuple[Plan, Synthetic, Audit, Audit | None]:
    """The plan with the chosen k, its table and that table's audit. If it passes only for more
    trusted recipients, their audit comes last."""
    job, source, real = plan.job, plan.source, plan.source.table
    progress("Preparing attacks", 0, 1)
    people = population_of(real, for_audit, read_assumption(job.attacker_knows, source))
    rows = math.ceil(plan.rows * real.rows / plan.people)
    auditor = Auditor(people, rows, job.recipients, job.usefulness, for_table, for_audit, progress)
    chosen, notes = choose_k(auditor, plan.method, is_fixed=bool(job.k))
    progress("Measuring utility", 0, 1)
    steps = after_synthesis(job, chosen, auditor.attempts[-1], plan.method.k, command)
    plan = replace(plan, method=chosen.method, notes=plan.notes + notes)
    made, privacy = chosen.synthetic, chosen.privacy.public
    if real.rows != plan.people:
        said = (
            f"The audit ran on a random sample of about {to_tens(real.rows):,} of "
            f"the {to_tens(plan.people):,} people, synthesized in the same way."
        )
        privacy = replace(privacy, reasons=(*privacy.reasons, said))
    audit = Audit(
        "rehearsal",
        privacy,
        safe_remedies(chosen.usefulness, privacy),
        source,
        made.table,
        made.sources,
        plan.settings,
        real_rows_risk=plan.risk,
        stamp=job.stamp,
        next_steps=steps,
        spent=made.spent,
        attempts=tuple(_tried(each, each is chosen) for each in auditor.attempts),
        _alike=(job.to_compare(real, plan.method), plan.method.first_synthesis(made.table)),
    )
    if not (found := narrower_pass(job, chosen.judged)):
        return plan, made, audit, None
    passed = replace(audit, privacy=found.public, usefulness=chosen.usefulness, next_steps=())
    return plan, made, audit, passed


def _tried(attempt: Attempt, is_taken: bool) -> Tried:
    found = attempt.privacy.public.attacks["membership"]
    auc, grade = found.estimate if found else None, attempt.usefulness.verdict
    return Tried(attempt.k, attempt.trials, attempt.verdict, auc, grade, is_taken)
