"""`sosie tune`: audit one table at each of several values of k, and recommend one."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sosie.attacks.evidence import population_of
from sosie.attacks.findings import Verdict
from sosie.disclosure.floors import DEFAULT_K, FLOORS
from sosie.fidelity.distances import measure_distances
from sosie.options import Context
from sosie.release.advice import safe_remedies
from sosie.release.assumption import read_assumption
from sosie.release.attempts import Auditor
from sosie.release.job import Job
from sosie.report.tuning import Tuning, TuningStep
from sosie.stats.parallel import single_threaded_algebra

LADDER = (5, 10, 20, 40, 80, 160)
"""The default k, with two halvings that show what it protects against, and three doublings."""


def tune_k(job: Job) -> Tuning:
    source = job.load()
    real, method = source.table, job.first_method(source)
    rng, steps = np.random.default_rng(job.seed), []
    with single_threaded_algebra():
        people = population_of(real, rng, read_assumption(job.attacker_knows, source))
        auditor = Auditor(people, real.rows, Context.OPEN, job.usefulness, rng, rng, job.progress)
        for k in (k for k in LADDER if k <= real.rows // 2):
            tried = auditor.attempt(replace(method, k=k))
            judged = {context: tried.judged(context).public for context in Context}
            verdicts = {context: privacy.verdict for context, privacy in judged.items()}
            made = tried.synthetic.table
            shapes = measure_distances(real.in_terms_of(made), made, rng)
            usefulness = safe_remedies(tried.usefulness, judged[job.recipients])
            steps.append(TuningStep(k, judged[job.recipients], verdicts, shapes, usefulness))
    recommended = {context: recommend(steps, context) for context in Context}
    return Tuning(method.name, job.recipients, tuple(steps), recommended, source.notes, job.stamp)


def recommend(steps: Sequence[TuningStep], context: Context) -> int | None:
    """The first k that passes from the default up, or a lower one that passes and is more useful.

    A pass with a failure above it is a fluke, and a k under ten hides nobody well enough.
    """
    passed: list[TuningStep] = []
    for step in reversed(steps):
        if step.k < FLOORS.show or (step.verdicts[context] is Verdict.FAIL and passed):
            break
        if step.verdicts[context] is Verdict.PASS:
            passed = [step] if step.k >= DEFAULT_K else [*passed, step]
    return min(passed, key=lambda step: step.usefulness.verdict.rank).k if passed else None
