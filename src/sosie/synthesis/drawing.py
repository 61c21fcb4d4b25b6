"""Draw each value from a leaf of at least k real people."""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.levels import shuffled_within
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.donors import any_donors, balanced_donors, blur_counts
from sosie.synthesis.model import Model, Predictor


@dataclass(frozen=True)
class Draft:
    """Synthetic rows in the making: their bins, for the trees, and their values."""

    codes: Codes
    values: Floats

    def swap(self, j: int, pairs: Ints) -> None:
        """Exchange column j between the rows `pairs[0]` and `pairs[1]`."""
        self.values[j, pairs] = self.values[j, pairs[::-1]]
        self.codes[j, pairs] = self.codes[j, pairs[::-1]]

    def take(self, rows: Ints) -> "Draft":
        return Draft(self.codes.take(rows, axis=1), self.values.take(rows, axis=1))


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
            draft.codes[j] = real_codes[j, _choose(model, model.columns[j].first, draft, j, rng)]
    for j in model.order:
        column = model.columns[j]
        last = column.sweep if sweeps else column.first
        donors = _choose(model, last, draft, j, rng, column.counted)
        _give(model, draft, j, slice(None), donors, rng, last.slopes.left if last.slopes else 1)
    return draft


def redraw(model: Model, draft: Draft, j: int, rows: Ints, rng: np.random.Generator) -> None:
    """Draw column j again in these rows, given their other columns."""
    sweep = model.columns[j].sweep
    _give(
        model, draft, j, rows, any_donors(sweep.tree, sweep.leaves(draft.codes[:, rows]), rng), rng
    )


def leaf_pairs(
    model: Model, draft: Draft, j: int, rng: np.random.Generator, offers: int = 1
) -> Ints:
    """Pairs of rows, in random order, that share a leaf of column j and differ in it.

    Each row is in so many `offers` at most.

    The leaves are those of the sweep, whose trees see every other column. So a swap changes no
    column's values, and moves a value only to a row that its tree cannot tell from the first.
    """
    leaves, codes = model.columns[j].sweep.leaves(draft.codes), draft.codes[j]
    queue = shuffled_within(leaves, rng)
    places = np.arange(0, len(queue), 2)
    others = places + np.array([1, -1, 3, -3, 5, -5, 7, -7])[:offers, None]
    inside = (others >= 0) & (others < len(queue))
    one, other = queue[np.broadcast_to(places, others.shape)[inside]], queue[others[inside]]
    useful = np.flatnonzero((leaves[one] == leaves[other]) & (codes[one] != codes[other]))
    return np.stack([one, other]).take(rng.permutation(useful), axis=1)


def _choose(
    model: Model,
    predictor: Predictor,
    draft: Draft,
    j: int,
    rng: np.random.Generator,
    counted: Ints | None = None,
) -> Ints:
    """A donor for each row. The counts of the groups in `counted` are blurred."""
    leaves, bins = predictor.leaves(draft.codes), model.features.codes[j].astype(np.int64)
    donors = balanced_donors(predictor.tree, leaves, bins, rng)
    if counted is not None:
        blur_counts(leaves, donors, counted, rng)
    return predictor.slopes.deal(donors, draft.codes) if predictor.slopes else donors


def _give(
    model: Model,
    draft: Draft,
    j: int,
    rows: Ints | slice,
    donors: Ints,
    rng: np.random.Generator,
    shake: float = 1,
) -> None:
    curve = model.columns[j].curve
    draft.codes[j, rows] = model.features.codes[j, donors]
    draft.values[j, rows] = (
        curve.read(donors, rng, evenly=isinstance(rows, slice), shake=shake)
        if curve
        else model.real.values[j, donors]
    )
