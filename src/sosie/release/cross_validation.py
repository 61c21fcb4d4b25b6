"""Attack a synthesis that has no spare people: each part of the table is in turn left out."""

import math

import numpy as np

from sosie.arrays import Bools
from sosie.attacks.evidence import Evidence, Scores, attack, pool
from sosie.attacks.trial import Population, stage_trial
from sosie.options import Progress
from sosie.stats.folds import deal
from sosie.stats.parallel import in_threads
from sosie.synthesis.method import Method

MAX_TRIALS = 40
MAX_FOLDS = 5
MAX_COLUMN_TRIALS = 2_000
BUDGET = 60_000
"""About how many rows are synthesized in all."""


def cross_validate(
    population: Population, method: Method, rows: int, rng: np.random.Generator, progress: Progress
) -> Evidence:
    real = population.people
    # A table leaks more for being small, so halves would overstate the risk of a small one.
    # A large one is halved, which is quicker and errs on the safe side.
    folds = min(MAX_FOLDS, max(2, BUDGET // real.rows))
    trials = min(MAX_TRIALS, MAX_COLUMN_TRIALS // len(real.columns))
    splits = max(1, min(trials // folds, round(BUDGET / (real.rows * (folds - 1)))))
    deals = [deal(real.rows, folds, rng) for _ in range(splits)]
    groups = [hands != fold for hands in deals for fold in range(folds)]

    def trial(job: tuple[Bools, np.random.Generator]) -> Scores:
        is_member, own = job
        members = real.take(is_member)
        share = math.ceil(rows * members.rows / real.rows)
        synthetic = method.fit(members, own).sample(share, own).table
        return attack(stage_trial(population, is_member, synthetic, own), own)

    scores: list[Scores] = []
    stage = f"Cross-validating at k = {method.k}"
    progress(stage, 0, len(groups))
    for result in in_threads(trial, zip(groups, rng.spawn(len(groups)), strict=True)):
        scores.append(result)
        progress(stage, len(scores), len(groups))
    return pool([scores[i : i + folds] for i in range(0, len(scores), folds)])
