"""Privacy and utility against k."""

from dataclasses import replace

import numpy as np

from sosie.attacks.evidence import population_of
from sosie.attacks.findings import Verdict
from sosie.fidelity.shapes import compare_shapes
from sosie.options import Context, Progress
from sosie.release.making import attempt
from sosie.release.results import Tuning, TuningStep
from sosie.release.settings import Settings, make_recipe
from sosie.stats.parallel import single_threaded_algebra
from sosie.table import Source, Table

LADDER = (5, 10, 20, 40, 80, 160)


def tune_k(source: Source, settings: Settings, progress: Progress) -> Tuning:
    real, recipe = source.table, make_recipe(source, settings)
    rng, steps = np.random.default_rng(settings.seed), []
    with single_threaded_algebra():
        population = population_of(real, rng)
        for k in (k for k in LADDER if k <= real.rows // 2):
            tried = attempt(population, replace(recipe, k=k), rng, rng, progress)
            judged = {context: tried.judged(real, context) for context in Context}
            verdicts = {context: privacy.verdict for context, privacy in judged.items()}
            made = tried.synthetic.table
            shapes = compare_shapes(Table(made.columns, real.values), made, rng)
            steps.append(TuningStep(k, judged[settings.context], verdicts, shapes))
    recommended = {context: _recommend(steps, context) for context in Context}
    return Tuning(settings.method, settings.context, tuple(steps), recommended)


def _recommend(steps: list[TuningStep], context: Context) -> int | None:
    """The lowest k that passes with no failure above it, which would make the pass a fluke."""
    best = None
    for step in reversed(steps):
        if step.verdicts[context] is Verdict.FAIL and best:
            break
        if step.verdicts[context] is Verdict.PASS:
            best = step.k
    return best
