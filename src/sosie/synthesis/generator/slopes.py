"""Deal a measure's drawn values out again, so that no row keeps the exact place of its donor.

Each row is ranked by a blend of three people of its leaf. The k people of a leaf also differ in the
other columns, so where a rating is nearly a function of a credit limit, each of the three is first
moved along that slope to the row. The column's values stay as they were drawn.
"""

from dataclasses import dataclass

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.generator.additive import Additive, add_terms
from sosie.synthesis.generator.bin_terms import BinTerms
from sosie.table.columns.thresholds import SPIKE

BLEND = (0.9, 0.354, -0.254)
"""These weights add up to 1, and so do their squares: a leaf keeps its mean and its spread."""
PEOPLE_PER_SLOPE = 20
"""The usual rule against overfitting asks for 10 to 20 people for each term (Harrell 2015)."""


@dataclass(frozen=True, repr=False)
class Slopes:
    """`rest` is what `prediction` leaves of each real person's normal score, or NaN for a person
    whose value is missing or a spike."""

    prediction: Additive | None
    scores: Floats
    rest: Floats

    def deal(self, donors: Ints, codes: Codes) -> Ints:
        """The first of each row's three `donors`, in the order that suits these rows."""
        rests, dealt = self.rest[donors], donors[0].copy()
        wanted = BLEND @ np.where(np.isnan(rests), rests[0], rests)
        wanted += self.prediction(codes) if self.prediction else 0
        rows = np.flatnonzero(~np.isnan(wanted))
        dealt[rows[np.argsort(wanted[rows])]] = dealt[rows[np.argsort(self.scores[dealt[rows]])]]
        return dealt


def fit_slopes(
    terms: BinTerms, chosen: Ints, codes: Codes, own: Codes, scores: Floats, leaves: Ints, k: int
) -> Slopes:
    """A regression of `scores` on the `chosen` terms, among people of the same leaf.

    `own` holds each person's bin of the column, and `leaves` the leaf of each of `terms.people`.
    """
    moves = (own > 0) & (np.bincount(own)[own] < SPIKE * len(own))
    used, rest = moves[terms.people], np.where(moves, scores, np.nan)
    chosen = chosen[: used.sum() // max(k, PEOPLE_PER_SLOPE)]
    if not len(chosen):
        return Slopes(None, scores, rest)
    _, leaf, sizes = np.unique(leaves[used], return_inverse=True, return_counts=True)
    rows = np.vstack([terms.design[chosen], scores[terms.people]])[:, used]
    rows -= np.array([(np.bincount(leaf, row) / sizes)[leaf] for row in rows])
    products, freedom = rows @ rows.T, len(leaf) - len(sizes)
    # The ridge holds back a term that hardly varies within the leaves.
    slopes = np.linalg.solve(products[:-1, :-1] + 0.1 * np.eye(len(chosen)), products[:-1, -1])
    # They must explain three times what chance would of the variance within the leaves.
    if slopes @ products[:-1, -1] * freedom <= 3 * len(chosen) * products[-1, -1]:
        return Slopes(None, scores, rest)
    prediction = add_terms(terms, chosen, slopes.astype(float))
    return Slopes(prediction, scores, rest - prediction(codes))
