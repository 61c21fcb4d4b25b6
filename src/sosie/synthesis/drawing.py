"""Draw each value from a leaf of at least k real people, and draw again where a row is faulty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sosie.arrays import Bools, Floats, Ints
from sosie.errors import InputError
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.donors import any_donors, balanced_donors
from sosie.synthesis.model import Model, Predictor
from sosie.synthesis.swaps import nudge


@dataclass(frozen=True)
class Draft:
    """Synthetic rows in the making: their bins, for the trees, and their values."""

    codes: Codes
    values: Floats


def draw(model: Model, places: Floats, rng: np.random.Generator) -> Draft:
    """One row for each of `places`. Places without coordinates need no sweep."""
    rows, width, real_codes = len(places), len(model.order), model.features.codes
    draft = Draft(np.zeros((len(real_codes), rows), np.uint16), np.empty((width, rows)))
    # Blending pulls places towards the centre; the real coordinate of the same rank undoes it.
    same_rank = ((np.arange(rows) + 0.5) * model.real.rows / rows).astype(np.int64)
    for f, place in enumerate(places.T, start=width):
        draft.codes[f, np.argsort(place)] = np.sort(real_codes[f])[same_rank]
    sweeps = places.shape[1] > 0
    if sweeps:
        for j in model.order:
            donors, _ = _choose(model, model.columns[j].first, draft, j, rng)
            draft.codes[j] = real_codes[j, donors]
    for j in model.order:
        column = model.columns[j]
        donors, leaves = _choose(model, column.sweep if sweeps else column.first, draft, j, rng)
        _give(model, draft, j, slice(None), _keep_links(model, draft, j, donors, leaves, rng), rng)
    return draft


def redraw(model: Model, draft: Draft, j: int, rows: Ints, rng: np.random.Generator) -> None:
    """Draw column j again in these rows, given their other columns."""
    sweep = model.columns[j].sweep
    _give(
        model, draft, j, rows, any_donors(sweep.tree, sweep.leaves(draft.codes[:, rows]), rng), rng
    )


def _choose(
    model: Model, predictor: Predictor, draft: Draft, j: int, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    leaves, bins = predictor.leaves(draft.codes), model.features.codes[j].astype(np.int64)
    return balanced_donors(predictor.tree, leaves, bins, rng), leaves


def _keep_links(
    model: Model, draft: Draft, j: int, donors: Ints, leaves: Ints, rng: np.random.Generator
) -> Ints:
    links = model.columns[j].links
    if links is None:
        return donors
    moving = model.columns[j].target[:, donors] / (links.errors * len(donors))
    fixed = model.terms.evaluate(links.terms, draft.codes)
    excess = moving @ fixed.T - links.covariances / links.errors
    return donors[nudge(moving, fixed, excess, leaves, rng)]


def _give(
    model: Model, draft: Draft, j: int, rows: Ints | slice, donors: Ints, rng: np.random.Generator
) -> None:
    curve = model.columns[j].curve
    draft.codes[j, rows] = model.features.codes[j, donors]
    draft.values[j, rows] = curve.read(donors, rng) if curve else model.real.values[j, donors]


ROUNDS = 30


def mend(
    model: Model, draft: Draft, faults: Callable[[Floats], Bools], rng: np.random.Generator
) -> Ints:
    """The rows of the draft to release. One that cannot be mended gives way to a sound one.

    `faults` marks, in drawn values, the cells that may be to blame for their row.
    """
    released = faulty = np.arange(draft.values.shape[1])
    for attempt in range(ROUNDS + 1):
        blamed = faults(draft.values[:, faulty])
        faulty, blamed = faulty[blamed.any(axis=0)], blamed[:, blamed.any(axis=0)]
        if not len(faulty) or attempt == ROUNDS:
            break
        columns = (blamed + rng.random(blamed.shape)).argmax(axis=0)
        for j in np.unique(columns):
            redraw(model, draft, int(j), faulty[columns == j], rng)
    sound = np.delete(released, faulty)
    if not len(sound):
        raise InputError(
            "Every row that can be drawn is a real person's or breaks a rule. "
            "Add rows, or remove rules with --schema."
        )
    released[faulty] = rng.choice(sound, len(faulty), replace=len(faulty) > len(sound))
    return released
