"""Keep a relation that is tighter than a leaf is wide.

If a rating is nearly a function of a credit limit, the k people of a leaf differ in both, and a
rating taken from any of them fits the row's limit only roughly. So the drawn values are dealt out
again: each row is ranked by its donor's value, moved along the slope from the donor to the row.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.terms import Terms
from sosie.synthesis.trend import Additive, add_terms

MIN_EXPLAINED = 0.2
"""Slopes must explain this share of what varies within the leaves."""
PEOPLE_PER_SLOPE = 20
SPIKE = 0.1
"""A value that this share of the people hold, such as an income of 0, follows no slope."""


@dataclass(frozen=True, repr=False)
class Slopes:
    """`rest` is what `prediction` leaves of each real person's normal score, or NaN for a person
    whose value is missing or a spike. It is a share `left` of the spread within leaves."""

    prediction: Additive
    scores: Floats
    rest: Floats
    left: float

    def deal(self, donors: Ints, codes: Codes) -> Ints:
        """The same donors, in the order that suits these rows."""
        wanted = self.rest[donors] + self.prediction(codes)
        rows, dealt = np.flatnonzero(~np.isnan(wanted)), donors.copy()
        dealt[rows[np.argsort(wanted[rows])]] = donors[rows[np.argsort(self.scores[donors[rows]])]]
        return dealt


def fit_slopes(
    terms: Terms, chosen: Ints, codes: Codes, own: Codes, scores: Floats, leaves: Ints
) -> Slopes | None:
    """A regression of `scores` on the `chosen` terms, among people of the same leaf.

    `own` holds each person's bin of the column, and `leaves` the leaf of each of `terms.people`.
    """
    moves = (own > 0) & (np.bincount(own)[own] < SPIKE * len(own))
    used = moves[terms.people]
    chosen = chosen[: used.sum() // PEOPLE_PER_SLOPE]
    if not len(chosen):
        return None
    _, leaf, sizes = np.unique(leaves[used], return_inverse=True, return_counts=True)
    rows = np.vstack([terms.design[chosen], scores[terms.people]])[:, used]
    rows -= np.array([(np.bincount(leaf, row) / sizes)[leaf] for row in rows])
    products, freedom = rows @ rows.T, len(leaf) - len(sizes)
    # The ridge holds back a term that hardly varies within the leaves.
    slopes = np.linalg.solve(products[:-1, :-1] + 0.1 * np.eye(len(chosen)), products[:-1, -1])
    by_chance = 3 * len(chosen) / max(freedom, 1)
    explained = slopes @ products[:-1, -1] / max(products[-1, -1], 1e-12) - by_chance
    if explained <= MIN_EXPLAINED:
        return None
    prediction = add_terms(terms, chosen, slopes.astype(float))
    rest = np.where(moves, scores - prediction(codes), np.nan)
    return Slopes(prediction, scores, rest, float(np.sqrt(1 - explained)))
