"""Attack a synthesis that has no spare people: each part of the table is in turn left out."""

import math
from dataclasses import replace

import numpy as np

from sosie.arrays import Bools
from sosie.attacks.evidence import Evidence, Scores, attack, pool
from sosie.attacks.trial import Population, stage_trial
from sosie.options import Progress
from sosie.stats.parallel import in_threads
from sosie.synthesis.methods import Recipe, make_table

MAX_TRIALS = 40
MAX_FOLDS = 5
MAX_COLUMN_TRIALS = 2_000
BUDGET = 60_000
"""About how many rows are synthesized in all."""


def rehearse(
    population: Population, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> Evidence:
    real = population.people
    # A table leaks more for being small, so halves would overstate the risk of a small one.
    # A large one is halved, which is quicker and errs on the safe side.
    folds = min(MAX_FOLDS, max(2, BUDGET // real.rows))
    trials = min(MAX_TRIALS, MAX_COLUMN_TRIALS // len(real.columns))
    splits = max(1, min(trials // folds, round(BUDGET / (real.rows * (folds - 1)))))
    deals = [rng.permutation(real.rows) % folds for _ in range(splits)]
    groups = [deal != fold for deal in deals for fold in range(folds)]

    def trial(job: tuple[Bools, np.random.Generator]) -> Scores:
        is_member, own = job
        members = real.take(is_member)
        rows = math.ceil(recipe.rows * members.rows / real.rows)
        scaled = replace(recipe, k=min(recipe.k, members.rows - 1), rows=rows)
        synthetic = make_table(members, scaled, own).table
        return attack(stage_trial(population, is_member, synthetic, own), own)

    scores: list[Scores] = []
    stage = f"Rehearsing attacks at k = {recipe.k}"
    progress(stage, 0, len(groups))
    for result in in_threads(trial, zip(groups, rng.spawn(len(groups)), strict=True)):
        scores.append(result)
        progress(stage, len(scores), len(groups))
    return pool([scores[i : i + folds] for i in range(0, len(scores), folds)])
