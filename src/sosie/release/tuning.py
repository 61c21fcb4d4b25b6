"""Privacy and utility against k, before any remedy."""

from dataclasses import replace

import numpy as np

from sosie.attacks.evidence import population_of
from sosie.attacks.findings import Verdict
from sosie.fidelity.shapes import compare_shapes
from sosie.options import Context, Progress
from sosie.release.advice import safe_remedies
from sosie.release.attempts import Recipe, Workshop
from sosie.release.job import Job
from sosie.report.tuning import Tuning, TuningStep
from sosie.stats.parallel import single_threaded_algebra

LADDER = (5, 10, 20, 40, 80, 160)


def tune_k(job: Job, progress: Progress) -> Tuning:
    source = job.load()
    real, method = source.table, job.first_method(source)
    rng, steps = np.random.default_rng(job.seed), []
    with single_threaded_algebra():
        workshop = Workshop(population_of(real, rng), real.rows, Context.OPEN, rng, rng, progress)
        for k in (k for k in LADDER if k <= real.rows // 2):
            tried = workshop.attempt(Recipe(replace(method, k=k)))
            judged = {context: tried.judged(context) for context in Context}
            verdicts = {context: privacy.verdict for context, privacy in judged.items()}
            made = tried.synthetic.table
            shapes = compare_shapes(real.in_terms_of(made), made, rng)
            usefulness = job.usefulness(real, made, tried.recipe.method)
            usefulness = safe_remedies(usefulness, judged[job.recipients])
            steps.append(TuningStep(k, judged[job.recipients], verdicts, shapes, usefulness))
    recommended = {context: _recommend(steps, context) for context in Context}
    return Tuning(method.name, job.recipients, tuple(steps), recommended, source.notes, job.stamp)


def _recommend(steps: list[TuningStep], context: Context) -> int | None:
    """The lowest k that passes with no failure above it, which would make the pass a fluke."""
    best = None
    for step in reversed(steps):
        if step.verdicts[context] is Verdict.FAIL and best:
            break
        if step.verdicts[context] is Verdict.PASS:
            best = step.k
    return best
