"""From a table that was read to a synthetic one and what is known about it."""

from dataclasses import dataclass

import numpy as np

from sosie.attacks.copies import count_copies
from sosie.fidelity.shapes import Shapes, compare_shapes
from sosie.progress import Progress
from sosie.release.settings import DEFAULT_K, Settings, make_recipe
from sosie.stats.parallel import single_threaded_algebra
from sosie.synthesis.methods import Recipe, Synthetic, make_table
from sosie.table import Source


@dataclass(frozen=True)
class Audit:
    shapes: Shapes
    copies: int


@dataclass(frozen=True)
class Outcome:
    recipe: Recipe
    synthetic: Synthetic
    audit: Audit | None
    notes: tuple[str, ...]


def make_release(source: Source, settings: Settings, progress: Progress) -> Outcome:
    real = source.table
    recipe = make_recipe(real, settings)
    for_table, for_audit = np.random.default_rng(settings.seed).spawn(2)
    with single_threaded_algebra():
        synthetic = make_table(real, recipe, for_table, progress)
    audit = None
    if settings.audit:
        shapes = compare_shapes(real, synthetic.table, for_audit)
        audit = Audit(shapes, count_copies(real, synthetic.table))
    notes = [*source.notes]
    notes += [f"Left out {c.name!r}, an identifier: {c.reason}." for c in source.schema.left_out]
    if settings.k is None and recipe.k < DEFAULT_K:
        notes.append(f"Lowered k from {DEFAULT_K} to {recipe.k}: the table has {real.rows} rows.")
    notes += [
        f"Pooled or replaced values too rare to show in {name!r}: {rows:,} of {real.rows:,} rows."
        for name, rows in synthetic.pooled.items()
    ]
    return Outcome(recipe, synthetic, audit, tuple(notes))
