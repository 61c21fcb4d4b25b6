"""The generator of flat tables: each value comes from a leaf of at least k real people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sosie.arrays import Floats, Ints
from sosie.disclosure.bounds import inner_range
from sosie.disclosure.floors import FLOORS
from sosie.notes import Note
from sosie.rules import Rule
from sosie.stats.tree_kernels import Codes
from sosie.synthesis.checks.soundness import Drawn
from sosie.synthesis.generator.blend import blend_places, choose_sources
from sosie.synthesis.generator.model import Model
from sosie.synthesis.generator.plan import Plan, Stage
from sosie.synthesis.method import Group
from sosie.synthesis.shares import draw_members
from sosie.table import Column, Kind, Table
from sosie.table.linked.study import side_by_side

TRIES = 6
"""How often a value that breaks a rule is drawn again, before its row is given up. If half of
a leaf fits, one row in 128 then is."""


@dataclass(frozen=True, repr=False)
class FlatGenerator:
    """`points` has each real person's coordinates, if rows are to be drawn near them.

    Each of the `excepted` rules gets a column that marks its exceptions, so their share is kept.
    """

    model: Model
    plan: Plan
    points: Floats
    k: int
    originals: Sequence[tuple[Table, Table]]
    notes: tuple[Note, ...]
    excepted: Sequence[Rule]
    group: Group | None = None
    tries: int = TRIES

    def unmended(self) -> "FlatGenerator":
        return replace(self, tries=0)

    def within(self, group: Group | None) -> "FlatGenerator":
        if not group:
            return self
        originals = [(a.take(own := group.holds(b)), b.take(own)) for a, b in self.originals]
        return replace(self, originals=originals, group=group)

    @property
    def rules(self) -> list[str]:
        return [rule.text for rule in self.plan.rules] + [""] * len(self.plan.loose_bounds)

    def released(self, people: Table) -> Table:
        return people.select(range(self.plan.width))

    def draw(self, sources: Ints, rng: np.random.Generator) -> Drawn:
        if self.group:
            draw, people = replace(self, group=None).draw, self.model.real.rows
            return draw_members(
                self.group, lambda n: draw(choose_sources(people, n, rng), rng), len(sources)
            )
        model, plan, rows = self.model, self.plan, len(sources)
        codes = self._placed(sources, rng)
        drawn = np.empty((len(plan.drawn), rows))
        values = np.full((len(plan.whole.columns), rows), np.nan)
        for j, stage in zip(model.order, plan.stages(model.order), strict=True):
            column, real = model.columns[j], model.real.values[j]
            predictor, curve = column.predictor, column.curve
            leaves = predictor.leaves(codes)
            donors = predictor.donors(leaves, codes, rng)
            drawn[j] = curve.read(donors, rng, evenly=True) if curve else real[donors]
            lender = self._mended(stage, j, leaves, values, drawn, rng)
            codes[j] = model.features.codes[j, donors[lender]]
        broken, barred = (
            np.array([rule.broken(values) for rule in rules], bool).reshape(-1, rows)
            for rules in ([*plan.rules, *plan.loose_bounds], plan.guards)
        )
        return Drawn(
            self.marked(Table(plan.whole.columns, values)), broken, np.asarray(barred.any(axis=0))
        )

    def marked(self, people: Table) -> Table:
        if not self.excepted:
            return people
        columns = tuple(Column(rule.text, Kind.WHOLE) for rule in self.excepted)
        marks = np.array([rule.exceptions(people) for rule in self.excepted], float)
        return side_by_side(people, Table(columns, marks))

    def _mended(
        self,
        stage: Stage,
        j: int,
        leaves: Ints,
        values: Floats,
        drawn: Floats,
        rng: np.random.Generator,
    ) -> Ints:
        """Fill in the stage. A row that then breaks a rule tries the values of column j that
        other rows of its leaf were given. Returns the row whose value each has in the end."""
        todo, lender = np.flatnonzero(stage.fill(values, drawn)), np.arange(len(leaves))
        if not len(todo):
            return lender
        # NumPy sorts short integers several times as fast.
        by_leaf = np.argsort(leaves.astype(np.min_scalar_type(leaves.max())), kind="stable")
        first, ordered = drawn[j].copy(), leaves[by_leaf]
        for _ in range(self.tries):
            lender[todo] = by_leaf[
                rng.integers(*np.searchsorted(ordered, leaves[todo] + [[0], [1]]))
            ]
            drawn[j, todo], part = first[lender[todo]], values[:, todo]
            is_broken = stage.fill(part, drawn[:, todo])
            values[:, todo], todo = part, todo[is_broken]
            if not len(todo):
                break
        return lender

    def _placed(self, sources: Ints, rng: np.random.Generator) -> Codes:
        """The features that the trees start from: with coordinates, a first draw of each column."""
        model, real, rows = self.model, self.model.features.codes, len(sources)
        codes = np.zeros((len(real), rows), np.uint16)
        if self.points.shape[1]:
            # Blending pulls places inwards, and the real coordinate of the same rank undoes it.
            same_rank = ((np.arange(rows) + 0.5) * model.real.rows / rows).astype(np.int64)
            places = blend_places(self.points, sources, self.k, rng)
            for f, place in enumerate(places.T, start=len(model.order)):
                codes[f, np.argsort(place)] = np.sort(real[f])[same_rank]
        for j in model.order:
            if placed := model.columns[j].placed:
                codes[j] = real[j, placed.donors(placed.leaves(codes), codes, rng)]
        return codes

    def compared(self, rng: np.random.Generator) -> tuple[Table, Table]:
        whole = self.marked(self.plan.whole)
        values, everybody = without_extremes(whole, rng).values, np.arange(whole.rows)
        for j, column in zip(self.plan.drawn, self.model.columns, strict=True):
            if column.curve:
                values[j] = column.curve.read(everybody, rng, evenly=True)
        return whole, Table(whole.columns, values)


def without_extremes(table: Table, rng: np.random.Generator) -> Table:
    values = table.values.copy()
    for column, own in zip(table.columns, values, strict=True):
        if not column.is_label and len(known := own[~np.isnan(own)]):
            own[:] = own.clip(*np.sort(inner_range(known, FLOORS.show, rng)))
    return Table(table.columns, values)
