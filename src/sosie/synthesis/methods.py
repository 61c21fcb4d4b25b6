"""The three methods, put together from their shared parts."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.disclosure.floors import FEW_PEOPLE
from sosie.options import Method, Progress, silent
from sosie.rules import Rule
from sosie.stats.formulas import Formula
from sosie.stats.levels import Keys, is_among, row_keys
from sosie.stats.projection import fit_projection
from sosie.synthesis.blend import blend_places, choose_sources
from sosie.synthesis.classic import blend_rows
from sosie.synthesis.copies import forbidden_rows
from sosie.synthesis.drawing import Draft, draw, mend
from sosie.synthesis.guards import on_common_grid, pool_rare
from sosie.synthesis.model import Model, fit_model
from sosie.synthesis.plan import make_plan
from sosie.synthesis.steering import Finishing, steer
from sosie.synthesis.steering_goals import take_aims
from sosie.table.columns.schema import Table


@dataclass(frozen=True)
class Recipe:
    method: Method
    k: int
    rows: int
    keep: tuple[Formula, ...] = ()
    rules: tuple[Rule, ...] = ()


@dataclass(frozen=True)
class Synthetic:
    """`sources` holds the real row that each row was made from; `trees` has none."""

    table: Table
    sources: Ints | None = field(repr=False)
    pooled: dict[str, int]


@dataclass(frozen=True)
class Whole:
    """What the guards must know of a large table, when it is synthesized block by block."""

    counts: list[Ints] | None = None
    is_copy: Callable[[Keys], Bools] | None = None


_ALONE = Whole()


def make_table(
    real: Table,
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress = silent,
    whole: Whole = _ALONE,
) -> Synthetic:
    sources = choose_sources(real.rows, recipe.rows, rng)
    if recipe.method is Method.CLASSIC:
        return Synthetic(blend_rows(real, sources, recipe.k, rng), sources, {})
    floor = min(recipe.k, FEW_PEOPLE)
    pooling = pool_rare(on_common_grid(real, floor), floor, rng, whole.counts)
    pooled = pooling.table
    plan = make_plan(pooled, recipe.rules, floor)
    people = plan.whole.select(plan.drawn)
    model, draft = _draft(people, sources, recipe, rng, progress)

    def draw_from(rows: Ints) -> Floats:
        chosen = choose_sources(len(rows), recipe.rows, rng)
        return plan.complete(_draft(people.take(rows), chosen, recipe, rng, progress)[1].values)

    forbidden = forbidden_rows(real, pooled, plan.complete(draft.values), draw_from, rng)

    def as_table(drawn: Floats) -> Table:
        return Table(pooled.columns, plan.complete(drawn))

    def faults(drawn: Floats) -> Bools:
        values = plan.complete(drawn)
        keys = row_keys(values)
        elsewhere = whole.is_copy(keys) if whole.is_copy else False
        return plan.faults(values) | is_among(keys, forbidden) | elsewhere

    rows = mend(model, draft, faults, rng)
    draft = Draft(draft.codes.take(rows, axis=1), draft.values.take(rows, axis=1))
    if recipe.keep:
        finishing = Finishing(as_table, lambda drawn: faults(drawn).sum(axis=0) > 0)
        steer(model, draft, take_aims(recipe.keep, real, rng), finishing, rng)
    paired = recipe.method is Method.AVATAR
    return Synthetic(as_table(draft.values), sources[rows] if paired else None, pooling.touched)


def _draft(
    people: Table, sources: Ints, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> tuple[Model, Draft]:
    k = min(recipe.k, people.rows - 1)
    points, places = np.empty((people.rows, 0)), np.empty((len(sources), 0))
    if recipe.method is Method.AVATAR:
        progress("Finding neighbours", 0, 1)
        points = fit_projection(people)(people)
        places = blend_places(points, sources, k, rng)
    model = fit_model(people, points, k, rng, progress)
    progress("Drawing", 0, 1)
    return model, draw(model, places, rng)
