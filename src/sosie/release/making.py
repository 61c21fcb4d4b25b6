"""Synthesize, audit, and raise k until the audit no longer fails."""

from dataclasses import dataclass, replace

import numpy as np

from sosie.attacks.closeness import measure_closeness
from sosie.attacks.evidence import Evidence, population_of, without_controls
from sosie.attacks.findings import Privacy, Verdict
from sosie.attacks.rare_labels import count_rare_labels
from sosie.attacks.trial import Population
from sosie.attacks.verdict import CHECKS, judge
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.fidelity.kept import compare_model
from sosie.fidelity.utility import measure_utility
from sosie.options import Context, Progress
from sosie.release.rehearsal import rehearse
from sosie.release.results import Audit
from sosie.release.settings import DEFAULT_K, Settings, make_recipe, starting_k
from sosie.stats.parallel import single_threaded_algebra
from sosie.synthesis.methods import Recipe, Synthetic, make_table
from sosie.table import Source, Table

MAX_RAISES = 3


@dataclass(frozen=True)
class Attempt:
    """A synthetic table, with the rehearsal of its recipe and the search for copies in it."""

    recipe: Recipe
    synthetic: Synthetic
    evidence: tuple[Evidence, Evidence]

    def judged(self, real: Table, context: Context) -> Privacy:
        made = self.synthetic.table
        too_rare = count_rare_labels(real, made, min(self.recipe.k, FEW_PEOPLE))
        concerns = [(Verdict.FAIL, CHECKS["rare_labels"])] if too_rare else []
        return judge(self.evidence, context, count_rare_labels(real, made, FEW_PEOPLE), concerns)


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    synthetic: Synthetic
    audit: Audit | None
    notes: tuple[str, ...]


def make_release(source: Source, settings: Settings, progress: Progress) -> Outcome:
    """The last attempt, whatever its verdict."""
    real = source.table
    progress("Finding rules", 0, 1)
    recipe = first = make_recipe(source, settings)
    for_table, for_audit = np.random.default_rng(settings.seed).spawn(2)
    with single_threaded_algebra():
        if not settings.audit:
            synthetic, audit = make_table(real, recipe, for_table, progress), None
        else:
            progress("Preparing attacks", 0, 1)
            population = population_of(real, for_audit)
            for k in [first.k] if settings.k else _ladder(first.k, real.rows):
                tried = attempt(population, replace(first, k=k), for_table, for_audit, progress)
                privacy = tried.judged(real, settings.context)
                if privacy.verdict is not Verdict.FAIL:
                    break
            recipe, synthetic = tried.recipe, tried.synthetic
            progress("Measuring utility", 0, 1)
            audit = _describe(real, tried, privacy, for_audit)
    notes = source.notes + recipe_notes(real.rows, settings, recipe, synthetic.pooled)
    return Outcome(recipe, synthetic, audit, notes)


def recipe_notes(
    people: int, settings: Settings, recipe: Recipe, pooled: dict[str, int]
) -> tuple[str, ...]:
    notes, first = [], settings.k or starting_k(people)
    if first < DEFAULT_K and settings.k is None:
        notes.append(f"Lowered k from {DEFAULT_K} to {first}: the table has {people} rows.")
    if recipe.k > first:
        notes.append(f"Raised k from {first} to {recipe.k}: below that, the audit failed.")
    if count := len(recipe.rules):
        notes.append(
            f"Kept {count} rule{'s' * (count > 1)} between columns; `sosie inspect` lists them."
        )
    notes += [
        f"Pooled or replaced values too rare to show in {name!r}: {rows:,} of {people:,} rows."
        for name, rows in pooled.items()
    ]
    return tuple(notes)


def attempt(
    population: Population,
    recipe: Recipe,
    for_table: np.random.Generator,
    for_audit: np.random.Generator,
    progress: Progress,
) -> Attempt:
    synthetic = make_table(population.people, recipe, for_table, progress)
    rehearsal = rehearse(population, recipe, for_audit, progress)
    progress("Searching for copies", 0, 1)
    return Attempt(
        recipe, synthetic, (rehearsal, without_controls(population, synthetic.table, for_audit))
    )


def _ladder(k: int, rows: int) -> list[int]:
    """Past half the rows no tree can split, and the columns would be drawn independently."""
    return [k, *(k * 2**i for i in range(1, MAX_RAISES + 1) if k * 2**i <= rows // 2)]


def _describe(real: Table, tried: Attempt, privacy: Privacy, rng: np.random.Generator) -> Audit:
    made = tried.synthetic.table
    real = Table(made.columns, real.values)
    return Audit(
        "rehearsal",
        privacy,
        measure_closeness(real, made, tried.synthetic.sources, rng),
        measure_utility(real, made, None, rng),
        tuple(compare_model(formula, real, made) for formula in tried.recipe.keep),
    )
