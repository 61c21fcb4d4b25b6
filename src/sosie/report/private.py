"""A differentially private release as notes, text, JSON and pages, from its noisy counts alone."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from sosie import __version__
from sosie.notes import Note
from sosie.report.codebook import Codebook
from sosie.report.pages import render
from sosie.report.stamp import Stamp
from sosie.stats.intervals import Z95
from sosie.synthesis.private.groups import Grouping, gathered
from sosie.synthesis.private.guarantee import LARGE_EPSILON, Guarantee
from sosie.synthesis.private.losses import is_lost
from sosie.synthesis.private.model import Model, spell
from sosie.table.columns.schema import POOLED

MOST_RANGES = 10
"""A page gives a column's numbers by deciles, and twice as many of its commonest labels."""
STEPS = {
    "rows": "The number of rows",
    "values": "The common values of each column",
    "ranges": "Ranges of numbers and dates",
    "pairs": "Pairs of columns",
    "corners": "Combinations that nobody has",
}


@dataclass(frozen=True)
class Share:
    """A value, a range or a rest, its share of the people, and the 95% margin of the noise."""

    value: str
    share: float
    margin: float


@dataclass(frozen=True, repr=False, eq=False)
class PrivateReport:
    model: Model
    settings: dict[str, Any]
    notes: tuple[Note, ...]
    codebook: Codebook
    stamp: Stamp

    @property
    def columns(self) -> dict[str, list[Share]]:
        return {column.name: _shares(column, self.model.people) for column in self.model.columns}

    @property
    def least(self) -> int:
        return self.model.columns[0].margin.least

    def summary(self) -> str:
        guarantee = self.model.guarantee
        made = "Made {rows:,} synthetic rows (method {method}).".format(**self.settings)
        if not guarantee.holds:
            return f"{made}\n{promise(guarantee)}"
        public = "the column names, which are the first row as it stands"
        public += "; the schema" * guarantee.has_schema
        return (
            f"{made}\n{promise(guarantee)}\n"
            f"  Not covered: {public}; and any other run on the real table, such as an audit."
        )

    def to_dict(self) -> dict[str, Any]:
        guarantee = self.model.guarantee
        return self.settings | {
            "guarantee": {
                "holds": guarantee.holds,
                "epsilon": guarantee.epsilon,
                "delta": guarantee.delta,
                "unit": guarantee.unit,
                "key": guarantee.key,
                "person": guarantee.person,
                "rho": float(guarantee.rho),
                "spent": {step: float(cost) for step, cost in guarantee.spent.items()},
            },
            "noise": {
                "rows": guarantee.rows_sigma,
                "pairs": guarantee.pairs_sigma,
                "people_for_a_label": self.least,
            },
            "noisy_rows": self.model.people,
            "lost_columns": [column.name for column in self.model.columns if is_lost(column)],
            "left_out": self.model.header.reasons,
            "version": __version__,
        }

    def to_html(self, block: str | None = None) -> str:
        return self._page("private.html", self.stamp, block)

    def to_codebook(self) -> str:
        return self._page("private/codebook.html", Stamp())

    def _page(self, template: str, stamp: Stamp, block: str | None = None) -> str:
        guarantee = self.model.guarantee
        return render(
            template,
            block,
            report=self,
            stamp=stamp,
            codebook=self.codebook,
            guarantee=guarantee,
            large_epsilon=LARGE_EPSILON,
            factor=math.exp(guarantee.epsilon),
            steps={STEPS[step]: float(c / guarantee.rho) for step, c in guarantee.spent.items()},
        )


def promise(guarantee: Guarantee) -> str:
    if not guarantee.holds:
        return (
            "No guarantee: whoever guesses the seed can take the noise away. "
            "Drop --seed for a table that you share."
        )
    terms = f"Differentially private at epsilon {guarantee.epsilon:g}, delta {guarantee.delta:g}"
    if guarantee.person:
        return (
            f"{terms}, per person: one row was used for each value of {guarantee.person!r}. "
            "Somebody with several such values, or with several rows without one, gets less."
        )
    if guarantee.key:
        return (
            f"{terms}, per value of {guarantee.key!r}, which was taken for a key by its name. "
            "One row was used for each. If it only numbers the rows, somebody with several gets "
            "less. Name each person's key with --person."
        )
    return f"{terms}, per row. If a person can have several rows, name their key with --person."


def _shares(column: Grouping, people: int) -> list[Share]:
    bins, ranges = column.margin.bins, column.margin.bins.ranges
    parts = gathered(column.shares[:ranges], ranges, MOST_RANGES)
    words = gathered(column.shares[ranges:], 0, 2 * MOST_RANGES)
    parts = np.r_[parts, parts.max(initial=-1) + 1 + words]
    shares = []
    for part in range(parts.max() + 1):
        at = np.flatnonzero(parts == part)
        if at[0] < ranges:
            ends = np.array([bins.low[at[0]], bins.high[at[-1]]]) * bins.notation.step
            spelt, shape = spell(bins, ends), column.margin.shape
            spelt = shape.join([spelt]) if shape and len(shape.pieces) == 1 else spelt
            value = " to ".join(dict.fromkeys(spelt.fill_null(POOLED)))
        else:
            value = "other labels" if len(at) > 1 else bins.words[at[0] - ranges] or "missing"
        margin = Z95 * math.sqrt(column.margin.variances[at].sum()) / people
        shares.append(Share(value, float(column.shares[at].sum()), min(margin, 1)))
    return shares
